"""MeSH descriptors, and the reader of NLM's descriptor XML."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from medleaf.errors import InputError
from medleaf.runtime.gzipped import open_maybe_gzip


@dataclass(frozen=True, slots=True)
class Descriptor:
    """`terms` are the entry terms, without the name."""

    ui: str
    name: str
    tree_numbers: tuple[str, ...]
    terms: tuple[str, ...]


def read_descriptors(path: Path) -> list[Descriptor]:
    """Stream a descriptor file, gzipped or not."""
    descriptors = []
    try:
        with open_maybe_gzip(path) as file:
            for _, record in etree.iterparse(file, tag="DescriptorRecord", resolve_entities=False):
                descriptors.append(_descriptor(record, path))
                record.clear()
    except (OSError, EOFError, zlib.error, etree.XMLSyntaxError) as error:
        raise InputError(f"{path} cannot be read as MeSH descriptor XML: {error}") from error
    if not descriptors:
        raise InputError(f"{path} holds no DescriptorRecord: it is not MeSH descriptor XML")
    return descriptors


def edition_year(path: Path) -> int | None:
    """The year in a name such as desc2026.gz. The XML itself does not state its edition."""
    match = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", path.name)
    return int(match[0]) if match else None


def _descriptor(record: etree._Element, path: Path) -> Descriptor:
    # Exact paths, as a record also names other descriptors (pharmacological actions, see-also links).
    ui, name = record.findtext("DescriptorUI"), record.findtext("DescriptorName/String")
    if not ui or not name:
        raise InputError(f"{path}, line {record.sourceline}: a DescriptorRecord lacks its UI or name")
    numbers = (node.text for node in record.iterfind("TreeNumberList/TreeNumber"))
    terms = dict.fromkeys(node.text for node in record.iterfind("ConceptList/Concept/TermList/Term/String"))
    return Descriptor(
        ui=ui.strip(),
        name=name.strip(),
        tree_numbers=tuple(sorted({number.strip() for number in numbers if number})),
        terms=tuple(term for term in terms if term and term != name),
    )
