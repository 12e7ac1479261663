"""The tree decoder: from the root down, attend to the text at each node and open the children that apply."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import ROOT, Tree
from medleaf.tagger.compiled_walk import Arrays, walk_texts
from medleaf.tagger.config import NetworkConfig
from medleaf.tagger.encoder import Encoded
from medleaf.tagger.frontier import Frontier, View, ranks
from medleaf.tagger.lexicon import Batch
from medleaf.tagger.steps import GatedStep, RecurrentStep
from medleaf.tagger.table import Table

_STEPS: dict[str, type[GatedStep | RecurrentStep]] = {"gates": GatedStep, "gru": RecurrentStep}


@dataclass(frozen=True)
class Children:
    """Every child of a frontier's nodes, ordered by text."""

    owner: Tensor  # [C]
    node: Tensor  # [C]
    parent: Tensor  # [C]: a row of the frontier
    logit: Tensor  # [C]: the log-odds of opening it, given its parent
    pull: Tensor  # [C]: the strongest clue that lies this way
    parent_states: Tensor  # [F, walk_width]


@dataclass(frozen=True)
class Opened:
    """Every node that a walk opened."""

    owner: Tensor
    node: Tensor
    probability: Tensor
    """The product of the probabilities of opening, from the root to here."""


class Walk(nn.Module):
    symbol: Tensor
    parent: Tensor
    first_child: Tensor
    child_count: Tensor

    def __init__(self, config: NetworkConfig, tree: Tree) -> None:
        super().__init__()
        self.config = config
        for name in ("symbol", "parent", "first_child", "child_count"):
            self.register_buffer(name, torch.from_numpy(getattr(tree, name)), persistent=False)
        width = config.walk_width
        self.nodes = Table(tree.symbol_count, width)
        self.openers = Table(tree.symbol_count, width)
        self.begin = nn.Linear(4 * config.width, width)
        self.view = nn.Linear(config.width, width)
        self.step: GatedStep | RecurrentStep = _STEPS[config.step](config, tree.symbol_count)
        # A child's log-odds add up: its prior, a mention below it (any, and how strong), a cue below it (the same).
        self.weights = nn.Parameter(torch.tensor([0.8, 1.0, 4.0, 0.5, 3.0]))
        self.bias = nn.Parameter(torch.tensor(-1.0))

    def start(self, encoded: Encoded) -> tuple[Frontier, View]:
        """The root of every text."""
        count, length, width = encoded.states.shape
        run, device = self.config.run, encoded.states.device
        starts = torch.arange(0, length, run, device=device) + torch.arange(count, device=device).unsqueeze(1) * length
        runs = nn.functional.embedding_bag(
            torch.arange(count * length, device=device),
            encoded.states.reshape(-1, width),
            starts.flatten(),
            mode="sum",
            per_sample_weights=(encoded.padding == 0).float().flatten(),
        ).unflatten(0, starts.shape)
        view = View(self.view(runs) * run**-0.5, encoded.padding[..., ::run].contiguous())
        owner = torch.arange(count, device=device)
        node = torch.full_like(owner, ROOT)
        counts = self.child_count.take(node)
        return Frontier(owner, node, self.begin(encoded.summary), counts, owner, 1, int(counts.sum())), view

    def descend(self, children: Children, rows: Tensor, opens: Tensor) -> tuple[Frontier, Tensor]:
        """The next level's frontier, and its rows: those of `rows` that open and have children of their own.

        `rows` are all of the children, in any order within a text.
        """
        counts = self.child_count.take(children.node.take(rows)) * opens
        onward = counts.sign()
        per_text = torch.zeros_like(onward).index_add_(0, torch.searchsorted(children.owner, children.owner), onward)
        # The only wait for a GPU between one level and the next.
        size, slots, total = torch.stack((onward.sum(), per_text.max(), counts.sum())).tolist()
        kept = onward.nonzero_static(size=size).squeeze(1)
        rows, counts = rows.take(kept), counts.take(kept)
        owner, state = children.owner.take(rows), children.parent_states.index_select(0, children.parent.take(rows))
        cell = ranks(owner).add(owner, alpha=slots)
        return Frontier(owner, children.node.take(rows), state, counts, cell, slots, total), rows

    def expand(self, frontier: Frontier, view: View, batch: Batch) -> Children:
        """One decoding step for every node of a frontier."""
        symbol = self.symbol.take(frontier.node)
        state = self.step(self.nodes(symbol), symbol, frontier, view)

        parent = torch.repeat_interleave(frontier.child_count, output_size=frontier.child_total)
        bounds = nn.functional.pad(frontier.child_count.cumsum(0), (1, 0))
        node = torch.arange(frontier.child_total, device=parent.device)
        node += (self.first_child.take(frontier.node) - bounds[:-1]).index_select(0, parent)
        owner = frontier.owner.index_select(0, parent)
        cells = node.add(owner, alpha=batch.below.shape[1])
        mention, cue, pull = batch.below.flatten(0, 1).index_select(0, cells).div(255).unbind(1)
        hints = torch.stack((batch.open_prior.index_select(0, node), mention.sign(), mention, cue.sign(), cue))
        fit = self.openers.dot(self.symbol.index_select(0, node), state, bounds)
        logit = torch.addmv(fit, hints.T, self.weights, beta=state.shape[1] ** -0.5) + self.bias
        return Children(owner, node, parent, logit, pull, state)

    @torch.no_grad()
    def forward(self, encoded: Encoded, batch: Batch) -> Opened:
        frontier, view = self.start(encoded)
        if view.runs.is_cpu and isinstance(self.step, GatedStep):
            return self._by_text(self.step, frontier, view, batch)
        return self.by_level(frontier, view, batch)

    def _by_text(self, step: GatedStep, roots: Frontier, view: View, batch: Batch) -> Opened:
        config = self.config
        tree = self.symbol, self.first_child, self.child_count, batch.open_prior
        weights = self.nodes.weight, self.openers.weight, step.gates, self.weights
        settings = self.bias.item(), config.open_threshold, config.clue_threshold, config.beam
        shared = Arrays._make([*(tensor.detach().numpy() for tensor in (*tree, *weights)), *settings])
        texts = view.runs, (view.padding == 0).sum(dim=(1, 2)), roots.state, batch.below
        return Opened(*map(torch.from_numpy, walk_texts(shared, *(tensor.numpy() for tensor in texts))))

    def by_level(self, frontier: Frontier, view: View, batch: Batch) -> Opened:
        reach = view.runs.new_ones(len(batch))
        levels = []
        while frontier.child_total:
            children = self.expand(frontier, view, batch)
            probability = reach.index_select(0, children.parent) * children.logit.sigmoid()
            rows, opens = self._choose(children, probability)
            levels.append((children.owner, children.node.take(rows), probability.take(rows), opens))
            frontier, rows = self.descend(children, rows, opens)
            reach = probability.take(rows)
        *columns, opens = (torch.cat(column) for column in zip(*levels, strict=True))
        rows = opens.nonzero().squeeze(1)
        return Opened(*(column.take(rows) for column in columns))

    def ends(self, opened: Opened, count: int) -> Opened:
        """The same nodes, each with the probability that a path reaches it and goes no further."""
        size = len(self.symbol)
        onward = opened.probability.new_zeros(count * size)
        onward.scatter_reduce_(0, opened.owner * size + self.parent[opened.node], opened.probability, "amax")
        return Opened(opened.owner, opened.node, opened.probability - onward[opened.owner * size + opened.node])

    def _choose(self, children: Children, probability: Tensor) -> tuple[Tensor, Tensor]:
        """Each text's children, furthest past either threshold first, and which open: at most `beam` of those past."""
        margin = torch.maximum(probability / self.config.open_threshold, children.pull / self.config.clue_threshold)
        # Sorted even where the beam is not full: this order breaks the next level's ties, whatever shares the batch.
        rows = margin.argsort(descending=True, stable=True)
        rows = rows.take(children.owner.take(rows).argsort(stable=True))
        return rows, (margin.take(rows) >= 1) & (ranks(children.owner) < self.config.beam)
