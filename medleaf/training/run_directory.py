"""A training run's folder. Its progress is saved there, so that the same command resumes a stopped run."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import torch
from filelock import FileLock, Timeout

from medleaf.errors import TrainingError
from medleaf.runtime.atomic import atomic


class Stateful(Protocol):
    """A module, an optimizer or a scheduler."""

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> object: ...


@dataclass(frozen=True)
class RunDirectory:
    folder: Path

    def stage(self, name: str, make: Callable[[Path], None]) -> Path:
        """The folder of a stage, which `make` fills unless an earlier attempt finished it."""
        if not (done := self.folder / name).exists():
            with atomic(done) as draft:
                draft.mkdir()
                make(draft)
        return done

    def save(self, name: str, step: int, parts: Mapping[str, Stateful]) -> None:
        """Save the state of a training loop that has finished `step` steps or epochs."""
        with atomic(self.folder / f"{name}.pt") as draft:
            torch.save((step, {key: part.state_dict() for key, part in parts.items()}), draft)

    def restore(self, name: str, parts: Mapping[str, Stateful]) -> int:
        """Load the last saved state into `parts` and return its step, or 0 if none was saved."""
        if not (path := self.folder / f"{name}.pt").exists():
            return 0
        step, states = torch.load(path, map_location="cpu", weights_only=True)
        for key, part in parts.items():
            part.load_state_dict(states[key])
        return int(step)


@contextmanager
def open_run_directory(home: Path, identity: Any, *, owner: bool = True) -> Iterator[RunDirectory]:
    """The folder for this release and `identity`: the data and settings, as JSON values.

    The owner locks it, and removes it after success or a TrainingError, which resuming would only repeat.
    """
    digest = hashlib.sha256(json.dumps([version("medleaf"), identity], sort_keys=True).encode()).hexdigest()
    folder = home / "training" / digest[:12]
    if not owner:
        yield RunDirectory(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise TrainingError(f"the same training is already running in {folder}") from None
    with lock:
        try:
            yield RunDirectory(folder)
        except TrainingError:
            shutil.rmtree(folder)
            raise
        shutil.rmtree(folder)
