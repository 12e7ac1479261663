"""MeSH and Open-i's reports. NLM can answer 200 with an error page, so each file is checked by reading it."""

import logging
import tarfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from lxml import etree

from medleaf.errors import InputError, UpstreamError
from medleaf.pubmed.transfer import MissingError, download, open_client, retrying
from medleaf.runtime.atomic import atomic
from medleaf.runtime.gzipped import open_maybe_gzip
from medleaf.settings import Settings

log = logging.getLogger(__name__)

_CURRENT = "MESH_FILES"
_RECORD_TAGS = {"desc": "DescriptorRecord", "qual": "QualifierRecord", "supp": "SupplementalRecord"}


def download_mesh(settings: Settings, folder: Path, year: int | None = None) -> list[Path]:
    """One edition's descriptors, qualifiers and supplementary concepts; by default the current edition."""
    now = datetime.now(UTC).year
    # An edition appears late in the year before its own, and moves to an archive once the next one is out.
    editions = [(_CURRENT, edition) for edition in ([year] if year else [now + 1, now, now - 1])]
    if year:
        editions.append((str(year) if year > 2010 else "1999-2010", year))
    for place, edition in editions:
        url = f"{settings.mesh_url.rstrip('/')}/{place}/xmlmesh/"
        if descriptors := _fetch_mesh(url, "desc", edition, folder):
            others = {kind: _fetch_mesh(url, kind, edition, folder) for kind in ("qual", "supp")}
            for kind in (kind for kind, path in others.items() if path is None):
                log.warning("MEDLEAF_MESH_URL has no %s%d beside its descriptors", kind, edition)
            return [descriptors, *filter(None, others.values())]
    tried = " or ".join(f"{place}/xmlmesh/desc{edition}" for place, edition in editions)
    raise UpstreamError(f"MEDLEAF_MESH_URL has no MeSH descriptors at {tried}")


def download_openi(settings: Settings, folder: Path) -> Path:
    return _fetch(settings.openi_url, folder / "NLMCXR_reports.tgz", _check_reports)


def _fetch_mesh(url: str, kind: str, year: int, folder: Path) -> Path | None:
    for name in (f"{kind}{year}.gz", f"{kind}{year}.xml"):
        with suppress(MissingError):
            return _fetch(url + name, folder / name, partial(_check_mesh, tag=_RECORD_TAGS[kind]))
    return None


def _check_mesh(path: Path, tag: str) -> None:
    records = 0
    try:
        with open_maybe_gzip(path) as stream:
            for _, record in etree.iterparse(stream, tag=tag, resolve_entities=False):
                record.clear()
                records += 1
    except (etree.XMLSyntaxError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"it is not whole XML: {error}") from None
    if not records:
        raise InputError(f"it holds no {tag}")


def _check_reports(path: Path) -> None:
    try:
        with tarfile.open(path, "r:gz") as archive:
            names = archive.getnames()
    except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"it is not a whole archive: {error}") from None
    if not any(name.endswith(".xml") for name in names):
        raise InputError("the archive holds no reports")


def _fetch(url: str, path: Path, check: Callable[[Path], object]) -> Path:
    with open_client() as client, atomic(path) as draft:
        with draft.open("w+b") as file:
            retrying()(download, client, url, file)
            if b"<html" in file.read(2048).lower():
                raise MissingError(f"the server sent a web page in place of {path.name}")
        try:
            check(draft)
        except InputError as error:
            cause = str(error).replace(str(draft), "it")
            raise UpstreamError(f"the downloaded {path.name} is unusable: {cause}") from None
    return path
