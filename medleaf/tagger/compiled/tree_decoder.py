"""`nn.tree_decoder.TreeDecoder` with the gated cell, for one text at a time. Training on a CPU uses it too."""

import math
from typing import NamedTuple

import numpy as np

from medleaf.mesh.tree import ROOT
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import LANES, load, prefetch, store
from medleaf.tagger.compiled.layers import attend, dot, greatest_first, matrix, sigmoid


class Weights(NamedTuple):
    """`TreeDecoder` and `Tree` describe the others."""

    symbol: Array
    first_child: Array
    child_count: Array
    nodes: Array
    outputs: Array
    gates: Array
    prior_logits: Array
    """[node]: the part of its logit that does not depend on the text."""
    lexical_logits: Array
    """[2, strength]: what the best mention below it adds, and the best cue."""
    open_threshold: float
    lexical_threshold: float
    beam: int
    outputs_by_node: bool = False
    """Otherwise `outputs` has a row for each symbol."""
    output_scale: float = 1.0


@compiled
def decode_text(weights: Weights, memory: Array, root: Array, below: Array) -> tuple[Array, Array]:
    return decode(weights, memory, root, below)


@compiled_part
def decode(weights: Weights, memory: Array, root: Array, below: Array) -> tuple[Array, Array]:
    """The nodes that open, level by level, and the probability of each one's path. `root` is [1, width]."""
    first_child, child_count = weights.first_child, weights.child_count
    nodes, reach = np.empty(len(child_count), np.int64), np.empty(len(child_count), np.float32)
    parent = np.empty(len(child_count), np.int64)  # A row of `states`.
    nodes[0], reach[0], parent[0] = ROOT, 1, 0
    states, first, stop = root, 0, 1
    least_guide = math.ceil(weights.lexical_threshold * 255 - 1e-6)
    while first < stop:
        children = 0
        for row in range(first, stop):
            children += child_count[nodes[row]]
        child, source = np.empty(children, np.int64), np.empty(children, np.int64)
        frontier, children, expanded = np.empty(stop - first, np.int64), 0, 0
        for row in range(first, stop):
            node, before, likely = nodes[row], children, reach[row] >= weights.open_threshold
            for one in range(first_child[node], first_child[node] + child_count[node]):
                # No child is likelier than its parent, so below an unlikely one only a lexical feature can open it.
                child[children], source[children] = one, expanded
                children += likely | (below[one, 2] >= least_guide)
            prefetch(weights.nodes, weights.symbol[node])
            prefetch(weights.prior_logits, first_child[node])
            frontier[expanded] = row
            expanded += children > before

        rows = np.empty(children, np.int64)
        for one in range(children):
            rows[one] = child[one] if weights.outputs_by_node else weights.symbol[child[one]]
            prefetch(weights.outputs, rows[one])

        states = _cell(weights, frontier[:expanded], nodes, parent, states, memory)
        logits, least_logit = (
            _logits(weights, child[:children], rows, source, states, below),
            np.empty(expanded, np.float32),
        )
        for row in range(expanded):  # Few children pass, and this spares the others a sigmoid.
            least_logit[row] = -math.log(max(reach[frontier[row]] / weights.open_threshold - 1, 1e-30))
        paths, passed = matrix(2, children), 0
        for one in range(children):
            guide = below[child[one], 2]
            if logits[one] >= least_logit[source[one]] or guide >= least_guide:
                path = sigmoid(logits[one]) * reach[frontier[source[one]]]
                margin = max(path / weights.open_threshold, guide / 255 / weights.lexical_threshold)
                child[passed], source[passed], paths[0, passed], paths[1, passed] = (
                    child[one],
                    source[one],
                    path,
                    margin,
                )
                passed += 1
        first = stop
        for one in greatest_first(paths[1, :passed], weights.beam):
            nodes[stop], reach[stop], parent[stop] = child[one], paths[0, one], source[one]
            stop += 1
    return nodes[1:stop], reach[1:stop]


@compiled_part
def _cell(weights: Weights, frontier: Array, nodes: Array, parent: Array, parent_states: Array, memory: Array) -> Array:
    gates, vectors, width = weights.gates, weights.nodes, memory.shape[1]
    queries = matrix(len(frontier), width)
    for row in range(len(frontier)):
        symbol, above = weights.symbol[nodes[frontier[row]]], parent[frontier[row]]
        for at in range(0, width, LANES):
            before, embedded = load(parent_states, above, at), load(vectors, symbol, at)
            store(queries, row, at, load(gates, 0, at) * before + load(gates, 1, at) * embedded)
    states = attend(queries, memory, memory)
    for row in range(len(frontier)):
        symbol, above = weights.symbol[nodes[frontier[row]]], parent[frontier[row]]
        for at in range(0, width, LANES):
            own = load(gates, 3, at) * load(parent_states, above, at) + load(gates, 4, at) * load(vectors, symbol, at)
            store(states, row, at, load(gates, 2, at) * load(states, row, at) + own)
    return states


@compiled_part
def _logits(weights: Weights, child: Array, rows: Array, source: Array, states: Array, below: Array) -> Array:
    outputs, prior_logits, by_strength = weights.outputs, weights.prior_logits, weights.lexical_logits
    logits, scale = np.empty(len(child), np.float32), np.float32(weights.output_scale / math.sqrt(states.shape[1]))
    for one in range(len(child)):
        node = child[one]
        logit = dot(states, source[one], outputs, rows[one]) * scale + prior_logits[node]
        logits[one] = logit + by_strength[0, below[node, 0]] + by_strength[1, below[node, 1]]
    return logits
