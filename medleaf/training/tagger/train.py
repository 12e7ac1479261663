"""From PubMed XML and MeSH to a published tagger version."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.progress import Progress

from medleaf.checkpoints.checkpoint import Checkpoint, file_hash
from medleaf.checkpoints.registry import Registry
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings
from medleaf.tagger.model import pack_weights, unpack_weights
from medleaf.tagger.tagger import Tagger
from medleaf.training.run_directory import open_run_directory
from medleaf.training.tagger.calibration import calibrate
from medleaf.training.tagger.loop import Trainer
from medleaf.training.tagger.preparation import Preparation
from medleaf.training.tagger.process_group import join_process_group
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.splits import Splits


@dataclass(frozen=True)
class Inputs:
    """With no `valid` files, some of the training articles are held out. `base` is the version to start from."""

    train: Sequence[Path]
    valid: Sequence[Path]
    mesh: Thesaurus
    base: Tagger | None = None


def train_tagger(inputs: Inputs, recipe: Recipe, settings: Settings, progress: Progress) -> Checkpoint | None:
    """The new version. Under `torchrun`, only the first process returns it."""
    if inputs.base:
        recipe = recipe.model_copy(update={"network": inputs.base.model.network.config})
    data = {
        "train_sha256": _digest(map(file_hash, inputs.train)),
        "valid_sha256": _digest(map(file_hash, inputs.valid)) if inputs.valid else None,
        "mesh_sha256": _digest(map(repr, inputs.mesh.descriptors)),
        "mesh_year": inputs.mesh.year,
        "started_from": inputs.base.version if inputs.base else None,
    }
    splits = Splits.choose(inputs.train, inputs.valid, inputs.mesh, recipe)
    valid = splits.valid
    with (
        join_process_group(prepare_device(settings)) as group,
        open_run_directory(settings.home, [data, recipe.model_dump(), group.size], owner=group.is_main) as run,
    ):
        with group.main_process_first():
            preparation = Preparation(splits, recipe, run, progress)
            corpus = preparation.corpus()
            model, featurisers = preparation.starting_model(corpus, inputs.base.model if inputs.base else None)
        model.network.to(group.device)
        trainer = Trainer(model.network, corpus, featurisers, recipe, run.folder / "state.pt", progress, group)
        trainer.run(lambda: calibrate(model, valid)[1])
        if not group.is_main:
            return None

        # The threshold is chosen for the weights as they will be stored.
        model.network.load_state_dict(unpack_weights(pack_weights(model.network)))
        calibration, f1 = calibrate(model, valid)
        return Registry(settings.home).publish(
            "tagger",
            replace(model, calibration=calibration).save,
            seed=recipe.seed,
            settings=recipe.model_dump(),
            data=data | {"articles": len(corpus), "valid_articles": len(valid)},
            scores={"valid_micro_f1": round(f1, 4), "threshold": calibration.threshold},
        )


def _digest(parts: Iterator[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
