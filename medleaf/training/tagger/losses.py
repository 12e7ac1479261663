"""What the network is trained to do."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from medleaf.mesh.tree import Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.encoder import Encoded
from medleaf.tagger.nn.network import Decoded
from medleaf.tagger.nn.tree_decoder import TreeDecoder
from medleaf.training.tagger.corpus import Examples
from medleaf.training.tagger.counting import true_nodes

_ABSENT = -2


def node_chances(node_counts: Array) -> Tensor:
    """[node]: how often NTD-s counts each node's loss. The rarest always count, and frequent ones half the time."""
    return torch.from_numpy((0.5 + node_counts[node_counts > 0].min() / node_counts.clip(min=1)).clip(max=1))


def decoder_loss(
    decoder: TreeDecoder, encoded: Encoded, batch: Batch, examples: Examples, tree: Tree, chances: Tensor | None = None
) -> Tensor:
    """Teacher forcing: follow the true paths, and at each node on them learn which children to open."""
    on_path = torch.zeros(len(batch), len(tree), dtype=torch.bool, device=batch.words.device)
    on_path[tuple(map(torch.from_numpy, true_nodes(examples, tree)))] = True
    frontier, view = decoder.start(encoded)
    logits, targets = [], []
    while len(frontier.node):
        children = decoder.expand(frontier, view, batch)
        true = on_path[children.owner, children.node]
        counted = slice(None) if chances is None else chances[frontier.node].bernoulli().bool()[children.parent]
        logits.append(children.logit[counted])
        targets.append(true[counted])
        frontier, _ = decoder.descend(children, torch.arange(len(true), device=true.device), true)
    return _summed(torch.cat(logits), torch.cat(targets))


def candidate_truth(decoded: Decoded, examples: Examples, descriptor_count: int) -> tuple[Tensor, Tensor]:
    """[B, K] each: whether a candidate is a heading, and its major flag, which is negative where it is not known."""
    majors = torch.full((len(examples.texts), descriptor_count), _ABSENT, dtype=torch.int8)
    majors[torch.from_numpy(examples.owner), torch.from_numpy(examples.descriptor)] = torch.from_numpy(examples.major)
    major = majors.to(decoded.logit.device).gather(1, decoded.candidates.descriptor)
    return (major != _ABSENT) & decoded.candidates.real, major


def descriptor_loss(decoded: Decoded, examples: Examples, descriptor_count: int) -> Tensor:
    """Only on candidates that the decoder reached by itself.

    Were the true headings added to them, the scorer would learn that an unlikely candidate must be right.
    """
    true, major = candidate_truth(decoded, examples, descriptor_count)
    real, flagged = decoded.candidates.real, decoded.reranked & (major >= 0)
    return (
        0.5 * _summed(decoded.first_logit[real], true[real])
        + 0.5 * _summed(decoded.logit[real], true[real])
        + 0.2 * _summed(decoded.major_logit[flagged], major[flagged])
    )


def _summed(logits: Tensor, targets: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum")
