"""The supplementary concepts, as one block of text: as objects, the 320,000 of them would take over 100 MB."""

import io
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from medleaf.mesh.records import ConceptRecord


class Concepts:
    """`table` has a line for each concept, ordered by UI: its UI, name and mapped headings, between tabs."""

    def __init__(self, table: bytes = b"") -> None:
        self.table = table
        self._starts = np.concatenate(([0], np.flatnonzero(np.frombuffer(table, np.uint8) == ord("\n")) + 1))

    @classmethod
    def build(cls, records: Iterable[ConceptRecord]) -> "Concepts":
        lines = (f"{one.ui}\t{' '.join(one.name.split())}\t{' '.join(one.descriptors)}\n" for one in records)
        return cls("".join(lines).encode())

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> ConceptRecord:
        ui, name, descriptors = self.table[self._starts[index] : self._starts[index + 1]].decode().split("\t")
        return ConceptRecord(ui, name, tuple(descriptors.split()))

    def __iter__(self) -> Iterator[ConceptRecord]:
        rows = (line.split("\t") for line in self.table.decode().split("\n")[:-1])
        return (ConceptRecord(ui, name, tuple(descriptors.split())) for ui, name, descriptors in rows)

    def find(self, text: str) -> int | None:
        """The index of the concept with this UI or name, in any letter case."""
        name = " ".join(text.split()).lower()
        index = bisect_left(self, name.upper(), key=lambda one: one.ui)
        if index < len(self) and self[index].ui == name.upper():
            return index
        alike = np.flatnonzero(self._name_hashes == _hash(name)).tolist()
        return next((index for index in alike if self[index].name.lower() == name), None)

    @cached_property
    def _name_hashes(self) -> NDArray[np.uint32]:
        names = (line.decode().split("\t")[1].lower() for line in io.BytesIO(self.table))
        return np.fromiter(map(_hash, names), np.uint32, len(self))


def _hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace"))
