"""Records with their predictions."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from medleaf.files.records import Record
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tags import TagOptions

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

_BATCH = 256


class Result(NamedTuple):
    record: Record
    prediction: Prediction


def tag_records(tagger: "Tagger", records: Iterable[Record], options: TagOptions) -> Iterator[Result]:
    """A result for every record, in order, whether or not it could be tagged."""
    rest = iter(records)
    while batch := list(islice(rest, _BATCH)):
        tagged = iter(tagger.predict([record.article for record in batch if not record.problem], options))
        for record in batch:
            yield Result(record, Prediction(tagger.version, problem=record.problem) if record.problem else next(tagged))
