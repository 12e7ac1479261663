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
    first_child, child_count, by_strength = weights.first_child, weights.child_count, weights.lexical_logits
    # All levels reuse these. `parent` and `source` are rows of `states`.
    indices, values = np.empty((6, len(child_count)), np.int64), matrix(3, len(child_count))
    nodes, parent, frontier, child, source, rows = (
        indices[0],
        indices[1],
        indices[2],
        indices[3],
        indices[4],
        indices[5],
    )
    reach, paths, margins = values[0], values[1], values[2]
    scale = np.float32(weights.output_scale / math.sqrt(root.shape[1]))
    nodes[0], reach[0], parent[0] = ROOT, 1, 0
    states, first, stop = root, 0, 1
    least_guide = math.ceil(weights.lexical_threshold * 255 - 1e-6)
    while first < stop:
        children = expanded = passed = 0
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
        for one in range(children):
            rows[one] = child[one] if weights.outputs_by_node else weights.symbol[child[one]]
            prefetch(weights.outputs, rows[one])

        states = _cell(weights, frontier[:expanded], nodes, parent, states, memory)
        last_row, least_logit = -1, 0.0
        for one in range(children):
            node, row, above = child[one], source[one], reach[frontier[source[one]]]
            if row != last_row:  # Few children pass, and this spares the others a sigmoid.
                last_row, least_logit = row, -math.log(max(above / weights.open_threshold - 1, 1e-30))
            logit = dot(states, row, weights.outputs, rows[one]) * scale + weights.prior_logits[node]
            logit = logit + by_strength[0, below[node, 0]] + by_strength[1, below[node, 1]]
            if logit >= least_logit or below[node, 2] >= least_guide:
                path, guide = sigmoid(logit) * above, below[node, 2] / 255
                child[passed], source[passed], paths[passed] = node, row, path
                margins[passed] = max(path / weights.open_threshold, guide / weights.lexical_threshold)
                passed += 1
        first = stop
        for one in greatest_first(margins[:passed], weights.beam):
            nodes[stop], reach[stop], parent[stop] = child[one], paths[one], source[one]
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
