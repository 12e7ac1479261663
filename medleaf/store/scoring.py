"""Writing the scorecard: when NLM's indexing arrives, it is compared with the tags that the article had until then.

A row's `headings` is JSON: five columns with a place in each for every descriptor: UI, name, true, given, right.
"""

import logging
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from operator import add
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, insert, select

from medleaf.checkpoints.learned import LearnedArticles, identities
from medleaf.checkpoints.registry import Registry, day_made
from medleaf.errors import CheckpointError, NotFoundError
from medleaf.pubmed.xml import Citation
from medleaf.store.articles import Stored, read_articles
from medleaf.store.schema import SCORE_COUNTS, scored, scores
from medleaf.tagger.agreement import compared_labels

log = logging.getLogger(__name__)

_VERSIONS_IN_MEMORY = 8  # 16 MB each


class Scorer:
    """Adds to the scorecard of one night."""

    def __init__(self, registry: Registry, night: date) -> None:
        self._registry, self._night = registry, night
        self._learned_by = lru_cache(_VERSIONS_IN_MEMORY)(self._load_learned)

    def add(self, connection: Connection, revisions: Iterable[tuple[Citation, Citation]]) -> None:
        """Each revision is a stored citation and NLM's record that replaces it. Call this in their transaction."""
        indexed = {new.pmid: new for old, new in revisions if new.article.headings and not old.article.headings}
        if not indexed:
            return
        done = set(connection.scalars(select(scored.c.pmid).where(scored.c.pmid.in_(indexed))))
        by_model: dict[str, list[Stored]] = defaultdict(list)
        for pmid, (_, prediction) in read_articles(connection, indexed.keys() - done).items():
            by_model[prediction.model].append(Stored(indexed[pmid], prediction))
        for model, articles in by_model.items():
            connection.execute(insert(scored), [{"pmid": citation.pmid} for citation, _ in articles])
            self._count(connection, model, articles)

    def _count(self, connection: Connection, model: str, articles: list[Stored]) -> None:
        key = scores.c.night == self._night, scores.c.model == model
        row = connection.execute(delete(scores).where(*key).returning(scores)).first()
        counts = Counter({name: getattr(row, name) if row else 0 for name in SCORE_COUNTS})
        headings = {entry[0]: entry for entry in zip(*unpack_headings(row.headings), strict=True)} if row else {}
        for citation, prediction in articles:
            counts[outcome := _outcome(citation, self._learned_by(model))] += 1
            if outcome != "scored":
                continue
            labels = compared_labels(citation.article, prediction)
            for part, (true, given) in labels.items():
                found = {"articles": 1, "true": len(true), "given": len(given), "right": len(true & given)}
                counts.update({f"{part}_{name}": number for name, number in found.items()})
            true, given = labels["descriptors"]
            names = {tag.ui: tag.name for tag in prediction.tags} | {h.ui: h.name for h in citation.article.headings}
            for ui, name in names.items():
                so_far = headings[ui][2:] if ui in headings else (0, 0, 0)
                headings[ui] = ui, name, *map(add, so_far, (ui in true, ui in given, ui in true and ui in given))
        packed = zlib.compress(to_json(list(zip(*headings.values(), strict=True))), 1)
        connection.execute(insert(scores), {"night": self._night, "model": model, "headings": packed, **counts})

    def _load_learned(self, model: str) -> LearnedArticles:
        try:
            return LearnedArticles.load(self._registry.open("tagger", model))
        except (CheckpointError, NotFoundError):
            log.warning("model %s is gone or damaged: only articles newer than it are scored", model)
            return LearnedArticles(unrecorded_until=day_made(model) or date.max)


def _outcome(citation: Citation, learned: LearnedArticles) -> str:
    if any(key in learned for key in identities(citation.article)):
        return "learned"
    if learned.unrecorded_until and (citation.entered or date.min) <= learned.unrecorded_until:
        return "unverified"
    return "scored"


def unpack_headings(packed: bytes) -> list[list[Any]]:
    """The five columns, or none if no article was scored."""
    columns: list[list[Any]] = from_json(zlib.decompress(packed))
    return columns
