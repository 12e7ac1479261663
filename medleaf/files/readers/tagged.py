"""What the tagged formats share: a field is a tag, its value, and any lines that continue it."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TypeAlias

from medleaf.errors import InputError
from medleaf.files.fields import FieldNames
from medleaf.files.indexing import without_suggestions
from medleaf.files.limits import check_record
from medleaf.files.records import Field

Tagged: TypeAlias = list[tuple[str, str]]

TEXT_ROLES = ("title", "abstract")
JOINED_FORMATS = "it holds both RIS and another format; give each export as a file of its own"

_RIS_START = re.compile(r"TY  - +[A-Z]+\s*$")


def tag_lines(lines: Iterable[str], pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each line's tag and value: the two groups of `pattern`. A line that it does not match has no tag."""
    for line in lines:
        if _RIS_START.match(line):
            raise InputError(JOINED_FORMATS)
        match = pattern.match(line.replace("\xa0", " "))  # a word processor may have changed the spaces
        yield (match[1], match[2].strip()) if match else ("", line.strip())


def split_records(
    lines: Iterable[tuple[str, str]], names: FieldNames, *, once: Collection[str] = (), end: str | None = None
) -> Iterator[Tagged]:
    """Each record's fields, with line breaks kept in their values. The `end` tag is kept too, where it is present.

    A missing end tag or blank line must not join two records, nor a stray one split a record. So without an end tag,
    a record ends only when its title, its abstract or a tag in `once` comes again. It is then cut at the last place
    where a record could have begun: a repeat of its first tag or, in a format with no end tag, a blank line.
    """
    fields: list[tuple[str, list[str]]] = []
    places: dict[str, int] = {}
    size = count = cut = 0
    for tag, value in lines:
        size, count = size + len(value), count + 1
        check_record(size, count)
        if not tag:
            if value and fields:
                fields[-1][1].append(value)
            elif end is None:
                cut = len(fields)
            continue
        if fields and tag == fields[0][0]:
            cut = len(fields)
        key = tag if tag in once else role if (role := names.role(tag)) in TEXT_ROLES else ""
        if key and places.setdefault(key, len(fields)) < cut:
            yield _joined(fields[:cut])
            places = {name: place - cut for name, place in (places | {key: len(fields)}).items() if place >= cut}
            fields, size, count, cut = fields[cut:], 0, 0, 0
        fields.append((tag, [value]))
        if tag == end:
            yield _joined(fields)
            fields, places, size, count, cut = [], {}, 0, 0, 0
    if fields:
        yield _joined(fields)


def _joined(fields: list[tuple[str, list[str]]]) -> Tagged:
    return [(tag, "\n".join(filter(None, lines))) for tag, lines in fields]


def unwrapped(fields: Tagged, lists: Collection[str] = ()) -> Tagged:
    """With spaces for line breaks, but in the tags that hold one item a line."""
    return [(tag, value if tag in lists else value.replace("\n", " ")) for tag, value in fields]


def own_fields(fields: Iterable[Field]) -> Tagged:
    """Without the fields that an earlier tagging added."""
    return [(tag, kept) for tag, value in fields if (kept := without_suggestions(str(value))) or not value]


def restore_notes(fields: Tagged, notes_tag: str, names: FieldNames) -> Tagged:
    """Medleaf writes what a format has no tag for as a note, `label: value`. Give each such note its label as a tag."""
    restored = []
    for tag, value in fields:
        label, _, rest = value.partition(": ")
        is_ours = tag == notes_tag and " " in label and names.best(names.role(label)) == label
        restored.append((label, rest) if is_ours else (tag, value))
    return restored
