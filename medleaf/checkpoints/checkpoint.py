"""One version's folder and the manifest that describes it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from medleaf.errors import CheckpointError

Kind = Literal["tagger", "captions"]
KINDS: tuple[Kind, ...] = ("tagger", "captions")
FORMAT = 3
MANIFEST = "manifest.json"


class Manifest(BaseModel, frozen=True):
    """How a version was made, how it scored, and the SHA-256 of each of its files."""

    format: int
    kind: Kind
    version: str
    created: datetime
    seed: int
    settings: dict[str, Any]
    data: dict[str, Any]
    scores: dict[str, Any]
    files: dict[str, str]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Checkpoint":
        """Read a folder's manifest. Its files are checked by `loading`."""
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            # A newer manifest may have another shape, so its format is read before the rest.
            if fields["format"] > FORMAT:
                raise CheckpointError(
                    f"model {folder.name} has format {fields['format']}, and this release reads up to format {FORMAT}: "
                    "upgrade Medleaf to use it"
                )
            return cls(folder, Manifest.model_validate(fields))
        except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
            raise CheckpointError(f"model {folder.name} is damaged: {MANIFEST} is missing or unreadable") from error

    @property
    def version(self) -> str:
        return self.manifest.version

    @contextmanager
    def loading(self, kind: Kind, *, only: str | None = None) -> Iterator[Path]:
        """Check each file's hash, or one's, then give the folder. A failure to make sense of it names this version."""
        if self.manifest.kind != kind:
            raise CheckpointError(f"model {self.version} is a {self.manifest.kind} model, not a {kind} model")
        for name in [only] if only else self.manifest.files:
            try:
                found = file_hash(self.folder / name)
            except FileNotFoundError:
                raise CheckpointError(f"model {self.version} is damaged: {name} is missing") from None
            except OSError as error:
                raise CheckpointError(f"model {self.version} cannot be read: {name}: {error.strerror}") from None
            if found != self.manifest.files[name]:
                raise CheckpointError(f"model {self.version} is damaged: {name} does not match its recorded hash")
        try:
            yield self.folder
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise CheckpointError(f"model {self.version} cannot be loaded: {type(error).__name__}: {cause}") from error
