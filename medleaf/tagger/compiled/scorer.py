"""`nn.scorer.CandidateScorer`. What depends only on a descriptor is computed beforehand."""

import math
from typing import NamedTuple

import numpy as np
import torch

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import LANES, broadcast, load, prefetch, store, total
from medleaf.tagger.compiled.candidates import Candidates
from medleaf.tagger.compiled.encoder import Encoded
from medleaf.tagger.compiled.layers import (
    add_row,
    array,
    attend,
    dot,
    linear,
    matrix,
    pack,
    pack_layer,
    relu,
    table,
    zeros,
)
from medleaf.tagger.features.featuriser import Features, Priors
from medleaf.tagger.features.lexical import FEATURES, LexicalFeatures
from medleaf.tagger.features.vocabulary import PADDING
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.scorer import CandidateScorer, descriptor_features
from medleaf.text.tokens import TITLE

_TEXT_FEATURES = 8
# Where `nn.scorer` has the features that depend on the text, and those that do not.
_OF_TEXT, _OF_DESCRIPTOR = (0, 1, 2, 3, 4, 7, 8, 9), (5, 6, 10, 11, 12)


class Weights(NamedTuple):
    queries: Array
    outputs: Array
    biases: Array
    """[descriptor, scorer_width]: its own part of the hidden state."""
    name_words: Array
    word_count: int
    from_pooled: Array
    from_context: Array
    """Reads the query times the context, and then the text's features of the candidate."""
    from_lexical: Array
    from_mentions: Array
    refine: Array
    classifier: Array
    bias: float


class Scored(NamedTuple):
    """Each has a row for each candidate."""

    logit: Array
    hidden: Array
    context: Array


def pack_scorer(scorer: CandidateScorer, words: Embedding, priors: Priors) -> Weights:
    queries, outputs, biases = scorer.embeddings(torch.arange(len(scorer.name_words)), words)
    lexical, own = scorer.from_features.weight.tensor_split([FEATURES], dim=1)
    counts = map(torch.from_numpy, (priors.heading_counts, priors.assign_prior, priors.frequencies))
    fixed = torch.stack(descriptor_features(scorer.name_words, *counts), dim=1) @ own[:, _OF_DESCRIPTOR].T
    from_context = torch.cat((scorer.from_vectors.weight[:, queries.shape[1] :], own[:, _OF_TEXT]), dim=1)
    return Weights(
        table([queries]),
        table([outputs]),
        table([biases + fixed]),
        table([scorer.name_words]),
        len(words.weight),
        pack_layer(scorer.from_pooled),
        pack(from_context, scorer.from_features.bias),
        pack(lexical),
        pack_layer(scorer.from_mentions),
        pack_layer(scorer.refine),
        array(scorer.classifier.weight),
        scorer.classifier.bias.item(),
    )


@compiled
def score(weights: Weights, features: Features, encoded: Encoded, candidates: Candidates) -> Scored:
    width, size, count = encoded.states.shape[1], weights.biases.shape[1], len(candidates.descriptor)
    scored = Scored(np.empty(count, np.float32), zeros(count, size), matrix(count, width))
    pooled, presence = linear(encoded.pooled, weights.from_pooled), np.zeros(weights.word_count, np.uint8)
    for text in range(len(pooled)):
        first, stop = candidates.bounds[text], candidates.bounds[text + 1]
        tokens = range(features.bounds[text], features.bounds[text + 1])
        for token in tokens:
            word = features.words[token]
            presence[word] = max(presence[word], 2 if features.flags[token] & TITLE else 1)
        states = encoded.states[features.bounds[text] : features.bounds[text + 1]]
        inputs = _attend(weights, candidates, first, stop, states, pooled[text : text + 1], presence, scored)
        for token in tokens:
            presence[features.words[token]] = 0

        hidden = linear(inputs, weights.from_context)
        _add_lexical(weights, features.lexical, encoded.states, candidates.row[first:stop], hidden)
        for one in range(stop - first):
            for at in range(0, size, LANES):
                own = load(weights.biases, candidates.descriptor[first + one], at) + load(pooled, text, 2 * width + at)
                store(hidden, one, at, max(load(hidden, one, at) + own, 0))
        refined = relu(linear(hidden, weights.refine))
        for one in range(stop - first):
            for at in range(0, size, LANES):
                store(scored.hidden, first + one, at, load(hidden, one, at) + load(refined, one, at))
            direct = inputs[one, width] + inputs[one, width + 1]
            scored.logit[first + one] = dot(scored.hidden, first + one, weights.classifier, 0) + weights.bias + direct
    return scored


@compiled_part
def _attend(
    weights: Weights,
    candidates: Candidates,
    first: int,
    stop: int,
    states: Array,
    pooled: Array,
    presence: Array,
    scored: Scored,
) -> Array:
    """Fill one text's rows of `scored.context`, and give the inputs of `from_context`."""
    width, descriptors, contexts = states.shape[1], candidates.descriptor[first:stop], scored.context
    queries, outputs = matrix(len(descriptors), width), matrix(len(descriptors), width)
    for one in range(len(descriptors)):
        ahead = descriptors[min(one + 3, len(descriptors) - 1)]
        prefetch(weights.queries, ahead)
        prefetch(weights.outputs, ahead)
        prefetch(weights.biases, descriptors[one])
        prefetch(weights.name_words, descriptors[one])
        for at in range(0, width, LANES):
            store(queries, one, at, load(weights.queries, descriptors[one], at))
            store(outputs, one, at, load(weights.outputs, descriptors[one], at))
    attended, inputs = attend(queries, states, states), matrix(len(descriptors), width + LANES)
    for one in range(len(descriptors)):
        local = overall = broadcast(0)
        for at in range(0, width, LANES):
            query, output, context = load(queries, one, at), load(outputs, one, at), load(attended, one, at)
            local = local + output * context
            overall = overall + output * load(pooled, 0, at) + query * load(pooled, 0, width + at)
            store(inputs, one, at, query * context)
            store(contexts, first + one, at, context)
        name_length = in_text = in_title = 0
        for word in weights.name_words[descriptors[one]]:
            name_length += word != PADDING
            in_text, in_title = in_text + (presence[word] >= 1), in_title + (presence[word] >= 2)
        name_length, best_path = max(name_length, 1), candidates.best_path[first + one]
        own = (
            total(local) / math.sqrt(width) / 2,
            total(overall) / math.sqrt(width) / 2,
            float(best_path) * 1.0,
            math.log(best_path + 1e-4) / 3 + 1,
            math.log(candidates.all_paths[first + one] + 1.0),
            in_text / name_length,
            1.0 * (in_text == name_length),
            in_title / name_length,
        )
        for at in range(_TEXT_FEATURES):
            inputs[one, width + at] = own[at]
    return inputs


@compiled_part
def _add_lexical(weights: Weights, lexical: LexicalFeatures, states: Array, rows: Array, hidden: Array) -> None:
    """Many candidates have no lexical feature, and more have no mention, so each product takes only those that do."""
    features, means = matrix(len(rows), FEATURES), zeros(len(rows), states.shape[1])
    targets, suggested, mentioned = np.empty((2, len(rows)), np.int64), 0, 0
    for one in range(len(rows)):
        if rows[one] >= 0:
            for at in range(FEATURES):
                features[suggested, at] = lexical.features[rows[one], at]
            targets[0, suggested], targets[1, mentioned] = one, one
            suggested += 1
            mentioned += add_mention_states(means, mentioned, 0, lexical, states, rows[one])
    products = linear(features[:suggested], weights.from_lexical), linear(means[:mentioned], weights.from_mentions)
    for kind in range(2):
        for one in range(len(products[kind])):
            add_row(hidden, targets[kind, one], 0, products[kind], one, 1.0)


@compiled_part
def add_mention_states(
    target: Array, target_row: int, column: int, lexical: LexicalFeatures, states: Array, row: int
) -> bool:
    """Add the mean state of the tokens that end this row's mentions. Gives whether it has any."""
    first, stop = lexical.mention_bounds[row], lexical.mention_bounds[row + 1]
    for mention in range(first, stop):
        add_row(target, target_row, column, states, lexical.mention_tokens[mention], 1 / (stop - first))
    return bool(stop > first)
