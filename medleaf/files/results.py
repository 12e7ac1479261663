"""Records with their tags."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from medleaf.files.records import Record
from medleaf.tagger.tags import TagOptions

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

_BATCH = 256


@dataclass(frozen=True, slots=True)
class Result:
    """`tags` are in their JSON form, as jobs store them."""

    record: Record
    tags: list[dict[str, Any]]
    model: str

    @property
    def problem(self) -> str:
        """Why it has no tags; empty if it has some."""
        return "" if self.tags else self.record.problem or "no heading was found for its text"


def tag_records(tagger: "Tagger", records: Iterable[Record], options: TagOptions) -> Iterator[Result]:
    """A result for every record, in order, whether or not it could be tagged."""
    rest = iter(records)
    while batch := list(islice(rest, _BATCH)):
        tagged = iter(tagger.predict([record.article for record in batch if not record.problem], options))
        for record in batch:
            yield Result(record, [] if record.problem else next(tagged).as_dict()["tags"], tagger.version)
