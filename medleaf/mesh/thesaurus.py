"""One edition of MeSH: look-up, search and descendants."""

import json
import lzma
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from medleaf.errors import NotFoundError
from medleaf.mesh.concepts import Concepts
from medleaf.mesh.records import ConceptRecord, Descriptor, FormerRecord, Kind, QualifierRecord, Record

_NO_CONCEPTS = Concepts()


class Thesaurus:
    """Each list is ordered by UI. `descriptors` can be headings; those of tree V are `publication_types`.

    `former` is what earlier editions had, in a tagger that was upgraded from them.
    """

    def __init__(
        self,
        descriptors: Iterable[Descriptor],
        year: int,
        qualifiers: Iterable[QualifierRecord] = (),
        concepts: Concepts = _NO_CONCEPTS,
        former: Iterable[FormerRecord] = (),
    ) -> None:
        self.year, self.concepts, self.former = year, concepts, list(former)
        self.qualifiers = sorted(qualifiers, key=lambda record: record.ui)
        self.descriptors: list[Descriptor] = []
        self.publication_types: list[Descriptor] = []
        for one in sorted(descriptors, key=lambda record: record.ui):
            numbers = tuple(number for number in one.tree_numbers if not number.startswith("V"))
            if numbers == one.tree_numbers:
                self.descriptors.append(one)
            elif numbers:
                self.descriptors.append(replace(one, tree_numbers=numbers))
            else:
                self.publication_types.append(one)
        self.index = {descriptor.ui: i for i, descriptor in enumerate(self.descriptors)}

    def __len__(self) -> int:
        return len(self.descriptors)

    def save(self, folder: Path) -> None:
        """Write the year, then a record a line. One long JSON text would stall other threads while it is parsed."""
        records: list[Any] = [*self.descriptors, *self.publication_types, *self.qualifiers]
        rows = [self.year, *([getattr(record, field.name) for field in fields(record)] for record in records)]
        (folder / "mesh.jsonl.xz").write_bytes(lzma.compress("\n".join(map(json.dumps, rows)).encode()))
        if self.concepts:
            (folder / "concepts.tsv.xz").write_bytes(lzma.compress(self.concepts.table))
        if self.former:
            (folder / "former.jsonl").write_bytes("\n".join(json.dumps(astuple(one)) for one in self.former).encode())

    @classmethod
    def load(cls, folder: Path) -> "Thesaurus":
        shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # Most lists of qualifiers repeat.

        def parse(line: str | bytes) -> list[Any]:
            return [shared.setdefault(t := tuple(v), t) if isinstance(v, list) else v for v in json.loads(line)]

        descriptors, qualifiers = [], []
        # Streamed: rows held all at once would fragment the heap.
        with lzma.open(folder / "mesh.jsonl.xz", "rt", encoding="utf-8") as lines:
            year = json.loads(next(lines))
            for values in map(parse, lines):
                if values[0].startswith("Q"):
                    qualifiers.append(QualifierRecord(*values))
                else:
                    descriptors.append(Descriptor(*values))
        table, history = folder / "concepts.tsv.xz", folder / "former.jsonl"
        concepts = Concepts(lzma.decompress(table.read_bytes()) if table.exists() else b"")
        former = [FormerRecord(*parse(line)) for line in history.read_bytes().splitlines()] if history.exists() else []
        return cls(descriptors, year, qualifiers, concepts, former)

    def records(self, kind: Kind) -> Sequence[Record] | Concepts:
        if kind == "supplementary concept":
            return self.concepts
        if kind == "qualifier":
            return self.qualifiers
        return self.descriptors if kind == "heading" else self.publication_types

    def find(self, text: str) -> int | None:
        """The index of the descriptor with this UI, name or entry term, in any letter case.

        The UI of a heading that was replaced gives its successor.
        """
        ui = text.strip().upper()
        return self.index.get(self._successors.get(ui, ui), self._by_term.get(_fold(text)))

    def find_former(self, kind: Kind, text: str) -> list[FormerRecord]:
        """The records of earlier editions that had this UI, name or entry term."""
        return self._former_names.get((kind, _fold(text)), [])

    def resolve(self, text: str) -> Descriptor:
        """As `find`, but the descriptor itself."""
        return self.descriptors[self._found(self.find(text), "heading", text)]

    def find_qualifier(self, text: str) -> int | None:
        """By UI, name or abbreviation."""
        return self._qualifier_names.get(_fold(text.replace("&", " and ")))

    def resolve_qualifier(self, text: str) -> QualifierRecord:
        return self.qualifiers[self._found(self.find_qualifier(text), "qualifier", text)]

    def find_publication_type(self, text: str) -> int | None:
        """By UI, name or entry term."""
        return self._type_names.get(_fold(text))

    def resolve_publication_type(self, text: str) -> Descriptor:
        return self.publication_types[self._found(self.find_publication_type(text), "publication type", text)]

    def resolve_concept(self, text: str) -> ConceptRecord:
        """By UI or name."""
        return self.concepts[self._found(self.concepts.find(text), "supplementary concept", text)]

    def indices(self, uis: Iterable[str]) -> dict[str, int]:
        """The index of each of these descriptors that this edition has."""
        return {ui: self.index[ui] for ui in sorted(uis) if ui in self.index}

    def search(self, query: str, limit: int = 20) -> list[Descriptor]:
        """Descriptors with a name or entry term in which each word of the query begins a word.

        An exact match comes first, then matches of whole words, each group by its frequency in PubMed.
        """
        if (ui := query.strip().upper()) in self.index:
            return [self.descriptors[self.index[ui]]]
        folded = _fold(query)
        if not folded:
            return []
        words = set(folded.split())
        terms = list(self._by_term)
        for word in sorted(words, key=len, reverse=True):
            beginning = f" {word}"
            terms = [term for term in terms if beginning in term]

        def rank(term: str) -> tuple[bool, bool, int, int]:
            frequency = self.descriptors[self._by_term[term]].frequency
            return term != folded, not words.issubset(term.split()), -frequency, len(term)

        ranked = dict.fromkeys(self._by_term[term] for term in sorted(terms, key=rank))
        return [self.descriptors[index] for index in list(ranked)[:limit]]

    def descendants(self, ui: str) -> set[str]:
        """The UIs of a descriptor, publication type or qualifier and of all below it, as when PubMed explodes it."""
        found = {ui}
        for number in self._tree_numbers[ui]:
            # "/" follows "." in ASCII, so this range holds exactly the numbers that continue this one.
            start, stop = (bisect_left(self._positions, (number + mark, "")) for mark in "./")
            found.update(below for _, below in self._positions[start:stop])
        return found

    def with_ancestors(self, uis: Iterable[str]) -> "Thesaurus":
        """The extract whose headings are these descriptors and the paths down to them."""
        chosen = set(uis)
        numbers = (number for ui in chosen for number in self.descriptors[self.index[ui]].tree_numbers)
        on_paths = {number.rsplit(".", up)[0] for number in numbers for up in range(number.count(".") + 1)}
        cut = (replace(d, tree_numbers=tuple(n for n in d.tree_numbers if n in on_paths)) for d in self.descriptors)
        kept = [*(d for d in cut if d.tree_numbers or d.ui in chosen), *self.publication_types]
        return Thesaurus(kept, self.year, self.qualifiers, self.concepts)

    def _found(self, index: int | None, kind: str, text: str) -> int:
        if index is None:
            raise NotFoundError(f"MeSH {self.year} has no {kind} {text[:100]!r}")
        return index

    @cached_property
    def _tree_numbers(self) -> dict[str, tuple[str, ...]]:
        records: list[Descriptor | QualifierRecord] = [*self.descriptors, *self.publication_types, *self.qualifiers]
        return {record.ui: record.tree_numbers for record in records}

    @cached_property
    def _positions(self) -> list[tuple[str, str]]:
        return sorted((number, ui) for ui, numbers in self._tree_numbers.items() for number in numbers)

    @cached_property
    def _by_term(self) -> dict[str, int]:
        terms = {_fold(term): i for i, one in enumerate(self.descriptors) for term in one.terms}
        terms.update((_fold(one.name), i) for i, one in enumerate(self.descriptors))
        return terms

    @cached_property
    def _successors(self) -> dict[str, str]:
        return {one.ui: one.successor for one in self.former if one.kind == "heading"}

    @cached_property
    def _former_names(self) -> dict[tuple[Kind, str], list[FormerRecord]]:
        found: dict[tuple[Kind, str], list[FormerRecord]] = {}
        for one in self.former:
            for name in (one.ui, one.name, *one.terms):
                found.setdefault((one.kind, _fold(name)), []).append(one)
        return found

    @cached_property
    def _qualifier_names(self) -> dict[str, int]:
        spellings = ((one.ui, one.name.replace("&", "and"), one.abbreviation or one.ui) for one in self.qualifiers)
        return {_fold(name): i for i, names in enumerate(spellings) for name in names}

    @cached_property
    def _type_names(self) -> dict[str, int]:
        types = enumerate(self.publication_types)
        return {_fold(name): i for i, one in types for name in (one.ui, one.name, *one.terms)}


def _fold(text: str) -> str:
    """Lower-case words, each after a space, so that a substring test finds the beginning of a word."""
    return "".join(f" {word}" for word in re.findall(r"\w+", text.casefold()))
