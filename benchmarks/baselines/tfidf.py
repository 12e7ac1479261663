"""Articles as TF-IDF vectors over words."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from medleaf.article import Article

_TITLE_WEIGHT = 3


class Tfidf:
    """Rows have unit length. A word needs two training articles, and a title's words count three times."""

    def __init__(self) -> None:
        self._vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32)

    def learn(self, articles: Sequence[Article]) -> sparse.csr_matrix:
        return self._vectorizer.fit_transform(self._texts(articles)).sorted_indices()

    def __call__(self, articles: Sequence[Article]) -> sparse.csr_matrix:
        return self._vectorizer.transform(self._texts(articles))

    def _texts(self, articles: Sequence[Article]) -> Iterator[str]:
        return (f"{article.title} " * _TITLE_WEIGHT + article.abstract for article in articles)
