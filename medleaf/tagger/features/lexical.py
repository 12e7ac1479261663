"""What the words of a text say about each descriptor before the network reads it: mentions and cue phrases."""

from dataclasses import dataclass

import numpy as np

from medleaf.runtime.arrays import Array, run_starts
from medleaf.tagger.features.mentions import Mentions
from medleaf.tagger.features.statistics import Statistics, cue_phrases, term_rows
from medleaf.text.tokens import ACRONYM, AFTER_GAP, BRACKETED, TITLE, Texts

_MENTION_FEATURES, _CUE_FEATURES = 19, 6
FEATURES = _MENTION_FEATURES + _CUE_FEATURES
_DESCRIPTOR_BITS = 20


@dataclass(frozen=True)
class LexicalFeatures:
    """One row for each text and descriptor that has a clue."""

    owner: Array
    descriptor: Array
    features: Array
    """[row, FEATURES]. The first of the mention features and the first of the cue features are rough probabilities."""
    mention_rows: Array
    """The row of each of the `Mentions`."""

    @property
    def strengths(self) -> Array:
        """[row, 2]: a rough probability of the heading from its mentions, and another from its cues."""
        return self.features[:, [0, _MENTION_FEATURES]]


def lexical_features(texts: Texts, mentions: Mentions, statistics: Statistics) -> LexicalFeatures:
    mention_keys = texts.owner[mentions.start] << _DESCRIPTOR_BITS | mentions.descriptor
    mentioned, mention_features = _mention_features(texts, mentions, mention_keys, statistics)
    cued, cue_features = _cue_features(texts, statistics)
    keys = np.sort(np.concatenate((mentioned, cued)))
    keys = keys[run_starts(keys)]
    features = np.zeros((len(keys), FEATURES), dtype=np.float32)
    features[np.searchsorted(keys, mentioned), :_MENTION_FEATURES] = mention_features
    features[np.searchsorted(keys, cued), _MENTION_FEATURES:] = cue_features
    owner, descriptor = np.divmod(keys, 2**_DESCRIPTOR_BITS)
    return LexicalFeatures(owner, descriptor, features, np.searchsorted(keys, mention_keys))


def _mention_features(texts: Texts, mentions: Mentions, keys: Array, statistics: Statistics) -> tuple[Array, Array]:
    start, last = mentions.start, mentions.stop - 1
    literal, free = mentions.exact & ~mentions.gapped, ~mentions.nested
    in_title = texts.flagged(TITLE)[start]
    gaps = np.cumsum(texts.flagged(AFTER_GAP))
    progress = texts.place[start] / texts.lengths[texts.owner[start]]

    # A term that training seldom showed is trusted as its descriptor is, and an unseen descriptor as most are.
    descriptor_seen, descriptor_right = statistics.mention_counts[mentions.descriptor].T
    descriptor_trust = (descriptor_right + 2 * 0.35) / (descriptor_seen + 2)
    term_seen, term_right = statistics.term_counts[term_rows(mentions)].T
    trust = (term_right + 2 * descriptor_trust * np.where(literal, 1, 0.4)) / (term_seen + 2)

    greatest = [
        np.ones(len(keys)),
        trust,
        trust * in_title,
        trust * free,
        descriptor_trust,
        np.log(trust * 100).clip(min=0) / 3,
        np.log1p(term_seen) / 5,
        in_title,
        literal,
        gaps[last] == gaps[start],
        texts.flagged(ACRONYM)[start],
        np.log(mentions.stop - start) * ~mentions.gapped,
        1 - progress,
        progress,
        np.log1p(_abbreviation_uses(texts)[mentions.stop]) * free,
    ]
    keys, best, totals = _by_key(keys, greatest, [np.ones(len(keys)), free & ~mentions.gapped, trust])
    strength = np.minimum(1, (best[:, 1] + 2 * best[:, 2]) * 0.6 * np.sqrt(totals[:, 0]))
    return keys, np.column_stack((strength, best, np.log1p(totals)))


def _abbreviation_uses(texts: Texts) -> Array:
    """[token + 1]: where an acronym opens a bracket, and so is being defined, how often its text uses it."""
    acronyms = np.flatnonzero(texts.flagged(ACRONYM))
    keys = texts.tokens["form"][acronyms] + texts.owner[acronyms].astype(np.uint64)
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    uses = np.zeros(len(texts.tokens) + 1)
    uses[acronyms] = counts[group] * (texts.flagged(BRACKETED) & (texts.place > 0))[acronyms]
    return uses


def _cue_features(texts: Texts, statistics: Statistics) -> tuple[Array, Array]:
    phrases, token = cue_phrases(texts)
    cue, phrase = statistics.cue_index.find(phrases)
    token = token[phrase]
    precision, recall = statistics.cue_shares[cue].T / np.float32(255)
    keys, best, totals = _by_key(
        texts.owner[token] << _DESCRIPTOR_BITS | statistics.cue_descriptors[cue],
        [precision, precision * texts.flagged(TITLE)[token], np.sqrt(precision * recall)],
        [precision, precision**3, precision * recall],
    )
    return keys, np.column_stack((best, np.log1p(totals)))


def _by_key(keys: Array, greatest: list[Array], summed: list[Array]) -> tuple[Array, Array, Array]:
    """The distinct keys, and for each the maximum of some columns and the sum of others."""
    order = np.argsort(keys, kind="stable")
    starts = run_starts(keys[order])
    best, totals = (
        reduction.reduceat(np.array(columns, dtype=np.float32).take(order, axis=1), starts, axis=1).T
        for reduction, columns in ((np.maximum, greatest), (np.add, summed))
    )
    return keys[order[starts]], best, totals
