"""Lexical features: what a text's words say of each label, from mentions, cue phrases, MeSH's links and stated ages."""

from dataclasses import dataclass

import numpy as np

from medleaf.runtime.arrays import Array, run_starts
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated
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
    Texts,
)

# Where each group of columns begins. The first column of the mention and of the cue group is a rough probability.
_CUES, _CONTEXT, _LINKS, _AGES, FEATURES = 19, 25, 31, 35, 38
# How far a linked heading or a stated age counts as a cue, which is what opens a path in the tree decoder.
_LINK_STRENGTH, _AGE_STRENGTH = 0.6, 0.5


@dataclass(frozen=True)
class LexicalFeatures:
    """One row for each text and label that has any, ordered by text and label."""

    owner: Array
    label: Array
    features: Array
    """[row, FEATURES]"""
    strengths: Array
    """[row, 2]: a rough probability of the label from its mentions, and another from all else."""
    mention_rows: Array
    """The row of each of the `Mentions`."""

    @property
    def keys(self) -> Array:
        return np.asarray(self.owner << LABEL_BITS | self.label)

    @property
    def mentioned(self) -> Array:
        return np.asarray(self.keys[self.strengths[:, 0] > 0])

    @property
    def outside_stated_ages(self) -> Array:
        return self.features[:, _AGES + 2] > 0


def lexical_features(
    annotated: Annotated, reliability: Reliability, statistics: Statistics, links: Array, ages: Array
) -> LexicalFeatures:
    """`links` is `Links.descriptors`. `ages` has a row for each age group: its descriptor, first age and end."""
    mention_keys = annotated.mention_keys
    mentioned, mention_features, context_features = _mention_features(annotated, mention_keys, reliability)
    groups = {
        0: (mentioned, mention_features),
        _CUES: _cue_features(annotated, statistics),
        _CONTEXT: (mentioned, context_features),
        _LINKS: _link_features(mentioned, mention_features[:, 0], links, len(statistics.qualifier_counts)),
        _AGES: _age_features(annotated.texts, ages),
    }
    keys = np.sort(np.concatenate([keys for keys, _ in groups.values()]), kind="stable")
    keys = keys[run_starts(keys)]
    features = np.zeros((len(keys), FEATURES), dtype=np.float32)
    for first, (group_keys, values) in groups.items():
        features[np.searchsorted(keys, group_keys), first : first + values.shape[1]] = values
    linked = np.maximum(features[:, _LINKS], features[:, _LINKS + 1]) * _LINK_STRENGTH
    aged = np.maximum(features[:, _AGES], features[:, _AGES + 1]) * _AGE_STRENGTH
    strengths = np.column_stack((features[:, 0], np.maximum(features[:, _CUES], np.maximum(linked, aged))))
    owner, label = np.divmod(keys, 2**LABEL_BITS)
    return LexicalFeatures(owner, label, features, strengths, np.searchsorted(keys, mention_keys))


def _mention_features(annotated: Annotated, keys: Array, reliability: Reliability) -> tuple[Array, Array, Array]:
    texts, mentions = annotated.texts, annotated.mentions
    start, last, literal, free = mentions.start, mentions.stop - 1, mentions.literal, ~annotated.nested
    flags = texts.tokens["flags"][start]
    in_title = flags & TITLE != 0
    gaps = np.cumsum(texts.flagged(AFTER_GAP))
    progress = texts.place[start] / texts.lengths[texts.owner[start]]

    label_precision, term_seen, precision, lift = reliability
    in_context = np.minimum(1, precision * np.exp(lift))

    greatest = [
        np.ones(len(keys)),
        precision,
        precision * in_title,
        precision * free,
        label_precision,
        np.log(precision * 100).clip(min=0) / 3,
        np.log1p(term_seen) / 5,
        in_title,
        literal,
        gaps[last] == gaps[start],
        flags & ACRONYM != 0,
        np.log(mentions.stop - start) * ~mentions.gapped,
        1 - progress,
        progress,
        np.log1p(_abbreviation_uses(texts)[mentions.stop]) * free,
        in_context,
        in_context * in_title,
        lift,
        flags & KEYWORD != 0,
        flags & (CAPITALISED | ACRONYM | SENTENCE_START | TITLE) == CAPITALISED,
    ]
    keys, best, totals = _by_key(keys, greatest, [np.ones(len(keys)), free & ~mentions.gapped, precision, in_context])
    strength = np.minimum(1, (best[:, 1] + 2 * best[:, 2]) * 0.6 * np.sqrt(totals[:, 0]))
    totals = np.log1p(totals)
    return keys, np.column_stack((strength, best[:, :15], totals[:, :3])), np.column_stack((best[:, 15:], totals[:, 3]))


def _abbreviation_uses(texts: Texts) -> Array:
    """[token + 1]: where an acronym opens a bracket, and so is being defined, how often its text uses it."""
    acronyms = np.flatnonzero(texts.flagged(ACRONYM))
    keys = texts.tokens["form"][acronyms] + texts.owner[acronyms].astype(np.uint64)
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    uses = np.zeros(len(texts.tokens) + 1)
    uses[acronyms] = counts[group] * (texts.flagged(BRACKETED) & (texts.place > 0))[acronyms]
    return uses


def _cue_features(annotated: Annotated, statistics: Statistics) -> tuple[Array, Array]:
    texts = annotated.texts
    phrases, token = cue_phrases(texts, annotated.words)
    cue, phrase = statistics.cue_index.find(phrases)
    token = token[phrase]
    precision, recall = statistics.cue_shares.take(cue, axis=0).T / np.float32(255)
    keys, best, totals = _by_key(
        texts.owner[token] << LABEL_BITS | statistics.cue_labels[cue],
        [precision, precision * texts.flagged(TITLE)[token], np.sqrt(precision * recall)],
        [precision, precision**3, precision * recall],
    )
    return keys, np.column_stack((best, np.log1p(totals)))


def _link_features(keys: Array, strength: Array, links: Array, descriptor_count: int) -> tuple[Array, Array]:
    """A mentioned concept suggests the headings that it maps to, and a drug its pharmacological actions."""
    owner, label = np.divmod(keys, 2**LABEL_BITS)
    targets = links.take(label, axis=0)
    source, slot = np.nonzero(targets >= 0)
    columns = [
        strength[source] * kind for kind in (label[source] >= descriptor_count, label[source] < descriptor_count)
    ]
    keys, best, totals = _by_key(owner[source] << LABEL_BITS | targets[source, slot], columns, columns)
    return keys, np.column_stack((best, np.log1p(totals)))


def _age_features(texts: Texts, groups: Array) -> tuple[Array, Array]:
    """Whether an age group overlaps a stated range, holds a stated average, or lies outside all stated ranges."""
    tokens = np.flatnonzero(texts.flagged(AGE_RANGE | AGE_AVERAGE))
    low, high = texts.tokens["ages"][tokens].T[..., None]
    descriptor, first, end = groups.T
    is_range = texts.flagged(AGE_RANGE)[tokens, None]
    overlaps = (low < end) & (high >= first)  # [token, group]
    columns = [overlaps & is_range, overlaps & ~is_range, np.broadcast_to(is_range, overlaps.shape)]
    keys = texts.owner[tokens, None] << LABEL_BITS | descriptor.astype(np.int64)
    keys, best, _ = _by_key(keys.ravel(), [column.ravel() for column in columns], [])
    best[:, 2] *= 1 - np.maximum(best[:, 0], best[:, 1])
    return keys, best


def _by_key(keys: Array, greatest: list[Array], summed: list[Array]) -> tuple[Array, Array, Array]:
    """The distinct keys, and for each the maximum of some columns and the sum of others."""
    columns = np.array([*greatest, *summed], dtype=np.float32)
    distinct, reduced = _reduce(keys, np.argsort(keys), columns, len(greatest))
    return distinct, reduced[:, : len(greatest)], reduced[:, len(greatest) :]


@compiled
def _reduce(keys: Array, order: Array, columns: Array, first_summed: int) -> tuple[Array, Array]:
    distinct, reduced, count = np.empty_like(keys), np.empty((len(keys), len(columns)), np.float32), 0
    for row in order:
        new = not count or keys[row] != distinct[count - 1]
        count += new
        distinct[count - 1] = keys[row]
        for column in range(len(columns)):
            value, before = columns[column, row], reduced[count - 1, column]
            reduced[count - 1, column] = (
                value if new else max(value, before) if column < first_summed else value + before
            )
    return distinct[:count], reduced[:count]
