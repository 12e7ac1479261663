"""From indexed articles and MeSH to a published tagger version."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.progress import Progress

from medleaf.checkpoints.checkpoint import Checkpoint, file_hash
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError
from medleaf.mesh.editions import continued
from medleaf.mesh.reading import Edition
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings
from medleaf.tagger.model import Model, pack_weights, unpack_weights
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.training.run_directory import open_run_directory
from medleaf.training.tagger.calibration import Validation
from medleaf.training.tagger.loop import Trainer
from medleaf.training.tagger.preparation import LEAST_ARTICLES, Preparation
from medleaf.training.tagger.process_group import join_process_group
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.splits import Splits
from medleaf.training.tagger.targets import TARGETS, Labeller


@dataclass(frozen=True)
class Inputs:
    """With no `valid` files, some of the training articles are held out.

    `base` is the version to start from, and its MeSH stands in for a missing `edition`.
    """

    train: Sequence[Path]
    valid: Sequence[Path]
    edition: Edition | None
    base: Checkpoint | None = None


def train_tagger(inputs: Inputs, recipe: Recipe, settings: Settings, progress: Progress) -> Checkpoint | None:
    """The new version. Under `torchrun`, only the first process returns it."""
    # The base stays on the CPU: only the new network moves, to this process's own device.
    base = Model.load(inputs.base) if inputs.base else None
    if base:
        recipe = recipe.model_copy(update={"network": base.network.config})
        edition = continued(base.featuriser.mesh, inputs.edition) if inputs.edition else Edition(base.featuriser.mesh)
    elif inputs.edition:
        edition = inputs.edition
    else:
        raise InputError("give --mesh, a descriptor file such as `medleaf download mesh` fetches, or --init")
    mesh, concepts = edition.mesh, edition.concepts
    data = {
        "train_sha256": _digest(map(file_hash, inputs.train)),
        "valid_sha256": _digest(map(file_hash, inputs.valid)) if inputs.valid else None,
        "mesh_sha256": _digest(map(repr, [*mesh.descriptors, *mesh.publication_types, *mesh.qualifiers, *concepts])),
        "mesh_year": mesh.year,
        "started_from": inputs.base.version if inputs.base else None,
    }
    splits = Splits.choose(inputs.train, inputs.valid, mesh, recipe)
    labeller = Labeller(splits.mesh)
    with (
        join_process_group(prepare_device(settings)) as group,
        open_run_directory(settings.home, [data, recipe.model_dump(), group.size], owner=group.is_main) as run,
    ):
        with group.main_process_first():
            preparation = Preparation(splits, concepts, base, recipe, run, progress)
            corpus = preparation.corpus(
                labeller, LearnedArticles.load(inputs.base) if inputs.base else LearnedArticles()
            )
            model, featurisers = preparation.starting_model(corpus)
        model.network.to(group.device)
        validation = Validation(model, splits.valid, labeller)
        Trainer(model.network, corpus, featurisers, recipe, run, progress, group).train(validation.descriptor_f1)
        if not group.is_main:
            return None

        # Thresholds are chosen for the weights as they will be stored.
        model.network.load_state_dict(unpack_weights(pack_weights(model.network)))
        counts = corpus.counts("targets")
        learnt = [name for name in TARGETS if counts[name] >= LEAST_ARTICLES or name in model.calibration.thresholds]
        calibration, f1 = validation.calibrate(learnt, model.calibration)

        def write(folder: Path) -> None:
            replace(model, calibration=calibration).save(folder)
            LearnedArticles.read(corpus.folder).save(folder)

        return Registry(settings.home).publish(
            "tagger",
            write,
            seed=recipe.seed,
            settings=recipe.model_dump() | {"network": model.network.config.model_dump()},
            data=data | {"articles": len(corpus), "valid_articles": len(splits.valid)},
            scores={"valid_micro_f1": f1[DESCRIPTORS], "threshold": calibration.thresholds[DESCRIPTORS]}
            | {f"valid_{name}_f1": f1[name] for name in model.network.config.heads},
        )


def _digest(parts: Iterator[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() + b"\n")
    return digest.hexdigest()
