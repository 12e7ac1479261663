"""Lexical features: what a text's words say of each label, from mentions, cue phrases, MeSH's links and stated ages."""

import math
from typing import Any, NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array, group_by
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.runtime.simd import prefetch
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, acronyms
from medleaf.tagger.features.mentions import Mentions
from medleaf.tagger.features.reliability import Reliability
from medleaf.tagger.features.statistics import Statistics, cue_phrases
from medleaf.text.tokens import (
    ACRONYM,
    AFTER_GAP,
    AGE_AVERAGE,
    AGE_RANGE,
    BRACKETED,
    CAPITALISED,
    KEYWORD,
    SENTENCE_START,
    TITLE,
)

# Where each group of columns begins. The first column of the mention and of the cue group is a rough probability.
_CUES, _CONTEXT, _LINKS, _AGES, FEATURES = 19, 25, 31, 35, 38
# These columns are the logarithms of sums. The others are maxima.
_SUMS = 16, 17, 18, _CUES + 3, _CUES + 4, _CUES + 5, _CONTEXT + 5, _LINKS + 2, _LINKS + 3
# How far a linked heading or a stated age counts as a cue, which is what opens a path in the tree decoder.
_LINK_STRENGTH, _AGE_STRENGTH = 0.6, 0.5


class LexicalFeatures(NamedTuple):
    """One row for each text and label that has any. A text's rows are consecutive."""

    bounds: Array
    """[text + 1]"""
    owner: Array
    label: Array
    features: Array
    """[row, FEATURES]"""
    strengths: Array
    """[row, 2]: a rough probability of the label from its mentions, and another from all else."""
    mention_bounds: Array
    """[row + 1]: where its mentions begin in `mention_tokens`."""
    mention_tokens: Array
    """[mention]: its last token."""

    @property
    def keys(self) -> Array:
        return np.asarray(self.owner << LABEL_BITS | self.label)

    @property
    def outside_stated_ages(self) -> Array:
        return self.features[:, _AGES + 2] > 0


class _Tokens(NamedTuple):
    bounds: Array
    owner: Array
    records: Array


class _Mentioned(NamedTuple):
    mentions: Mentions
    nested: Array
    reliability: Reliability


class _Cues(NamedTuple):
    """The first two have a row for each match, in the order of the text. The last two are those of `Statistics`."""

    cue: Array
    token: Array
    labels: Array
    shares: Array


class _Ages(NamedTuple):
    token: Array
    stated: Array
    groups: Array


class _Rows(NamedTuple):
    """`filled` holds one number: how many rows there are so far. `of_label` has each label's last row, plus one."""

    filled: Array
    of_label: Array
    label: Array
    features: Array


def lexical_features(
    annotated: Annotated, reliability: Reliability, statistics: Statistics, links: Array, age_groups: Array
) -> LexicalFeatures:
    """`links` is `Links.descriptors`. `age_groups` has a row for each: its descriptor, first age and end."""
    texts = annotated.texts
    phrases, token = cue_phrases(texts, annotated.words)
    cue, phrase = statistics.cue_index.find(phrases)
    cues = _Cues(cue, token[phrase], statistics.cue_labels, statistics.cue_shares)
    aged = np.flatnonzero(texts.flagged(AGE_RANGE | AGE_AVERAGE))
    ages = _Ages(aged, texts.tokens["ages"][aged].astype(np.float64), age_groups)
    mentioned = _Mentioned(annotated.mentions, annotated.nested, reliability)
    tokens = _Tokens(texts.bounds, texts.owner, texts.records)
    return _collect(tokens, mentioned, cues, ages, links, len(statistics.qualifier_counts))


@compiled
def _collect(
    tokens: _Tokens, mentioned: _Mentioned, cues: _Cues, ages: _Ages, links: Array, descriptors: int
) -> LexicalFeatures:
    mentions, texts = mentioned.mentions, len(tokens.bounds) - 1
    most = len(mentions.start) * (1 + links.shape[1]) + len(cues.cue) + texts * len(ages.groups)
    label, features = np.empty(most, np.int64), np.empty((most, FEATURES), np.float32)
    rows = _Rows(np.zeros(1, np.int64), np.zeros(len(links), np.int32), label, features)
    bounds, owner, strengths = np.zeros(texts + 1, np.int64), np.empty(most, np.int64), np.empty((most, 2), np.float32)
    mention_rows = np.empty(len(mentions.start), np.int64)
    mention_bounds, mention_order = group_by(tokens.owner, mentions.start, texts)
    cue = age = 0  # These are ordered by text.
    for text in range(texts):
        first, own = bounds[text], mention_order[mention_bounds[text] : mention_bounds[text + 1]]
        _add_mentions(rows, first, tokens, text, mentioned, own, mention_rows)
        _add_links(rows, first, links, descriptors)
        cue = _add_cues(rows, first, tokens.records, cues, cue, tokens.bounds[text + 1])
        age = _add_ages(rows, first, tokens.records, ages, age, tokens.bounds[text + 1])
        bounds[text + 1] = rows.filled[0]
        for row in range(first, bounds[text + 1]):
            for column in _SUMS:
                if features[row, column]:
                    features[row, column] = math.log(np.float32(1) + features[row, column])
            linked = max(features[row, _LINKS], features[row, _LINKS + 1]) * np.float32(_LINK_STRENGTH)
            aged = max(features[row, _AGES], features[row, _AGES + 1])
            features[row, _AGES + 2] *= 1 - aged
            strengths[row, 0], strengths[row, 1] = (
                features[row, 0],
                max(features[row, _CUES], linked, aged * _AGE_STRENGTH),
            )
            owner[row] = text

    count = bounds[texts]
    mention_bounds, last_tokens = group_by(mention_rows, np.arange(len(mention_rows)), count)
    for at in range(len(last_tokens)):
        last_tokens[at] = mentions.stop[last_tokens[at]] - 1
    return LexicalFeatures(
        bounds, owner[:count], label[:count], features[:count], strengths[:count], mention_bounds, last_tokens
    )


@compiled_part
def _row(rows: _Rows, first: int, label: Any) -> int:
    """The label's row in the text whose rows begin at `first`. A new one is all zeros."""
    if rows.of_label[label] <= first:
        row = rows.filled[0]
        rows.label[row] = label
        rows.of_label[label] = rows.filled[0] = row + 1
        for column in range(FEATURES):
            rows.features[row, column] = 0
    return int(rows.of_label[label]) - 1


@compiled_part
def _add_mentions(
    rows: _Rows,
    first: int,
    tokens: _Tokens,
    text: int,
    mentioned: _Mentioned,
    own: Array,
    mention_rows: Array,
) -> None:
    mentions, nested, reliability = mentioned
    features, begin, length = rows.features, tokens.bounds[text], tokens.bounds[text + 1] - tokens.bounds[text]
    records, uses = tokens.records, _abbreviation_uses(tokens.records[begin : begin + length])
    for one in own:
        row = mention_rows[one] = _row(rows, first, mentions.label[one])
        start, stop, unbroken, free = mentions.start[one], mentions.stop[one], not mentions.gapped[one], not nested[one]
        flags, precision, lift, gaps = records[start]["flags"], reliability.precision[one], reliability.lift[one], 0
        for token in range(start + 1, stop):
            gaps |= records[token]["flags"] & AFTER_GAP
        in_title, progress = 1.0 * (flags & TITLE), (start - begin) / length
        in_context = min(1.0, precision * math.exp(lift))
        if not features[row, 1]:
            features[row, _CONTEXT + 2] = lift  # The one column that can be negative.
        greatest = (
            1.0,
            precision,
            precision * in_title,
            precision * free,
            reliability.label_precision[one],
            math.log(precision * 100) / 3,
            math.log(reliability.term_seen[one] + 1.0) / 5,
            in_title,
            1.0 * (mentions.exact[one] and unbroken),
            1.0 * (gaps == 0),
            1.0 * (flags & ACRONYM != 0),
            math.log(stop - start) if unbroken else 0.0,
            1 - progress,
            progress,
            math.log(uses[stop - begin] + 1.0) if free else 0.0,
        )
        for column in range(len(greatest)):
            features[row, 1 + column] = max(features[row, 1 + column], greatest[column])
        is_name = flags & (CAPITALISED | ACRONYM | SENTENCE_START | TITLE) == CAPITALISED
        context = in_context, in_context * in_title, lift, 1.0 * (flags & KEYWORD != 0), 1.0 * is_name
        for column in range(len(context)):
            features[row, _CONTEXT + column] = max(features[row, _CONTEXT + column], context[column])
        features[row, 16] += 1
        features[row, 17] += free and unbroken
        features[row, 18] += precision
        features[row, _CONTEXT + 5] += in_context
    for row in range(first, rows.filled[0]):
        features[row, 0] = min(1, (features[row, 2] + 2 * features[row, 3]) * 0.6 * math.sqrt(features[row, 16]))


@compiled_part
def _add_links(rows: _Rows, first: int, links: Array, descriptors: int) -> None:
    """A mentioned concept suggests the headings that it maps to, and a drug its pharmacological actions."""
    features = rows.features
    for source in range(first, rows.filled[0]):
        label, strength = rows.label[source], features[source, 0]
        for slot in range(links.shape[1]):
            if links[label, slot] >= 0:
                row, column = _row(rows, first, np.int64(links[label, slot])), _LINKS + (label < descriptors)
                features[row, column] = max(features[row, column], strength)
                features[row, column + 2] += strength


@compiled_part
def _abbreviation_uses(tokens: Array) -> Array:
    """[token + 1]: where an acronym opens a bracket, and so is being defined, how often its text uses it."""
    (found, group), uses = acronyms(tokens, tokens["form"], 0, len(tokens)), np.zeros(len(tokens) + 1, np.int64)
    counts = np.zeros(len(found), np.int64)
    for one in group:
        counts[one] += 1
    for one, token in enumerate(found):
        uses[token] = counts[group[one]] if token and tokens[token]["flags"] & BRACKETED else 0
    return uses


@compiled_part
def _add_cues(rows: _Rows, first: int, tokens: Array, cues: _Cues, one: int, stop: int) -> int:
    """From the cue `one` to the first that ends at the token `stop` or later, which it gives."""
    (found, ends, labels, shares), features = cues, rows.features
    while one < len(found) and ends[one] < stop:
        prefetch(labels, found[min(one + 8, len(found) - 1)])
        prefetch(shares, found[min(one + 8, len(found) - 1)])
        row, in_title = _row(rows, first, np.int64(labels[found[one]])), tokens[ends[one]]["flags"] & TITLE
        precision, recall = np.float32(shares[found[one], 0] / 255), np.float32(shares[found[one], 1] / 255)
        features[row, _CUES] = max(features[row, _CUES], precision)
        features[row, _CUES + 1] = max(features[row, _CUES + 1], precision * in_title)
        features[row, _CUES + 2] = max(features[row, _CUES + 2], math.sqrt(precision * recall))
        features[row, _CUES + 3] += precision
        features[row, _CUES + 4] += precision * precision * precision
        features[row, _CUES + 5] += precision * recall
        one += 1
    return one


@compiled_part
def _add_ages(rows: _Rows, first: int, tokens: Array, ages: _Ages, one: int, stop: int) -> int:
    """As `_add_cues`: whether an age group overlaps a stated range, holds an average, or is outside all ranges."""
    token, stated, groups = ages
    while one < len(token) and token[one] < stop:
        is_range = tokens[token[one]]["flags"] & AGE_RANGE != 0
        for group in range(len(groups)):
            row = _row(rows, first, np.int64(groups[group, 0]))
            if stated[one, 0] < groups[group, 2] and stated[one, 1] >= groups[group, 1]:
                rows.features[row, _AGES + (not is_range)] = 1
            if is_range:
                rows.features[row, _AGES + 2] = 1
        one += 1
    return one
