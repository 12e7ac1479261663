"""The peers: label-tree classifiers from Omikuji and napkinXC, on word TF-IDF."""

import pickle
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import napkinxc.models
import omikuji
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from benchmarks.baselines.headings import Headings
from benchmarks.baselines.tfidf import Tfidf
from medleaf.article import Article

MOST_TAGS = 50
Ranking = list[tuple[int, float]]


@dataclass(frozen=True)
class Omikuji:
    """The defaults are Omikuji's, which make Parabel: three balanced binary trees. Only prediction uses `beam`."""

    clusters: int = 2
    balanced: bool = True
    depth: int = 20
    beam: int = 10

    # Omikuji's scores are no probabilities, and its best threshold is low.
    least_threshold: ClassVar[float] = 0.01

    def train(self, features: sparse.csr_matrix, truth: sparse.csr_array, folder: Path) -> None:
        settings = omikuji.Model.default_hyper_param()
        settings.cluster_k, settings.cluster_balanced, settings.max_depth = self.clusters, self.balanced, self.depth
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"%d %d %d\n" % (*features.shape, truth.shape[1]))
            dump_svmlight_file(features, sparse.csr_matrix(truth), file, multilabel=True)
            file.flush()
            omikuji.Model.train_on_data(file.name, settings).save(str(folder))

    def load(self, folder: Path) -> omikuji.Model:
        model = omikuji.Model.load(str(folder))
        model.init_prediction_thread_pool(1)
        model.densify_weights()  # As Omikuji's own command does before it predicts: more memory, more speed.
        return model

    def rank(self, model: omikuji.Model, features: sparse.csr_matrix, least: float) -> list[Ranking]:
        pairs = list(zip(features.indices.tolist(), features.data.tolist(), strict=True))
        return [model.predict(pairs[start:end], self.beam, MOST_TAGS) for start, end in pairwise(features.indptr)]


@dataclass(frozen=True)
class NapkinXC:
    """A probabilistic label tree with napkinXC's defaults. Its search is exact."""

    least_threshold: ClassVar[float] = 0.1

    def train(self, features: sparse.csr_matrix, truth: sparse.csr_array, folder: Path) -> None:
        napkinxc.models.PLT(str(folder), seed=0).fit(features, truth.tolil().rows.tolist())

    def load(self, folder: Path) -> napkinxc.models.PLT:
        model = napkinxc.models.PLT(str(folder), threads=1)
        model.load()
        return model

    def rank(self, model: napkinxc.models.PLT, features: sparse.csr_matrix, least: float) -> list[Ranking]:
        return model.predict_proba(features, threshold=least)


def train_peer(library: Omikuji | NapkinXC, articles: Sequence[Article], folder: Path) -> None:
    tfidf, headings = Tfidf(), Headings(articles)
    library.train(tfidf.learn(articles), headings.matrix(articles), folder / "trees")
    (folder / "words.pickle").write_bytes(pickle.dumps((tfidf, headings.uis)))


class Peer:
    """A trained peer, on one thread."""

    def __init__(self, library: Omikuji | NapkinXC, folder: Path) -> None:
        self._library, self._model = library, library.load(folder / "trees")
        self._tfidf, self._uis = pickle.loads((folder / "words.pickle").read_bytes())

    def tag(self, articles: Sequence[Article], threshold: float) -> list[dict[str, float]]:
        rankings = self._library.rank(self._model, self._tfidf(articles), threshold)
        return [{self._uis[column]: score for column, score in ranking if score >= threshold} for ranking in rankings]
