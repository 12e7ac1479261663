"""`nn.supplementary.SupplementaryHead`."""

import math
from typing import NamedTuple

import torch

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.compiled.heads import HeadInputs
from medleaf.tagger.compiled.layers import add_row, linear, pack, pack_layer, relu, zeros
from medleaf.tagger.compiled.scorer import add_mention_states
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.lexical import FEATURES
from medleaf.tagger.inference import Decisions
from medleaf.tagger.nn import supplementary


class _Weights(NamedTuple):
    links: Array
    species: Array
    counts: Array
    nodes: Array
    from_features: Array
    """Reads the features, and then the mentions' state."""
    from_pooled: Array
    hidden: Array
    classifier: Array


class SupplementaryHead:
    def __init__(self, head: supplementary.SupplementaryHead, featuriser: Featuriser, node_embeddings: Array) -> None:
        self.queries = torch.zeros(0, head.from_mentions.in_features)
        self._weights = _Weights(
            featuriser.links.descriptors,
            featuriser.links.species,
            featuriser.statistics.heading_counts,
            node_embeddings,
            pack(torch.cat((head.from_features.weight, head.from_mentions.weight), dim=1), head.from_features.bias),
            *map(pack_layer, (head.from_pooled, head.classifier[1], head.classifier[3])),
        )

    def __call__(self, inputs: HeadInputs, pooled: Array) -> dict[str, Decisions]:
        lexical, rows = inputs.features.lexical, inputs.features.concept_rows
        owner, label = lexical.owner[rows], lexical.label[rows] - len(inputs.queries)
        return {"supplementary": Decisions(owner, label, _score(self._weights, inputs)[:, 0] - 4)}


@compiled
def _score(weights: _Weights, inputs: HeadInputs) -> Array:
    lexical, states, rows = inputs.features.lexical, inputs.encoded.states, inputs.features.concept_rows
    columns = zeros(len(rows), weights.from_features.shape[1] - 1)
    for one in range(len(rows)):
        row, text, label = rows[one], lexical.owner[rows[one]], lexical.label[rows[one]]
        species, heading = weights.species[label], weights.links[label, 0]
        of_species, mapped = _probability(inputs, text, species), 0.0
        for slot in range(weights.links.shape[1]):
            mapped = max(mapped, _probability(inputs, text, weights.links[label, slot]))
        strength = max(lexical.strengths[row, 0], lexical.strengths[row, 1]) * 1.0
        own = (
            1.0 * (species >= 0),
            of_species * 2,
            _mentioned(inputs, text, species),
            mapped * 2,
            _mentioned(inputs, text, max(heading, 0)),
            math.log1p(weights.counts[label]) / 2,
            math.log(strength) / 3 + 1,
            strength * (of_species if species >= 0 else 1) * 2,
        )
        for at in range(FEATURES + len(own)):
            columns[one, at] = lexical.features[row, at] if at < FEATURES else own[at - FEATURES]
        column = FEATURES + len(own)
        for link in (species, heading):
            if link >= 0:
                add_row(columns, one, column, weights.nodes, link, 0.5)
            column += weights.nodes.shape[1]
        add_mention_states(columns, one, column, lexical, states, row)

    hidden, pooled = linear(columns, weights.from_features), linear(inputs.encoded.pooled, weights.from_pooled)
    for one in range(len(rows)):
        add_row(hidden, one, 0, pooled, lexical.owner[rows[one]], 1.0)
    return linear(relu(linear(relu(hidden), weights.hidden)), weights.classifier)


@compiled_part
def _probability(inputs: HeadInputs, text: int, descriptor: int) -> float:
    top = inputs.reranked
    for row in range(top.bounds[text], top.bounds[text + 1]):
        if inputs.candidates.descriptor[top.candidate[row]] == descriptor:
            return float(top.probability[row])
    return 0.0


@compiled_part
def _mentioned(inputs: HeadInputs, text: int, descriptor: int) -> float:
    lexical = inputs.features.lexical
    for row in range(lexical.bounds[text], lexical.bounds[text + 1]):
        if lexical.label[row] == descriptor:
            return float(lexical.features[row, 0])
    return 0.0
