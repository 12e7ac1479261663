"""Decodes each text's tree and chooses its candidates, as `TreeDecoder.start` and `nn.candidates` do."""

from typing import NamedTuple

import numpy as np
import torch

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.compiled import tree_decoder
from medleaf.tagger.compiled.encoder import Encoded
from medleaf.tagger.compiled.layers import add_row, greatest_first, linear, pack, pack_layer, quantise, table, zeros
from medleaf.tagger.compiled.tree_decoder import decode
from medleaf.tagger.features.featuriser import Features, Priors
from medleaf.tagger.features.lexical import LexicalFeatures
from medleaf.tagger.features.paths import Positions, mark_paths
from medleaf.tagger.nn.tree_decoder import TreeDecoder


class Weights(NamedTuple):
    decoder: tree_decoder.Weights
    positions: Positions
    initial_state: Array
    to_memory: Array
    window: int
    assign_prior: Array
    limit: int


class Candidates(NamedTuple):
    """Each text's are consecutive, and `bounds` says where they begin. `nn.candidates` describes the others."""

    bounds: Array
    descriptor: Array
    node: Array
    row: Array
    """Of the lexical features, or -1."""
    best_path: Array
    all_paths: Array


def pack_decoder(decoder: TreeDecoder, positions: Positions, priors: Priors) -> Weights:
    window, to_memory = decoder.config.pooling_window, decoder.to_memory
    # With a row for each node, a node's children are read in one run.
    outputs, scale = quantise(lambda: (decoder.outputs.weight[some] for some in decoder.symbol.split(4096)))
    weights = decoder.compiled_weights(torch.from_numpy(priors.open_prior))
    return Weights(
        weights._replace(
            nodes=table([decoder.nodes.weight]), outputs=outputs, outputs_by_node=True, output_scale=scale
        ),
        positions,
        pack_layer(decoder.initial_state),
        pack(to_memory.weight * window**-0.5, to_memory.bias * window**-0.5),
        window,
        priors.assign_prior,
        decoder.config.candidates,
    )


@compiled
def choose_candidates(weights: Weights, features: Features, encoded: Encoded) -> Candidates:
    texts, descriptors = len(features.era), len(weights.assign_prior)
    most, bounds = texts * weights.limit, np.zeros(texts + 1, np.int64)
    indices, paths = np.empty((3, most), np.int64), zeros(2, most)
    # These are left as they were found after each text, which is quicker than clearing them whole.
    below, slots = np.zeros((len(weights.decoder.symbol), 3), np.uint8), np.zeros(descriptors, np.int32)
    roots = linear(encoded.pooled, weights.initial_state)
    for text in range(texts):
        states = encoded.states[features.bounds[text] : features.bounds[text + 1]]
        windows = zeros((len(states) + weights.window - 1) // weights.window, states.shape[1])
        for token in range(len(states)):
            add_row(windows, token // weights.window, 0, states, token, 1.0)
        marked = mark_paths(below, weights.positions, features.lexical, text)
        nodes, reach = decode(weights.decoder, linear(windows, weights.to_memory), roots[text : text + 1], below)
        for node in marked:
            below[node, 0] = below[node, 1] = below[node, 2] = 0

        merged, merged_paths, priority = _merge(weights, features.lexical, text, nodes, reach, slots)
        stop = bounds[text]
        for slot in greatest_first(priority, weights.limit):
            indices[0, stop], indices[1, stop], indices[2, stop] = merged[slot, 0], merged[slot, 1], merged[slot, 2]
            paths[0, stop], paths[1, stop] = merged_paths[slot, 0], merged_paths[slot, 1]
            stop += 1
        bounds[text + 1] = stop
    stop = bounds[texts]
    return Candidates(bounds, indices[0, :stop], indices[1, :stop], indices[2, :stop], paths[0, :stop], paths[1, :stop])


@compiled_part
def _merge(
    weights: Weights, lexical: LexicalFeatures, text: int, nodes: Array, reach: Array, slots: Array
) -> tuple[Array, Array, Array]:
    """For each descriptor that was reached: itself, its node and its row; its best path and all; and its priority."""
    symbol, size, count = weights.decoder.symbol, len(weights.decoder.symbol), 0
    merged, paths = np.empty((len(nodes), 3), np.int64), zeros(len(nodes), 2)
    for one in range(len(nodes)):
        descriptor = symbol[nodes[one]]
        if descriptor < len(slots):
            if not slots[descriptor]:
                merged[count, 0], merged[count, 1], merged[count, 2] = descriptor, size, -1
                count += 1
                slots[descriptor] = count
            slot = slots[descriptor] - 1
            merged[slot, 1] = min(merged[slot, 1], nodes[one] - int(np.rint(reach[one] * np.float32(100))) * size)
            paths[slot, 0], paths[slot, 1] = max(paths[slot, 0], reach[one]), paths[slot, 1] + reach[one]
    for row in range(lexical.bounds[text], lexical.bounds[text + 1]):
        if lexical.label[row] < len(slots) and slots[lexical.label[row]]:
            merged[slots[lexical.label[row]] - 1, 2] = row

    priority = np.empty(count, np.float32)
    for slot in range(count):
        descriptor, row = merged[slot, 0], merged[slot, 2]
        strength = max(lexical.strengths[row, 0], lexical.strengths[row, 1]) if row >= 0 else 0.0
        priority[slot] = paths[slot, 0] * weights.assign_prior[descriptor] + strength * 0.1
        slots[descriptor], merged[slot, 1] = 0, merged[slot, 1] % size
    return merged, paths, priority
