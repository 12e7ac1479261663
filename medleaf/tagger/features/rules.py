"""Indexing rules that hold whatever the network scores. The training records are too noisy to teach them.

Each gives keys of text and label.
"""

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, expand_ranges
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, nested
from medleaf.tagger.features.lexical import LexicalFeatures
from medleaf.tagger.features.statistics import Statistics
from medleaf.text.tokens import AGE_RANGE, Texts

_LEAST_STRENGTH = 0.15
_LEAST_CUE_PRECISION = 0.5


class Rules:
    def __init__(self, mesh: Thesaurus) -> None:
        def under(*branches: str) -> Array:
            inside = [any(number.startswith(branches) for number in one.tree_numbers) for one in mesh.descriptors]
            return np.array(inside + [False] * len(mesh.concepts))

        self._places, self._organisms = under("Z"), under("B")
        self._occupations = under("M01.526", "M01.848")  # Occupational Groups and Students
        self._humans = np.array(list(mesh.named(["Humans"]).values()), dtype=np.int64)

    def ruled_out(self, annotated: Annotated, lexical: LexicalFeatures, statistics: Statistics) -> Array:
        return np.concatenate(
            (
                self._within_place_names(annotated, lexical, statistics),
                self._figurative_organisms(annotated),
                _only_negated(annotated, lexical, statistics),
                _outside_stated_ages(annotated.texts, lexical),
            )
        )

    def ruled_in(self, lexical: LexicalFeatures) -> Array:
        """Humans, for a text that names students or an occupation. Other words for persons are used of animals too."""
        rows = self._occupations[lexical.label] & (np.maximum(*lexical.strengths.T) >= _LEAST_STRENGTH)
        return np.ravel(lexical.owner[rows, None] << LABEL_BITS | self._humans)

    def _within_place_names(self, annotated: Annotated, lexical: LexicalFeatures, statistics: Statistics) -> Array:
        """Mexico in "New Mexico", and Guinea Pigs in "New Guinea"."""
        is_place = self._places[annotated.mentions.label] & ~annotated.mentions.gapped
        places, keys = annotated.mentions.select(is_place), annotated.mention_keys[is_place]
        inside = nested(places, len(annotated.words))
        cued = _cued(annotated.texts, expand_ranges(places.start, places.stop - places.start)[0], statistics)
        cued = cued[self._organisms[cued % 2**LABEL_BITS]]
        return np.concatenate((np.setdiff1d(keys[inside], keys[~inside]), cued[~np.isin(cued, lexical.mentioned)]))

    def _figurative_organisms(self, annotated: Annotated) -> Array:
        """Those whose every mention is a word that `without_fixed_phrases` has hidden."""
        rows = self._organisms[annotated.mentions.label]
        keys, hidden = annotated.mention_keys[rows], annotated.words[annotated.mentions.stop[rows] - 1] == 0
        alone = (annotated.mentions.stop - annotated.mentions.start)[rows] == 1
        return np.setdiff1d(keys[hidden & alone], keys[~(hidden & alone)])


def _only_negated(annotated: Annotated, lexical: LexicalFeatures, statistics: Statistics) -> Array:
    supported = (lexical.strengths[:, 0] > 0) | (lexical.strengths[:, 1] >= _LEAST_CUE_PRECISION)
    negated = _cued(annotated.texts, np.flatnonzero(annotated.negated), statistics)
    return negated[~np.isin(negated, lexical.keys[supported])]


def _outside_stated_ages(texts: Texts, lexical: LexicalFeatures) -> Array:
    """Only where every stated range has both ends: a lone age or a limit may be of a subgroup."""
    tokens = np.flatnonzero(texts.flagged(AGE_RANGE))
    low, high = texts.tokens["ages"][tokens].T
    unsure = np.bincount(texts.owner[tokens], (low == 0) | (high == low) | np.isinf(high), len(texts))
    keys: Array = lexical.keys[lexical.outside_stated_ages & (unsure[lexical.owner] == 0)]
    return keys


def _cued(texts: Texts, tokens: Array, statistics: Statistics) -> Array:
    """The labels that these tokens are precise cues for."""
    cue, token = statistics.cue_index.find(texts.tokens["form"][tokens].astype(np.uint32))
    precise = statistics.cue_shares[cue, 0] >= _LEAST_CUE_PRECISION * 255
    keys: Array = texts.owner[tokens[token[precise]]] << LABEL_BITS | statistics.cue_labels[cue[precise]]
    return keys
