"""An inverted index of the articles' indexing, Medleaf's and NLM's.

Articles fall into blocks in the order in which they are first stored. A posting list holds one term's articles within
one block, as packed 64-bit entries: the article's sort key, times two, plus one if the term is a major topic. A whole
branch of MeSH over a million articles is then thousands of rows to read, not millions.
"""

import json
import struct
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

from medleaf.article import Concept, Heading
from medleaf.pubmed.xml import Citation
from medleaf.store.bulk import insert_rows
from medleaf.store.citations import sort_key_of
from medleaf.store.schema import blocks, postings
from medleaf.tagger.prediction import Prediction, Suggestion, Tag

Indexer = Literal["medleaf", "nlm"]
Keys: TypeAlias = NDArray[np.int64]
Entries: TypeAlias = dict[str, int]

BLOCK_ARTICLES = 1 << 16
EVERY_ARTICLE = "all"
_ENTRY = np.dtype("<i8")
_APPEND = {"sqlite": "CAST(entries || excluded.entries AS BLOB)", "postgresql": "postings.entries || excluded.entries"}


def heading_term(by: Indexer, ui: str = "", qualifier: str = "") -> str:
    """A descriptor, a descriptor with a qualifier's name, or that qualifier on any descriptor."""
    return f"{by[0]}:{ui}/{qualifier.lower()}" if qualifier else f"{by[0]}:{ui}"


def type_term(by: Indexer, name: str) -> str:
    return f"{by[0]}t:{name.lower()}"


def concept_term(by: Indexer, ui_or_name: str) -> str:
    return f"{by[0]}c:{ui_or_name.lower()[:200]}"


def entries_of(citation: Citation, prediction: Prediction | None = None) -> Entries:
    """The terms under which an article is found, each with its entry. Without a prediction, NLM's alone."""
    article, entry = citation.article, 2 * sort_key_of(citation)
    entries = _entries("nlm", entry, article.headings, article.publication_types, article.supplementary or ())
    if prediction:
        types = [kind.name for kind in prediction.publication_types]
        entries |= _entries("medleaf", entry, prediction.tags, types, prediction.supplementary)
    entries[EVERY_ARTICLE] = entry
    return entries


def _entries(
    by: Indexer,
    entry: int,
    headings: Iterable[Tag | Heading],
    types: Iterable[str],
    concepts: Iterable[Suggestion | Concept],
) -> Entries:
    """As in PubMed, a qualified heading is a major topic if the qualifier is starred, or the descriptor alone is."""
    terms = [type_term(by, name) for name in types]
    terms += [concept_term(by, text) for concept in concepts for text in (concept.ui, concept.name)]
    major = []
    for heading in headings:
        terms.append(term := heading_term(by, heading.ui))
        if heading.major:
            major.append(term)
        for qualifier in heading.qualifiers:
            terms += (term := heading_term(by, heading.ui, qualifier.name)), heading_term(by, "", qualifier.name)
            if qualifier.major or (heading.major and not any(other.major for other in heading.qualifiers)):
                major.append(term)
    return dict.fromkeys(terms, entry) | dict.fromkeys(major, entry + 1)


def next_block(connection: Connection, new_articles: int) -> int:
    """The block for articles that are stored for the first time."""
    last = connection.execute(select(blocks).order_by(blocks.c.number.desc()).limit(1)).first()
    if last and last.size < BLOCK_ARTICLES:
        connection.execute(update(blocks).where(blocks.c.number == last.number).values(size=last.size + new_articles))
        return int(last.number)
    number = last.number + 1 if last else 0
    connection.execute(insert(blocks), {"number": number, "size": new_articles, "oldest": 2**62, "newest": 0})
    return number


def change(connection: Connection, changed: Iterable[tuple[int, Entries, Entries]]) -> None:
    """Each article comes as its block, its entries so far, and its new ones."""
    removed: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    added: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for block, old, new in changed:
        for term, entry in old.items() - new.items() if old else ():
            removed[block][term].append(entry)
        lists = added[block]
        for term, entry in new.items() - old.items() if old else new.items():
            lists[term].append(entry)
    for block, lists in removed.items():
        _remove(connection, block, lists)
    rows = []
    for block, lists in added.items():
        rows += [(term, block, struct.pack(f"<{len(lists[term])}q", *lists[term])) for term in sorted(lists)]
        if entries := lists.get(EVERY_ARTICLE):
            _widen(connection, block, min(entries) // 2, max(entries) // 2)
    insert_rows(connection, postings, rows, on_conflict=f"entries = {_APPEND[connection.dialect.name]}")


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


def _remove(connection: Connection, block: int, lists: Mapping[str, list[int]]) -> None:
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
