"""Which of the nightly run's records reach the scorecard, and how often."""

from dataclasses import replace

import pytest

from medleaf.errors import UnavailableError
from medleaf.store import cursor
from medleaf.store.scorecard import read_scorecard
from medleaf.worker.nightly import run_nightly
from tests.support.citations import all_stored
from tests.support.corpus import make_articles
from tests.support.nlm import citation, deletion

pytestmark = pytest.mark.slow

INDEXED = make_articles(8, 1)
UNINDEXED = [replace(article, headings=()) for article in INDEXED]


@pytest.fixture
def night(context, nlm):
    def night(number, records, state="succeeded"):
        nlm.publish(f"pubmed26n{number:04}", records)
        run = run_nightly(context)
        assert run.state == state
        with context.database.reading() as connection:
            card = read_scorecard(connection)
        assert {one.night for one in card.nights} <= {run.started.date()}
        return card.total

    return night


def test_the_earlier_tags_are_scored_once_whatever_nlm_sends_later(context, night):
    learned = make_articles(1, seed=101)[0]  # one of the tiny tagger's training articles
    first = [citation(pmid, UNINDEXED[pmid]) for pmid in range(4)] + [citation(4, INDEXED[4])]
    assert night(1, [*first, citation(learned.id, replace(learned, headings=()))]).scored == 0
    with context.database.reading() as connection:
        earlier = {pmid: {tag.ui for tag in one.prediction.tags} for pmid, one in all_stored(connection).items()}

    rewritten = replace(INDEXED[7], headings=INDEXED[1].headings)
    second = [
        citation(0, INDEXED[0]),
        citation(1, rewritten),
        citation(2, UNINDEXED[6]),  # revised, and still not indexed
        citation(4, INDEXED[5]),  # it came indexed
        citation(1, replace(rewritten, title="Revised again, maybe while it waits for the tagger")),
        citation(5, INDEXED[5]),  # never tagged before
        citation(learned.id, learned),
    ]
    total = night(2, second)
    true = [{heading.ui for heading in INDEXED[pmid].headings} for pmid in (0, 1)]
    part = total.parts["descriptors"]
    assert (total.scored, total.learned, total.unverified) == (2, 1, 0)
    assert (part.true, part.given) == (len(true[0]) + len(true[1]), len(earlier[0]) + len(earlier[1]))
    assert part.right == len(true[0] & earlier[0]) + len(true[1] & earlier[1])

    assert night(2, [*second, citation(0, INDEXED[3])]) == total  # published again
    assert night(3, [citation(0, UNINDEXED[0]), deletion(1)]) == total
    assert night(4, [citation(0, INDEXED[0]), citation(1, UNINDEXED[1])]) == total
    assert night(5, [citation(1, INDEXED[1])]) == total


def test_a_failed_batch_takes_its_scores_back_and_the_resumed_file_counts_it_once(night, monkeypatch):
    night(1, [citation(pmid, article) for pmid, article in enumerate(UNINDEXED)])
    second = [citation(pmid, article) for pmid, article in enumerate(INDEXED)]
    count_records, calls = cursor.count_records, []

    def fail_on_the_second_batch(*arguments):
        calls.append(count_records(*arguments))
        if len(calls) == 2:
            raise UnavailableError("the disk is full")

    monkeypatch.setattr(cursor, "count_records", fail_on_the_second_batch)
    assert night(2, second, "failed").scored == 4
    assert night(2, second).scored == 8
