"""Boolean search over the index, newest first."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, select

from medleaf.store import index
from medleaf.store.articles import Stored, read_articles
from medleaf.store.citations import PMID_SPAN, sort_key
from medleaf.store.database import Database
from medleaf.store.index import Keys
from medleaf.store.schema import blocks

WINDOW_BLOCKS = 16
"""The blocks that are searched at once, which bounds the memory: about a million articles."""
COUNTED_EXACTLY = 10_000
_ARTICLES_A_READ = 200


class Condition(NamedTuple):
    """An article meets it by having any of these terms of the index."""

    terms: Set[str]
    major: bool = False


@dataclass(frozen=True, kw_only=True)
class Query:
    """An article must meet a condition of each group in `required`, and none in `excluded`."""

    required: Sequence[Sequence[Condition]] = ()
    excluded: Sequence[Condition] = ()
    since: date | None = None
    until: date | None = None

    @property
    def key_range(self) -> tuple[int, int]:
        return sort_key(self.since or date.min, 0), sort_key(self.until or date.max, PMID_SPAN - 1)


class Found(NamedTuple):
    """`total` counts the matches on all pages. Unless it is `exact`, there are at least so many."""

    articles: list[Stored]
    total: int
    exact: bool


def search(connection: Connection, query: Query, *, after: int | None = None, limit: int = 20) -> Found:
    """`after` is the sort key of the last article seen."""
    page, total, exact = np.empty(0, np.int64), 0, True
    for window in _windows(connection, query):
        could_be_on_page = (after is None or min(block.oldest for block in window) < after) and (
            len(page) < limit or window[0].newest > page[0]
        )
        if total >= COUNTED_EXACTLY and not could_be_on_page:
            exact = False
            continue
        keys = _matches(connection, query, window)
        total += len(keys)
        unseen = keys if after is None else keys[: keys.searchsorted(after)]
        page = np.sort(np.concatenate([page, unseen[-limit:]]))[-limit:]
    return Found(list(read_articles(connection, _newest_pmids(page)).values()), total, exact)


def every_match(database: Database, query: Query) -> Iterator[Stored]:
    """In constant memory and short transactions. The order is newest first within each window."""
    with database.reading() as connection:
        windows = _windows(connection, query)
    for window in windows:
        with database.reading() as connection:
            keys = _matches(connection, query, window)
        for end in range(len(keys), 0, -_ARTICLES_A_READ):
            with database.reading() as connection:
                stored = read_articles(connection, _newest_pmids(keys[:end][-_ARTICLES_A_READ:]))
            yield from stored.values()


def _windows(connection: Connection, query: Query) -> list[Sequence[Row[Any]]]:
    """The blocks that reach into the query's dates, newest first."""
    low, high = query.key_range
    in_range = select(blocks).where(blocks.c.newest >= low, blocks.c.oldest <= high)
    rows = connection.execute(in_range.order_by(blocks.c.newest.desc())).all()
    return [rows[start : start + WINDOW_BLOCKS] for start in range(0, len(rows), WINDOW_BLOCKS)]


def _matches(connection: Connection, query: Query, window: Sequence[Row[Any]]) -> Keys:
    """The sort keys of a window's matching articles, in rising order."""
    numbers, (low, high) = [block.number for block in window], query.key_range

    def meeting_any(conditions: Sequence[Condition]) -> Keys:
        terms = {
            major: {term for one in conditions if one.major == major for term in one.terms} for major in (False, True)
        }
        keys = np.concatenate(
            [index.read_keys(connection, some, numbers, major=major) for major, some in terms.items() if some]
        )
        keys.sort()
        return keys[keys.searchsorted(low) : keys.searchsorted(high, "right")]

    # Narrow conditions first, since nothing more is read once no article is left.
    first, *others = sorted(query.required, key=_breadth) or [[Condition({index.EVERY_ARTICLE})]]
    keys = meeting_any(first)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    for conditions, wanted in [*((other, True) for other in others), (query.excluded, False)]:
        if conditions and len(keys):
            keys = keys[_contains(meeting_any(conditions), keys) == wanted]
    return keys


def _breadth(conditions: Sequence[Condition]) -> int:
    return sum(len(condition.terms) for condition in conditions)


def _contains(ordered: Keys, keys: Keys) -> NDArray[np.bool_]:
    """As `np.isin`, which would sort both again."""
    found: NDArray[np.bool_] = np.append(ordered, -1)[ordered.searchsorted(keys)] == keys
    return found


def _newest_pmids(keys: Keys) -> list[int]:
    return [int(key) % PMID_SPAN for key in keys[::-1]]
