"""Writing the scorecard: when NLM's indexing arrives, it is compared with the tags that the article had until then.

A row of `scores` has these, as JSON:
  counts    "articles": [scored, learned, unverified], and for each part: [articles, true, given, right]
  headings  five columns, with a place in each for every descriptor: UI, name, true, given, right
"""

import logging
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from operator import add
from typing import Any, Literal, get_args

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, delete, insert, select

from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry, day_made
from medleaf.errors import CheckpointError, NotFoundError
from medleaf.pubmed.xml import Citation
from medleaf.store.articles import Stored, read_articles
from medleaf.store.schema import scored, scores
from medleaf.tagger.agreement import PARTS, compared_labels

log = logging.getLogger(__name__)

Outcome = Literal["scored", "learned", "unverified"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_VERSIONS_IN_MEMORY = 8  # 16 MB each


class Scorer:
    """Adds to the scorecard of one night."""

    def __init__(self, registry: Registry, night: date) -> None:
        self._registry, self._night = registry, night
        self._learned_by = lru_cache(_VERSIONS_IN_MEMORY)(self._load_learned)

    def add(self, connection: Connection, revisions: Iterable[tuple[Citation, Citation]]) -> None:
        """Each revision is a stored citation and its successor. Call this in the transaction that applies them."""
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
        counts = row.counts if row else {"articles": [0] * len(OUTCOMES)} | {part: [0] * 4 for part in PARTS}
        headings = {entry[0]: entry for entry in zip(*unpack_headings(row.headings), strict=True)} if row else {}
        outcomes: Counter[Outcome] = Counter()
        for citation, prediction in articles:
            outcomes[outcome := self._outcome(model, citation)] += 1
            if outcome != "scored":
                continue
            labels = compared_labels(citation.article, prediction)
            for part, (true, given) in labels.items():
                counts[part] = list(map(add, counts[part], (1, len(true), len(given), len(true & given))))
            true, given = labels["descriptors"]
            names = {tag.ui: tag.name for tag in prediction.tags} | {h.ui: h.name for h in citation.article.headings}
            for ui, name in names.items():
                so_far = headings[ui][2:] if ui in headings else (0, 0, 0)
                headings[ui] = ui, name, *map(add, so_far, (ui in true, ui in given, ui in true and ui in given))
        counts["articles"] = list(map(add, counts["articles"], (outcomes[name] for name in OUTCOMES)))
        packed = zlib.compress(to_json(list(zip(*headings.values(), strict=True))), 1)
        connection.execute(insert(scores).values(night=self._night, model=model, counts=counts, headings=packed))

    def _outcome(self, model: str, citation: Citation) -> Outcome:
        if (learned := self._learned_by(model)) is not None:
            return "learned" if citation.pmid in learned else "scored"
        # With no record of what it learned, only an article that is younger than the version is surely new to it.
        made = day_made(model)
        return "scored" if made and citation.entered and citation.entered > made else "unverified"

    def _load_learned(self, model: str) -> LearnedArticles | None:
        """None if the version is gone or damaged, or kept no record."""
        try:
            checkpoint = self._registry.open("tagger", model)
            return LearnedArticles.load(checkpoint) if LearnedArticles.is_kept_by(checkpoint) else None
        except (CheckpointError, NotFoundError):
            log.warning("model %s is gone or damaged: only articles newer than it are scored", model)
            return None


def unpack_headings(packed: bytes) -> list[list[Any]]:
    """The five columns, or none if no article was scored."""
    columns: list[list[Any]] = from_json(zlib.decompress(packed))
    return columns
