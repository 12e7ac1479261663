"""Reading the scorecard: how Medleaf's tags compared with NLM's indexing, by night and by model version.

The docstrings of the fields are also the API's documentation.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from heapq import nsmallest
from itertools import count
from typing import Any, Self

import numpy as np
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from medleaf.errors import InputError
from medleaf.store.schema import PART_COUNTS, SCORE_COUNTS, scores
from medleaf.store.scoring import unpack_headings
from medleaf.tagger.agreement import PARTS, Part, precision_recall_f1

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
    """Left out, because the version's record of what it learned is gone or incomplete, and it may have seen them."""
    parts: dict[Part, PartScore]

    @classmethod
    def of(cls, sums: Mapping[Any, Any]) -> Self:
        """From the sums of the columns of `scores`."""
        counts = {part: {name: sums[f"{part}_{name}"] for name in PART_COUNTS} for part in PARTS}
        parts = {part: n | precision_recall_f1(n["true"], n["given"], n["right"]) for part, n in counts.items()}
        return cls.model_validate({**sums, "parts": parts})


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
    """The database adds the rows up: with a new version each night, a year has tens of thousands."""
    sums = [func.sum(scores.c[name]).label(name) for name in SCORE_COUNTS]
    nights, models = (
        connection.execute(select(key, *sums).where(*wanted).group_by(key).order_by(key)).mappings().all()
        for key in (scores.c.night, scores.c.model)
    )
    return Scores(
        total=Score.of({name: sum(night[name] for night in nights) for name in SCORE_COUNTS}),
        nights=list(map(NightScore.of, nights)),
        models=list(map(ModelScore.of, models)),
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


def _summed_headings(packed: Iterable[bytes]) -> list[dict[str, Any]]:
    """A renamed heading gets its latest name. A month has a million entries, so they are added as arrays."""
    names: dict[str, str] = {}
    place: dict[str, int] = defaultdict(count().__next__)
    places, counts = array("i"), [array("i") for _ in ("true", "given", "right")]
    for uis, latest_names, *columns in filter(None, map(unpack_headings, packed)):
        names.update(zip(uis, latest_names, strict=True))
        places.extend(map(place.__getitem__, uis))
        for so_far, column in zip(counts, columns, strict=True):
            so_far.fromlist(column)
    sums = (np.bincount(places, column).astype(int).tolist() for column in counts)
    return [
        {"ui": ui, "name": names[ui], "missed": true - right, "wrong": given - right, "right": right}
        for ui, true, given, right in zip(place, *sums, strict=True)
    ]


def _most(headings: list[dict[str, Any]], error: str) -> list[HeadingScore]:
    worst = nsmallest(LISTED_HEADINGS, headings, key=lambda heading: (-heading[error], heading["name"]))
    return [HeadingScore(**heading) for heading in worst if heading[error]]
