"""The tables. Every change here needs a migration, and a test holds the two equal."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from medleaf.tagger.agreement import PARTS

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

PAGE_BYTES = 16384
"""Of a new SQLite database. An article would fill a little over half of the usual 4,096, and waste the rest."""
_Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only an INTEGER key by itself


class Instant(TypeDecorator[datetime]):
    """A moment in UTC. SQLite keeps no time zone, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _padding() -> Column[bytes]:
    """A page of zeros, which puts the later columns in SQLite's overflow pages.

    Those are wiped when a row is deleted. The start of a row may not be: moving it can leave a copy in another page.
    """
    return Column("padding", LargeBinary, default=bytes(PAGE_BYTES))


# `citation` and `prediction` are zlib-compressed JSON. `block` is where the index holds the article.
articles = Table(
    "articles",
    metadata,
    Column("pmid", Integer, primary_key=True, autoincrement=False),
    Column("block", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("citation", LargeBinary, nullable=False),
    Column("prediction", LargeBinary, nullable=False),
)

postings = Table(
    "postings",
    metadata,
    # A search seeks thousands of terms, and a language's collation makes each comparison slow.
    Column("term", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("block", Integer, primary_key=True, autoincrement=False),
    Column("entries", LargeBinary, nullable=False),
)

# `size` counts the articles that a block was ever given, and all their sort keys lie between `oldest` and `newest`.
blocks = Table(
    "blocks",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("size", Integer, nullable=False),
    Column("oldest", BigInteger, nullable=False),
    Column("newest", BigInteger, nullable=False),
)

# The latest change to each PMID that was ever stored.
changes = Table(
    "changes",
    metadata,
    Column("pmid", Integer, primary_key=True, autoincrement=False),
    Column("sequence", BigInteger, nullable=False, unique=True),
)

# Citations that wait for the tagger. Newer text replaces a row under a new chunk number, so no number is used twice.
# `counted_as` is the count, of the file `file_number`, that includes the row. A row queued by `retag` has neither.
backlog = Table(
    "backlog",
    metadata,
    Column("pmid", Integer, primary_key=True, autoincrement=False),
    Column("chunk", BigInteger, nullable=False, index=True),
    Column("file_number", Integer),
    Column("counted_as", Text),
    Column("citation", LargeBinary, nullable=False),
)

# The last update file that contained each version of a PMID, deleted ones too, which keeps an older file from undoing
# a newer one. `citation` is set for a version that a higher one hides.
ledger = Table(
    "ledger",
    metadata,
    Column("pmid", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("file_number", Integer, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("citation", LargeBinary),
)

# The cursor: the pending file with the lowest number, and the `counts` of the records that were read from the
# copy with this checksum. Until the file is applied, `run_id` is the run that includes those counts in its own.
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
    _padding(),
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
    _padding(),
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
    _padding(),
    Column("records", LargeBinary, nullable=False),
    Column("results", LargeBinary),
    Index(None, "job_id", "position", unique=True),
)

OUTCOMES = ("scored", "learned", "unverified")
PART_COUNTS = ("articles", "true", "given", "right")
SCORE_COUNTS = (*OUTCOMES, *(f"{part}_{name}" for part in PARTS for name in PART_COUNTS))

# What the scorecard counted on one night (UTC) for the tags of one model version. `headings` is zlib-compressed JSON.
scores = Table(
    "scores",
    metadata,
    Column("night", Date, primary_key=True),
    Column("model", Text, primary_key=True),
    *(Column(name, Integer, nullable=False) for name in SCORE_COUNTS),
    Column("headings", LargeBinary, nullable=False),
)

# The PMIDs that the scorecard has dealt with, deleted ones too, so that none counts twice.
scored = Table("scored", metadata, Column("pmid", Integer, primary_key=True, autoincrement=False))

# `content` is zlib-compressed JSON, and holds all that the user gave.
corrections = Table(
    "corrections",
    metadata,
    Column("id", Text, primary_key=True),
    Column("number", BigInteger, nullable=False, unique=True),
    Column("created", Instant, nullable=False),
    _padding(),
    Column("content", LargeBinary, nullable=False),
)
