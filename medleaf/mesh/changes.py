"""What differs between two editions of MeSH, record by record."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from medleaf.mesh.records import KINDS, Kind, Record
from medleaf.mesh.thesaurus import Thesaurus

Action = Literal["added", "renamed", "moved", "replaced", "removed"]
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Change:
    """`name` is the record's in the old edition, unless it is new. `detail` says what it became."""

    kind: Kind
    action: Action
    ui: str
    name: str
    detail: str = ""


def list_changes(old: Thesaurus, new: Thesaurus) -> Iterator[Change]:
    """`new` was `continued` from `old`. A record can be both renamed and moved."""
    successors = {(one.kind, one.ui): one.successor for one in new.former}
    headings = {one.ui: one for one in new.descriptors}
    for kind in KINDS:
        current = {one.ui: one for one in new.records(kind)}
        added = dict(current)
        for before in old.records(kind):
            if after := added.pop(before.ui, None):
                if after.name != before.name:
                    yield Change(kind, "renamed", before.ui, before.name, f"to {after.name}")
                if _place(after) != _place(before):
                    yield Change(kind, "moved", before.ui, before.name, f"from {_place(before)} to {_place(after)}")
            elif ui := successors[kind, before.ui]:
                yield Change(
                    kind, "replaced", before.ui, before.name, f"by {ui} {(current.get(ui) or headings[ui]).name}"
                )
            else:
                yield Change(kind, "removed", before.ui, before.name)
        yield from (Change(kind, "added", one.ui, one.name) for one in added.values())


def _place(record: Record) -> str:
    return " ".join(sorted(getattr(record, "tree_numbers", ()))) or "no tree number"
