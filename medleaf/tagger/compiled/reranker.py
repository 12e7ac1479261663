"""`nn.reranker.Reranker`."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import LANES
from medleaf.tagger.compiled.candidates import Candidates
from medleaf.tagger.compiled.layers import (
    add_row,
    array,
    attend,
    greatest_first,
    layer_norm,
    linear,
    matrix,
    pack,
    pack_layer,
    pack_norm,
    relu,
    sigmoid,
    zeros,
)
from medleaf.tagger.compiled.scorer import Scored
from medleaf.tagger.nn.reranker import HEADS, Reranker


class Weights(NamedTuple):
    limit: int
    parents: Array
    from_inputs: Array
    norms: Array
    project: Array
    """[3, head, ...]: the layers for queries, keys and values. A spare last column carries the attention bias."""
    output: Array
    classifier: Array
    logits: Array


class Reranked(NamedTuple):
    """Each text's top candidates are consecutive, and `bounds` says where they begin."""

    bounds: Array
    candidate: Array
    major_logit: Array
    probability: Array
    hidden: Array
    mean_descriptor: Array  # [text, scorer_width]: as in `HeadInputs`


def pack_reranker(reranker: Reranker, limit: int) -> Weights:
    layer = torch.cat((reranker.project.weight, reranker.project.bias.unsqueeze(1)), dim=1).unflatten(0, (3, HEADS, -1))
    size = layer.shape[2]
    padded = (size // LANES + 1) * LANES
    layer = nn.functional.pad(layer, (0, 0, 0, padded - size))
    # `attend` divides by the root of the padded size. Each query's last column is constant, and each key's is its bias.
    layer[0] *= (padded / size) ** 0.5
    layer[0, :, -1, -1] = padded**0.5
    project = np.array([[pack(head[:, :-1], head[:, -1]) for head in kind] for kind in layer])
    return Weights(
        limit,
        array(reranker.parents),
        pack_layer(reranker.from_inputs),
        np.array([pack_norm(norm) for norm in reranker.norms]),
        array(torch.tensor(project)),
        pack_layer(reranker.output),
        pack_layer(reranker.classifier[0]),
        pack_layer(reranker.classifier[2]),
    )


@compiled
def rerank(weights: Weights, queries: Array, candidates: Candidates, scored: Scored) -> Reranked:
    """It also corrects `scored.logit`. `queries` are the scorer's."""
    texts, size = len(candidates.bounds) - 1, scored.hidden.shape[1]
    bounds = np.zeros(texts + 1, np.int64)
    for text in range(texts):
        bounds[text + 1] = bounds[text] + min(weights.limit, candidates.bounds[text + 1] - candidates.bounds[text])
    top, values = np.empty(bounds[texts], np.int64), matrix(2, bounds[texts])
    states, means = matrix(bounds[texts], size), zeros(texts, size)
    for text in range(texts):
        first, own = candidates.bounds[text], top[bounds[text] : bounds[text + 1]]
        best = greatest_first(scored.logit[first : candidates.bounds[text + 1]], weights.limit)
        for one in range(len(own)):
            own[one] = first + best[one]
        hidden = linear(
            _inputs(weights.parents, queries, candidates.descriptor, scored.logit, own), weights.from_inputs
        )
        for one in range(len(own)):
            add_row(hidden, one, 0, scored.hidden, own[one], 1.0)
        update = linear(_self_attention(weights, hidden, scored.logit, own), weights.output)
        for one in range(len(own)):
            add_row(hidden, one, 0, update, one, 1.0)
        state = states[bounds[text] : bounds[text + 1]]
        layer_norm(hidden, weights.norms[1], state)
        logits = linear(relu(linear(state, weights.classifier)), weights.logits)
        for one in range(len(own)):
            scored.logit[own[one]] += logits[one, 0]
            probability = sigmoid(scored.logit[own[one]])
            values[0, bounds[text] + one], values[1, bounds[text] + one] = logits[one, 1], probability
            add_row(means, text, 0, state, one, probability / 10)
    return Reranked(bounds, top, values[0], values[1], states, means)


@compiled_part
def _inputs(parents: Array, queries: Array, descriptor: Array, logit: Array, top: Array) -> Array:
    """Each candidate's query and rank features."""
    width, inputs = queries.shape[1], zeros(len(top), queries.shape[1] + LANES)
    for one in range(len(top)):
        add_row(inputs, one, 0, queries, descriptor[top[one]], 1.0)
        inputs[one, width], inputs[one, width + 1] = min(max(logit[top[one]], -8), 8) / 2, sigmoid(logit[top[one]]) * 2
    for one in range(len(top)):
        for slot in range(parents.shape[1]):
            parent = parents[descriptor[top[one]], slot]
            for above in range(len(top)):
                if descriptor[top[above]] == parent:
                    inputs[one, width + 2] = max(inputs[one, width + 2], inputs[above, width + 1] * 1.5)
                    inputs[above, width + 3] = max(inputs[above, width + 3], inputs[one, width + 1] * 1.5)
    return inputs


@compiled_part
def _self_attention(weights: Weights, hidden: Array, logit: Array, top: Array) -> Array:
    count, size = hidden.shape
    normed, attended, bias = matrix(count, size), matrix(count, size), np.empty(count, np.float32)
    layer_norm(hidden, weights.norms[0], normed)
    for one in range(count):
        bias[one] = min(logit[top[one]], 0) - math.log1p(math.exp(-abs(logit[top[one]])))
    for head in range(HEADS):
        keys = linear(normed, weights.project[1, head])
        for one in range(count):
            keys[one, -1] = bias[one]
        context = attend(linear(normed, weights.project[0, head]), keys, linear(normed, weights.project[2, head]))
        for one in range(count):
            for at in range(size // HEADS):
                attended[one, head * (size // HEADS) + at] = context[one, at]
    return attended
