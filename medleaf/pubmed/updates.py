"""NLM's daily update files and yearly baseline, on a server or in a local folder."""

import hashlib
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import httpx

from medleaf.errors import InputError, UpstreamError
from medleaf.pubmed.transfer import TransientError, answer, download, read_body, retrying
from medleaf.settings import Settings

_NAME = re.compile(r"pubmed(\d\d)n(\d{1,6})\.xml\.gz")
_MD5 = re.compile(r"(?:MD5 ?\([^)]*\) ?= ?)?([0-9a-fA-F]{32})(?:\s|$)")
_FILES_A_YEAR = 1_000_000


@dataclass(frozen=True, order=True)
class UpdateFile:
    """`number` puts the year before NLM's own number, which starts again with each baseline."""

    number: int
    name: str = field(compare=False)
    baseline: bool = field(default=False, compare=False)

    @classmethod
    def named(cls, name: str, *, baseline: bool = False) -> "UpdateFile":
        match = _NAME.fullmatch(name.strip().lower().removesuffix(".gz").removesuffix(".xml") + ".xml.gz")
        if not match:
            raise InputError(f"{name[:60]!r} is not the name of one of NLM's files, such as pubmed26n1335")
        return cls(int(match[1]) * _FILES_A_YEAR + int(match[2]), match[0], baseline)

    @property
    def year(self) -> int:
        return self.number // _FILES_A_YEAR

    @property
    def number_in_year(self) -> int:
        return self.number % _FILES_A_YEAR


class Source:
    """Unless a setting says otherwise, the baseline is in the folder `baseline` beside the update files."""

    def __init__(
        self, settings: Settings, client: httpx.Client, on_progress: Callable[[], None] = lambda: None
    ) -> None:
        self._client = client
        self._on_progress = on_progress
        self._updates = updates = _place(settings.pubmed_url)
        beside = updates.parent / "baseline" if isinstance(updates, Path) else urljoin(updates, "../baseline/")
        self._baseline = _place(settings.baseline_url) if settings.baseline_url else beside

    def list_files(self, *, baseline: bool = False) -> list[UpdateFile]:
        """In the order in which they apply. An empty list is an error, as it is what an error page looks like."""
        place = self._baseline if baseline else self._updates

        def read_names() -> list[str]:
            if isinstance(place, Path):
                names = [path.name for path in place.iterdir() if _NAME.fullmatch(path.name)]
            else:
                names = [match[0] for match in _NAME.finditer(self._read(place))]
            if not names:
                kind = UpstreamError if isinstance(place, Path) else TransientError
                raise kind("it names no file such as pubmed26n1335.xml.gz")
            return names

        with _about(f"the list of {'baseline' if baseline else 'update'} files"):
            return sorted({UpdateFile.named(name, baseline=baseline) for name in retrying()(read_names)})

    def checksum(self, file: UpdateFile) -> str:
        """The MD5 that is published beside the file."""
        with _about(f"{file.name}.md5"):
            match = _MD5.match(self._read(self._locate(file, ".md5")).strip())
            if not match:
                raise TransientError("it holds no checksum")
            return match[1].lower()

    @contextmanager
    def open(self, file: UpdateFile) -> Iterator[tuple[BinaryIO, str]]:
        """The packed file, once it matches its checksum, and that checksum. A download leaves nothing behind."""
        place = self._locate(file)
        stream: io.BufferedReader | io.BufferedRandom
        with ExitStack() as stack:
            with _about(file.name):
                if isinstance(place, Path):
                    stream = stack.enter_context(place.open("rb"))
                else:
                    stream = stack.enter_context(tempfile.TemporaryFile())

            def verify() -> str:
                expected = self.checksum(file)
                with _about(file.name):
                    if isinstance(place, str):
                        download(self._client, place, stream, self._on_progress)
                    found = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
                    if found != expected:
                        raise TransientError(f"its checksum is {found}, not the published {expected}")
                stream.seek(0)
                return expected

            yield stream, verify() if isinstance(place, Path) else retrying()(verify)

    def _locate(self, file: UpdateFile, suffix: str = "") -> Path | str:
        place = self._baseline if file.baseline else self._updates
        return place / (file.name + suffix) if isinstance(place, Path) else place + file.name + suffix

    def _read(self, place: Path | str) -> str:
        self._on_progress()
        if isinstance(place, Path):
            return place.read_text(encoding="utf-8-sig", errors="replace")
        with answer(self._client, "GET", place) as response:
            return read_body(response).decode(errors="replace")


def _place(setting: str) -> Path | str:
    if setting.startswith("file:"):
        return Path(url2pathname(urlsplit(setting).path))
    return setting.rstrip("/") + "/" if "://" in setting else Path(setting).expanduser().absolute()


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except UpstreamError as error:
        raise type(error)(f"{what}: {error}") from None
    except OSError as error:
        raise UpstreamError(f"{what}: {error}") from None
