"""One edition of MeSH: look-up, search and descendants."""

import json
import lzma
import re
from bisect import bisect_left
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from medleaf.errors import NotFoundError
from medleaf.mesh.descriptors import Descriptor


class Thesaurus:
    """The descriptors that can be headings, ordered by UI. Publication types (tree V) are left out."""

    def __init__(self, descriptors: Iterable[Descriptor], year: int) -> None:
        self.year = year
        headings = {}
        for descriptor in descriptors:
            numbers = tuple(number for number in descriptor.tree_numbers if not number.startswith("V"))
            if numbers or not descriptor.tree_numbers:
                headings[descriptor.ui] = Descriptor(descriptor.ui, descriptor.name, numbers, descriptor.terms)
        self.descriptors = [headings[ui] for ui in sorted(headings)]
        self.index = {descriptor.ui: i for i, descriptor in enumerate(self.descriptors)}

    def __len__(self) -> int:
        return len(self.descriptors)

    def save(self, path: Path) -> None:
        """Write the year, then a descriptor a line. One long JSON text would stall other threads while it is parsed."""
        rows = [self.year, *([d.ui, d.name, d.tree_numbers, d.terms] for d in self.descriptors)]
        path.write_bytes(lzma.compress("\n".join(map(json.dumps, rows)).encode()))

    @classmethod
    def load(cls, path: Path) -> "Thesaurus":
        # Streamed: rows held all at once would leave gaps among the descriptors, which later objects then pin.
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            year, rows = json.loads(next(lines)), map(json.loads, lines)
            return cls((Descriptor(ui, name, tuple(tree), tuple(terms)) for ui, name, tree, terms in rows), year)

    def resolve(self, text: str) -> Descriptor:
        """The descriptor with this UI, name or entry term, in any letter case."""
        index = self.index.get(text.strip().upper(), self._by_term.get(_fold(text)))
        if index is None:
            raise NotFoundError(f"MeSH {self.year} has no heading {text[:100]!r}")
        return self.descriptors[index]

    def named(self, names: Container[str]) -> dict[str, int]:
        """The index of each descriptor that has one of these exact names."""
        return {one.name: index for index, one in enumerate(self.descriptors) if one.name in names}

    def search(self, query: str, limit: int = 20) -> list[Descriptor]:
        """Descriptors with a name or entry term in which each word of the query begins a word; closest first."""
        if (ui := query.strip().upper()) in self.index:
            return [self.descriptors[self.index[ui]]]
        folded = _fold(query)
        if not folded:
            return []
        beginnings = sorted({f" {word}" for word in folded.split()}, key=len, reverse=True)
        terms = list(self._by_term)
        for beginning in beginnings:
            terms = [term for term in terms if beginning in term]
        names = self._folded_names
        terms.sort(key=lambda term: (term != folded, term not in names, not term.startswith(folded), len(term)))
        return [self.descriptors[i] for i in list(dict.fromkeys(self._by_term[term] for term in terms))[:limit]]

    def descendants(self, ui: str) -> set[str]:
        """The UIs of a descriptor and of all below any of its positions, as when PubMed explodes a heading."""
        found = {ui}
        for number in self.descriptors[self.index[ui]].tree_numbers:
            # "/" follows "." in ASCII, so this range holds exactly the numbers that continue this one.
            start, stop = (bisect_left(self._positions, (number + mark, "")) for mark in "./")
            found.update(below for _, below in self._positions[start:stop])
        return found

    def with_ancestors(self, uis: Iterable[str]) -> "Thesaurus":
        """The extract that holds these descriptors and the paths down to them."""
        chosen = set(uis)
        numbers = (number for ui in chosen for number in self.descriptors[self.index[ui]].tree_numbers)
        on_paths = {number.rsplit(".", up)[0] for number in numbers for up in range(number.count(".") + 1)}
        cut = (replace(d, tree_numbers=tuple(n for n in d.tree_numbers if n in on_paths)) for d in self.descriptors)
        return Thesaurus((d for d in cut if d.tree_numbers or d.ui in chosen), self.year)

    @cached_property
    def _positions(self) -> list[tuple[str, str]]:
        return sorted((number, d.ui) for d in self.descriptors for number in d.tree_numbers)

    @cached_property
    def _folded_names(self) -> dict[str, int]:
        return {_fold(d.name): i for i, d in enumerate(self.descriptors)}

    @cached_property
    def _by_term(self) -> dict[str, int]:
        return {_fold(term): i for i, d in enumerate(self.descriptors) for term in d.terms} | self._folded_names


def _fold(text: str) -> str:
    """Lower-case words, each after a space, so that a substring test finds the beginning of a word."""
    return "".join(f" {word}" for word in re.findall(r"\w+", text.casefold()))
