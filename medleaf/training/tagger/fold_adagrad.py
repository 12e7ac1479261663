"""Adagrad for the big tables, which can unlearn a fold before they meet it again.

A rare heading's row soon knows its few articles by heart, and from the second epoch the layers would learn to trust
such rows far more than new articles bear out. So the folds take turns, and each turn begins by taking back what the
same fold added in its last. The layers then always see the tables as a new article would.
"""

from typing import Any

import torch
from torch import Tensor

from medleaf.training.tagger.corpus import FOLDS

# A row with this many errors' worth of gradient gives back half. Frequent rows learn no one article by heart.
_WELL_KNOWN = 200


class FoldAdagrad(torch.optim.Optimizer):
    """One step size a row. A group has `lr`, and `floor`: the mean square of the gradient that one error gives a row.

    Adam would forget a rare row between two uses, and then move it as far for a slight error as for a gross one.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"fold": 0})
        for group in self.param_groups:
            for table in group["params"]:
                self.state[table] = {
                    "squares": table.new_full((len(table),), group["floor"]),
                    "fold_squares": table.new_zeros(FOLDS, len(table)),
                    "fold_steps": table.new_zeros(FOLDS, *table.shape),
                }

    @torch.no_grad()
    def turn_to(self, fold: int) -> None:
        """Call it before reading a batch of this fold."""
        for group in self.param_groups:
            if group["fold"] != fold:
                group["fold"] = fold
                for table in group["params"]:
                    squares, own_squares, own_steps = self._sums(table, fold)
                    share = 1 / (1 + squares / (group["floor"] * _WELL_KNOWN))
                    table.addcmul_(own_steps, share.unsqueeze(1), value=-1)
                    squares.addcmul_(own_squares, share, value=-1).clamp_(min=group["floor"])
                    own_squares.zero_()
                    own_steps.zero_()

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None:
                    squares, own_squares, own_steps = self._sums(table, group["fold"])
                    added = torch.linalg.vector_norm(table.grad, dim=1).square() / table.shape[1]
                    squares += added
                    own_squares += added
                    rows = added.nonzero().squeeze(1)
                    steps = table.grad.index_select(0, rows).mul_(-group["lr"] * squares[rows].rsqrt().unsqueeze(1))
                    table.index_add_(0, rows, steps)
                    own_steps.index_add_(0, rows, steps)

    def _sums(self, table: Tensor, fold: int) -> tuple[Tensor, Tensor, Tensor]:
        state = self.state[table]
        return state["squares"], state["fold_squares"][fold], state["fold_steps"][fold]
