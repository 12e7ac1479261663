"""The walk with the gated step, as plain loops for a CPU: there, a level's tensors are too small to repay torch."""

from typing import NamedTuple

import numpy as np

from medleaf.arrays import Array
from medleaf.compiled import compiled
from medleaf.mesh.tree import ROOT


class Arrays(NamedTuple):
    """What every text's walk shares. `Walk` and `Batch` describe each."""

    symbol: Array
    first_child: Array
    child_count: Array
    open_prior: Array
    nodes: Array
    openers: Array
    gates: Array
    weights: Array
    bias: float
    open_threshold: float
    clue_threshold: float
    beam: int


@compiled
def walk_texts(walk: Arrays, runs: Array, run_counts: Array, roots: Array, below: Array) -> tuple[Array, Array, Array]:
    """The columns of `Opened`, ordered by text."""
    symbol, first_child, child_count, open_prior, vectors, openers, gates, weights = walk[:8]
    size, width = len(symbol), roots.shape[1]
    beam, scale = min(walk.beam, size), np.float32(width**-0.5)
    owners, nodes, probabilities = [0][:0], [0][:0], [np.float32(0)][:0]  # Empty, but typed for Numba.
    frontier, reach = np.empty(beam, np.int64), np.empty(beam, np.float32)
    handed_down, states = np.empty((beam, width), np.float32), np.empty((beam, width), np.float32)
    attention = np.empty(runs.shape[1], np.float32)
    child, parent = np.empty(size, np.int64), np.empty(size, np.int64)
    chance, margin = np.empty(size, np.float32), np.empty(size, np.float32)

    for text in range(len(roots)):
        view, clues = runs[text, : run_counts[text]], below[text]
        frontier[0], reach[0], count = ROOT, 1, 1
        _copy(roots[text], handed_down[0])
        while count:
            children = 0
            for row in range(count):
                node, before = frontier[row], children
                for one in range(first_child[node], first_child[node] + child_count[node]):
                    # No child is likelier than its parent, so below an unlikely one only a clue can open it.
                    if reach[row] >= walk.open_threshold or clues[one, 2] / 255 >= walk.clue_threshold:
                        child[children], parent[children] = one, row
                        children += 1
                if children > before:
                    _step(gates, vectors[symbol[node]], handed_down[row], view, attention, states[row])

            # A loop of its own lets the processor wait for many rows of the table at once.
            for one in range(children):
                opener, row, fit = symbol[child[one]], parent[one], np.float32(0)
                for at in range(width):
                    fit += openers[opener, at] * states[row, at]
                chance[one] = fit * scale
            for one in range(children):
                node = child[one]
                mention, cue, pull = clues[node, 0] / 255, clues[node, 1] / 255, clues[node, 2] / 255
                logit = chance[one] + walk.bias + weights[0] * open_prior[node]
                logit += weights[1] * (mention > 0) + weights[2] * mention + weights[3] * (cue > 0) + weights[4] * cue
                chance[one] = reach[parent[one]] / (1 + np.exp(np.float32(-logit)))
                margin[one] = max(chance[one] / walk.open_threshold, pull / walk.clue_threshold)

            count = 0
            for one in _choose(margin[:children], beam):
                owners.append(text)
                nodes.append(int(child[one]))
                probabilities.append(np.float32(chance[one]))
                if child_count[child[one]]:
                    frontier[count], reach[count] = child[one], chance[one]
                    _copy(states[parent[one]], handed_down[count])
                    count += 1
    return np.array(owners), np.array(nodes), np.array(probabilities)


@compiled
def _step(gates: Array, embedded: Array, handed_down: Array, view: Array, attention: Array, state: Array) -> None:
    """Fill `state` as `GatedStep` does. On the way it holds the query, and then the context."""
    length, width = view.shape
    greatest, total = np.float32(-np.inf), np.float32(0)
    for at in range(width):
        state[at] = (gates[0, at] * handed_down[at] + gates[1, at] * embedded[at]) / np.sqrt(np.float32(width))
    for run in range(length):
        logit = np.float32(0)
        for at in range(width):
            logit += view[run, at] * state[at]
        attention[run], greatest = logit, max(greatest, logit)
    for run in range(length):
        attention[run] = np.exp(attention[run] - greatest)
        total += attention[run]
    for at in range(width):
        state[at] = 0
    for run in range(length):
        weight = attention[run] / total
        for at in range(width):
            state[at] += weight * view[run, at]
    for at in range(width):
        state[at] = gates[2, at] * state[at] + gates[3, at] * handed_down[at] + gates[4, at] * embedded[at]


@compiled
def _choose(margin: Array, beam: int) -> Array:
    """As `Walk._choose`, by insertion: few children pass, and Numba's own sorts take seconds to compile."""
    chosen, count = np.empty(beam + 1, np.int64), 0
    for one in range(len(margin)):
        if margin[one] >= 1:
            slot = count
            while slot and margin[chosen[slot - 1]] < margin[one]:
                chosen[slot] = chosen[slot - 1]
                slot -= 1
            chosen[slot], count = one, min(count + 1, beam)
    return chosen[:count]


@compiled
def _copy(source: Array, target: Array) -> None:
    """An assignment to a slice is as slow to compile."""
    for at in range(len(source)):
        target[at] = source[at]
