"""BibTeX. The library holds all that it parses, so it is given one entry at a time."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache

from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

from medleaf.article import Article
from medleaf.files.fields import FieldNames
from medleaf.files.limits import check_record
from medleaf.files.readers.citation import citation
from medleaf.files.records import Record
from medleaf.files.source import Source

NAMES = FieldNames(
    kind="entry type",
    id="citation key",
    title="title",
    abstract="abstract",
    authors="author",
    editors="editor",
    affiliations="affiliation, affiliations",
    journal="journal, journaltitle",
    book="booktitle",
    journal_abbreviation="shortjournal, abbrev_source_title, journal-iso",
    year="year",
    date="date, month",
    volume="volume",
    issue="issue, number",
    pages="pages, art_number, article-number",
    publisher="publisher",
    issn="issn, isbn",
    language="language, langid",
    doi="doi",
    url="url",
    pmid="pmid, pubmed_id",
    pmcid="pmcid",
    keywords="author_keywords, keywords, keyword",
    notes="note, annote",
)
SIGNATURE = r"^[ \t]*@[A-Za-z]+[ \t]*[{(]"

_BLOCK_START = re.compile(SIGNATURE)
# Scopus makes a key from an author's name, with any commas and quotation marks in it. Others leave the key out.
_KEY = re.compile(r"\A(\s*@(?!string|comment|preamble)\w+\s*\{)([^={}]*,)?(?=[^={},]*=)", re.IGNORECASE)
# Databases do not escape %, & or $, so a value cannot be read as LaTeX whole. Only accents and macros are replaced.
_LATEX = re.compile(
    r"""(?P<accent>\\(?:['"`^~=.] ?|[cvuHkrdb](?: |(?=\{)))(?:\{\\?\w\}|\\[ij]\b|\w))"""
    r"|\\(?P<macro>[A-Za-z]+)|\\(?P<escaped>.)|[{}]"
)
_MATH = re.compile(r"(?<!\\)\$((?=[^$\s]*[\\^_<>])[^$]{1,80})\$")
_MACROS = get_default_latex_context_db()
_MISSING_MACROS = {"textless": "<", "textgreater": ">", "textsuperscript": "^"}

logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # a failed entry is reported as a record


def read_bibtex(source: Source) -> Iterator[Record]:
    strings: dict[str, str] = {}
    for text in _blocks(source):
        keyed = _KEY.sub(lambda start: start[1] + re.sub('[,"]', "", start[2] or "") + ",", text)
        for block in parse_string(keyed, parse_stack=[]).blocks:
            if isinstance(block, ParsingFailedBlock):  # Scopus repeats fields, which the library takes for a failure
                block = block.ignore_error_block or block
            if isinstance(block, Entry):
                yield Record(citation(_fields(block, strings), NAMES))
            elif isinstance(block, String):
                strings[block.key.lower()] = block.value
            elif isinstance(block, ParsingFailedBlock):
                problem = "its BibTeX has an unmatched brace or a missing comma"
                yield Record(Article(other_fields=(("BibTeX", text),)), problem=problem)


def _blocks(source: Source) -> Iterator[str]:
    lines: list[str] = []
    size = 0
    for line in source.lines():
        if _BLOCK_START.match(line):
            yield "".join(lines)
            lines, size = [], 0
        lines.append(line)
        check_record(size := size + len(line), len(lines))
    yield "".join(lines)


def _fields(entry: Entry, strings: dict[str, str]) -> Iterator[tuple[str, str]]:
    yield from (("entry type", entry.entry_type), ("citation key", entry.key))
    for field in entry.fields:
        name, value = field.key.lower(), strings.get(field.value.lower(), field.value).strip()
        value = value if NAMES.role(name) == "notes" else " ".join(value.split())  # Zotero's PMID has its own line
        value = value[1:-1] if value.startswith(("{", '"')) else value
        if name in ("author", "editor"):
            yield from ((name, _from_latex(person)) for person in split_multiple_persons_names(value))
        elif NAMES.role(name) == "keywords" and ";" not in value:
            yield name, _from_latex(value).replace(",", ";")
        else:
            yield name, _from_latex(value)


def _from_latex(value: str) -> str:
    return _LATEX.sub(lambda match: _symbol(match["accent"], match["macro"], match["escaped"]), _MATH.sub(r"\1", value))


@lru_cache(maxsize=4096)
def _symbol(accent: str | None, macro: str | None, escaped: str | None) -> str:
    """A macro that takes arguments is dropped, which leaves their text."""
    if accent:
        return str(LatexNodes2Text().latex_to_text(accent))
    if macro:
        text = _MISSING_MACROS.get(macro) or getattr(_MACROS.get_macro_spec(macro), "simplify_repl", "")
        return text if isinstance(text, str) and "%" not in text else ""
    return " " if escaped in ("\\", ",", ";") else escaped or ""
