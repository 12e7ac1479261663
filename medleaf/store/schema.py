"""The tables. Every change here needs a migration, and a test holds the two equal."""

from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

PMID_SPAN = 10**10
_Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only an INTEGER key by itself


def sort_key(entered: date, pmid: int) -> int:
    """The date and the PMID as one number, so that one index range serves the date filter and the paging."""
    return (entered.year * 10_000 + entered.month * 100 + entered.day) * PMID_SPAN + pmid


class Instant(TypeDecorator[datetime]):
    """A moment in UTC. SQLite keeps no time zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _citation_columns() -> list[Column[Any]]:
    return [
        Column("pmid", Integer, primary_key=True, autoincrement=False),
        Column("sort_key", BigInteger, nullable=False),
        Column("entered", Date, nullable=False),
        Column("revised", Date),
        Column("year", Integer),
        Column("status", Text, nullable=False),
        Column("indexing_method", Text, nullable=False),
        Column("journal", Text, nullable=False),
        Column("publication_types", JSON, nullable=False),
        Column("nlm_headings", JSON, nullable=False),
        Column("title", Text, nullable=False),
        Column("abstract", Text, nullable=False),
    ]


CITATION_FIELDS = [column.name for column in _citation_columns()]

# An article and its tags are always written in one transaction, so `model` is the version behind each of them.
articles = Table(
    "articles",
    metadata,
    Column("model", Text, nullable=False),
    *_citation_columns(),
    Index(None, "sort_key"),
)

tags = Table(
    "tags",
    metadata,
    Column("pmid", ForeignKey("articles.pmid", ondelete="CASCADE"), primary_key=True),
    # A search seeks thousands of UIs in the index, and a language's collation makes each comparison slow.
    Column("ui", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("sort_key", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("tree_number", Text),
    Column("score", Double, nullable=False),
    Column("major", Boolean, nullable=False),
    Index(None, "ui", "sort_key"),
    sqlite_with_rowid=False,
)

# Citations that wait for the tagger. Newer text replaces a row under a new chunk number, so no number is used twice.
# `counted_as` is the count, of the file `file_number`, that includes the row. A row queued by `retag` has neither.
backlog = Table(
    "backlog",
    metadata,
    Column("chunk", BigInteger, nullable=False, index=True),
    *_citation_columns(),
    Column("file_number", Integer),
    Column("counted_as", Text),
)

# The last update file that contained each PMID, deleted ones too, which keeps an older file from undoing a newer one.
ledger = Table(
    "ledger",
    metadata,
    Column("pmid", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
    Column("file_number", Integer, nullable=False),
    Column("deleted", Boolean, nullable=False),
)

# The cursor: the pending file with the lowest number, and the `counts` of the records that were read from the
# copy with this checksum. The run `run_id` includes those counts in its own.
files = Table(
    "files",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("baseline", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("checksum", Text),
    Column("applied", Instant),
    Column("run_id", BigInteger),
    Column("counts", JSON(none_as_null=True)),
)

COUNTS = ("new", "changed", "unchanged", "deleted", "superseded", "set_aside")

runs = Table(
    "runs",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("state", Text, nullable=False, index=True),
    Column("started", Instant, nullable=False),
    Column("finished", Instant),
    Column("planned", Boolean, nullable=False, default=False),
    Column("files", JSON, nullable=False, default=list),
    Column("notes", JSON, nullable=False, default=list),
    Column("error", Text),
    *(Column(f"count_{name}", BigInteger, nullable=False, default=0) for name in COUNTS),
)

set_aside = Table(
    "set_aside",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("run_id", ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("file", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("reason", Text, nullable=False),
)

claims = Table(
    "claims",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("holder", BigInteger, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("renewed", Instant, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("total", Integer, nullable=False),
    Column("done", Integer, nullable=False, default=0),
    Column("tagged", Integer, nullable=False, default=0),
    Column("skipped", Integer, nullable=False, default=0),
    Column("problems", JSON, nullable=False, default=list),
    Column("notes", JSON, nullable=False),
    Column("model", Text),
    Column("error", Text),
    Column("created", Instant, nullable=False),
    Column("finished", Instant),
    Column("summary", JSON(none_as_null=True)),
)

# An uploaded xlsx as it came, so that a download keeps its other sheets. Apart from `jobs`, whose rows change often.
job_workbooks = Table(
    "job_workbooks",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# `records` and `results` are zlib-compressed JSON Lines.
job_chunks = Table(
    "job_chunks",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("waiting", Boolean, nullable=False, index=True),
    Column("records", LargeBinary, nullable=False),
    Column("results", LargeBinary),
    Index(None, "job_id", "position", unique=True),
)
