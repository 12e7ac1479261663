"""The stages before the training loop: the corpus, its counts, word vectors and the untrained network."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from medleaf.errors import TrainingError
from medleaf.mesh.tree import Tree
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.vocabulary import Vocabulary
from medleaf.tagger.model import Calibration, Model, load_statistics, save_statistics
from medleaf.training.run_directory import RunDirectory
from medleaf.training.tagger.corpus import FOLDS, Corpus, write_corpus
from medleaf.training.tagger.counting import count_statistics
from medleaf.training.tagger.initialisation import WarmStart, new_network
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.splits import Splits
from medleaf.training.tagger.word_vectors import train_node_vectors, train_word_vectors

log = logging.getLogger(__name__)

_LEAST_ARTICLES = 50
_LEAST_WORD_COUNT = 3


@dataclass(frozen=True)
class Preparation:
    splits: Splits
    recipe: Recipe
    run: RunDirectory
    progress: Progress

    def corpus(self) -> Corpus:
        def write(folder: Path) -> None:
            log.info("Reading the articles")
            files = self.progress.track(self.splits.train, description="Reading files")
            write_corpus(folder, self.splits.training_articles(files), self.splits.mesh)

        corpus = Corpus(self.run.stage("corpus", write))
        if len(corpus) < _LEAST_ARTICLES:
            raise TrainingError(
                f"training needs {_LEAST_ARTICLES} records with text and MeSH headings besides those that validate, "
                f"and the files hold {len(corpus)}"
            )
        log.info("Learning from %d articles", len(corpus))
        return corpus

    def starting_model(self, corpus: Corpus, base: Model | None) -> tuple[Model, list[Featuriser]]:
        """The model before its first step, and each fold's featuriser."""
        featurisers = self._featurisers(corpus, base.featuriser.vocabulary if base else self._vocabulary(corpus))
        whole, config = featurisers[FOLDS], self.recipe.network
        torch.manual_seed(self.recipe.seed)
        if base:
            warm_start = WarmStart(base, whole)
            featurisers = [replace(one, statistics=warm_start.add_counts(one.statistics)) for one in featurisers]
            network = new_network(config, whole, warm_start.word_vectors())
            warm_start.copy_weights(network)
        else:
            folder = self.run.stage("vectors", partial(self._write_vectors, corpus, whole.vocabulary))
            nodes = None
            if self.recipe.node_vectors == "deepwalk":
                nodes = train_node_vectors(whole.tree, width=config.decoder_width, seed=self.recipe.seed)
            network = new_network(config, whole, np.load(folder / "vectors.npy"), nodes)
        return Model(featurisers[FOLDS], network, Calibration()), featurisers[:FOLDS]

    def _vocabulary(self, corpus: Corpus) -> Vocabulary:
        words = [
            word for word, count in corpus.word_counts().most_common(self.recipe.words) if count >= _LEAST_WORD_COUNT
        ]
        if not words:
            raise TrainingError(f"no word occurs {_LEAST_WORD_COUNT} times in the training articles")
        return Vocabulary(words)

    def _featurisers(self, corpus: Corpus, vocabulary: Vocabulary) -> list[Featuriser]:
        mesh = self.splits.mesh
        tree, terms = Tree(mesh), TermIndex.build(mesh) if self.recipe.mentions else TermIndex.empty()

        def write(folder: Path) -> None:
            log.info("Counting mentions and cue phrases")
            counted = count_statistics(corpus, terms, tree, self.recipe)
            for fold, statistics in enumerate(self.progress.track(counted, FOLDS + 1, description="Counting")):
                save_statistics(statistics, folder / f"{fold}.safetensors")

        folder = self.run.stage("statistics", write)
        files = (folder / f"{fold}.safetensors" for fold in range(FOLDS + 1))
        return [Featuriser(mesh, tree, vocabulary, terms, load_statistics(file)) for file in files]

    def _write_vectors(self, corpus: Corpus, vocabulary: Vocabulary, folder: Path) -> None:
        log.info("Training word vectors")
        epochs = self.recipe.word_vector_epochs
        task = self.progress.add_task("Word vectors", total=len(corpus) * epochs)
        vectors = train_word_vectors(
            corpus,
            vocabulary,
            width=self.recipe.network.width,
            epochs=epochs,
            seed=self.recipe.seed,
            advance=partial(self.progress.advance, task),
        )
        np.save(folder / "vectors.npy", vectors)
