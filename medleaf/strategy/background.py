"""What a checkpoint knows of the literature at large: how common a term is, and what it means."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from os.path import commonprefix

import numpy as np

from medleaf.mesh.records import Descriptor
from medleaf.runtime.arrays import Array
from medleaf.strategy.blocks import SHORTEST_STEM
from medleaf.tagger.features.vocabulary import RESERVED
from medleaf.tagger.model import Model
from medleaf.text.normalising import form, stems

RATE_FLOOR = 1e-3
"""A review's topic is seldom rarer than this, however alike a few of its studies are."""
AMBIGUITY = 3
"""A root or a synonym that is this many times as common as what it stands for has other meanings."""
# The commonest heading, Humans, is on about this share of PubMed's records.
_COMMONEST_HEADING_RATE = 0.6
# The share of a word's records in which a given other word follows it, if the two make a set phrase.
_PHRASE_SHARE = 0.8


def _rate_at_rank(rank: Array) -> Array:
    """Zipf's law, with the steeper tail that large corpora have. The constants roughly fit MEDLINE's abstracts."""
    return 1 / (2 + rank / 15 + (rank / 250) ** 2)


class Background:
    """A rate is an estimate of the share of all records that a term finds."""

    def __init__(self, model: Model) -> None:
        self.mesh, vocabulary = model.featuriser.mesh, model.featuriser.annotator.vocabulary
        counts = np.array([descriptor.frequency for descriptor in self.mesh.descriptors])
        if not counts.any():
            counts = model.featuriser.statistics.heading_counts[: len(self.mesh)]
        self._heading_rates = (counts + 1) / (counts.max() + 1) * _COMMONEST_HEADING_RATE
        self._mention_counts = model.featuriser.statistics.mention_counts
        self._at = {number: one.ui for one in self.mesh.descriptors for number in one.tree_numbers}
        self._drugs: dict[str, list[str]] = defaultdict(list)
        for drug in self.mesh.descriptors:
            for action in filter(self.mesh.index.__contains__, drug.actions):
                # A substance that is indexed more often than its action, as Insulin is, is mostly studied otherwise.
                if self.heading_rate([drug.ui]) < self.heading_rate([action]) + RATE_FLOOR:
                    self._drugs[action].append(drug.ui)

        ranked = sorted((word.lower(), rank) for rank, word in enumerate(vocabulary.words))
        self._words, self._ranks = [word for word, _ in ranked], np.array([rank for _, rank in ranked])
        self._word_rates = _rate_at_rank(self._ranks)
        self._unknown_rate = float(self._word_rates.min() / 2)
        self._vectors = model.network.encoder.words.weight.detach().cpu().numpy()[RESERVED:]
        self.root, self.word_rate = lru_cache(2**14)(self._root), lru_cache(2**15)(self._word_rate)
        self._centre = self._vectors.mean(axis=0)

    def above(self, ui: str) -> set[str]:
        """The heading's parents; but a drug's pharmacological actions, as its parents only share its structure."""
        descriptor = self.descriptor(ui)
        parents = (self._at.get(number.rpartition(".")[0], "") for number in descriptor.tree_numbers)
        return set(descriptor.actions or parents) & self.mesh.index.keys()

    def descriptor(self, ui: str) -> Descriptor:
        return self.mesh.descriptors[self.mesh.index[ui]]

    def below(self, ui: str) -> set[str]:
        """The heading, its descendants and, if these are pharmacological actions, their drugs."""
        headings = self.mesh.descendants(ui) & self.mesh.index.keys()
        return headings.union(*(self._drugs.get(action, ()) for action in headings))

    def heading_rate(self, uis: Iterable[str]) -> float:
        return float(self._heading_rates[[self.mesh.index[ui] for ui in uis]].sum())

    def is_ambiguous(self, ui: str) -> bool:
        """Whether most texts that use a heading's words are about something else, as with Goals or Cues."""
        mentioned, indexed = self._mention_counts[self.mesh.index[ui]]
        return bool(mentioned > AMBIGUITY * (indexed + 1))

    def _word_rate(self, word: str) -> float:
        """0 for a word that the model never saw."""
        return float(self._word_rates[self._rows(word)].sum())

    def _root(self, word: str) -> str:
        """`therap*` for `therapies`; but the word itself if its root begins other words that are more common."""
        stem, singular, shortest = stems(word)[0], form(word), max(SHORTEST_STEM, len(word) - 4)
        if len(word) < shortest or not word.isalpha():
            return word
        kin = [other for other in self._words[self._rows(f"{stem}*")] if stems(other) == [stem]]
        for forms in ([word, singular, *kin], [word, singular]):
            root = commonprefix(forms)  # noqa: RUF071
            if len(root) >= shortest and self.word_rate(f"{root}*") <= AMBIGUITY * self.word_rate(word) + RATE_FLOOR:
                return f"{root}*"
        return word

    def text_rate(self, phrase: str) -> float:
        rates = [self.word_rate(word) or self._unknown_rate for word in phrase.split()]
        return min(rates) * _PHRASE_SHARE ** (len(rates) - 1)

    def vector(self, phrases: Iterable[str]) -> Array:
        """Of unit length, or zero if no word is known. Rare words weigh most."""
        total = np.zeros_like(self._centre)
        for word in " ".join(phrases).split():
            if len(ranks := self._ranks[self._rows(word)]):
                vector = self._vectors[ranks.min()] - self._centre
                total += vector / np.linalg.norm(vector) * np.log(2 + ranks.min())
        return np.asarray(total / (np.linalg.norm(total) or 1))

    def _rows(self, word: str) -> slice:
        known = form(word.rstrip("*"))
        past = known + ("\uffff" if "*" in word else " ")
        return slice(bisect_left(self._words, known), bisect_left(self._words, past))
