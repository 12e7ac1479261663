"""Open-i's archive of Indiana University chest X-ray reports, and the paper's three labels."""

import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from lxml import etree

from medleaf.captions.text import letters
from medleaf.errors import InputError
from medleaf.files.limits import check_record
from medleaf.files.source import Source
from medleaf.training.captions.report import Report

OPENI_LABELS = ("normal", "cardiomegaly", "other")
_NUMBER = re.compile(r"(?:CXR)?([0-9]{1,9})(?:[.,]0+)?", re.IGNORECASE)


def label_of(major_terms: Iterable[str]) -> str:
    """Terms are written as a heading and its qualifiers, such as `Cardiomegaly/mild`."""
    headings = {letters(term.partition("/")[0]) for term in major_terms} - {""}
    return "normal" if headings == {"normal"} else "cardiomegaly" if "cardiomegaly" in headings else "other"


def report_number(uid: str, place: str) -> int:
    if match := _NUMBER.fullmatch(uid.strip()):
        return int(match[1])
    raise InputError(f"{place} has {uid[:40]!r} where a report number belongs")


def read_archive(source: Source) -> Iterator[Report]:
    """In the order of their numbers, however the archive was packed. No member is extracted."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    numbered = []
    source.file.seek(0)
    with tarfile.open(fileobj=source.file, mode="r|") as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            # macOS adds a hidden `._name` beside each file that it packs.
            if member.isfile() and name.suffix == ".xml" and not name.name.startswith("."):
                check_record(member.size)
                try:
                    root = etree.parse(archive.extractfile(member) or "", parser).getroot()
                except etree.XMLSyntaxError as error:
                    raise InputError(f"{name} is malformed: {error.msg}") from None
                numbered.append(_parse(root, str(name)))
    if not numbered:
        raise InputError("the archive holds no XML reports")
    return (report for _, report in sorted(numbered, key=lambda pair: pair[0]))


def _parse(root: etree._Element, name: str) -> tuple[int, Report]:
    number = report_number(root.xpath("string(uId/@id)"), name)
    findings, impression = (
        root.xpath("string(MedlineCitation/Article/Abstract/AbstractText[@Label=$label])", label=label)
        for label in ("FINDINGS", "IMPRESSION")
    )
    mesh = [term.text or "" for term in root.iterfind("MeSH/major")]
    return number, Report.of(findings, impression, label_of(mesh), number, mesh)
