"""One level of the decoder, for a whole batch of texts."""

from dataclasses import dataclass

import torch
from torch import Tensor

from medleaf.tagger.nn.encoder import attend


@dataclass(frozen=True)
class Memory:
    """What the decoder attends to: the encoder's states, summed over short windows."""

    states: Tensor  # [B, windows, decoder_width]
    padding: Tensor  # [B, 1, windows]


@dataclass(frozen=True)
class Frontier:
    """The nodes of one level that are to be expanded, ordered by text.

    It carries every size that expanding it needs, so that a GPU does not wait for the host within a level.
    """

    owner: Tensor  # [F]
    node: Tensor  # [F]
    state: Tensor  # [F, decoder_width]: its parent's state
    child_count: Tensor  # [F]
    cell: Tensor  # [F]: its place in a flattened [B, slots], which has a row for each text
    slots: int
    child_total: int

    def lay_out(self, rows: Tensor, count: int) -> Tensor:
        """[F, width] as [B, slots, width], so that one batched product serves all of a level's nodes."""
        cells = rows.new_zeros(count * self.slots, rows.shape[1])
        return cells.index_copy_(0, self.cell, rows).view(count, self.slots, -1)

    def gather(self, laid_out: Tensor) -> Tensor:
        return laid_out.flatten(0, 1).index_select(0, self.cell)

    def attend(self, queries: Tensor, memory: Memory) -> Tensor:
        """[F, decoder_width]: each node's context vector, from attention over its own text."""
        return self.gather(attend(self.lay_out(queries, len(memory.states)), memory.states, memory.padding))


def ranks(owner: Tensor) -> Tensor:
    """Each row's number among the rows of its text. Rows are ordered by text."""
    return torch.arange(owner.numel(), device=owner.device) - torch.searchsorted(owner, owner)
