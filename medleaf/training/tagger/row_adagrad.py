"""Adagrad for a table, with one step size for each row."""

from typing import Any

import torch


class RowAdagrad(torch.optim.Optimizer):
    """Adam forgets a rare row between two uses, and then moves it as far for a slight error as for a gross one.

    A group has `lr`, `floor` (the sum of squares that each row begins with) and `pull`, a weight decay that draws
    rows back to where they began, and not to zero: a rare heading keeps the meaning of its name.
    """

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})
        self._starts = {table: table.detach().clone() for group in self.param_groups for table in group["params"]}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None:
                    squares = self.state[table].setdefault("squares", table.new_full((len(table),), group["floor"]))
                    norms = torch.linalg.vector_norm(table.grad, dim=1)
                    squares.addcmul_(norms, norms, value=1 / table.shape[1])
                    table.lerp_(self._starts[table], min(1, group["lr"] * group["pull"]))
                    rows = norms.nonzero().squeeze(1)
                    sizes = -group["lr"] * squares[rows].rsqrt().unsqueeze(1)
                    table.index_add_(0, rows, table.grad.index_select(0, rows).mul_(sizes))
