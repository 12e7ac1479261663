"""How often each mention was right in training, by itself and beside its neighbouring words."""

import math
from typing import NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.runtime.simd import prefetch
from medleaf.tagger.features.annotation import Annotated
from medleaf.tagger.features.mentions import Mentions
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics, collocations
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


def mention_reliability(annotated: Annotated, statistics: Statistics) -> tuple[Reliability, Array]:
    """Smoothed: a rare collocation backs off to its term, a rare term to its label, and a rare label to the mean.

    Also gives the tokens in fixed phrases: a word that does not mean its heading there, as in "Trojan horse".
    """
    hashes, mention = collocations(annotated)
    counts = statistics.mention_counts, statistics.term_counts, statistics.collocation_counts
    found = statistics.collocation_index.find(hashes)
    return _reliability(annotated.texts.records, annotated.mentions, counts, *found, mention)


@compiled
def _reliability(
    tokens: Array, mentions: Mentions, counts: tuple[Array, Array, Array], rows: Array, asked: Array, mention: Array
) -> tuple[Reliability, Array]:
    by_label, by_term, by_collocation = counts
    label_precision, term_seen, precision, lift = np.zeros((4, len(mentions.start)))
    for one in range(len(precision)):
        prefetch(by_label, mentions.label[one])
        prefetch(by_term, mentions.term[one] * MATCH_KINDS)
    for one in range(len(precision)):
        label, literal, last = (
            mentions.label[one],
            mentions.exact[one] and not mentions.gapped[one],
            mentions.stop[one] - 1,
        )
        term = mentions.term[one] * MATCH_KINDS + literal
        label_precision[one] = (by_label[label, 1] + 2 * _MEAN_PRECISION) / (by_label[label, 0] + 2)
        term_seen[one] = by_term[term, 0]
        precision[one] = (by_term[term, 1] + 2 * label_precision[one] * (1 if literal else 0.4)) / (term_seen[one] + 2)
        # Counts ignore word order, so a few of "13 factors" must not discredit a name such as "factor 13".
        numbered = last > mentions.start[one] and not tokens[last]["flags"] & (WORDLIKE | SYMBOL | AFTER_GAP | ACRONYM)
        if literal and numbered and term_seen[one] < _FEW_ARTICLES:
            precision[one] = max(precision[one], _MEAN_PRECISION)
    for at in range(len(rows)):
        one, seen, right = mention[asked[at]], by_collocation[rows[at], 0], by_collocation[rows[at], 1]
        lift[one] += math.log((right / precision[one] + 2) / (seen + 2))

    fixed, count = np.empty(len(precision), np.int64), 0
    for one in range(len(precision)):
        fixed[count], alone = mentions.start[one], mentions.stop[one] - mentions.start[one] == 1
        count += alone and precision[one] >= _LEAST_PRECISION and lift[one] <= math.log(_MOST_LEFT)
    return Reliability(label_precision, term_seen, precision, lift), fixed[:count]
