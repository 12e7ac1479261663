"""DML: a convolutional network over pretrained word vectors, with a sigmoid for each heading."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from benchmarks.baselines.headings import Headings
from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array
from medleaf.runtime.device import has_bfloat16
from medleaf.tagger.features.vocabulary import PADDING, Vocabulary
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import tokenize_all
from medleaf.training.tagger.calibration import best_threshold
from medleaf.training.tagger.corpus import Corpus, write_corpus
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.targets import Labeller
from medleaf.training.tagger.terms import build_vocabulary
from medleaf.training.tagger.word_vectors import train_word_vectors

log = logging.getLogger(__name__)

LEARNING_RATES = (2e-3, 6e-3)
EPOCHS = 6
_WINDOWS = (1, 3)
_FILTERS = 384
_DROPOUT = 0.2
_BATCH = 64


class Dml:
    """Learns from `train`. `settings` are those that did best on `valid`."""

    def __init__(self, train: Sequence[Article], valid: Sequence[Article], headings: Headings, mesh: Thesaurus) -> None:
        self._headings = headings
        self._vocabulary, vectors = _pretrain(train, mesh)
        texts, truth = self._word_ids(train), headings.matrix(train)
        valid_texts, valid_truth = self._word_ids(valid), headings.matrix(valid).toarray()
        self.valid_f1 = -1.0
        for rate in LEARNING_RATES:
            for epoch, network in enumerate(_epochs(texts, truth, vectors, rate), 1):
                threshold, f1 = best_threshold(_logits(network, valid_texts), valid_truth)
                settings = {"learning_rate": rate, "epoch": epoch, "threshold": threshold}
                log.info("DML with %s: F1 %.4f", settings, f1)
                if f1 > self.valid_f1:
                    self.valid_f1, self.settings, self._network = f1, settings, deepcopy(network)

    def tag(self, articles: Sequence[Article]) -> list[set[str]]:
        return self._headings.named(_logits(self._network, self._word_ids(articles)) >= self.settings["threshold"])

    def _word_ids(self, articles: Sequence[Article]) -> list[Array]:
        texts = (tokenize_all([fields_to_read(article)[:2]]) for article in articles)
        return [self._vocabulary.ids(self._vocabulary.case_sensitive(text)[0]) for text in texts]


class _Network(nn.Module):
    def __init__(self, vectors: Array, priors: Array) -> None:
        super().__init__()
        width = vectors.shape[1]
        self.words = nn.Embedding.from_pretrained(torch.tensor(vectors * width**0.5), False, PADDING)
        # Convolutions, as products over each window's words laid end to end.
        self.filters = nn.ModuleList(nn.Linear(window * width, _FILTERS, bias=False) for window in _WINDOWS)
        self.norm, self.dropout = nn.BatchNorm1d(_FILTERS * len(_WINDOWS)), nn.Dropout(_DROPOUT)
        self.headings = nn.Linear(_FILTERS * len(_WINDOWS), len(priors))
        self.headings.bias.data = torch.logit(torch.tensor(priors, dtype=torch.float32), eps=1e-5)

    def forward(self, ids: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=has_bfloat16(ids.device)):
            words = self.words(ids)
            windows = (torch.cat([words.roll(-shift, 1) for shift in range(window)], 2) for window in _WINDOWS)
            peaks = [filters(some).max(dim=1).values for filters, some in zip(self.filters, windows, strict=True)]
            logits: Tensor = self.headings(self.dropout(self.norm(torch.cat(peaks, 1).float())))
        return logits.float()


def _pretrain(train: Sequence[Article], mesh: Thesaurus) -> tuple[Vocabulary, Array]:
    """The words and vectors that the tree decoder starts from."""
    recipe = Recipe()
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(Path(folder), train, Labeller(mesh))
        corpus = Corpus(Path(folder))
        vocabulary = build_vocabulary(corpus.counts("words"), recipe.words)
        width, epochs = recipe.network.width, recipe.word_vector_epochs
        vectors = train_word_vectors(corpus, vocabulary, width=width, epochs=epochs, seed=0, advance=lambda _: None)
    return vocabulary, vectors


def _epochs(texts: Sequence[Array], truth: sparse.csr_array, vectors: Array, rate: float) -> Iterator[_Network]:
    """A new network, after each epoch of its training."""
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), _Network(vectors, truth.mean(axis=0))
    optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
    lengths = np.array([len(text) for text in texts])
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, EPOCHS * len(_batches(lengths)))
    for _ in range(EPOCHS):
        network.train()
        batches = _batches(lengths * random.uniform(0.9, 1.1, len(lengths)))
        for rows in (batches[number] for number in random.permutation(len(batches))):
            logits, wanted = network(_padded(texts, rows)), torch.from_numpy(truth[rows].toarray())
            optimizer.zero_grad()
            (nn.functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / len(rows)).backward()
            optimizer.step()
            schedule.step()
        yield network


@torch.no_grad()
def _logits(network: _Network, texts: Sequence[Array]) -> Array:
    network.eval()
    logits = np.zeros((len(texts), network.headings.out_features), np.float32)
    for rows in _batches(np.array([len(text) for text in texts])):
        logits[rows] = network(_padded(texts, rows)).numpy()
    return logits


def _batches(lengths: Array) -> list[Array]:
    """Texts of like length go together, which spares padding."""
    return np.array_split(np.argsort(lengths), -(-len(lengths) // _BATCH))


def _padded(texts: Sequence[Array], rows: Array) -> Tensor:
    """Every text ends in a whole window of padding, so its result is the same in any batch."""
    ids = np.full((len(rows), max(len(texts[row]) for row in rows) + max(_WINDOWS)), PADDING)
    for place, row in enumerate(rows):
        ids[place, : len(texts[row])] = texts[row]
    return torch.from_numpy(ids)
