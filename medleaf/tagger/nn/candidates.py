"""From the nodes that the tree decoder opened to the descriptors that are scored."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.frontier import ranks
from medleaf.tagger.nn.tree_decoder import Opened


@dataclass(frozen=True)
class Candidates:
    """Each field is [B, K]. A text with fewer than K candidates is padded."""

    descriptor: Tensor
    real: Tensor
    node: Tensor
    """The position at the end of its likeliest path."""
    best_path: Tensor
    """The probability of the likeliest path that reached the descriptor."""
    all_paths: Tensor
    """The sum over the paths that reached it."""


def choose_candidates(opened: Opened, symbol: Tensor, batch: Batch, limit: int) -> Candidates:
    """Merge each descriptor's positions, and keep each text's likeliest descriptors."""
    count = len(batch.heading_counts)
    symbols = symbol.take(opened.node)
    rows = (symbols < count).nonzero().squeeze(1)
    keys, group = symbols.add(opened.owner, alpha=count).take(rows).unique(return_inverse=True)
    probability = opened.probability.take(rows)
    zeros = probability.new_zeros(len(keys))
    best, total = zeros.scatter_reduce(0, group, probability, "amax"), zeros.index_add(0, group, probability)
    # Paths that are as likely but for rounding noise tie, and the first in the tree wins.
    order = opened.node.take(rows) - (probability * 100).round().long() * len(symbol)
    node = torch.full_like(keys, len(symbol)).scatter_reduce_(0, group, order, "amin") % len(symbol)
    owner, descriptor = keys // count, keys % count

    # Most opened nodes are only ancestors of a heading, and have a low prior.
    priority = best * batch.assign_prior.take(descriptor) + batch.lexical_strengths[batch.lexical_rows.take(keys)] * 0.1
    slot = ranks(owner)
    shape = (len(batch), int(slot.max()) + 1 if len(slot) else 1)
    priorities = priority.new_full(shape, -1).index_put_((owner, slot), priority)
    priorities, slots = (part[:, :limit] for part in priorities.sort(descending=True, stable=True))
    real = priorities >= 0
    firsts = torch.searchsorted(owner, torch.arange(len(batch), device=owner.device))
    chosen = torch.where(real, firsts.unsqueeze(1) + slots, len(keys))

    def padded(values: Tensor) -> Tensor:
        return nn.functional.pad(values, (0, 1)).take(chosen)

    return Candidates(padded(descriptor), real, padded(node), padded(best), padded(total))
