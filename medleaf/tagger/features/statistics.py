"""What counting the training articles taught: how often headings, mentions and cue phrases turn out right."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medleaf.runtime.arrays import Array, HashIndex
from medleaf.tagger.features.mentions import Mentions
from medleaf.text.tokens import SENTENCE_START, Texts

MATCH_KINDS = 2
"""A term is counted apart for exact, unbroken mentions and for all looser ones."""


@dataclass(frozen=True)
class Statistics:
    """Counts are of articles. In training, an article only ever meets the counts of other articles."""

    heading_counts: Array
    """[descriptor]: articles with this heading."""
    node_counts: Array
    """[node]: articles with a heading at or below this node."""
    term_counts: Array
    """[term * MATCH_KINDS, 2]: articles that mention a term, and those of them that have its heading."""
    mention_counts: Array
    """[descriptor, 2]: the same over all of a descriptor's terms."""
    cue_phrases: Array
    """[cue]: sorted hashes of words and word pairs that go with a heading, as "HBV" does with Hepatitis B."""
    cue_descriptors: Array
    cue_shares: Array
    """[cue, 2]: in 255ths, the share of the phrase's articles that have the heading, and the reverse."""

    @cached_property
    def cue_index(self) -> HashIndex:
        return HashIndex(self.cue_phrases)


def term_rows(mentions: Mentions) -> Array:
    """Each mention's row of `Statistics.term_counts`."""
    rows: Array = mentions.term * MATCH_KINDS + (mentions.exact & ~mentions.gapped)
    return rows


def cue_phrases(texts: Texts) -> tuple[Array, Array]:
    """The hash of every word and of every two neighbours in a sentence, and the token at which each ends."""
    forms = np.ascontiguousarray(texts.tokens["form"])
    seconds = np.flatnonzero(~texts.flagged(SENTENCE_START))
    pairs = forms[seconds - 1] * np.uint64(3) + forms[seconds]
    return np.concatenate((forms, pairs)).astype(np.uint32), np.concatenate((np.arange(len(forms)), seconds))
