"""A run's folder. Each finished stage stays in it, so the same command takes up a killed run where it stopped."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from medleaf.errors import TrainingError
from medleaf.runtime.atomic import atomic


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


@contextmanager
def open_run_directory(home: Path, identity: Any, *, owner: bool) -> Iterator[RunDirectory]:
    """The folder for this data and these settings. Its owner locks it, and removes it when the run succeeds."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    folder = home / "training" / f"tagger-{digest[:12]}"
    if not owner:
        yield RunDirectory(folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=0):
            yield RunDirectory(folder)
    except Timeout:
        raise TrainingError(f"the same training is already running in {folder}") from None
    shutil.rmtree(folder)
