"""What a format's fields mean. A field's role is the part of a citation that it holds."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from medleaf.files.records import Field, Value
from medleaf.text.cleaning import plain_text

_MAX_NAME_CHARS = 200


def _fold(name: str) -> str:
    """Without case or punctuation, though a two-letter code must be whole: `a,b` is not `AB`."""
    folded = re.sub(r"[\W_]+", "", name.casefold())
    return folded if len(folded) > 2 else name.casefold().strip().removesuffix(":")


class FieldNames:
    """For each role, a format's names for it: best first, separated by commas. Writers use the best.

    Most roles are attributes of `Article`. The others:

    - `author_list`: several authors in one value; read only where there is no `authors`
    - `book`: the title, or else the book that the record is in
    - `source`: the journal, perhaps followed by the volume, pages and date
    - `last_page`, where `pages` holds only the first
    - `accession`, `database`, `link`, `notes`: kept as other fields, and searched for an id
    - `key`: an id that is never a PMID
    - `work_type`: publication types, which are NLM's only in a record from MEDLINE
    - `substances`: MEDLINE's registry numbers with their names
    """

    def __init__(self, **names: str) -> None:
        self._names = names
        ranked = ((name, role, rank) for role in names for rank, name in enumerate(names[role].split(", ")))
        meanings = {_fold(name): (role, rank) for name, role, rank in ranked}
        self._meaning = lru_cache(4096)(lambda name: meanings.get(_fold(name), ("", 0)))

    def meaning(self, name: Value) -> tuple[str, int]:
        """The role and rank of a name, whatever its case and punctuation. The role is empty if it is not known."""
        return self._meaning(name) if isinstance(name, str) and len(name) < _MAX_NAME_CHARS else ("", 0)

    def role(self, name: Value) -> str:
        return self.meaning(name)[0]

    def best(self, role: str) -> str:
        """Empty if the format has no field for it."""
        return self._names.get(role, "").partition(", ")[0]

    def replacing(self, chosen: Mapping[str, str]) -> "FieldNames":
        """With these roles given to the names that a user chose."""
        others = {role: names for role, names in self._names.items() if role not in chosen}
        return FieldNames(**others, **{role: _fold(name) for role, name in chosen.items()}) if chosen else self


class Fields:
    """One record's fields by role. Those that are never taken are left in `rest`."""

    def __init__(self, fields: Iterable[Field], names: FieldNames) -> None:
        self._fields = [(name, text) for name, value in fields if (text := str(value).strip())]
        self._roles: dict[str, list[int]] = {}
        self._taken: set[int] = set()
        for place, (role, _) in sorted(enumerate(names.meaning(name) for name, _ in self._fields), key=lambda x: x[1]):
            self._roles.setdefault(role, []).append(place)

    def peek(self, *roles: str) -> list[str]:
        """The values, best first, without taking them."""
        return [self._fields[place][1] for role in roles for place in self._roles.get(role, ())]

    def one(self, role: str, parse: Callable[[str], str] = plain_text) -> str:
        """Take the best value that `parse` accepts, and any repeats of it."""
        best = ""
        for place in self._roles.get(role, ()):
            value = parse(self._fields[place][1])
            best = best or value
            if value and value == best:
                self._taken.add(place)
        return best

    def all(self, role: str) -> list[str]:
        """Take every value, in the file's order."""
        places = sorted(self._roles.get(role, ()))
        self._taken.update(places)
        return [self._fields[place][1] for place in places]

    def joined(self, role: str, separator: str, parse: Callable[[str], str] = plain_text) -> str:
        """Take the distinct values of the best name, such as the paragraphs of an abstract."""
        parsed = {place: text for place in self._roles.get(role, ()) if (text := parse(self._fields[place][1]))}
        best = next((self._fields[place][0] for place in parsed), "")
        parts = dict.fromkeys(text for place, text in parsed.items() if self._fields[place][0] == best)
        self._taken.update(place for place, text in parsed.items() if text in parts)
        return separator.join(parts)

    def rest(self) -> tuple[tuple[str, str], ...]:
        """A tag whose role is known is named by the role, which means something in any format."""
        roles = {place: role for role in ("accession", "database", "notes") for place in self._roles.get(role, ())}
        return tuple(
            (roles.get(place, name) if len(name) < 4 else name, value)
            for place, (name, value) in enumerate(self._fields)
            if place not in self._taken
        )
