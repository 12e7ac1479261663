"""`nn.qualifiers.QualifierHead`."""

import math
from typing import NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import LANES, load, store
from medleaf.tagger.compiled.heads import HeadInputs
from medleaf.tagger.compiled.layers import add_row, array, gelu, linear, pack_layer, relu, sigmoid, zeros
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.inference import Decisions
from medleaf.tagger.nn import qualifiers
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.nn.qualifiers import LEAST_PROBABILITY


class _Weights(NamedTuple):
    allowed: Array
    allows_any: Array
    counts: Array
    prior_weights: Array
    from_text: Array
    text_logits: Array
    from_descriptor: Array
    classifier: Array
    from_others: Array
    from_first_pass: Array
    correction: Array


class QualifierHead:
    def __init__(self, head: qualifiers.QualifierHead, featuriser: Featuriser, node_embeddings: Array) -> None:
        self.queries = 4 * head.from_text.queries
        self._weights = _Weights(
            array(head.allowed),
            array(head.allows_any),
            featuriser.statistics.qualifier_counts,
            array(head.prior_weights),
            pack_layer(head.from_text.project),
            *(pack_layer(head.get_submodule(name)) for name in _Weights._fields[5:]),
        )

    def __call__(self, inputs: HeadInputs, pooled: Array) -> dict[str, Decisions]:
        (owner, label, cell), (logit, major_logit) = _qualify(self._weights, inputs, pooled)
        return {
            "qualifiers": Decisions(owner, label, logit, given=(DESCRIPTORS, cell), joint=True),
            "major_qualifiers": Decisions(owner, label, major_logit, given=("qualifiers", np.arange(len(label)))),
        }


@compiled
def _qualify(weights: _Weights, inputs: HeadInputs, pooled: Array) -> tuple[Array, Array]:
    """A column for each allowed pair: its text, label and candidate; and its two logits."""
    top, descriptors, allowed = inputs.reranked, inputs.candidates.descriptor, weights.allowed
    texts, width, size, count = len(pooled), inputs.queries.shape[1], top.hidden.shape[1], allowed.shape[1]
    rows, owner, wanted, pairs = np.empty(len(top.candidate), np.int64), np.empty(len(top.candidate), np.int64), 0, 0
    for text in range(texts):
        for row in range(top.bounds[text], top.bounds[text + 1]):
            rows[wanted], owner[wanted] = row, text
            wanted += top.probability[row] >= LEAST_PROBABILITY and weights.allows_any[descriptors[top.candidate[row]]]

    from_text, shared = linear(pooled, weights.from_text), zeros(texts, width)
    for text in range(texts):
        for at in range(0, width, LANES):
            store(shared, text, at, gelu(load(from_text, text, width + at)))
    features = _features(weights, inputs, rows[:wanted])
    hidden, text_logits = linear(features, weights.from_descriptor), linear(shared, weights.text_logits)
    for one in range(wanted):
        for at in range(width):
            hidden[one, at] += from_text[owner[one], at]
    logits = linear(relu(hidden), weights.classifier)

    likely, others = zeros(wanted, count), zeros(texts, count + size)
    for one in range(wanted):
        text, descriptor = owner[one], descriptors[top.candidate[rows[one]]]
        prior_weight = weights.prior_weights[0] + weights.prior_weights[1] * features[one, -1]
        for at in range(count):
            if allowed[descriptor, at]:
                prior = min(max(features[one, size + 2 * width + at] / 3, 1e-4), 1 - 1e-4)
                logits[one, at] += text_logits[text, at] + prior_weight * math.log(prior / (1 - prior))
                probability = sigmoid(logits[one, at])
                likely[one, at] = probability * 3
                others[text, at] += probability * top.probability[rows[one]]
                pairs += 1
    for text in range(texts):
        add_row(others, text, count, top.mean_descriptor, text, 1.0)
    second, from_others = linear(likely, weights.from_first_pass), linear(others, weights.from_others)
    for one in range(wanted):
        add_row(second, one, 0, hidden, one, 1.0)
        add_row(second, one, 0, from_others, owner[one], 1.0)
    correction = linear(relu(second), weights.correction)

    indices, values, pair = np.empty((3, pairs), np.int64), zeros(2, pairs), 0
    for one in range(wanted):
        cell = top.candidate[rows[one]]
        for at in range(count):
            if allowed[descriptors[cell], at]:
                indices[0, pair], indices[1, pair], indices[2, pair] = owner[one], descriptors[cell] * count + at, cell
                values[0, pair], values[1, pair] = logits[one, at] + correction[one, at], logits[one, count + at]
                pair += 1
    return indices, values


@compiled_part
def _features(weights: _Weights, inputs: HeadInputs, rows: Array) -> Array:
    top, counts, allowed = inputs.reranked, weights.counts, weights.allowed
    width, size, count = inputs.queries.shape[1], top.hidden.shape[1], allowed.shape[1]
    features = zeros(len(rows), size + 2 * width + count + 1)
    for one in range(len(rows)):
        cell = top.candidate[rows[one]]
        descriptor = inputs.candidates.descriptor[cell]
        add_row(features, one, 0, top.hidden, rows[one], 1.0)
        add_row(features, one, size, inputs.scored.context, cell, 1.0)
        add_row(features, one, size + width, inputs.queries, descriptor, 1.0)
        scale = 3 / (counts[descriptor, count] + 2)
        for at in range(count):
            features[one, size + 2 * width + at] = (counts[descriptor, at] + 0.1) * scale * allowed[descriptor, at]
        features[one, -1] = math.log1p(counts[descriptor, count]) / 4
    return features
