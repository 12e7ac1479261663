"""A large embedding, of which each training step uses few rows."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)


class Embedding(nn.Module):
    """Like `nn.Embedding`, but a look-up adds its gradient in place.

    Autograd would allocate and sum a whole zero matrix for every look-up, and the decoder makes two on each level.
    """

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(rows, width))

    def forward(self, rows: Tensor) -> Tensor:
        if not torch.is_grad_enabled():
            return nn.functional.embedding(rows, self.weight)
        vectors: Tensor = _LookUp.apply(self.weight, rows)  # type: ignore[no-untyped-call]
        return vectors

    def sum(self, rows: Tensor, shares: Tensor) -> Tensor:
        """[N, width]: the vectors of each of `rows`, [N, some], summed in these shares."""
        if not torch.is_grad_enabled():
            return nn.functional.embedding_bag(rows, self.weight, mode="sum", per_sample_weights=shares)
        vectors: Tensor = self(rows)
        return (shares.unsqueeze(1) @ vectors).squeeze(1)

    def dot(self, rows: Tensor, vectors: Tensor, bounds: Tensor) -> Tensor:
        """The product of `vectors[i]` with each of `rows[bounds[i]:bounds[i + 1]]`, without copying either."""
        if not torch.is_grad_enabled():
            return _dot(self.weight, rows, vectors, bounds)
        products: Tensor = _Dot.apply(self.weight, rows, vectors, bounds)  # type: ignore[no-untyped-call]
        return products


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Tensor) -> Tensor:
        ctx.weight, ctx.rows = weight, rows
        return nn.functional.embedding(rows, weight)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None]:
        _add_gradient(ctx.weight, ctx.rows, gradients[0])
        return None, None


class _Dot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, rows: Tensor, vectors: Tensor, bounds: Tensor) -> Tensor:
        ctx.inputs = weight, rows, vectors.detach(), bounds
        return _dot(weight, rows, vectors, bounds)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, None, Tensor, None]:
        weight, rows, vectors, bounds = ctx.inputs
        gradient = gradients[0].contiguous()
        repeated = vectors.index_select(0, torch.repeat_interleave(bounds.diff(), output_size=len(rows)))
        _add_gradient(weight, rows, repeated.mul_(gradient.unsqueeze(1)))
        summed = nn.functional.embedding_bag(
            rows, weight.detach(), bounds[:-1], mode="sum", per_sample_weights=gradient
        )
        return None, None, summed, None


def _dot(weight: Tensor, rows: Tensor, vectors: Tensor, bounds: Tensor) -> Tensor:
    shape = vectors.shape[0], weight.shape[0]
    pattern = torch.sparse_csr_tensor(bounds, rows, vectors.new_zeros(rows.shape), shape, check_invariants=False)
    products: Tensor = torch.sparse.sampled_addmm(pattern, vectors, weight.T).values()
    return products


def _add_gradient(weight: Tensor, rows: Tensor, gradient: Tensor) -> None:
    if weight.grad is None:
        weight.grad = torch.zeros_like(weight)
    weight.grad.index_add_(0, rows.flatten(), gradient.reshape(-1, weight.shape[1]))
