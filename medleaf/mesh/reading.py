"""Reads an edition of MeSH from NLM's XML files, and from tables of frequencies and of renamings."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from lxml import etree

from medleaf.errors import InputError
from medleaf.mesh.concepts import Concepts
from medleaf.mesh.records import ConceptRecord, Descriptor, QualifierRecord, Record
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.gzipped import open_maybe_gzip

_KINDS = {"DescriptorRecord": "Descriptor", "QualifierRecord": "Qualifier", "SupplementalRecord": "SupplementalRecord"}


@dataclass(frozen=True)
class Edition:
    mesh: Thesaurus
    concepts: Sequence[ConceptRecord] = field(default_factory=list)
    """Those of `mesh.concepts`, with their terms."""
    oldest_year: int | None = None
    """Of any of its XML files whose name has one."""


def read_edition(paths: Iterable[Path], year: int | None = None) -> Edition:
    """Each file's content says what it is. Only descriptors are required."""
    records: dict[str, Record] = {}
    rows: list[dict[str, str]] = []
    kinds: set[tuple[Path, type]] = set()
    for path in paths:
        with _opened(path) as file:
            is_xml = b"<" in file.read(64)
        for record in read_records(path) if is_xml else ():
            # A descriptor file names the qualifiers too, but knows less of them than their own file.
            if record.ui not in records or not isinstance(record, QualifierRecord) or record.abbreviation:
                records[record.ui] = record
            kinds.add((path, type(record)))
        rows += [] if is_xml else _read_table(path)

    descriptors = {ui: record for ui, record in records.items() if isinstance(record, Descriptor)}
    if not descriptors:
        raise InputError("no file holds a DescriptorRecord: give MeSH's descriptor XML, such as desc2026.gz")
    dated = [(found, kind) for path, kind in kinds if (found := edition_year(path))]
    years = sorted({found for found, kind in dated if kind is Descriptor})
    if len(years) > 1:
        raise InputError(f"the descriptor files are of MeSH {' and '.join(map(str, years))}: give one edition")
    if (year := year or next(iter(years), None)) is None:
        raise InputError("the descriptor file's name does not give the MeSH year: add --mesh-year")
    for row in sorted(rows, key=lambda row: row.get("year", "")):
        if descriptor := descriptors.get(row["ui"]):
            descriptors[descriptor.ui] = _amended(descriptor, row, year)
    qualifiers = (record for record in records.values() if isinstance(record, QualifierRecord))
    concepts = [record for _, record in sorted(records.items()) if isinstance(record, ConceptRecord)]
    mesh = Thesaurus(descriptors.values(), year, qualifiers, Concepts.build(concepts))
    return Edition(mesh, concepts, min((found for found, _ in dated), default=None))


def read_records(path: Path) -> Iterator[Record]:
    """Stream a file of descriptors, qualifiers or supplementary concepts: plain, gzipped or zipped."""
    named: set[str] = set()
    element = None
    try:
        with _opened(path) as file:
            for _, element in etree.iterparse(file, tag=list(_KINDS), resolve_entities=False):
                yield (record := _record(element, path))
                if isinstance(record, Descriptor) and not named.issuperset(record.qualifiers):
                    named.update(record.qualifiers)
                    for allowed in element.iterfind("AllowableQualifiersList/*/QualifierReferredTo"):
                        ui, name = (allowed.findtext(child, "") for child in ("QualifierUI", "QualifierName/String"))
                        yield QualifierRecord(ui, name)
                element.clear()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path} cannot be read as MeSH XML, and may be cut short: {error}") from error
    if element is None:
        raise InputError(f"{path} holds no descriptor, qualifier or supplementary record: it is not MeSH XML")


def edition_year(path: Path) -> int | None:
    """The year in a name such as desc2026.gz. The XML itself does not state its edition."""
    match = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", path.name)
    return int(match[0]) if match else None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's content; of a zip archive, that of its one XML file."""
    try:
        with open_maybe_gzip(path) as file:
            if file.read(4) != b"PK\x03\x04":
                file.seek(0)
                yield file
                return
            archive = zipfile.ZipFile(file)
            # macOS adds a hidden ._NAME for each file.
            names = [name for name in archive.namelist() if re.search(r"(?i)(^|/)[^./][^/]*\.xml$", name)]
            if len(names) != 1:
                raise InputError(f"{path} holds {len(names)} XML files, not one: unpack it, and give MeSH's files")
            with archive.open(names[0]) as member:
                yield member
    # zipfile raises RuntimeError for a password, or for a compression that it lacks.
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"{path} cannot be read as MeSH XML, and may be cut short: {error}") from error


def _record(element: etree._Element, path: Path) -> Record:
    # Exact paths, as a record also names other records (pharmacological actions, see-also links).
    kind = _KINDS[str(element.tag)]
    ui, name = (_spaced(element.findtext(child, "")) for child in (f"{kind}UI", f"{kind}Name/String"))
    if not ui or not name:
        raise InputError(f"{path}, line {element.sourceline}: a {element.tag!s} lacks its UI or name")
    numbers = tuple(sorted(_texts(element, "TreeNumberList/TreeNumber")))
    terms = tuple(term for term in _texts(element, "ConceptList/Concept/TermList/Term/String") if term != name)
    if kind == "Qualifier":
        return QualifierRecord(ui, name, numbers, element.findtext("ConceptList/*/TermList/Term/Abbreviation", ""))
    if kind == "SupplementalRecord":
        mapped = _texts(element, "HeadingMappedToList/*/DescriptorReferredTo/DescriptorUI")
        return ConceptRecord(ui, name, tuple(dict.fromkeys(one.removeprefix("*") for one in mapped)), terms)
    qualifiers = tuple(sorted(_texts(element, "AllowableQualifiersList/*/QualifierReferredTo/QualifierUI")))
    actions = _texts(element, "PharmacologicalActionList/*/DescriptorReferredTo/DescriptorUI")
    return Descriptor(ui, name, numbers, terms, qualifiers, actions)


def _texts(element: etree._Element, path: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_spaced(node.text) for node in element.iterfind(path) if node.text))


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _read_table(path: Path) -> list[dict[str, str]]:
    with _opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace", newline="") as text:
        table = csv.DictReader(text, dialect="excel-tab", restval="")
        table.fieldnames = [name.strip().lower() for name in table.fieldnames or ()]
        columns = set(table.fieldnames)
        if not ({"ui", "pubmed_records"} <= columns or {"ui", "year", "old_name", "new_name"} <= columns):
            raise InputError(
                f"{path} is neither MeSH XML nor a tab-separated table with the columns ui and pubmed_records, "
                "or ui, year, old_name and new_name"
            )
        rows = [row for row in table if row["ui"].strip()]
    number = "pubmed_records" if "pubmed_records" in columns else "year"
    if wrong := next((row for row in rows if not row[number].isdecimal()), None):
        raise InputError(f"{path}: the {number} of {wrong['ui']} is not a whole number")
    return rows


def _amended(descriptor: Descriptor, row: dict[str, str], year: int) -> Descriptor:
    """With its frequency; or with its names in other editions as entry terms, since authors use those too."""
    if "pubmed_records" in row:
        return replace(descriptor, frequency=int(row["pubmed_records"]))
    if not (row["old_name"] and row["new_name"]):
        return descriptor
    terms = dict.fromkeys((*descriptor.terms, row["old_name"], row["new_name"]))
    terms.pop(descriptor.name, None)
    return replace(descriptor, terms=tuple(terms), newer_name=row["new_name"] if int(row["year"]) > year else "")
