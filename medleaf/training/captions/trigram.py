"""The scorer of forward and reverse perplexity."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from medleaf.captions.vocabulary import BOUNDARY

_DISCOUNT = 0.75


class TrigramModel:
    """Interpolated Kneser-Ney over token ids, backing off in the end to a uniform choice of `words`."""

    def __init__(self, rows: Sequence[list[int]], words: int) -> None:
        self._words = words
        trigrams: Counter[tuple[int, ...]] = Counter(gram for row in rows for gram in _trigrams(row))
        # A shorter n-gram counts the different tokens that it follows, not its occurrences.
        bigrams = Counter(gram[1:] for gram in trigrams)
        unigrams = Counter(gram[1:] for gram in bigrams)
        self._following: defaultdict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        for gram, count in (*trigrams.items(), *bigrams.items(), *unigrams.items()):
            self._following[gram[:-1]][gram[-1]] = count
        self._totals = {context: sum(counts.values()) for context, counts in self._following.items()}

    def probability(self, gram: tuple[int, ...]) -> float:
        """Of the last of three tokens, after the other two."""
        probability = 1 / self._words
        for context in ((), gram[1:2], gram[:2]):
            if counts := self._following.get(context):
                own = max(0, counts.get(gram[2], 0) - _DISCOUNT)
                probability = (own + _DISCOUNT * len(counts) * probability) / self._totals[context]
        return probability

    def perplexity(self, rows: Sequence[list[int]]) -> float:
        logs = [math.log(self.probability(gram)) for row in rows for gram in _trigrams(row)]
        return math.exp(-sum(logs) / len(logs))


def _trigrams(row: list[int]) -> Iterator[tuple[int, ...]]:
    padded = [BOUNDARY, BOUNDARY, *row, BOUNDARY]
    return zip(padded, padded[1:], padded[2:], strict=False)
