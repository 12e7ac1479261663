"""Adds a corpus to what a model has learned, with the same counting and the same loop that trained it."""

from dataclasses import replace

from rich.progress import Progress

from medleaf.tagger.model import Model
from medleaf.training.run_directory import RunDirectory
from medleaf.training.tagger.corpus import FOLDS, Corpus
from medleaf.training.tagger.counting import Counting
from medleaf.training.tagger.loop import Trainer
from medleaf.training.tagger.process_group import ProcessGroup
from medleaf.training.tagger.recipe import Recipe


def update(model: Model, corpus: Corpus, recipe: Recipe, run: RunDirectory, group: ProcessGroup) -> Model:
    """The network is changed in place. Calibration and thresholds stay, as one field's articles would skew them."""
    old = model.featuriser
    counting = Counting(corpus, old.annotator, old.mesh, old.tree, prior=old.statistics)
    featurisers = [replace(old, statistics=statistics) for statistics in counting.statistics(recipe)]
    network = model.network.to(group.device)
    Trainer(network, corpus, featurisers[:FOLDS], recipe, run, Progress(disable=True), group, old).train()
    return replace(model, featuriser=featurisers[FOLDS])
