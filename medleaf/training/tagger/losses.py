"""The losses of the tree decoder and of the outputs."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from medleaf.mesh.tree import Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.encoder import Encoded
from medleaf.tagger.nn.heads import DESCRIPTORS, Output
from medleaf.tagger.nn.tree_decoder import TreeDecoder
from medleaf.training.tagger.corpus import Examples
from medleaf.training.tagger.counting import true_nodes
from medleaf.training.tagger.targets import TARGETS


def node_chances(node_counts: Array) -> Tensor:
    """[node]: how often NTD-s counts each node's loss. The rarest always count, and frequent ones half the time."""
    return torch.from_numpy((0.5 + node_counts[node_counts > 0].min() / node_counts.clip(min=1)).clip(max=1))


def decoder_loss(
    decoder: TreeDecoder, encoded: Encoded, batch: Batch, examples: Examples, tree: Tree, chances: Tensor | None = None
) -> Tensor:
    """Teacher forcing: follow the true paths, and at each node on them learn which children to open."""
    on_path = torch.zeros(len(batch), len(tree), dtype=torch.bool, device=batch.words.device)
    on_path[tuple(map(torch.from_numpy, true_nodes(examples, tree)))] = True
    frontier, memory = decoder.start(encoded)
    complete = torch.from_numpy(examples.known(DESCRIPTORS)).to(on_path.device)
    logits, targets = [], []
    while len(frontier.node):
        children = decoder.expand(frontier, memory, batch)
        true = on_path[children.owner, children.node]
        counted = true | complete[children.owner]
        if chances is not None:
            counted &= chances[frontier.node].bernoulli().bool()[children.parent]
        logits.append(children.logit[counted])
        targets.append(true[counted])
        frontier, _ = decoder.descend(children, torch.arange(len(true), device=true.device), true)
    return _summed(torch.cat(logits), torch.cat(targets))


def output_loss(outputs: dict[str, Output], examples: Examples) -> Tensor:
    """Binary cross-entropy on each output, where the record gives the field and the output's condition is true.

    The true headings are not added to the candidates: the scorer would learn that an unlikely one must be right.
    """
    truths: dict[str, Tensor] = {}
    losses = []
    for name, output in outputs.items():
        target, device = DESCRIPTORS if name == "first_pass" else name, output.logit.device
        known = torch.from_numpy(examples.known(target) | (target == DESCRIPTORS)).to(device)
        counted = output.real & known[output.owner]
        if output.given:
            counted &= truths[output.given[0]].take(output.given[1])
        cells = counted.flatten().nonzero().squeeze(1)
        owner, label = (torch.from_numpy(column).to(device) for column in examples.labels(target))
        true = torch.isin(output.owner.take(cells) << 32 | output.label.take(cells), owner << 32 | label)
        truths[name] = counted.new_zeros(counted.numel()).index_put_((cells,), true)
        if target == DESCRIPTORS and not examples.known(target).all():
            true = _with_earlier_scores(true, output.owner.take(cells), output.label.take(cells), examples)
        losses.append(TARGETS[target].loss_weight * _summed(output.logit.take(cells), true))
    return torch.stack(losses).sum()


def _with_earlier_scores(true: Tensor, owner: Tensor, label: Tensor, examples: Examples) -> Tensor:
    """Distillation on the undecided headings. With no loss there, an added heading would spread to every text."""
    cells = owner.cpu().numpy(), label.cpu().numpy()
    decided, scores = (torch.from_numpy(read(*cells)) for read in (examples.decided, examples.earlier_scores))
    return torch.where(decided.to(true.device), true, scores.to(true.device))


def _summed(logits: Tensor, targets: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets.float(), reduction="sum")
