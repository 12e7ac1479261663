"""The parts of an xlsx file, copied or edited as a stream."""

import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from zipfile import ZipFile

from lxml import etree
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from medleaf.files.records import Value
from medleaf.pubmed.xml import Element

NS = f"{{{SHEET_MAIN_NS}}}"
MAX_CELL_CHARS = 32_767  # Excel's
_EXACT_DIGITS = 10**15  # Excel rounds longer numbers
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def with_cells(row: Element, number: int, values: Mapping[int, Value], *, styled: bool = False) -> Element:
    """Set these columns of a row. If `styled`, they take the style of its first cell."""
    cells, column = {}, 0
    for cell in row.iterchildren(f"{NS}c"):
        column = column_index_from_string(cell.get("r", "").rstrip("0123456789") or get_column_letter(column + 1))
        cells[column] = cell
    style = {"s": row[0].get("s", "0")} if styled else {}
    for column, value in values.items():
        cells[column] = cell = etree.SubElement(row, f"{NS}c", style)
        if isinstance(value, str) or abs(value) >= _EXACT_DIGITS:  # as text, so never a formula
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{NS}is"), f"{NS}t")
            text.text = _NOT_IN_XML.sub(" ", str(value))[:MAX_CELL_CHARS]
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        else:
            cell.set("t", "b" if isinstance(value, bool) else "n")
            etree.SubElement(cell, f"{NS}v").text = str(value + 0)
    for column, cell in cells.items():
        cell.set("r", f"{get_column_letter(column)}{number}")
    row[:] = [cells[column] for column in sorted(cells)]
    row.set("r", str(number))
    row.attrib.pop("spans", None)
    return row


def rewrite_sheet(
    old: ZipFile,
    new: ZipFile,
    part: str,
    rows: Callable[[Iterator[Element]], Iterator[Element]],
    edit_filter: Callable[[Element], object] = lambda element: None,
) -> None:
    """Copy a sheet with its rows passed through `rows`. Its stated size is left out, which the format allows."""
    with old.open(part) as source, new.open(part, "w") as target, etree.xmlfile(target, encoding="utf-8") as xml:
        events = etree.iterparse(source, events=("start", "end"), resolve_entities=False)
        _, root = next(events)

        def existing(data: Element) -> Iterator[Element]:
            for event, element in iter(lambda: next(events), ("end", data)):
                if event == "end" and element.getparent() is data:
                    yield element
                    del data[: data.index(element)]  # the parser still uses the newest

        with xml.element(root.tag, dict(root.attrib), root.nsmap):
            for event, element in events:
                if event == "start" and element.tag == f"{NS}sheetData":
                    with xml.element(element.tag):
                        for row in rows(existing(element)):
                            xml.write(row)
                elif event == "end" and element.getparent() is root and element.tag != f"{NS}dimension":
                    if element.tag == f"{NS}autoFilter":
                        edit_filter(element)
                    xml.write(element)


def copy_the_rest(old: ZipFile, new: ZipFile) -> None:
    for part in sorted(set(old.namelist()) - set(new.namelist())):
        with old.open(part) as source, new.open(part, "w") as target:
            shutil.copyfileobj(source, target)


def sheet_parts(archive: ZipFile) -> dict[str, str]:
    """The part that holds each sheet, by the sheet's title."""
    book, *_ = related(archive, "", "officeDocument").values()
    parts = related(archive, book, "worksheet")
    sheets = parse_part(archive, book).iter(f"{NS}sheet")
    return {sheet.get("name", ""): parts.get(sheet.get(f"{{{REL_NS}}}id", ""), "") for sheet in sheets}


def related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part refers to, by the relationship's id."""
    folder, name = posixpath.split(part)
    if (path := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.namelist():
        return {}
    links = (link for link in parse_part(archive, path) if link.get("Type", "").endswith(f"/{kind}"))
    return {
        link.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:]
        for link in links
    }


def parse_part(archive: ZipFile, part: str) -> Element:
    return etree.fromstring(archive.read(part), etree.XMLParser(resolve_entities=False))
