"""The versions under `MEDLEAF_HOME`, the starters that ship in the package, and which is current."""

import hashlib
import shutil
from collections.abc import Callable
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from medleaf.checkpoints.checkpoint import FORMAT, KINDS, MANIFEST, Checkpoint, Kind, Manifest, file_hash
from medleaf.errors import CheckpointError, NotFoundError
from medleaf.runtime.atomic import atomic

STARTERS = Path(__file__).parent.parent / "starters"
STARTER = "starter"
"""The name that stands for whichever starter the installed release ships."""


def day_made(version: str) -> date | None:
    """The day (UTC) in a version's name, which outlasts its folder. None if `publish` did not give this name."""
    try:
        return datetime.strptime(version.split("-")[1], "%Y%m%d").date()
    except (IndexError, ValueError):
        return None


class Registry:
    def __init__(self, home: Path) -> None:
        self.root = home / "models"

    def folders(self, kind: Kind) -> list[Path]:
        """The starter's folder, then the user's versions by name, whether they are sound or not."""
        return [folder for root in (STARTERS, self.root) for folder in sorted(root.glob(f"{kind}-*/"))]

    def kind_of(self, version: str) -> Kind:
        for kind in KINDS:
            if any(folder.name == version for folder in self.folders(kind)):
                return kind
        raise NotFoundError(f"no model is named {version!r}: `medleaf models list` shows them")

    def open(self, kind: Kind, version: str | None = None) -> Checkpoint:
        """A version by name; by default, the current one."""
        version = version or self.current(kind)
        for folder in self.folders(kind):
            if folder.name == version or (version == STARTER and folder.parent == STARTERS):
                return Checkpoint.open(folder)
        raise NotFoundError(f"no {kind} model is named {version!r}: `medleaf models list` shows them")

    def full_name(self, kind: Kind, version: str) -> str:
        """The name that the version's answers carry. Only `STARTER` is not that already."""
        return self.open(kind, version).version if version == STARTER else version

    def current(self, kind: Kind) -> str:
        """The promoted version's name, or `STARTER`."""
        try:
            return self._pointer(kind).read_text(encoding="utf-8").strip()
        except FileNotFoundError:
            return STARTER
        except (OSError, UnicodeError) as error:
            raise CheckpointError(f"the name of the current {kind} model cannot be read: {error}") from None

    def promote(self, checkpoint: Checkpoint) -> None:
        """Make a sound version current."""
        kind = checkpoint.manifest.kind
        with checkpoint.loading(kind) as folder:
            # An upgrade may replace the starter, so it is never pinned by its own name.
            name = STARTER if folder.parent == STARTERS else folder.name
        with atomic(self._pointer(kind)) as draft:
            draft.write_text(name + "\n", encoding="utf-8")

    def publish(
        self,
        kind: Kind,
        write: Callable[[Path], None],
        *,
        seed: int,
        settings: dict[str, Any],
        data: dict[str, Any],
        scores: dict[str, Any],
    ) -> Checkpoint:
        """Have `write` fill an empty folder, add the manifest, and rename the folder into place as a new version."""
        self.root.mkdir(parents=True, exist_ok=True)
        # The version's name depends on its files, so they are written before `atomic` can be given it.
        with TemporaryDirectory(prefix=".draft-", dir=self.root) as temporary:
            (draft := Path(temporary) / kind).mkdir()
            write(draft)
            files = {path.name: file_hash(path) for path in sorted(draft.iterdir())}
            created = datetime.now(UTC).replace(microsecond=0)
            digest = hashlib.sha256(repr((files, settings, created)).encode()).hexdigest()
            version = f"{kind}-{created:%Y%m%d-%H%M}-{digest[:6]}"
            manifest = Manifest(
                format=FORMAT,
                kind=kind,
                version=version,
                created=created,
                seed=seed,
                settings=settings,
                data=data,
                scores=scores,
                files=files,
            )
            (draft / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
            for path in draft.iterdir():
                # safetensors writes owner-only files, which a service under another account could not read.
                shutil.copymode(draft / MANIFEST, path)
            if not (self.root / version).exists():
                with atomic(self.root / version) as target:
                    draft.rename(target)
            return Checkpoint(self.root / version, manifest)

    def _pointer(self, kind: Kind) -> Path:
        return self.root / f"current-{kind}"
