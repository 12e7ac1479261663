"""JSON Lines, and JSON that holds a list of citations, as BioASQ's and CSL JSON do."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, TextIO

import ijson

from medleaf.article import Article
from medleaf.errors import InputError, TooLargeError
from medleaf.files.fields import FieldNames
from medleaf.files.limits import MAX_NESTING, check_nesting, check_record
from medleaf.files.readers.columns import NAMES, record_from_columns
from medleaf.files.readers.tagged import TEXT_ROLES
from medleaf.files.records import Record, Value
from medleaf.files.source import Source
from medleaf.tagger.prediction import Prediction

SUFFIXES = (".json", ".jsonl", ".ndjson")
SIGNATURE = r"""\A\s*(?:\{\s*(?:["'}]|\Z)|\[\s*(?:[{\["\]]|\Z))"""

_RESULT_KEYS = {field.name for field in fields(Prediction)}
_LISTS = ("articles", "documents", "items", "records")
_OPENS_LIST = re.compile(rf'"(?:{"|".join(_LISTS)})"\s*:\s*\[\s*[{{\]]', re.IGNORECASE)


def read_json(source: Source) -> Iterator[Record]:
    names = NAMES.replacing(source.columns)
    line = source.head.lstrip().partition("\n")[0].strip()
    named = source.suffix in (".jsonl", ".ndjson") and not line.endswith(("{", "["))
    if not line.startswith("[") and (named or (line.endswith("}") and not _OPENS_LIST.search(line))):
        return _read_lines(source, names)
    return _read_document(source, names)


def _read_lines(source: Source, names: FieldNames) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        check_record(len(line), line.count(",") // 10)
        try:
            value = json.loads(line, strict=False)
        except RecursionError:
            raise TooLargeError(f"line {number} is nested more than {MAX_NESTING} deep") from None
        except ValueError as error:
            cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else "a huge number"
            yield Record(Article(id=f"line {number}"), problem=f"it is not valid JSON ({cause})")
        else:
            _check_depth(value, 1)
            yield _record(value, names)


def _check_depth(value: object, depth: int) -> None:
    if isinstance(value, dict | list):
        check_nesting(depth)
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, depth + 1)


def _read_document(source: Source, names: FieldNames) -> Iterator[Record]:
    with source.text() as text:
        try:
            yield from (_record(value, names) for value in _Document(text).citations())
        except ijson.JSONError as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise InputError(f"the JSON is malformed or cut short: {cause.splitlines()[0]}") from None
        except UnicodeDecodeError:  # the parser's own, from an escape
            raise InputError("the JSON has half of a surrogate pair in a \\u escape") from None


class _Document:
    """Builds one citation at a time from a stream of JSON events, since BioASQ's files run to gigabytes."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._size = self._values = 0
        self._events: Iterator[tuple[str, Any]] = ijson.basic_parse(
            self, multiple_values=True, use_float=True, buf_size=1 << 18
        )

    def read(self, size: int) -> bytes:
        try:
            chunk = self._text.read(size)
        except UnicodeDecodeError as error:
            raise UnicodeError from error  # the file's encoding is at fault, not its JSON
        self._size += len(chunk)
        check_record(self._size, self._values // 10)
        return chunk.replace("\ufeff", "").encode()

    def citations(self) -> Iterator[object]:
        for event, value in self._events:
            if event == "start_array":
                yield from self._items()
            elif event == "start_map":
                yield from self._wrapped_or_single()
            else:
                yield value
            self._size = self._values = 0

    def _wrapped_or_single(self) -> Iterator[object]:
        members, wrapped = {}, False
        for _, key in self._until("end_map"):
            event, value = next(self._events)
            if event == "start_array" and key.lower() in _LISTS:
                wrapped = True
                yield from self._items()
            else:
                members[key] = self._build(event, value, 2)
        if not wrapped:
            yield members

    def _items(self) -> Iterator[object]:
        for event, value in self._until("end_array"):
            yield self._build(event, value, 1)
            self._size = self._values = 0

    def _until(self, closing: str) -> Iterator[tuple[str, Any]]:
        return iter(lambda: next(self._events), (closing, None))

    def _build(self, event: str, value: object, depth: int) -> object:
        self._values += 1
        if event == "start_map":
            check_nesting(depth)
            return {key: self._build(*next(self._events), depth + 1) for _, key in self._until("end_map")}
        if event == "start_array":
            check_nesting(depth)
            return [self._build(*item, depth + 1) for item in self._until("end_array")]
        return value


def _record(value: object, names: FieldNames) -> Record:
    if not isinstance(value, dict):
        return Record(Article(), problem="it is not a JSON object")
    check_record(0, len(value))
    if "model" in value and "tags" in value:  # a result of Medleaf's own
        others = value.pop("other_fields", None)
        value = {key: member for key, member in value.items() if key not in _RESULT_KEYS}
        value |= {key: member for key, member in others.items() if key not in value} if isinstance(others, dict) else {}
    cells = {_encodable(key): _cell(names.role(key), member) for key, member in value.items()}
    record = record_from_columns(cells.items(), names)
    texts = sorted((key for key in value if names.role(key) in TEXT_ROLES), key=names.meaning)
    if not texts:
        found = ", ".join(repr(name[:30]) for name in list(cells)[:8])
        return replace(record, problem=f'it has no "title" or "abstract" key; found {found or "none"}')
    for role in TEXT_ROLES:
        best = next((value[key] for key in texts if names.role(key) == role and value[key]), "")
        if isinstance(best, dict | list) and not _is_texts(best):
            return replace(record, problem=f"its {role} is not text")
    return record


def _cell(role: str, value: object) -> Value:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, int | float):
        return value
    if isinstance(value, list) and role in ("author_list", "editors"):
        value = [_csl_name(person) or person for person in value]
    elif isinstance(value, dict) and role == "date" and isinstance(parts := value.get("date-parts"), list):
        value = "-".join(re.findall(r"\d+", str(parts[:1])))
    if isinstance(value, list) and _is_texts(value):
        value = (" " if role in TEXT_ROLES else " | " if role == "affiliations" else "; ").join(value)
    return _encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _csl_name(person: object) -> str:
    if not isinstance(person, dict):
        return ""
    surname = " ".join(str(person[key]) for key in ("non-dropping-particle", "family", "literal") if person.get(key))
    parts = (surname, person.get("given"), person.get("suffix"))
    return ", ".join(str(part) for part in parts if part) or str(person.get("name", ""))


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no file can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
