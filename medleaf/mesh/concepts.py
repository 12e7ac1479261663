"""The supplementary concepts, as one block of text: as objects, the 320,000 of them would take over 100 MB."""

from collections.abc import Iterable, Iterator

import numpy as np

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
        """The index of the concept with this UI or name, in any letter case. It reads the whole table."""
        table, wanted = b"\n" + self.table.lower(), " ".join(text.split()).encode(errors="replace").lower()
        offset = max(table.find(b"\n%b\t" % wanted), table.find(b"\t%b\t" % wanted))
        return None if offset < 0 else int(self._starts.searchsorted(offset, "right")) - 1

    def indices(self) -> dict[str, int]:
        """Each concept's index, by its UI and by its name in lower case: for many look-ups."""
        rows = (line.split("\t") for line in self.table.decode().split("\n")[:-1])
        return {key: index for index, (ui, name, _) in enumerate(rows) for key in (ui, name.lower())}
