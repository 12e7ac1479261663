"""A record's own fields as RIS tags or as columns, whichever way they came."""

import re

from medleaf.files.columns import best_values, pmid_in_cell
from medleaf.files.records import Record, Value, grouped
from medleaf.text.cleaning import plain_text

_ROLE_TAGS = {
    "authors": "AU",
    "journal": "T2",
    "year": "PY",
    "doi": "DO",
    "volume": "VL",
    "issue": "IS",
    "pages": "SP",
    "last page": "EP",
    "issn": "SN",
    "url": "UR",
    "language": "LA",
    "keywords": "KW",
}
_TAG_COLUMNS = {tag: role for role, tag in _ROLE_TAGS.items()} | {
    "TY": "type",
    "A1": "authors",
    "AD": "address",
    "AN": "accession number",
    "DA": "date",
    "DB": "database",
    "J2": "journal abbreviation",
    "M3": "publication types",
    "N1": "notes",
    "PB": "publisher",
}
_ITEM_TYPES = {"book": "BOOK", "bookSection": "CHAP", "conferencePaper": "CONF", "report": "RPRT", "thesis": "THES"}
# PubMed and Embase write "Ames BC, Diaz E." with nothing but commas between people.
_WITH_INITIALS = re.compile(r"(.*[^.]) ((?:[A-Z][.-]{0,2}){1,4})( Jr| Sr| \d(?:nd|rd|th))?")


def as_columns(record: Record) -> dict[str, Value]:
    """A table's row as it was; RIS with its tags named and their repeats joined."""
    article = record.article
    if record.layout == "columns":
        has_id = best_values(record.fields).keys() & {"id", "pmid", "doi", "accession"}
        return dict(record.fields) if has_id else {"id": article.id} | dict(record.fields)
    shown = {"TI": article.title, "T1": article.title, "AB": article.abstract, "N2": article.abstract}
    others = [
        (tag, value)
        for tag, value in record.fields
        if tag not in shown or shown[tag] not in (value, plain_text(str(value)))
    ]
    named = grouped((_TAG_COLUMNS.get(tag, tag), value) for tag, value in others)
    columns: dict[str, Value] = {"id": article.id, "title": article.title, "abstract": article.abstract}
    columns |= {"journal": article.journal} | {name: "; ".join(values) for name, values in named.items()}
    if columns.get("year", "") in ("", str(article.year)):
        columns["year"] = article.year or ""
    return columns


def as_ris(record: Record) -> list[tuple[str, str]]:
    """RIS as it was; a table's row by the meaning of its columns, with the others as notes."""
    if record.layout == "ris":
        fields = [(tag, str(value)) for tag, value in record.fields]
        return [("TY", dict(fields).get("TY") or "JOUR"), *(field for field in fields if field[0] != "TY")]
    best = best_values(record.fields)
    fields = [("TY", _ITEM_TYPES.get(str(dict(record.fields).get("Item Type")), "JOUR"))]
    used = set()
    for role, tag in {"title": "TI", "abstract": "AB", **_ROLE_TAGS}.items():
        if role in best:
            name, value = best[role]
            used.add(name)
            parts = _authors(value) if role == "authors" else value.split(";") if role == "keywords" else [value]
            fields += [(tag, " ".join(part.split())) for part in parts if part.strip()]
    name, cell = best.get("pmid", ("", ""))
    if pmid := pmid_in_cell(cell):
        used.add(name)
        fields += [("AN", pmid), ("DB", "PubMed")]
    else:
        fields.append(("ID", record.article.id))
    others = (f"{name}: {value}" for name, value in record.fields if name not in used and str(value).strip())
    return fields + [("N1", " ".join(note.split())) for note in others]


def _authors(cell: str) -> list[str]:
    """Each author as `Surname, Given`, where the cell's spelling leaves no doubt."""
    authors = []
    for part in cell.split(";"):
        names = [name.strip() for name in part.split(",")]
        matches = [_WITH_INITIALS.fullmatch(name.removesuffix(".")) for name in names]
        if matches[0] or sum(map(bool, matches)) > 1:
            spelt = zip(names, matches, strict=True)
            authors += [", ".join(piece.strip() for piece in m.groups() if piece) if m else name for name, m in spelt]
        else:  # "Ames, Beth C." is one person
            authors.append(part)
    return authors
