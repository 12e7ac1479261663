"""One run of `medleaf learn`, from the store to a promotion."""

import logging
import shutil
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry
from medleaf.errors import TrainingError
from medleaf.runtime.device import prepare_device
from medleaf.store.corrections import count_deleted
from medleaf.store.database import Database
from medleaf.tagger import upgrades
from medleaf.tagger.model import Model
from medleaf.tagger.tagger import Tagger
from medleaf.training.learning.doubts import Doubts
from medleaf.training.learning.scoring import Figure, compare
from medleaf.training.learning.selection import HOLD_OUT_ONE_IN, Selection, Selector
from medleaf.training.learning.update import update
from medleaf.training.run_directory import RunDirectory, open_run_directory
from medleaf.training.tagger.corpus import Corpus
from medleaf.training.tagger.process_group import ProcessGroup
from medleaf.training.tagger.recipe import LEARNING, Recipe
from medleaf.training.tagger.targets import Record

log = logging.getLogger(__name__)

_LEAST_HELD_OUT = 10
_INHERITED = {"cues_per_heading", "mentions", "node_vectors", "words", "word_vector_epochs"}


@dataclass(frozen=True)
class Outcome:
    current: str
    """The version that the run began from."""
    counts: dict[str, int]
    figures: list[Figure]
    promoted: str | None = None
    objection: str | None = None
    """Why nothing was promoted."""


def learn(database: Database) -> Outcome:
    """A run that was killed is resumed, unless another version has become current or a correction was deleted."""
    home = database.settings.home
    (runs := home / "learning").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(runs / "lock").acquire(blocking=False)
    except Timeout:
        raise TrainingError("another `medleaf learn` is running") from None
    with lock:
        base = Registry(home).open("tagger")
        inherited = {name: value for name, value in base.manifest.settings.items() if name in _INHERITED}
        recipe, deleted = Recipe.model_validate(LEARNING | inherited), _deleted_corrections(database)
        with open_run_directory(runs, [base.version, deleted, recipe.model_dump()]) as run:
            for abandoned in set(run.folder.parent.iterdir()) - {run.folder}:
                shutil.rmtree(abandoned)
            group = ProcessGroup(prepare_device(database.settings))
            return _Run(database, base, recipe, run, group, deleted).finish()


def _deleted_corrections(database: Database) -> int:
    with database.reading() as connection:
        return count_deleted(connection)


@dataclass(frozen=True)
class _Run:
    database: Database
    base: Checkpoint
    recipe: Recipe
    run: RunDirectory
    group: ProcessGroup
    deleted: int
    """The corrections that had been deleted when it began."""

    def finish(self) -> Outcome:
        base, device = self.base, self.group.device
        folder = self.run.stage("selection", self._select)
        selection = Selection.read(folder)
        held_out: list[Record] = [*selection.held_out, *selection.held_out_corrections]
        counts = {name: selection.counts[name] for name in ("articles", "corrections", "doubtful")}
        outcome = partial(Outcome, base.version, counts | {"held_out": len(held_out)})
        if len(held_out) < _LEAST_HELD_OUT or not selection.rounds:
            wanted = _LEAST_HELD_OUT * HOLD_OUT_ONE_IN
            return outcome([], objection=f"learning needs about {wanted} new indexed articles or corrections")

        candidate = self._train(folder, selection.rounds)
        log.info("Scoring both models")
        comparison = compare(Tagger(base, device), Tagger(candidate, device), held_out, selection.earlier)
        if comparison.objection:
            return outcome(comparison.figures, objection=f"the new model is not better: {comparison.objection}")

        def write(target: Path) -> None:
            _copy_files(candidate, target)
            LearnedArticles.read(folder).save(target)

        registry, before = Registry(self.database.settings.home), base.manifest.data
        published = registry.publish(
            "tagger",
            write,
            seed=self.recipe.seed,
            settings=self.recipe.model_dump() | {"network": base.manifest.settings.get("network")},
            data={"mesh_year": before.get("mesh_year"), "started_from": base.version, "learned": counts}
            | {"articles": before.get("articles", 0) + counts["articles"]},
            scores={"held_out": list(map(asdict, comparison.figures))},
        )
        if _deleted_corrections(self.database) != self.deleted:
            shutil.rmtree(published.folder)
            return outcome(comparison.figures, objection="a correction was deleted during the run, so run it again")
        if (chosen := registry.open("tagger").version) != base.version:
            return outcome(comparison.figures, objection=f"{published.version} is better, but {chosen} became current")
        registry.promote(published)
        return outcome(comparison.figures, promoted=published.version)

    def _select(self, folder: Path) -> None:
        tagger = Tagger(self.base, self.group.device)
        if not tagger.model.network.config.scored:
            raise TrainingError(f"model {tagger.version} has no candidate scorer, which `medleaf learn` needs")
        with closing(Doubts(self.database.settings.home / "learning" / "doubts.sqlite")) as doubts:
            Selector(self.database, tagger, LearnedArticles.load(self.base), doubts).write(folder)

    def _train(self, corpora: Path, rounds: int) -> Checkpoint:
        """Each round gives a version in a registry of its own. Only the last one's is kept."""
        finished = [int(path.name.removeprefix("model-")) for path in self.run.folder.glob("model-*")]
        latest = self._version(max(finished)) if finished else self.base
        for number in range(max(finished, default=-1) + 1, rounds):
            log.info("Learning: round %d of %d", number + 1, rounds)
            loop = RunDirectory(self.run.folder / f"loop-{number}")
            self.run.stage(f"model-{number}", partial(self._round, latest, Corpus(corpora / str(number)), loop))
            latest = self._version(number)
            for spent in (loop.folder, corpora / str(number), self.run.folder / f"model-{number - 1}"):
                shutil.rmtree(spent, ignore_errors=True)
        return latest

    def _round(self, parent: Checkpoint, corpus: Corpus, loop: RunDirectory, home: Path) -> None:
        def write(folder: Path) -> None:
            _copy_files(parent, folder)
            model.save(folder, with_mesh=False)  # Compressing it again would take longer than a night's training.

        model = Model.load(parent)
        if len(corpus):
            recipe = self.recipe.model_copy(update={"network": model.network.config})
            model = update(model, corpus, recipe, loop, self.group)
        registry = Registry(home)
        registry.promote(registry.publish("tagger", write, seed=self.recipe.seed, settings={}, data={}, scores={}))

    def _version(self, number: int) -> Checkpoint:
        return Registry(self.run.folder / f"model-{number}").open("tagger")


def _copy_files(checkpoint: Checkpoint, folder: Path) -> None:
    for name in checkpoint.manifest.files.keys() - upgrades.REPLACED_FILES:
        shutil.copyfile(checkpoint.folder / name, folder / name)
