"""Users' corrections: the headings that they accepted, rejected or added for a text. As private as a job's records."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self
from uuid import uuid4

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Row, delete, func, insert, select

from medleaf.article import MAX_TEXT_CHARS, Article, Heading
from medleaf.errors import InputError, NotFoundError, TooLargeError
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.store.counters import increase_counter, read_counter
from medleaf.store.database import Database
from medleaf.store.schema import corrections

DECISIONS = ("accepted", "rejected", "added")
MAX_HEADINGS = 1000
_ROWS_A_READ = 200
_SAVED = select(*corrections.c["id", "number", "created", "content"])


@dataclass(frozen=True)
class Correction:
    """A heading that is in none of the three lists was not decided on. `model` gave the tags that were reviewed."""

    article: Article
    accepted: tuple[Heading, ...] = ()
    rejected: tuple[Heading, ...] = ()
    added: tuple[Heading, ...] = ()
    model: str | None = None

    @classmethod
    def checked(
        cls,
        article: Article,
        mesh: Thesaurus,
        *,
        accepted: Sequence[str] = (),
        rejected: Sequence[str] = (),
        added: Sequence[str] = (),
        model: str | None = None,
    ) -> Self:
        """Each heading is a UI, name or entry term. One that is both accepted and added counts as accepted."""
        if not (article.title + article.abstract).strip():
            raise InputError("a correction needs a title or an abstract")
        if len(article.title) + len(article.abstract) > MAX_TEXT_CHARS:
            raise TooLargeError(f"a title and its abstract may hold {MAX_TEXT_CHARS:,} characters")
        if not (count := len(accepted) + len(rejected) + len(added)):
            raise InputError("accept, reject or add at least one heading")
        if count > MAX_HEADINGS:
            raise TooLargeError(f"a correction may name {MAX_HEADINGS:,} headings, and this one names {count:,}")
        kept, wrong, new = (_headings(mesh, *pair) for pair in zip(DECISIONS, (accepted, rejected, added), strict=True))
        if both := [heading for heading in wrong if heading in kept or heading in new]:
            raise InputError(f"{both[0].name} is rejected, and also accepted or added")
        return cls(article, kept, wrong, tuple(heading for heading in new if heading not in kept), model)

    @property
    def applicable(self) -> tuple[Heading, ...]:
        """The headings that the user says apply."""
        return self.accepted + self.added


@dataclass(frozen=True)
class SavedCorrection:
    """`number` grows with each one that is saved, and is never used twice."""

    id: str
    number: int
    created: datetime
    correction: Correction

    def as_dict(self) -> dict[str, Any]:
        """As the API and an export give it."""
        correction, article = self.correction, self.correction.article
        return {
            "id": self.id,
            "created": self.created,
            "pmid": int(article.pmid) if article.pmid else None,
            **{name: getattr(article, name) for name in ("title", "abstract", "journal", "year", "keywords")},
            **{name: [{"ui": one.ui, "name": one.name} for one in getattr(correction, name)] for name in DECISIONS},
            "model": correction.model,
        }


def add_correction(connection: Connection, correction: Correction) -> SavedCorrection:
    key = {"id": uuid4().hex, "number": increase_counter(connection, "corrections")}
    content = {name: [[one.ui, one.name] for one in getattr(correction, name)] for name in DECISIONS}
    packed = zlib.compress(to_json({"article": correction.article.as_dict(), "model": correction.model, **content}))
    added = insert(corrections).values(**key, created=datetime.now(UTC), content=packed)
    return _saved(connection.execute(added.returning(*_SAVED.selected_columns)).one())


def get_correction(connection: Connection, correction_id: str) -> SavedCorrection:
    row = connection.execute(_SAVED.where(corrections.c.id == correction_id)).first()
    if row is None:
        raise NotFoundError(f"there is no correction {correction_id}")
    return _saved(row)


def list_corrections(connection: Connection, *, after: int | None = None, limit: int = 20) -> list[SavedCorrection]:
    """Newest first."""
    query = _SAVED.order_by(corrections.c.number.desc()).limit(limit)
    return list(map(_saved, connection.execute(query if after is None else query.where(corrections.c.number < after))))


def every_correction(database: Database) -> Iterator[SavedCorrection]:
    """Oldest first. No transaction stays open while the caller works."""
    query, after = _SAVED.order_by(corrections.c.number).limit(_ROWS_A_READ), 0
    while True:
        with database.reading() as connection:
            rows = connection.execute(query.where(corrections.c.number > after)).all()
        if not rows:
            return
        yield from map(_saved, rows)
        after = rows[-1].number


def delete_correction(connection: Connection, correction_id: str) -> None:
    connection.execute(delete(corrections).where(corrections.c.id == get_correction(connection, correction_id).id))


def count_deleted(connection: Connection) -> int:
    kept = connection.execute(select(func.count()).select_from(corrections)).scalar_one()
    return read_counter(connection, "corrections") - kept


def _headings(mesh: Thesaurus, decision: str, texts: Sequence[str]) -> tuple[Heading, ...]:
    try:
        return tuple(dict.fromkeys(Heading(one.ui, one.name) for one in map(mesh.resolve, texts)))
    except NotFoundError as error:
        raise InputError(f"{decision}: {error}") from None


def _saved(row: Row[*tuple[Any, ...]]) -> SavedCorrection:
    content = from_json(zlib.decompress(row.content))
    decided = {name: tuple(Heading(*heading) for heading in content[name]) for name in DECISIONS}
    correction = Correction(Article.from_dict(content["article"]), **decided, model=content["model"])
    return SavedCorrection(row.id, row.number, row.created, correction)
