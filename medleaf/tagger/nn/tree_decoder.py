"""The tree decoder: from the root down, attend to the text at each node and open the children that apply."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.simd import LANES
from medleaf.tagger.compiled.layers import array
from medleaf.tagger.compiled.tree_decoder import Weights, decode_text
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.decoder_cells import GatedCell, GruCell
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.encoder import Encoded
from medleaf.tagger.nn.frontier import Frontier, Memory, ranks

_CELLS: dict[str, type[GatedCell | GruCell]] = {"gates": GatedCell, "gru": GruCell}


@dataclass(frozen=True)
class Children:
    """Every child of a frontier's nodes, ordered by text."""

    owner: Tensor  # [C]
    node: Tensor  # [C]
    parent: Tensor  # [C]: a row of the frontier
    logit: Tensor  # [C]: the log-odds of opening it, given its parent
    guide: Tensor  # [C]: the strongest lexical feature whose shortest path leads through it
    parent_states: Tensor  # [F, decoder_width]


@dataclass(frozen=True)
class Opened:
    """Every node that the decoder opened."""

    owner: Tensor
    node: Tensor
    probability: Tensor
    """The product of the probabilities of opening, from the root to here."""


class TreeDecoder(nn.Module):
    symbol: Tensor
    parent: Tensor
    first_child: Tensor
    child_count: Tensor

    def __init__(self, config: NetworkConfig, tree: Tree) -> None:
        super().__init__()
        self.config = config
        for name in ("symbol", "parent", "first_child", "child_count"):
            self.register_buffer(name, torch.from_numpy(getattr(tree, name)), persistent=False)
        width = config.decoder_width
        self.nodes = Embedding(tree.symbol_count, width)
        self.outputs = Embedding(tree.symbol_count, width)
        self.initial_state = nn.Linear(4 * config.width, width)
        self.to_memory = nn.Linear(config.width, width)
        self.cell: GatedCell | GruCell = _CELLS[config.cell](config, tree.symbol_count)
        # A child's log-odds add up: its prior, a mention below it (any, and how strong), a cue below it (the same).
        self.feature_weights = nn.Parameter(torch.tensor([0.8, 1.0, 4.0, 0.5, 3.0]))
        self.bias = nn.Parameter(torch.tensor(-1.0))

    def start(self, encoded: Encoded) -> tuple[Frontier, Memory]:
        """The root of every text."""
        count, length, width = encoded.states.shape
        window, device = self.config.pooling_window, encoded.states.device
        starts = (
            torch.arange(0, length, window, device=device) + torch.arange(count, device=device).unsqueeze(1) * length
        )
        windows = nn.functional.embedding_bag(
            torch.arange(count * length, device=device),
            encoded.states.reshape(-1, width),
            starts.flatten(),
            mode="sum",
            per_sample_weights=(encoded.padding == 0).float().flatten(),
        ).unflatten(0, starts.shape)
        memory = Memory(self.to_memory(windows) * window**-0.5, encoded.padding[..., ::window].contiguous())
        owner = torch.arange(count, device=device)
        node = torch.full_like(owner, ROOT)
        counts = self.child_count.take(node)
        return Frontier(owner, node, self.initial_state(encoded.pooled), counts, owner, 1, int(counts.sum())), memory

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

    def expand(self, frontier: Frontier, memory: Memory, batch: Batch) -> Children:
        """One decoding step for every node of a frontier."""
        symbol = self.symbol.take(frontier.node)
        state = self.cell(self.nodes(symbol), symbol, frontier, memory)

        parent = torch.repeat_interleave(frontier.child_count, output_size=frontier.child_total)
        bounds = nn.functional.pad(frontier.child_count.cumsum(0), (1, 0))
        node = torch.arange(frontier.child_total, device=parent.device)
        node += (self.first_child.take(frontier.node) - bounds[:-1]).index_select(0, parent)
        owner = frontier.owner.index_select(0, parent)
        cells = node.add(owner, alpha=batch.below.shape[1])
        mention, cue, guide = batch.below.flatten(0, 1).index_select(0, cells).div(255).unbind(1)
        inputs = torch.stack((batch.open_prior.index_select(0, node), mention.sign(), mention, cue.sign(), cue))
        fit = self.outputs.dot(self.symbol.index_select(0, node), state, bounds)
        logit = torch.addmv(fit, inputs.T, self.feature_weights, beta=state.shape[1] ** -0.5) + self.bias
        return Children(owner, node, parent, logit, guide, state)

    @torch.no_grad()
    def forward(self, encoded: Encoded, batch: Batch) -> Opened:
        frontier, memory = self.start(encoded)
        if not (memory.states.is_cpu and self.config.cell == "gates" and self.config.decoder_width % LANES == 0):
            return self.by_level(frontier, memory, batch)
        # A level's tensors are so small that on a CPU torch's per-call overhead would dominate.
        weights, lengths = self.compiled_weights(batch.open_prior), (memory.padding == 0).sum(dim=(1, 2))
        texts = zip(array(memory.states), lengths.tolist(), array(frontier.state), array(batch.below), strict=True)
        opened = [decode_text(weights, states[:length], root[None], below) for states, length, root, below in texts]
        node, probability = (torch.cat(list(map(torch.from_numpy, column))) for column in zip(*opened, strict=True))
        return Opened(torch.repeat_interleave(torch.tensor([len(nodes) for nodes, _ in opened])), node, probability)

    def compiled_weights(self, open_prior: Tensor) -> Weights:
        strengths = torch.arange(256) / 255
        lexical = self.feature_weights[1:].view(2, 2) @ torch.stack((strengths.sign(), strengths))
        return Weights(
            symbol=array(self.symbol),
            first_child=array(self.first_child),
            child_count=array(self.child_count),
            nodes=array(self.nodes.weight),
            outputs=array(self.outputs.weight),
            gates=array(self.cell.get_parameter("gates")),
            prior_logits=array(open_prior * self.feature_weights[0] + self.bias),
            lexical_logits=array(lexical),
            open_threshold=self.config.open_threshold,
            lexical_threshold=self.config.lexical_threshold,
            beam=self.config.beam,
        )

    def by_level(self, frontier: Frontier, memory: Memory, batch: Batch) -> Opened:
        reach = memory.states.new_ones(len(batch))
        levels = []
        while frontier.child_total:
            children = self.expand(frontier, memory, batch)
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
        margin = torch.maximum(probability / self.config.open_threshold, children.guide / self.config.lexical_threshold)
        # Sorted even where the beam is not full: this order breaks the next level's ties, whatever shares the batch.
        rows = margin.argsort(descending=True, stable=True)
        rows = rows.take(children.owner.take(rows).argsort(stable=True))
        return rows, (margin.take(rows) >= 1) & (ranks(children.owner) < self.config.beam)
