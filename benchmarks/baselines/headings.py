"""The headings that a flat classifier knows, as the columns of a matrix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from medleaf.article import Article
from medleaf.runtime.arrays import Array


class Headings:
    """Those of the training articles, most frequent first and ties by UI; with `most`, only so many."""

    def __init__(self, train: Iterable[Article], most: int | None = None) -> None:
        counts = Counter(ui for article in train for ui in true_uis(article))
        self.uis = sorted(counts, key=lambda ui: (-counts[ui], ui))[:most]
        self._column = {ui: column for column, ui in enumerate(self.uis)}

    def __len__(self) -> int:
        return len(self.uis)

    def narrow(self, articles: Iterable[Article]) -> list[Article]:
        """The articles without their other headings. Those that are left with none are dropped."""
        narrowed = (
            replace(article, headings=tuple(heading for heading in article.headings if heading.ui in self._column))
            for article in articles
        )
        return [article for article in narrowed if article.headings]

    def matrix(self, articles: Sequence[Article]) -> sparse.csr_array:
        """[article, heading]: 1 where the article has the heading."""
        rows = [sorted(self._column[ui] for ui in true_uis(article) if ui in self._column) for article in articles]
        columns = np.array([column for row in rows for column in row], dtype=np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), len(self)))

    def named(self, chosen: Array) -> list[set[str]]:
        """Each article's UIs, from a Boolean [article, heading]."""
        return [{self.uis[column] for column in np.flatnonzero(row)} for row in chosen]


def true_uis(article: Article) -> set[str]:
    return {heading.ui for heading in article.headings}
