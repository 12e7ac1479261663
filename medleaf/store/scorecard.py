"""Reading the scorecard: how Medleaf's tags compared with NLM's indexing, by night and by model version.

The docstrings of the fields are also the API's documentation.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from heapq import nsmallest
from itertools import count
from typing import Any, Self, TypeVar

import numpy as np
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, select

from medleaf.errors import InputError
from medleaf.store.schema import scores
from medleaf.store.scoring import OUTCOMES, unpack_headings
from medleaf.tagger.agreement import PARTS, Part, precision_recall_f1

Key = TypeVar("Key", date, str)

LISTED_HEADINGS = 20
HEADING_NIGHTS = 30
"""The lists of headings cover this many nights at most, so that they take as long to make in any year."""


class PartScore(BaseModel, use_attribute_docstrings=True):
    """Micro-averaged. A figure with nothing to divide by is null."""

    articles: int
    """Those whose record gives this part."""
    true: int
    """NLM's labels."""
    given: int
    """Medleaf's labels."""
    right: int
    """The labels of both."""
    precision: float | None
    recall: float | None
    f1: float | None


class Score(BaseModel, use_attribute_docstrings=True):
    scored: int
    """The articles that count."""
    learned: int
    """Left out, because the version that tagged them had learned from them."""
    unverified: int
    """Left out, because they are older than a version whose record of what it learned is not available."""
    parts: dict[Part, PartScore]

    @classmethod
    def of(cls, rows: Sequence[Any], **key: Any) -> Self:
        def total(name: str, fields: Sequence[str]) -> dict[str, int]:
            sums = map(sum, zip([0] * len(fields), *(row.counts[name] for row in rows), strict=True))
            return dict(zip(fields, sums, strict=True))

        counts = {part: total(part, ("articles", "true", "given", "right")) for part in PARTS}
        parts = {part: n | precision_recall_f1(n["true"], n["given"], n["right"]) for part, n in counts.items()}
        return cls.model_validate({**key, **total("articles", OUTCOMES), "parts": parts})


class NightScore(Score):
    night: date
    """The day, in UTC, on which the run that brought the indexing started."""


class ModelScore(Score):
    model: str
    """The version that gave the tags."""


class HeadingScore(BaseModel, use_attribute_docstrings=True):
    ui: str
    name: str
    missed: int
    """Articles that NLM gave it, and Medleaf did not."""
    wrong: int
    """Articles that Medleaf gave it, and NLM did not."""
    right: int


class Scores(BaseModel, use_attribute_docstrings=True):
    total: Score
    nights: list[NightScore]
    """Oldest first. A night that brought no indexing for a tagged article is absent."""
    models: list[ModelScore]
    """Oldest first."""


class Scorecard(Scores):
    headings_since: date | None
    """`most_missed` and `most_wrong` cover the last 30 of `nights`. This is the first of those."""
    most_missed: list[HeadingScore]
    most_wrong: list[HeadingScore]


def read_scores(connection: Connection, *wanted: ColumnElement[bool]) -> Scores:
    rows = connection.execute(select(*scores.c["night", "model", "counts"]).where(*wanted)).all()
    return Scores(
        total=Score.of(rows),
        nights=[NightScore.of(group, night=night) for night, group in _grouped(rows, lambda row: row.night)],
        models=[ModelScore.of(group, model=model) for model, group in _grouped(rows, lambda row: row.model)],
    )


def read_scorecard(
    connection: Connection, *, model: str | None = None, since: date | None = None, until: date | None = None
) -> Scorecard:
    """Of one version's tags, or of all. Both nights are included."""
    if since and until and since > until:
        raise InputError(f"since ({since}) is later than until ({until})")
    wanted: list[ColumnElement[bool]] = [scores.c.night.between(since or date.min, until or date.max)]
    wanted += [scores.c.model == model] if model else []
    found = read_scores(connection, *wanted)
    first = next((one.night for one in found.nights[-HEADING_NIGHTS:]), None)
    recent = select(scores.c.headings).where(*wanted, scores.c.night >= (first or date.max))
    headings = _summed_headings(connection.scalars(recent.order_by(scores.c.night)))
    return Scorecard(
        **dict(found),
        headings_since=first,
        most_missed=_most(headings, "missed"),
        most_wrong=_most(headings, "wrong"),
    )


def _grouped(rows: Iterable[Any], key: Callable[[Any], Key]) -> list[tuple[Key, list[Any]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return sorted(groups.items())


def _summed_headings(packed: Iterable[bytes]) -> list[dict[str, Any]]:
    """A renamed heading gets its latest name. A month has a million entries, so they are added as arrays."""
    names: dict[str, str] = {}
    place: dict[str, int] = defaultdict(count().__next__)
    sums = np.zeros((3, 0), np.int64)
    for uis, latest_names, *counts in filter(None, map(unpack_headings, packed)):
        names.update(zip(uis, latest_names, strict=True))
        places = list(map(place.__getitem__, uis))
        sums = np.pad(sums, ((0, 0), (0, len(place) - sums.shape[1])))
        sums[:, places] += counts
    return [
        {"ui": ui, "name": names[ui], "missed": true - right, "wrong": given - right, "right": right}
        for ui, true, given, right in zip(place, *sums.tolist(), strict=True)
    ]


def _most(headings: list[dict[str, Any]], error: str) -> list[HeadingScore]:
    worst = nsmallest(LISTED_HEADINGS, headings, key=lambda heading: (-heading[error], heading["name"]))
    return [HeadingScore(**heading) for heading in worst if heading[error]]
