"""Three indexing rules that hold whatever the network scores. The training records are too noisy to teach them."""

import numpy as np

from medleaf.mesh.check_tags import AGE_GROUPS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.annotation import LABEL_BITS, Annotated, nested
from medleaf.tagger.features.lexical import LexicalFeatures
from medleaf.tagger.features.statistics import Statistics

_LEAST_STRENGTH = 0.3
# In 255ths: a negated word rules out the headings that it is this precise a cue for.
_LEAST_CUE_PRECISION = 128


class Rules:
    def __init__(self, mesh: Thesaurus) -> None:
        def under(branch: str) -> Array:
            inside = [any(number.startswith(branch) for number in one.tree_numbers) for one in mesh.descriptors]
            return np.array(inside + [False] * len(mesh.concepts))

        self._places, self._persons = under("Z"), under("M01")
        self._persons[list(mesh.named(AGE_GROUPS).values())] = False  # Their words are used of animals too.
        self._humans = np.array(list(mesh.named(["Humans"]).values()), dtype=np.int64)

    def ruled_out(self, annotated: Annotated, lexical: LexicalFeatures, statistics: Statistics) -> Array:
        """Keys of text and label: a place named only inside a longer place's name, and what is only negated."""
        texts, mentions = annotated.texts, annotated.mentions
        is_place = self._places[mentions.label] & ~mentions.gapped
        places, inside = annotated.mention_keys[is_place], nested(mentions.select(is_place), len(texts.tokens))

        tokens = np.flatnonzero(annotated.negated)
        cue, token = statistics.cue_index.find(texts.tokens["form"][tokens].astype(np.uint32))
        precise = statistics.cue_shares[cue, 0] >= _LEAST_CUE_PRECISION
        negated = texts.owner[tokens[token[precise]]] << LABEL_BITS | statistics.cue_labels[cue[precise]]
        supported = (lexical.strengths[:, 0] > 0) | (lexical.strengths[:, 1] * 255 >= _LEAST_CUE_PRECISION)
        return np.concatenate(
            (
                np.setdiff1d(places[inside], places[~inside]),
                negated[~np.isin(negated, (lexical.owner << LABEL_BITS | lexical.label)[supported])],
            )
        )

    def ruled_in(self, lexical: LexicalFeatures) -> Array:
        """Keys of text and label: Humans, for a text that names a group of persons, such as students."""
        rows = self._persons[lexical.label] & (np.maximum(*lexical.strengths.T) >= _LEAST_STRENGTH)
        return np.ravel(lexical.owner[rows, None] << LABEL_BITS | self._humans)
