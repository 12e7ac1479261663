"""Write, then rename: a reader sees a whole file or folder, or none."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Give a path for the block to create, as a file or a folder. It replaces `target` unless the block fails."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
        yield (draft := Path(folder) / target.name)
        # Without this, a power cut after the rename could leave empty files.
        for path in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.replace(target)
