"""An inverted index of the articles' indexing, Medleaf's and NLM's.

Articles fall into blocks in the order in which they are first stored. A posting list holds one term's articles within
one block, as packed 64-bit entries: the article's sort key, times two, plus one if the term is a major topic. A whole
branch of MeSH over a million articles is then thousands of rows to read, not millions.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    LargeBinary,
    Text,
    any_,
    bindparam,
    cast,
    func,
    insert,
    literal,
    select,
    update,
)

from medleaf.article import Article, Heading
from medleaf.store.schema import blocks, postings
from medleaf.tagger.prediction import Prediction, Tag

Indexer = Literal["medleaf", "nlm"]
Keys: TypeAlias = NDArray[np.int64]
Entries: TypeAlias = set[tuple[str, int]]

BLOCK_ARTICLES = 1 << 16
EVERY_ARTICLE = "all"
_ENTRY = np.dtype("<i8")
_APPEND = {
    "sqlite": "VALUES (?, ?, ?) "
    "ON CONFLICT (term, block) DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)",
    "postgresql": "SELECT * FROM unnest(%b::text[], %b::integer[], %b::bytea[]) "
    "ON CONFLICT (term, block) DO UPDATE SET entries = postings.entries || excluded.entries",
}


def heading_term(by: Indexer, ui: str = "", qualifier: str = "") -> str:
    """A descriptor, a descriptor with a qualifier's name, or that qualifier on any descriptor."""
    return f"{by[0]}:{ui}/{qualifier.lower()}" if qualifier else f"{by[0]}:{ui}"


def type_term(by: Indexer, name: str) -> str:
    return f"{by[0]}t:{name.lower()}"


def concept_term(by: Indexer, ui_or_name: str) -> str:
    return f"{by[0]}c:{ui_or_name.lower()[:200]}"


def entries_of(key: int, article: Article, prediction: Prediction) -> Entries:
    """The terms under which an article is found, each with its entry."""
    terms = {EVERY_ARTICLE: False}
    terms |= _heading_terms("medleaf", prediction.tags) | _heading_terms("nlm", article.headings)
    others = [
        *(type_term("medleaf", kind.name) for kind in prediction.publication_types),
        *(type_term("nlm", name) for name in article.publication_types),
        *(concept_term("medleaf", text) for one in prediction.supplementary for text in (one.ui, one.name)),
        *(concept_term("nlm", text) for one in article.supplementary or () for text in (one.ui, one.name)),
    ]
    return {(term, 2 * key + major) for term, major in (terms | dict.fromkeys(others, False)).items()}


def _heading_terms(by: Indexer, headings: Iterable[Tag | Heading]) -> dict[str, bool]:
    """As in PubMed, a qualified heading is a major topic if the qualifier is starred, or the descriptor alone is."""
    major: dict[str, bool] = defaultdict(bool)
    for heading in headings:
        major[heading_term(by, heading.ui)] |= bool(heading.major)
        starred_alone = heading.major and not any(qualifier.major for qualifier in heading.qualifiers)
        for qualifier in heading.qualifiers:
            major[heading_term(by, heading.ui, qualifier.name)] |= bool(qualifier.major or starred_alone)
            major[heading_term(by, "", qualifier.name)] = False
    return major


def next_block(connection: Connection, new_articles: int) -> int:
    """The block for articles that are stored for the first time."""
    last = connection.execute(select(blocks).order_by(blocks.c.number.desc()).limit(1)).first()
    if last and last.size < BLOCK_ARTICLES:
        connection.execute(update(blocks).where(blocks.c.number == last.number).values(size=last.size + new_articles))
        return int(last.number)
    number = last.number + 1 if last else 0
    connection.execute(insert(blocks), {"number": number, "size": new_articles, "oldest": 2**62, "newest": 0})
    return number


def change(connection: Connection, before: Mapping[int, Entries], after: Mapping[int, Entries]) -> None:
    """Replace some articles' entries. Both are by block."""
    added: list[tuple[str, int, bytes]] = []
    for block in before.keys() | after.keys():
        old, new = before.get(block, set()), after.get(block, set())
        _remove(connection, block, _by_term(old - new))
        lists = _by_term(new - old)
        added += ((term, block, np.array(entries, _ENTRY).tobytes()) for term, entries in lists.items())
        if entries := lists.get(EVERY_ARTICLE):
            _widen(connection, block, min(entries) // 2, max(entries) // 2)
    if added:  # Thousands of rows for each chunk, so they take the driver's fastest way in.
        dialect = connection.dialect.name
        added.sort()
        rows = added if dialect == "sqlite" else tuple(map(list, zip(*added, strict=True)))
        connection.exec_driver_sql(f"INSERT INTO postings (term, block, entries) {_APPEND[dialect]}", rows)


def read_keys(connection: Connection, terms: Collection[str], in_blocks: Sequence[int], *, major: bool) -> Keys:
    """The sort keys of the articles that have any of the terms, in no order, and once for each term that they have."""
    # Joined by the database: fetching thousands of rows would wait for the GIL thousands of times.
    join = func.group_concat if connection.dialect.name == "sqlite" else func.string_agg
    joined = cast(join(postings.c.entries, literal(b"")), LargeBinary)
    query = select(joined).where(_among(connection, terms), _in_blocks(in_blocks))
    entries = np.frombuffer(connection.scalar(query, execution_options={"binary": True}) or b"", _ENTRY)
    return (entries[entries & 1 == 1] if major else entries) >> 1


def has_term(connection: Connection, term: str) -> bool:
    printable = term.isprintable()  # PostgreSQL refuses a NUL
    return printable and connection.scalar(select(postings.c.block).where(postings.c.term == term).limit(1)) is not None


def _in_blocks(numbers: Sequence[int]) -> ColumnElement[bool]:
    """A range for the index and a filter, as a bare list would cost a seek for each pair of term and block."""
    return postings.c.block.between(min(numbers), max(numbers)) & (postings.c.block + 0).in_(numbers)


def _among(connection: Connection, terms: Collection[str]) -> ColumnElement[bool]:
    """A branch of MeSH can have more terms than a statement may have parameters, so they travel as one value."""
    if connection.dialect.name == "postgresql":
        return postings.c.term == any_(literal(sorted(terms), ARRAY(Text)))
    return postings.c.term.in_(select(func.json_each(json.dumps(sorted(terms))).table_valued("value").c.value))


def _by_term(entries: Entries) -> dict[str, list[int]]:
    lists = defaultdict(list)
    for term, entry in entries:
        lists[term].append(entry)
    return lists


def _remove(connection: Connection, block: int, lists: Mapping[str, list[int]]) -> None:
    if not lists:
        return
    in_block, kept = postings.c.block == block, []
    for term, packed in connection.execute(
        select(*postings.c["term", "entries"]).where(_among(connection, lists), in_block)
    ):
        entries = np.frombuffer(packed, _ENTRY)
        kept.append({"key": term, "entries": entries[np.isin(entries, lists[term], invert=True)].tobytes()})
    connection.execute(update(postings).where(postings.c.term == bindparam("key"), in_block), kept)


def _widen(connection: Connection, block: int, oldest: int, newest: int) -> None:
    one = update(blocks).where(blocks.c.number == block)
    connection.execute(one.where(blocks.c.oldest > oldest).values(oldest=oldest))
    connection.execute(one.where(blocks.c.newest < newest).values(newest=newest))
