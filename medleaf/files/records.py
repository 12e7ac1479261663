"""A citation from a user's file, with what is needed to give the file back as it came."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from medleaf.article import Article

Value: TypeAlias = str | int | float | bool
Field: TypeAlias = tuple[str, Value]
Layout: TypeAlias = Literal["ris", "medline", "columns"]


class Place(NamedTuple):
    """Where a record is in a workbook. Rows count from 1."""

    sheet: str
    header_row: int
    row: int


@dataclass(frozen=True, slots=True)
class Record:
    """`problem` says why it cannot be tagged.

    Where a writer has the file's own `layout`, it writes `fields`, which are as they came. Others work from `article`.
    """

    article: Article
    layout: Layout | None = None
    fields: tuple[Field, ...] = ()
    problem: str = ""
    separator: str = ""
    place: Place | None = None
