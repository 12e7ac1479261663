"""Muon (Jordan et al., 2024): momentum whose every direction is given the same length."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from medleaf.runtime.device import has_bfloat16

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
# Gives an update about the size of AdamW's, so that the two can share a learning rate.
_SIZE = 0.3
# The cost grows with the square of the shorter side, so a large matrix is treated in blocks.
_BLOCK_ROWS = 128


class Muon(torch.optim.Optimizer):
    """torch's own takes no convolution, and works in bfloat16 even on processors that can only emulate it."""

    def __init__(self, matrices: Iterable[Tensor], *, lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for weight in group["params"]:
            if weight.grad is not None:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                ahead = weight.grad.lerp(momentum, _MOMENTUM).flatten(1)
                blocks = ahead.split(_BLOCK_ROWS) if ahead.shape[1] > _BLOCK_ROWS else (ahead,)
                update = torch.cat([orthogonalised(block) * max(block.shape) ** 0.5 for block in blocks])
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * _SIZE)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix.bfloat16() if has_bfloat16(matrix.device) else matrix
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
