"""Adagrad for the large embeddings, which undoes a fold's updates before training on that fold again.

A rare heading's row soon memorises its few articles, and from the second epoch the layers would learn to rely on such
rows far more than new articles bear out. So the folds come in turn, and each begins by subtracting the updates that it
made in the last epoch. The layers then always see the embeddings as they would for a new article.
"""

from typing import Any

import torch
from torch import Tensor

from medleaf.training.tagger.corpus import FOLDS

# A row with this many errors' worth of gradient is undone by half. Frequent rows memorise no single article.
_HALF_UNDONE_AT = 200


class FoldAdagrad(torch.optim.Optimizer):
    """One step size a row. A group has `lr`, and `floor`: the mean square of the gradient that one error gives a row.

    Adam would forget a rare row between two uses, and then move it as far for a slight error as for a gross one.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"fold": 0})
        for group in self.param_groups:
            for weight in group["params"]:
                self.state[weight] = {
                    "squares": weight.new_full((len(weight),), group["floor"]),
                    "fold_squares": weight.new_zeros(FOLDS, len(weight)),
                    "fold_steps": weight.new_zeros(FOLDS, *weight.shape),
                }

    def assume_errors(self, weight: Tensor, errors: Tensor) -> None:
        """Before the first step: take each row as having made so many errors already."""
        self.state[weight]["squares"] *= 1 + errors.to(weight)

    @torch.no_grad()
    def start_fold(self, fold: int) -> None:
        """Call it before reading a batch of this fold."""
        for group in self.param_groups:
            if group["fold"] != fold:
                group["fold"] = fold
                for weight in group["params"]:
                    squares, own_squares, own_steps = self._sums(weight, fold)
                    share = 1 / (1 + squares / (group["floor"] * _HALF_UNDONE_AT))
                    weight.addcmul_(own_steps, share.unsqueeze(1), value=-1)
                    squares.addcmul_(own_squares, share, value=-1).clamp_(min=group["floor"])
                    own_squares.zero_()
                    own_steps.zero_()

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    squares, own_squares, own_steps = self._sums(weight, group["fold"])
                    added = torch.linalg.vector_norm(weight.grad, dim=1).square() / weight.shape[1]
                    squares += added
                    own_squares += added
                    rows = added.nonzero().squeeze(1)
                    steps = weight.grad.index_select(0, rows).mul_(-group["lr"] * squares[rows].rsqrt().unsqueeze(1))
                    weight.index_add_(0, rows, steps)
                    own_steps.index_add_(0, rows, steps)

    def _sums(self, weight: Tensor, fold: int) -> tuple[Tensor, Tensor, Tensor]:
        state = self.state[weight]
        return state["squares"], state["fold_squares"][fold], state["fold_steps"][fold]
