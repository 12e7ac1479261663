"""How often each mention was right in training, by itself and beside its neighbouring words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.annotation import Annotated
from medleaf.tagger.features.statistics import Statistics, collocations, term_rows
from medleaf.text.tokens import ACRONYM, AFTER_GAP, SYMBOL, WORDLIKE

_MEAN_PRECISION = 0.35
_FEW_ARTICLES = 10
# A word is part of a fixed phrase if it is usually this reliable, and its neighbours leave this share of that.
_LEAST_PRECISION, _MOST_LEFT = 0.4, 0.45


class Reliability(NamedTuple):
    """Each is [mention]."""

    label_precision: Array
    term_seen: Array
    precision: Array
    lift: Array
    """The logarithm of the factor by which the neighbouring words change `precision`."""


def mention_reliability(annotated: Annotated, statistics: Statistics) -> Reliability:
    """Smoothed: a rare collocation backs off to its term, a rare term to its label, and a rare label to the mean."""
    mentions = annotated.mentions
    label_seen, label_right = statistics.mention_counts.take(mentions.label, axis=0).T
    label_precision = (label_right + 2 * _MEAN_PRECISION) / (label_seen + 2)
    term_seen, term_right = statistics.term_counts.take(term_rows(mentions), axis=0).T
    precision = (term_right + 2 * label_precision * np.where(mentions.literal, 1, 0.4)) / (term_seen + 2)
    # Counts ignore word order, so a few of "13 factors" must not discredit a name such as "factor 13".
    texts, last = annotated.texts, mentions.stop - 1
    numbered = (
        mentions.literal & (last > mentions.start) & ~texts.flagged(WORDLIKE | SYMBOL | AFTER_GAP | ACRONYM)[last]
    )
    precision = np.maximum(precision, _MEAN_PRECISION * (numbered & (term_seen < _FEW_ARTICLES)))

    hashes, mention = collocations(annotated)
    rows, asked = statistics.collocation_index.find(hashes)
    seen, right = statistics.collocation_counts.take(rows, axis=0).T
    lift = np.bincount(mention[asked], np.log((right / precision[mention[asked]] + 2) / (seen + 2)), len(precision))
    return Reliability(label_precision, term_seen, precision, lift)


def without_fixed_phrases(annotated: Annotated, reliability: Reliability) -> Annotated:
    """Hide from the encoder and the cues a word that does not mean its heading here, as in "Trojan horse"."""
    mentions, words = annotated.mentions, annotated.words.copy()
    misleading = (reliability.precision >= _LEAST_PRECISION) & (reliability.lift <= np.log(_MOST_LEFT))
    words[mentions.start[misleading & (mentions.stop - mentions.start == 1)]] = 0
    return replace(annotated, words=words)
