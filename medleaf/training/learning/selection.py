"""Reads what a model has not learned from out of the store, into corpora on disk and a hold-out."""

import heapq
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, compress, count, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from xxhash import xxh3_64_intdigest

from medleaf.article import Article, Heading
from medleaf.checkpoints.learned import LearnedArticles, identities
from medleaf.store.arrivals import every_arrival
from medleaf.store.articles import read_citations
from medleaf.store.corrections import list_corrections
from medleaf.store.database import Database
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions
from medleaf.training.learning.doubts import Doubts
from medleaf.training.learning.screening import Screened, screen, screen_corrections
from medleaf.training.tagger.corpus import write_corpus
from medleaf.training.tagger.targets import Labeller, PartlyLabelled, Record

log = logging.getLogger(__name__)

HOLD_OUT_ONE_IN = 10
ROUND = 10_000
"""The most records that are counted and trained on together. Memory follows this, and not the store's size."""
_MOST_HELD_OUT = 3_000
_SCREENED_TOGETHER, _LEAST_SCREENED = 500, 100
_FILE = "selection.json"
_Item = TypeVar("_Item")


def is_held_out(key: int | str) -> bool:
    """By a PMID, or by the text of a correction that has none. The same in every run."""
    return _hash(key) % HOLD_OUT_ONE_IN == 0


def _hash(key: int | str) -> int:
    return xxh3_64_intdigest(f"hold out {key}".encode())


class Selection(BaseModel):
    """Its folder also holds a corpus for each round, and the `LearnedArticles` of the model that they will give."""

    rounds: int = 0
    counts: Counter[str] = Counter()
    """The `articles` and `corrections` to learn from, and the `doubtful` ones that are passed over."""
    held_out: list[Article] = []
    held_out_corrections: list[PartlyLabelled] = []
    earlier: list[Article] = []
    """Of those that were held out when an ancestor of the model was promoted."""

    @classmethod
    def read(cls, folder: Path) -> "Selection":
        return cls.model_validate_json((folder / _FILE).read_bytes())


class _Sample:
    """The PMIDs with the lowest hashes: a fair sample of any number of them."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int]] = []

    def add(self, pmid: int) -> None:
        (heapq.heappush if len(self._heap) < _MOST_HELD_OUT else heapq.heappushpop)(self._heap, (-_hash(pmid), pmid))

    def __iter__(self) -> Iterator[int]:
        return (pmid for _, pmid in sorted(self._heap))


@dataclass(frozen=True)
class Selector:
    """It adds these keys to `learned`, where KEY is an article's PMID, DOI or text:

    - `KEY`: the text was learned from, and `corrected KEY`: at first from a correction alone;
    - `indexed PMID`: NLM's indexing of such a text was learned afterwards;
    - `held out KEY`: an article was held out, so it is not new to a later run, and none learns its corrections;
    - `correction ID`: that correction was used.
    """

    database: Database
    tagger: Tagger
    learned: LearnedArticles
    doubts: Doubts
    _seen: LearnedArticles = field(default_factory=LearnedArticles, init=False)
    """The texts that this run has a record of, and so takes no further correction for."""

    def write(self, folder: Path) -> None:
        selection, held_out, earlier = Selection(), _Sample(), _Sample()
        labeller = Labeller(self.tagger.mesh)
        corrections = self._with_scores(self._corrections(selection))
        records: Iterator[Record] = chain(self._articles(selection, held_out, earlier), corrections)
        for selection.rounds in count():
            if (first := next(records, None)) is None:
                break
            (corpus := folder / str(selection.rounds)).mkdir()
            write_corpus(corpus, chain([first], islice(records, ROUND - 1)), labeller)
            log.info("Read %d articles and corrections", selection.counts["articles"] + selection.counts["corrections"])
        selection.held_out, selection.earlier = ([*self._indexed(some).values()] for some in (held_out, earlier))
        (folder / _FILE).write_text(selection.model_dump_json(exclude_defaults=True), encoding="utf-8")
        self.learned.save(folder)

    def _articles(self, selection: Selection, held_out: _Sample, earlier: _Sample) -> Iterator[Article]:
        for pmid, article in self._sound_articles(selection, earlier):
            for key in identities(article):
                self._seen.add(key)
            if is_held_out(pmid):
                for key in (str(pmid), *identities(article)):
                    self.learned.add(f"held out {key}")
                held_out.add(pmid)
            else:
                self.learned.add(f"indexed {pmid}" if pmid in self.learned else pmid)
                selection.counts["articles"] += 1
                yield article

    def _sound_articles(self, selection: Selection, earlier: _Sample) -> Iterator[tuple[int, Article]]:
        """Small files are judged alone and then together, since some signs need many articles."""

        def sound(block: list[tuple[int, Article]]) -> list[tuple[int, Article]]:
            screened = screen(self.tagger, [article for _, article in block])
            self._note_doubts(selection, block, screened, f"articles from PMID {block[0][0]} on")
            return list(compress(block, screened.sound))

        pooled: list[tuple[int, Article]] = []
        for pmids in _by_file(self._arrivals(earlier)):
            for block in _blocks(self._new_articles(pmids)):
                if len(block) >= _LEAST_SCREENED:
                    yield from sound(block)
                elif len(pooled := pooled + sound(block)) >= _LEAST_SCREENED:
                    yield from sound(pooled)
                    pooled = []
        yield from sound(pooled) if pooled else ()

    def _note_doubts(
        self, selection: Selection, block: Sequence[tuple[int | str, Article]], screened: Screened, what: str
    ) -> None:
        doubted = [one for one, sound in zip(block, screened.sound, strict=True) if not sound]
        if screened.fault:
            log.warning("Passing over %d %s: %s", len(doubted), what, screened.fault)
        self.doubts.add(doubted)
        selection.counts["doubtful"] += len(doubted)

    def _is_spent(self, key: int | str, pmid: int) -> bool:
        """A text that was learned from a correction alone can still teach NLM's indexing, but cannot be held out."""
        return key in self.learned and (
            f"corrected {key}" not in self.learned or f"indexed {pmid}" in self.learned or is_held_out(pmid)
        )

    def _arrivals(self, earlier: _Sample) -> Iterator[tuple[int, int]]:
        for file, pmid in every_arrival(self.database):
            if self._is_spent(pmid, pmid):
                continue
            if is_held_out(pmid) and f"held out {pmid}" in self.learned:
                earlier.add(pmid)
            else:
                yield file, pmid

    def _new_articles(self, pmids: Iterator[int]) -> Iterator[tuple[int, Article]]:
        while page := list(islice(pmids, 1000)):
            for pmid, article in self._indexed(page).items():
                # It may have been learned without its PMID.
                if (
                    not any(self._is_spent(key, pmid) for key in identities(article))
                    and (pmid, article) not in self.doubts
                ):
                    yield pmid, article

    def _indexed(self, pmids: Iterable[int]) -> dict[int, Article]:
        """Those with headings, and only the fields that learning reads."""
        with self.database.reading() as connection:
            found = {pmid: one.article for pmid, one in read_citations(connection, list(pmids)).items()}
        return {
            pmid: replace(one, headings=self._current(one.headings), authors=(), affiliations=())
            for pmid, one in found.items()
            if one.headings and (one.title or one.abstract)
        }

    def _current(self, headings: Iterable[Heading]) -> tuple[Heading, ...]:
        """A heading that a MeSH upgrade removed gives way to its successor."""
        mesh = self.tagger.mesh
        found = ((one, None if one.ui in mesh.index else mesh.find(one.ui)) for one in headings)
        return tuple(one if index is None else replace(one, ui=mesh.descriptors[index].ui) for one, index in found)

    def _corrections(self, selection: Selection) -> Iterator[PartlyLabelled]:
        for block in _blocks(self._new_corrections()):
            screened = screen_corrections(self.tagger, [record.article for _, record in block])
            self._note_doubts(selection, [(name, record.article) for name, record in block], screened, "corrections")
            for name, record in compress(block, screened.sound):
                self.learned.add(name)
                keys = list(identities(record.article))
                unlearned = [key for key in keys if key not in self.learned]
                if unlearned == keys and (is_held_out(keys[0]) or any(f"held out {k}" in self.learned for k in keys)):
                    if len(selection.held_out_corrections) < _MOST_HELD_OUT:
                        selection.held_out_corrections.append(record)
                    continue
                for key in unlearned:
                    self.learned.add(key)
                    self.learned.add(f"corrected {key}")
                selection.counts["corrections"] += 1
                yield record

    def _new_corrections(self) -> Iterator[tuple[str, PartlyLabelled]]:
        """Newest first, since of two for one text the later stands. One for an article of this run waits."""
        after = None
        while True:
            with self.database.reading() as connection:
                page = list_corrections(connection, after=after, limit=200)
            if not page:
                return
            after = page[-1].number
            for saved in page:
                correction, name = saved.correction, f"correction {saved.id}"
                article = replace(correction.article, headings=self._current(correction.applicable))
                is_first = not any(key in self._seen for key in identities(article))
                for key in identities(article):
                    self._seen.add(key)
                if is_first and name not in self.learned and (name, article) not in self.doubts:
                    yield name, PartlyLabelled(article, self._current(correction.rejected))

    def _with_scores(self, records: Iterator[PartlyLabelled]) -> Iterator[PartlyLabelled]:
        while chunk := list(islice(records, 256)):
            tagged = self.tagger.tag([one.article for one in chunk], TagOptions(threshold=0))
            for record, tags in zip(chunk, tagged, strict=True):
                yield replace(record, scores={tag.ui: tag.score for tag in tags})


def _by_file(arrivals: Iterable[tuple[int, int]]) -> Iterator[Iterator[int]]:
    """Each file's PMIDs. The backlog and `retag` write the articles of several files in among each other."""
    # The empty name opens a temporary database on disk, so memory does not grow with the store.
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE arrivals (file, pmid)")
        spool.executemany("INSERT INTO arrivals VALUES (?, ?)", arrivals)
        for _, rows in groupby(spool.execute("SELECT * FROM arrivals ORDER BY file, rowid"), itemgetter(0)):
            yield (pmid for _, pmid in rows)


def _blocks(items: Iterator[_Item]) -> Iterator[list[_Item]]:
    """A few are hard to judge, so the last block takes in what remains."""
    block = list(islice(items, _SCREENED_TOGETHER))
    while len(following := list(islice(items, _SCREENED_TOGETHER))) == _SCREENED_TOGETHER:
        yield block
        block = following
    if block:
        yield block + following
