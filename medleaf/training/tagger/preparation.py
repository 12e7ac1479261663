"""The stages before the training loop: the corpus, its counts, word vectors and the untrained network."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from rich.progress import Progress

from medleaf.article import Article
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.errors import TrainingError
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import ConceptRecord
from medleaf.mesh.tree import Tree
from medleaf.tagger.features.annotation import Annotator
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.statistics import Statistics
from medleaf.tagger.features.vocabulary import Vocabulary
from medleaf.tagger.model import Calibration, Model, as_arrays
from medleaf.tagger.nn.network import HEADS
from medleaf.training.run_directory import RunDirectory
from medleaf.training.tagger import terms
from medleaf.training.tagger.corpus import FOLDS, Corpus, write_corpus
from medleaf.training.tagger.counting import Counting
from medleaf.training.tagger.initialisation import WarmStart, new_network
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.sources import identity
from medleaf.training.tagger.splits import Splits
from medleaf.training.tagger.targets import Labeller
from medleaf.training.tagger.word_vectors import train_node_vectors, train_word_vectors

log = logging.getLogger(__name__)

LEAST_ARTICLES = 50
"""For training at all, and for learning any one field."""


@dataclass(frozen=True)
class Preparation:
    splits: Splits
    concepts: Sequence[ConceptRecord]
    base: Model | None
    recipe: Recipe
    run: RunDirectory
    progress: Progress

    def corpus(self, labeller: Labeller, learned: LearnedArticles) -> Corpus:
        """Its folder also holds `learned`, with its articles added."""

        def recorded(article: Article) -> Article:
            learned.add(identity(article))
            return article

        def write(folder: Path) -> None:
            log.info("Reading the articles")
            files = self.progress.track(self.splits.train, description="Reading files")
            write_corpus(folder, map(recorded, self.splits.training_articles(files)), labeller)
            learned.save(folder)

        corpus = Corpus(self.run.stage("corpus", write))
        if len(corpus) < LEAST_ARTICLES:
            raise TrainingError(
                f"training needs {LEAST_ARTICLES} records with text and MeSH headings besides those that validate, "
                f"and the files hold {len(corpus)}"
            )
        log.info("Learning from %d articles", len(corpus))
        return corpus

    def starting_model(self, corpus: Corpus) -> tuple[Model, list[Featuriser]]:
        """The model before its first step, and for each fold a featuriser whose statistics leave that fold out."""
        base, config, targets = self.base, self.recipe.network, corpus.counts("targets")
        inherited = base.network.config.heads if base else ()
        heads = tuple(
            name for name in HEADS if config.scored and (targets[name] >= LEAST_ARTICLES or name in inherited)
        )
        config = config.model_copy(update={"heads": heads})
        featurisers = self._featurisers(corpus, self._annotator(corpus))
        whole = featurisers[FOLDS]
        torch.manual_seed(self.recipe.seed)
        if base:
            warm_start = WarmStart(base, whole)
            featurisers = [replace(one, statistics=warm_start.add_counts(one.statistics)) for one in featurisers]
            network = new_network(config, whole, warm_start.word_vectors())
            warm_start.copy_weights(network)
        else:
            folder = self.run.stage("vectors", partial(self._write_vectors, corpus, whole.annotator.vocabulary))
            nodes = None
            if self.recipe.node_vectors == "deepwalk":
                nodes = train_node_vectors(whole.tree, width=config.decoder_width, seed=self.recipe.seed)
            network = new_network(config, whole, np.load(folder / "vectors.npy"), nodes)
        return Model(featurisers[FOLDS], network, base.calibration if base else Calibration()), featurisers[:FOLDS]

    def _annotator(self, corpus: Corpus) -> Annotator:
        mesh, base = self.splits.mesh, self.base.featuriser.annotator if self.base else None
        vocabulary = base.vocabulary if base else terms.build_vocabulary(corpus.counts("words"), self.recipe.words)
        descriptors = concepts = TermIndex.empty()
        if self.recipe.mentions:
            descriptors = terms.descriptor_terms(mesh, vocabulary)
        if self.recipe.mentions and mesh.concepts:
            concepts = terms.edition_concept_terms(Edition(mesh, self.concepts), vocabulary, base)
        return Annotator(vocabulary, descriptors, concepts, mesh, self.recipe.network.context_rules)

    def _featurisers(self, corpus: Corpus, annotator: Annotator) -> list[Featuriser]:
        mesh = self.splits.mesh
        tree, links = Tree(mesh), terms.build_links(mesh)

        def write(folder: Path) -> None:
            log.info("Counting mentions and cue phrases")
            counted = Counting(corpus, annotator, mesh, tree).statistics(self.recipe)
            for fold, statistics in enumerate(self.progress.track(counted, FOLDS + 1, description="Counting")):
                safetensors.numpy.save_file(as_arrays(statistics), folder / f"{fold}.safetensors")

        folder = self.run.stage("statistics", write)
        arrays = (safetensors.numpy.load_file(folder / f"{fold}.safetensors") for fold in range(FOLDS + 1))
        return [Featuriser(mesh, tree, annotator, links, Statistics(**some)) for some in arrays]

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
