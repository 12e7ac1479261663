"""The tree decoder with the gated cell, compiled for a CPU, where torch's per-call overhead would dominate."""

from typing import Any, NamedTuple

import numpy as np

from medleaf.mesh.tree import ROOT
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part


class Arrays(NamedTuple):
    """The weights and settings. `TreeDecoder` and `Batch` describe each."""

    symbol: Array
    first_child: Array
    child_count: Array
    open_prior: Array
    nodes: Array
    outputs: Array
    gates: Array
    weights: Array
    bias: float
    open_threshold: float
    lexical_threshold: float
    beam: int


@compiled
def decode_texts(
    decoder: Arrays, memories: Array, lengths: Array, roots: Array, below: Array
) -> tuple[Array, Array, Array]:
    """The columns of `Opened`, ordered by text."""
    symbol, first_child, child_count, open_prior, vectors, outputs, gates, weights = decoder[:8]
    size, width = len(symbol), roots.shape[1]
    beam, scale = min(decoder.beam, size), np.float32(width**-0.5)
    owners, nodes, probabilities = [0][:0], [0][:0], [np.float32(0)][:0]  # Empty, but typed for Numba.
    frontier, reach = np.empty(beam, np.int64), np.empty(beam, np.float32)
    parent_state, states = np.empty((beam, width), np.float32), np.empty((beam, width), np.float32)
    shares = np.arange(256) / 255
    guide_margins = shares / decoder.lexical_threshold
    child, parent = np.empty(size, np.int64), np.empty(size, np.int64)
    probability, margin = np.empty(size, np.float32), np.empty(size, np.float32)

    for text in range(len(roots)):
        windows, features = memories[text, : lengths[text]], below[text]
        memory, attention = (windows, np.ascontiguousarray(windows.T)), np.empty(len(windows), np.float32)
        frontier[0], reach[0], count = ROOT, 1, 1
        _copy(roots[text], parent_state[0])
        while count:
            children = 0
            for row in range(count):
                node, before = frontier[row], children
                for one in range(first_child[node], first_child[node] + child_count[node]):
                    # No child is likelier than its parent, so below an unlikely one only a lexical feature can open it.
                    if reach[row] >= decoder.open_threshold or guide_margins[features[one, 2]] >= 1:
                        child[children], parent[children] = one, row
                        children += 1
                if children > before:
                    _cell(gates, vectors[symbol[node]], parent_state[row], memory, attention, states[row])

            # Separate loops let the processor fetch many embeddings at once, and vectorise the sigmoid.
            for one in range(children):
                own, row, fit = symbol[child[one]], parent[one], np.float32(0)
                for at in range(width):
                    fit += outputs[own, at] * states[row, at]
                probability[one] = fit * scale
            for one in range(children):
                node = child[one]
                mention, cue = shares[features[node, 0]], shares[features[node, 1]]
                logit = probability[one] + decoder.bias + weights[0] * open_prior[node]
                logit += weights[1] * (mention > 0) + weights[2] * mention + weights[3] * (cue > 0) + weights[4] * cue
                probability[one] = logit
            for one in range(children):
                probability[one] = np.float32(1) / (np.float32(1) + _exp(-probability[one]))
            for one in range(children):
                probability[one] *= reach[parent[one]]
                margin[one] = max(probability[one] / decoder.open_threshold, guide_margins[features[child[one], 2]])

            count = 0
            for one in _choose(margin[:children], beam):
                owners.append(text)
                nodes.append(int(child[one]))
                probabilities.append(np.float32(probability[one]))
                if child_count[child[one]]:
                    frontier[count], reach[count] = child[one], probability[one]
                    _copy(states[parent[one]], parent_state[count])
                    count += 1
    return np.array(owners), np.array(nodes), np.array(probabilities)


@compiled_part
def _cell(gates: Array, embedded: Array, parent_state: Array, memory: Any, attention: Array, state: Array) -> None:
    """Fill `state` as `GatedCell` does. On the way it holds the query, and then the context."""
    by_window, by_dimension = memory
    width = len(state)
    for at in range(width):
        state[at] = (gates[0, at] * parent_state[at] + gates[1, at] * embedded[at]) / np.sqrt(np.float32(width))
    _weighted_sum(state, by_dimension, attention)
    greatest, total = attention[0], np.float32(0)
    for window in range(len(attention)):
        greatest = max(greatest, attention[window])
    for window in range(len(attention)):
        attention[window] = _exp(attention[window] - greatest)
        total += attention[window]
    _weighted_sum(attention, by_window, state)
    for at in range(width):
        state[at] = gates[2, at] * state[at] / total + gates[3, at] * parent_state[at] + gates[4, at] * embedded[at]


@compiled_part
def _weighted_sum(weights: Array, rows: Array, total: Array) -> None:
    """`total = weights @ rows`. Four rows a pass, since the stores are what takes the time."""
    for at in range(len(total)):
        total[at] = 0
    for row in range(0, len(rows) - 3, 4):
        a, b, c, d = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        for at in range(len(total)):
            total[at] += a * rows[row, at] + b * rows[row + 1, at] + c * rows[row + 2, at] + d * rows[row + 3, at]
    for row in range(len(rows) // 4 * 4, len(rows)):
        for at in range(len(total)):
            total[at] += weights[row] * rows[row, at]


@compiled_part
def _exp(power: Any) -> Any:
    """`np.exp` within 1e-5, in a form that a loop can vectorise: a Taylor series at power / 64, squared six times."""
    small, value = min(max(power, np.float32(-30)), np.float32(30)) / np.float32(64), np.float32(1)
    for order in range(7, 0, -1):
        value = np.float32(1) + value * small * np.float32(1 / order)
    for _ in range(6):
        value *= value
    return value


@compiled_part
def _choose(margin: Array, beam: int) -> Array:
    """As `TreeDecoder._choose`, by insertion: few children pass, and Numba's own sorts take seconds to compile."""
    chosen, count = np.empty(beam + 1, np.int64), 0
    for one in range(len(margin)):
        if margin[one] >= 1:
            slot = count
            while slot and margin[chosen[slot - 1]] < margin[one]:
                chosen[slot] = chosen[slot - 1]
                slot -= 1
            chosen[slot], count = one, min(count + 1, beam)
    return chosen[:count]


@compiled_part
def _copy(source: Array, target: Array) -> None:
    """An assignment to a slice is as slow to compile."""
    for at in range(len(source)):
        target[at] = source[at]
