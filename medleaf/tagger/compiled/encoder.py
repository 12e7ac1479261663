"""`nn.encoder.Encoder` with one convolution, which is applied to the whole vocabulary beforehand."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import LANES, load, prefetch, store
from medleaf.tagger.compiled.layers import (
    add_row,
    array,
    attend,
    gelu,
    layer_norm,
    linear,
    matrix,
    pack,
    pack_layer,
    pack_norm,
    quantise,
    zeros,
)
from medleaf.tagger.nn.encoder import PLACES, POOLING_HEADS, Encoder
from medleaf.text.tokens import METADATA, TITLE


class Weights(NamedTuple):
    words: Array
    """[word, 4 * width]: its embedding, and what the convolution adds to the next token, this and the previous."""
    word_scale: float
    roles: Array
    from_means: Array
    norm: Array
    queries: Array
    """The encoder's own pooling queries, and then the heads'."""
    pool: Array
    eras: Array


class Encoded(NamedTuple):
    states: Array  # [token, width]
    pooled: Array  # [text, 4 * width]
    attended: Array  # [text, query, width]: for the heads' queries


def pack_encoder(encoder: Encoder, head_queries: list[Tensor]) -> Weights:
    convolution, from_means = encoder.convolutions[0], encoder.from_means[0]
    taps = convolution.get_parameter("weight")[:, :, 0].permute(1, 2, 0).flatten(1)
    taps = torch.cat((torch.eye(len(taps)), taps), dim=1)
    return Weights(
        *quantise(lambda: (some @ taps for some in encoder.words.weight.split(4096))),
        array(encoder.roles.weight @ taps),
        pack(from_means.get_parameter("weight"), from_means.get_parameter("bias") + convolution.get_parameter("bias")),
        pack_norm(encoder.norm),
        array(torch.cat((encoder.pooling_queries, *head_queries))),
        pack_layer(encoder.pool[0]),
        array(encoder.eras.weight),
    )


@compiled
def encode(weights: Weights, bounds: Array, words: Array, flags: Array, era: Array) -> Encoded:
    texts, width, queries = len(era), weights.norm.shape[1], len(weights.queries)
    states, summaries = matrix(len(words), width), zeros(texts, (POOLING_HEADS + 2) * width + 2)
    attended = np.zeros((texts, queries - POOLING_HEADS, width), np.float32)
    for text in range(texts):
        first, stop = bounds[text], bounds[text + 1]
        own_states, own_flags = states[first:stop], flags[first:stop]
        layer_norm(_convolve(weights, words[first:stop], own_flags), weights.norm, own_states)
        contexts = attend(weights.queries, own_states, own_states)
        for query in range(queries):
            if query < POOLING_HEADS:
                add_row(summaries, text, query * width, contexts, query, 1.0)
            else:
                add_row(attended[text], query - POOLING_HEADS, 0, contexts, query, 1.0)
        in_title = _add_means(summaries, text, POOLING_HEADS * width, own_states, own_flags)
        summaries[text, -2], summaries[text, -1] = math.log1p(stop - first) / 3, math.log1p(in_title) / 3

    pooled = linear(summaries, weights.pool)
    for text in range(texts):
        for at in range(0, 4 * width, LANES):
            store(pooled, text, at, gelu(load(pooled, text, at)) + load(weights.eras, era[text], at))
    return Encoded(states, pooled, attended)


@compiled_part
def _convolve(weights: Weights, words: Array, flags: Array) -> Array:
    """One text's embeddings, with the residual convolution added."""
    by_word, scale, by_role = weights.words, weights.word_scale, weights.roles
    count, width, text_length = len(words), weights.norm.shape[1], 0
    for token in range(count):
        text_length += flags[token] & METADATA == 0
    states, roles = matrix(count, width), np.empty(count, np.int64)
    for token in range(count):
        prefetch(by_word, words[min(token + 2, count - 1)])
        roles[token] = flags[token] * PLACES + min(token * PLACES // text_length, PLACES - 1)
        for at in range(0, width, LANES):
            store(states, token, at, load(by_word, words[token], at) * scale + load(by_role, roles[token], at))

    means = zeros(1, 2 * width)
    _add_means(means, 0, 0, states, flags)
    shift = linear(means, weights.from_means)
    for token in range(count):
        for at in range(0, width, LANES):
            update = load(shift, 0, at)
            for other in range(max(token - 1, 0), min(token + 2, count)):
                column = (other - token + 2) * width + at
                update = update + load(by_word, words[other], column) * scale + load(by_role, roles[other], column)
            store(states, token, at, load(states, token, at) + max(update, 0))
    return states


@compiled_part
def _add_means(target: Array, row: int, column: int, states: Array, flags: Array) -> int:
    """Add the mean state of the text, and after it that of the title. Gives the title's length."""
    in_title = 0
    for token in range(len(states)):
        add_row(target, row, column, states, token, 1 / len(states))
        in_title += flags[token] & TITLE != 0
    for token in range(in_title):
        add_row(target, row, column + states.shape[1], states, token, 1 / in_title)
    return in_title
