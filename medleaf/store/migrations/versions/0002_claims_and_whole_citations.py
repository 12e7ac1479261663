"""Whole citations and predictions with an inverted index, a list of changes, every version of a PMID, and claims.

The formats that it writes are spelt out here, so that later changes to Medleaf's own code cannot alter them.
"""

import json
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ROWS_A_READ = 1 << 10
_READS_A_BLOCK = 1 << 6


def upgrade() -> None:
    _add_claims_and_counts()
    _extend_jobs()
    old = {name: _rename_old(name) for name in ("articles", "backlog", "ledger")}
    tags = sa.Table("tags", sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)
    new = _create_tables()

    op.execute(sa.insert(new["ledger"]).from_select(old["ledger"].c.keys(), sa.select(old["ledger"])))
    for rows in _batches(old["backlog"], old["ledger"]):
        waiting = [{"chunk": row.chunk, "pmid": row.pmid, "citation": _citation(row)} for row in rows]
        op.bulk_insert(new["backlog"], waiting)
    _copy_articles(_batches(old["articles"], old["ledger"]), tags, new)
    for table in (tags, *old.values()):
        op.drop_table(table.name)


def _add_claims_and_counts() -> None:
    op.create_table(
        "claims",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("holder", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("renewed", sa.DateTime(timezone=True), nullable=False),
    )
    # A file that was begun is read again from its start, so that the next run's counts add up to its records.
    with op.batch_alter_table("files") as files:
        files.drop_column("records_done")
        files.add_column(sa.Column("run_id", sa.BigInteger()))
        files.add_column(sa.Column("counts", sa.JSON()))


def _extend_jobs() -> None:
    """The padding must come before the users' text. SQLite has to rebuild `jobs` for that, which deletes its chunks."""
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    columns = "id, job_id, position, waiting, records, results"
    if on_sqlite:
        op.execute(f"CREATE TABLE old_chunks AS SELECT {columns} FROM job_chunks")
        op.execute("DELETE FROM job_chunks")
    with op.batch_alter_table("jobs", recreate="always" if on_sqlite else "never") as jobs:
        jobs.add_column(sa.Column("padding", sa.LargeBinary()), insert_before="name" if on_sqlite else None)
        jobs.add_column(sa.Column("summary", sa.JSON()))
    with op.batch_alter_table("job_chunks") as chunks:
        chunks.drop_column("attempts")
        chunks.add_column(sa.Column("padding", sa.LargeBinary()), insert_before="records" if on_sqlite else None)
    if on_sqlite:
        op.execute("UPDATE jobs SET padding = zeroblob(16384)")
        op.execute(f"INSERT INTO job_chunks ({columns}, padding) SELECT *, zeroblob(16384) FROM old_chunks")
        op.drop_table("old_chunks")
    op.create_table(
        "job_workbooks",
        sa.Column("job_id", sa.Text(), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("padding", sa.LargeBinary()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )


def _rename_old(name: str) -> sa.Table:
    """Rename a table, and free the names of its indexes for the one that replaces it."""
    op.rename_table(name, f"old_{name}")
    if op.get_bind().dialect.name == "postgresql":
        op.execute(f"ALTER INDEX pk_{name} RENAME TO pk_old_{name}")
    table = sa.Table(f"old_{name}", sa.MetaData(), autoload_with=op.get_bind())
    for index in table.indexes:
        index.drop(op.get_bind())
    return table


def _create_tables() -> dict[str, sa.Table]:
    def key(name: str) -> sa.Column[int]:
        return sa.Column(name, sa.Integer(), primary_key=True, autoincrement=False)

    def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
        return sa.Column(name, kind, nullable=False, **options)

    columns: dict[str, list[sa.Column[Any]]] = {
        "articles": [
            key("pmid"),
            required("block", sa.Integer()),
            required("model", sa.Text()),
            required("citation", sa.LargeBinary()),
            required("prediction", sa.LargeBinary()),
        ],
        "postings": [
            sa.Column("term", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
            key("block"),
            required("entries", sa.LargeBinary()),
        ],
        "blocks": [
            key("number"),
            required("size", sa.Integer()),
            required("oldest", sa.BigInteger()),
            required("newest", sa.BigInteger()),
        ],
        "changes": [key("pmid"), required("sequence", sa.BigInteger(), unique=True)],
        "backlog": [
            key("pmid"),
            required("chunk", sa.BigInteger(), index=True),
            sa.Column("file_number", sa.Integer()),
            sa.Column("counted_as", sa.Text()),
            required("citation", sa.LargeBinary()),
        ],
        "ledger": [
            key("pmid"),
            key("version"),
            required("file_number", sa.Integer()),
            required("deleted", sa.Boolean()),
            sa.Column("citation", sa.LargeBinary()),
        ],
    }
    tables = {name: op.create_table(name, *each) for name, each in columns.items()}
    if op.get_bind().dialect.name == "postgresql":  # Compressing them would double the time of a broad search.
        op.execute("ALTER TABLE postings ALTER entries SET STORAGE EXTERNAL")
    return tables


def _batches(table: sa.Table, ledger: sa.Table) -> Iterator[Sequence[Any]]:
    version = sa.select(ledger.c.version).where(ledger.c.pmid == table.c.pmid).scalar_subquery().label("version")
    query, last = sa.select(table, version).order_by(table.c.pmid).limit(_ROWS_A_READ), -1
    while rows := op.get_bind().execute(query.where(table.c.pmid > last)).all():
        yield rows
        last = rows[-1].pmid


def _copy_articles(batches: Iterator[Sequence[Any]], tags: sa.Table, new: dict[str, sa.Table]) -> None:
    count = 0
    postings: dict[str, array[int]] = defaultdict(lambda: array("q"))
    block = 0
    for number, rows in enumerate(batches):
        if number // _READS_A_BLOCK > block:
            _write_block(block, postings, new)
            block += 1
        tags_of = defaultdict(list)
        in_batch = sa.select(tags).where(tags.c.pmid.between(rows[0].pmid, rows[-1].pmid))
        for tag in op.get_bind().execute(in_batch.order_by(tags.c.score.desc(), tags.c.ui)):
            tags_of[tag.pmid].append(tag)
        articles = []
        for row in rows:
            packed = {"citation": _citation(row), "prediction": _prediction(row.model, tags_of[row.pmid])}
            articles.append({"pmid": row.pmid, "block": block, "model": row.model, **packed})
            for term, major in _terms(row, tags_of[row.pmid]).items():
                postings[term].append(2 * row.sort_key + major)
        op.bulk_insert(new["articles"], articles)
        op.bulk_insert(new["changes"], [{"pmid": row.pmid, "sequence": n} for n, row in enumerate(rows, count + 1)])
        count += len(rows)
    if count:
        _write_block(block, postings, new)
        op.execute(f"INSERT INTO counters (name, value) VALUES ('changes', {count})")


def _write_block(block: int, postings: dict[str, "array[int]"], new: dict[str, sa.Table]) -> None:
    every = postings["all"]
    op.bulk_insert(
        new["blocks"], [{"number": block, "size": len(every), "oldest": min(every) // 2, "newest": max(every) // 2}]
    )
    rows = [
        {"term": term, "block": block, "entries": np.array(each, "<i8").tobytes()} for term, each in postings.items()
    ]
    op.bulk_insert(new["postings"], rows)
    postings.clear()


def _terms(row: Any, tags: list[Any]) -> dict[str, bool]:
    terms = {"all": False} | {f"m:{tag.ui}": tag.major for tag in tags}
    for heading in row.nlm_headings:
        terms[f"n:{heading['ui']}"] = bool(terms.get(f"n:{heading['ui']}") or heading["major"])
    return terms | {f"nt:{name.lower()}": False for name in row.publication_types}


def _citation(row: Any) -> bytes:
    article = {name: getattr(row, name) for name in ("title", "abstract", "journal", "year", "publication_types")}
    article |= {"id": str(row.pmid), "pmid": str(row.pmid)}
    article["headings"] = [[heading["ui"], heading["name"], heading["major"], []] for heading in row.nlm_headings]
    fields = {name: getattr(row, name) for name in ("entered", "revised", "status", "indexing_method")}
    return _pack({"article": article, "version": row.version or 1, **fields})


def _prediction(model: str, tags: list[Any]) -> bytes:
    """Only the last step of each tag's path was stored."""
    kept = [
        {"ui": tag.ui, "name": tag.name, "score": tag.score, "major": tag.major}
        | {"path": [{"ui": tag.ui, "name": tag.name, "tree_number": tag.tree_number}]}
        for tag in tags
    ]
    return _pack({"model": model, "tags": kept, "problem": None if kept else "no heading was found for its text"})


def _pack(value: object) -> bytes:
    return zlib.compress(json.dumps(value, default=str).encode(), 3)
