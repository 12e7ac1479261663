"""Indexing rules that hold whatever the network scores. The training records are too noisy to teach them.

Each gives keys of text and label.
"""

import numpy as np

from medleaf.mesh.check_tags import HUMANS
from medleaf.runtime.arrays import Array, expand_ranges, is_in
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, nested
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.lexical import LexicalFeatures
from medleaf.text.tokens import AGE_RANGE, NEGATED, Texts

_LEAST_STRENGTH = 0.15
_LEAST_CUE_PRECISION = 0.5


class Rules:
    def __init__(self, featuriser: Featuriser) -> None:
        mesh, self._statistics = featuriser.mesh, featuriser.statistics

        def under(*branches: str) -> Array:
            inside = [any(number.startswith(branches) for number in one.tree_numbers) for one in mesh.descriptors]
            return np.array(inside + [False] * len(mesh.concepts))

        self._places, self._organisms = under("Z"), under("B")
        self._occupations = under("M01.526", "M01.848")  # Occupational Groups and Students
        self._humans = np.array(list(mesh.indices([HUMANS]).values()), dtype=np.int64)

    def apply(self, annotated: Annotated, in_fixed_phrases: Array, lexical: LexicalFeatures) -> tuple[Array, Array]:
        """The headings that are ruled out, and those that are ruled in."""
        ruled_out = (
            self._within_place_names(annotated),
            self._figurative_organisms(annotated, in_fixed_phrases),
            self._only_negated(annotated, lexical),
            _outside_stated_ages(annotated.texts, lexical),
        )
        return np.concatenate(ruled_out), self._implied_humans(lexical)

    def _implied_humans(self, lexical: LexicalFeatures) -> Array:
        """For a text that names students or an occupation. Other words for persons are used of animals too."""
        rows = self._occupations[lexical.label] & (np.maximum(*lexical.strengths.T) >= _LEAST_STRENGTH)
        return np.ravel(lexical.owner[rows, None] << LABEL_BITS | self._humans)

    def _within_place_names(self, annotated: Annotated) -> Array:
        """Mexico in "New Mexico", and Guinea Pigs in "New Guinea"."""
        is_place = np.flatnonzero(self._places[annotated.mentions.label] & ~annotated.mentions.gapped)
        places, keys = annotated.mentions.select(is_place), annotated.mention_keys[is_place]
        inside = nested(places, len(annotated.words))
        cued = self._cued(annotated.texts, expand_ranges(places.start, places.stop - places.start)[0])
        cued = cued[self._organisms[cued % 2**LABEL_BITS]]
        return np.concatenate((_without(keys[inside], keys[~inside]), _without(cued, annotated.mention_keys)))

    def _figurative_organisms(self, annotated: Annotated, in_fixed_phrases: Array) -> Array:
        """Those whose every mention is one word of a fixed phrase."""
        rows = np.flatnonzero(self._organisms[annotated.mentions.label])
        keys, start = annotated.mention_keys[rows], annotated.mentions.start[rows]
        figurative = is_in(start, in_fixed_phrases) & (annotated.mentions.stop[rows] - start == 1)
        return _without(keys[figurative], keys[~figurative])

    def _only_negated(self, annotated: Annotated, lexical: LexicalFeatures) -> Array:
        supported = (lexical.strengths[:, 0] > 0) | (lexical.strengths[:, 1] >= _LEAST_CUE_PRECISION)
        return _without(
            self._cued(annotated.texts, np.flatnonzero(annotated.texts.flagged(NEGATED))), lexical.keys[supported]
        )

    def _cued(self, texts: Texts, tokens: Array) -> Array:
        """The labels that these tokens are precise cues for."""
        cue, token = self._statistics.cue_index.find(texts.tokens["form"][tokens].astype(np.uint32))
        precise = self._statistics.cue_shares[cue, 0] >= _LEAST_CUE_PRECISION * 255
        keys: Array = texts.owner[tokens[token[precise]]] << LABEL_BITS | self._statistics.cue_labels[cue[precise]]
        return keys


def _outside_stated_ages(texts: Texts, lexical: LexicalFeatures) -> Array:
    """Only where every stated range has both ends: a lone age or a limit may be of a subgroup."""
    tokens = np.flatnonzero(texts.flagged(AGE_RANGE))
    low, high = texts.tokens["ages"][tokens].T
    unsure = np.bincount(texts.owner[tokens], (low == 0) | (high == low) | np.isinf(high), len(texts))
    keys: Array = lexical.keys[lexical.outside_stated_ages & (unsure[lexical.owner] == 0)]
    return keys


def _without(keys: Array, others: Array) -> Array:
    return keys[~is_in(keys, others)] if len(keys) else keys
