"""RIS and MEDLINE text, for reference managers."""

import re

from medleaf.files.fields import FieldNames
from medleaf.files.indexing import problem_notes, suggestion_keywords
from medleaf.files.readers import medline, ris
from medleaf.files.records import Record
from medleaf.files.results import Result
from medleaf.files.writers.citation import citation_values, other_values

_PAGE_RANGE = re.compile(r"(\w+)-(\w+)")


def ris_text(result: Result) -> str:
    record, prediction = result
    fields = [(tag, str(value)) for tag, value in record.fields] if record.layout == "ris" else _ris_fields(record)
    kind = next((value for tag, value in fields if tag == "TY" and value), "JOUR")
    fields = [("TY", kind), *(field for field in fields if field[0] != "TY")]
    fields += [("KW", keyword) for keyword in suggestion_keywords(prediction)]
    fields += [("N1", note) for note in problem_notes(prediction)]
    return "".join(f"{tag}  - {_ris_value(value)}\r\n" for tag, value in fields) + "ER  - \r\n\r\n"


def _ris_fields(record: Record) -> list[tuple[str, str]]:
    article = record.article
    values = citation_values(article)
    # An abbreviated range, such as 244-55, has no true last page.
    if (pages := _PAGE_RANGE.fullmatch(article.pages)) and len(pages[2]) >= len(pages[1]):
        values |= {"pages": [pages[1]], "last_page": [pages[2]]}
    if pmid := values.pop("pmid"):  # as EndNote keeps it
        values |= {"accession": pmid, "database": ["PubMed"]}
    values["work_type"] = values.pop("publication_types")
    values["keywords"] += values["headings"]  # the note that also lists them tells the two apart
    # Where a file has both, JF is surely the journal. T2 is the standard's tag, and holds a chapter's book too.
    return [("T2" if tag == "JF" else tag, text) for tag, text in _tagged(record, values, ris.NAMES)]


def _ris_value(value: str) -> str:
    """Line breaks are kept, unless the next line would then be read as a tag."""
    top, *rest = (" ".join(line.splitlines()) for line in value.split("\n"))
    return top + "".join((" " if ris.TAG_LINE.match(line) else "\r\n") + line for line in rest if line)


def medline_text(result: Result) -> str:
    """Suggestions are all written as MH: Rayyan ignores OT, Zotero drops RN, and PT would change the item's type."""
    record, prediction = result
    fields = list(record.fields) if record.layout == "medline" else [*_medline_fields(record)]
    fields += [("MH", keyword) for keyword in suggestion_keywords(prediction)]
    fields += [("GN", note) for note in problem_notes(prediction)]
    return "".join(f"{tag:4}- {' '.join(str(value).split())}\n" for tag, value in fields) + "\n"


def _medline_fields(record: Record) -> list[tuple[str, str]]:
    article = record.article
    values = citation_values(article)
    date = values.pop("date")
    values["year"] = date if str(article.year or "") in article.date and date else values["year"]
    values["doi"] = [f"{doi} [doi]" for doi in values["doi"]]
    values["substances"] = [f"0 ({name})" for name in values.pop("supplementary")]  # 0: no registry number
    if article.kind in ("BOOK", "CHAP"):
        values["book"] = values.pop("title" if article.kind == "BOOK" else "journal")
    if article.kind == "JOUR" or values.get("book"):
        del values["kind"]
    del values["pmid"]
    # Importers know the format and the start of a record by the PMID line, so it is written even when empty.
    fields = [("PMID", article.pmid)]
    for tag, text in _tagged(record, values, medline.NAMES):
        fields += [(tag, text), ("AU", _with_initials(text))] if tag == "FAU" else [(tag, text)]
    return fields


def _with_initials(author: str) -> str:
    """`Ames, Beth C.` as `Ames BC`. PubMed gives each author both ways, and some importers read only this one."""
    surname, given, *suffix = (*author.split(", ", 2), "")
    initials = (name if name.isupper() and len(name) < 4 else name[0] for name in re.findall(r"\w+", given))
    return " ".join([surname, "".join(initials).upper(), *suffix])


def _tagged(record: Record, values: dict[str, list[str]], names: FieldNames) -> list[tuple[str, str]]:
    """A role that has a label in place of a tag becomes a note, as do the other fields."""
    article = record.article
    if article.id == article.pmid:
        del values["id"]
    fields, notes = [], []
    for role, texts in values.items():
        if " " not in (tag := names.best(role)):
            fields += [(tag, text) for text in texts]
        elif texts:
            notes.append(f"{tag}: {'; '.join(texts)}")
    others = [value if name == "notes" else f"{name}: {value}" for name, value in other_values(article).items()]
    # Zotero makes an item of each note. A table's columns are the user's own; other formats' are bookkeeping.
    notes += others if record.layout == "columns" or not others else ["; ".join(others)]
    return fields + [(names.best("notes"), " ".join(note.split())) for note in notes]
