"""Plain text: one abstract, with or without its title, or one on each line or in each paragraph."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from medleaf.article import MAX_TEXT_CHARS
from medleaf.errors import InputError, TooLargeError
from medleaf.files.options import Each
from medleaf.files.readers.columns import record_from_columns
from medleaf.files.records import Record
from medleaf.files.source import Source

_MAX_TITLE_CHARS = 300
_WIDEST_WRAP = 140
_SECTION = re.compile(r"(?:abstract|background|introduction|objectives?|purpose|aims?|summary)\s*(?::|$)", re.I)
_LATER_SECTION = re.compile(r"(?:methods?|results?|findings|conclusions?)\s*(?::|$)", re.IGNORECASE)
_TITLE_LABEL = re.compile(r"\Atitle\s*[:\n]\s*", re.IGNORECASE)
_ABSTRACT_LABEL = re.compile(r"\A\s*abstract\s*[:\n]", re.IGNORECASE)
_LABEL = re.compile(r"^(?:[A-Z][\w /()]{1,30}(?=:|$)|[A-Z][A-Z\d]{1,3}(?= +\S)|[%{<]\w+)", re.MULTILINE)
_YEAR = r"(?:19|20)\d\d"
_REFERENCE = re.compile(rf"\({_YEAR}[a-z]?\)[.,]|\b{_YEAR}(?: \w{{3}}(?: \d+)?)?; ?\d|PMID:? ?\d|\b10\.\d{{4,}}/")
_SHORT_ABSTRACT, _USUAL_ABSTRACT, _LONGEST_ABSTRACT = 500, 800, 10_000  # PubMed allows no more
_HOW_TO_SPLIT = (
    "export RIS or CSV instead, or say how much is one abstract with --each line, paragraph or file "
    "(in an upload, the each field)"
)


def read_text(source: Source) -> Iterator[Record]:
    if source.each == Each.LINE:
        yield from (_record(line.strip()) for line in source.lines() if line.strip())
    elif source.each == Each.PARAGRAPH:
        paragraphs = groupby(source.lines(), key=lambda line: bool(line.strip()))
        yield from (_record(_joined(lines)) for filled, lines in paragraphs if filled)
    elif text := _joined(source.lines()):
        if source.each is None and (appearance := _sign_of_many(text)):
            raise InputError(f"it looks like {appearance}, not one abstract; {_HOW_TO_SPLIT}")
        yield _record(text, source.name)


def _sign_of_many(text: str) -> str:
    """What the text looks like, if it seems to hold several citations."""
    lines = [line for line in text.split("\n") if line]
    repeated = [label for label, count in Counter(_LABEL.findall(text)).items() if count > 1]
    if len(repeated) > 2 or any(_SECTION.match(label) or label.lower() == "title" for label in repeated):
        return f"records that each have the field {repeated[0]!r}"
    if sum(bool(_REFERENCE.search(line)) for line in lines) > 2:
        return "a list of references"
    # Few titles or abstracts begin with a small letter, and most lines of wrapped prose do.
    wrapped = max(map(len, lines)) <= _WIDEST_WRAP and sum(line[0].islower() for line in lines) * 5 >= len(lines)
    parts = list(filter(None, text.split("\n\n"))) if wrapped else lines
    unlabelled = [len(part) for part in parts if not _is_section(part)]
    long = [size for size in unlabelled if size > _SHORT_ABSTRACT]
    two = len(long) == 2 and (len(unlabelled) > 3 or (len(parts) == 2 and min(long) > _USUAL_ABSTRACT))
    if two or len(long) > 2 or len(text) > _LONGEST_ABSTRACT:
        return "several abstracts"
    is_structured = any(_SECTION.match(line) or _LATER_SECTION.match(line) for line in lines)
    has_sentences = any(part.endswith(".") for part in parts)
    if len(parts) > (3 if has_sentences else 2) and not is_structured:
        return f"a list with a title or abstract {'in each paragraph' if wrapped else 'on each line'}"
    return ""


def _is_section(paragraph: str) -> bool:
    return bool(re.match(r"\s*[A-Z][\w ,/&()]{2,40}:", paragraph))


def _joined(lines: Iterator[str]) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line.strip())
        size += len(kept[-1]) + 1
        if size > MAX_TEXT_CHARS + 1:
            raise TooLargeError(
                f"it is too long for one abstract, at over {MAX_TEXT_CHARS:,} characters; {_HOW_TO_SPLIT}"
            )
    return "\n".join(kept).strip()


def _record(text: str, name: str = "") -> Record:
    title, abstract = _split_title(_TITLE_LABEL.sub("", text))
    return record_from_columns(
        [("id", name)] * bool(name) + [("title", title), ("abstract", _ABSTRACT_LABEL.sub("", abstract))]
    )


def _split_title(text: str) -> tuple[str, str]:
    """A title is short, and is set off by a blank line, a label or a line too long to be wrapped prose."""
    line, _, below = text.partition("\n")
    set_off = _SECTION.match(below.partition("\n")[0]) or len(below.partition("\n")[0]) > max(_WIDEST_WRAP, len(line))
    title, abstract = (line, below) if set_off else text.partition("\n\n")[::2]
    if not abstract or len(title) > _MAX_TITLE_CHARS or _SECTION.match(title):
        return "", text
    return title, abstract.strip()
