"""Skip-gram vectors: of words from the training text, and of nodes from random walks on the tree."""

from collections.abc import Callable, Iterator

import numpy as np
from gensim.models import Word2Vec

from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.vocabulary import RESERVED, Vocabulary
from medleaf.training.tagger.corpus import Corpus

_WALKS_PER_NODE = 10
_WALK_LENGTH = 20


def train_word_vectors(
    corpus: Corpus, vocabulary: Vocabulary, *, width: int, epochs: int, seed: int, advance: Callable[[int], None]
) -> Array:
    """[word, width]: centred, turned so that the first dimensions matter most, and of equal length."""
    counts = np.ones(len(vocabulary), dtype=np.int64)
    for chunk in corpus.chunks(np.arange(len(corpus))):
        counts += np.bincount(vocabulary.ids(vocabulary.case_sensitive(chunk.texts)[0]), minlength=len(counts))
    # One worker: with more, gensim's result depends on how its threads happen to interleave.
    model = Word2Vec(vector_size=width, sg=1, window=6, sample=1e-4, alpha=0.04, min_count=1, workers=1, seed=seed)
    model.build_vocab_from_freq(dict(zip(vocabulary.words, counts[RESERVED:].tolist(), strict=True)))
    model.train(_Sentences(corpus, vocabulary, advance), total_examples=len(corpus), epochs=epochs)

    vectors = model.wv[vocabulary.words]
    vectors = vectors - vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
    return np.concatenate((np.zeros((RESERVED, width)), vectors)).astype(np.float32)


def train_node_vectors(tree: Tree, *, width: int, seed: int) -> Array:
    """[symbol, width]: DeepWalk vectors of equal length."""
    random = np.random.default_rng(seed)
    steps = [random.permutation(np.tile(np.arange(len(tree)), _WALKS_PER_NODE))]
    while len(steps) < _WALK_LENGTH:
        node = steps[-1]
        way = random.integers(tree.child_count[node] + (node != ROOT))
        steps.append(np.where(way < tree.child_count[node], tree.first_child[node] + way, tree.parent[node]))
    walks = tree.symbol[np.column_stack(steps)].tolist()
    model = Word2Vec(walks, vector_size=width, sg=1, window=5, min_count=1, epochs=1, workers=1, seed=seed)
    vectors = model.wv[list(range(tree.symbol_count))]
    vectors = vectors - vectors.mean(axis=0)
    unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


class _Sentences:
    """gensim reads its corpus once an epoch, so a generator will not do."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, advance: Callable[[int], None]) -> None:
        self.corpus, self.vocabulary, self.advance = corpus, vocabulary, advance

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array([""] * RESERVED + self.vocabulary.words, dtype=object)
        for chunk in self.corpus.chunks(np.arange(len(self.corpus))):
            ids = self.vocabulary.ids(self.vocabulary.case_sensitive(chunk.texts)[0])
            for text in np.split(words[ids], np.cumsum(chunk.texts.lengths)[:-1]):
                yield text.tolist()
            self.advance(len(chunk.texts))
