import random
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select

from medleaf.article import Concept, Heading, Qualifier
from medleaf.errors import NotFoundError
from medleaf.pubmed.xml import Citation, Deletion
from medleaf.store import backlog, index, schema
from medleaf.store.articles import get_article, list_changes, tagged_by_others
from medleaf.store.citations import sort_key_of
from medleaf.store.counters import read_counter
from medleaf.store.search import Condition, Query, search
from medleaf.store.updates import apply_records
from tests.support.citations import DAY, all_stored, cite, store_backlog, tag_by_title


def stored(connection):
    found = all_stored(connection).items()
    return {pmid: (one.citation.article.title, [tag.ui for tag in one.prediction.tags]) for pmid, one in found}


def test_an_article_appears_only_with_its_tags(connection):
    assert apply_records(connection, [cite(1, "a b")], 1).counts == {"new": 1}
    with pytest.raises(NotFoundError):
        get_article(connection, 1)
    store_backlog(connection)
    assert apply_records(connection, [cite(1, "c")], 2).counts == {"changed": 1}
    assert stored(connection) == {1: ("a b", ["a", "b"])}
    store_backlog(connection)
    assert stored(connection) == {1: ("c", ["c"])}


def test_a_revision_with_the_same_text_is_not_tagged_again(connection):
    apply_records(connection, [cite(1, "a")], 1)
    store_backlog(connection)
    earlier = date(2020, 2, 29)
    revision = cite(1, "a", entered=earlier, journal="Renamed", headings=(Heading("D1", "One", True),))
    assert apply_records(connection, [revision], 2).counts == {"unchanged": 1}
    assert backlog.waiting_chunks(connection) == []
    query = Query(required=[[Condition({"m:a"})], [Condition({"n:D1"})]], since=earlier, until=earlier)
    assert [one.citation for one in search(connection, query).articles] == [revision]


def test_a_record_that_comes_again_as_it_was_is_no_change(connection):
    for file_number in (1, 2):
        apply_records(connection, [cite(1, "a", authors=("Doe, Jo",), supplementary=()), Deletion(2)], file_number)
        store_backlog(connection)
    assert [change.sequence for change in list_changes(connection, after=0, limit=9)] == [1]


def test_a_record_with_no_date_keeps_the_one_it_has_or_gets_todays(connection):
    before = datetime.now(UTC).date()
    apply_records(connection, [cite(1, "a"), cite(1, "b", entered=None), cite(2, "c", entered=None)], 1)
    store_backlog(connection)
    assert get_article(connection, 1).citation.entered == DAY
    assert get_article(connection, 2).citation.entered >= before


@pytest.mark.parametrize(
    ("steps", "title"),
    [
        ([(2, cite(1, "new")), (1, cite(1, "old"))], "new"),
        ([(1, cite(1, "second", 2)), (2, cite(1, "first", 1))], "second"),
        ([(2, cite(1, "first", 1)), (1, cite(1, "second", 2))], "second"),
        ([(2, Deletion(1)), (1, cite(1, "old"))], None),
        ([(2, cite(1, "back")), (1, Deletion(1))], "back"),
        ([(1, cite(1, "gone")), (1, Deletion(1)), (2, cite(1, "back"))], "back"),
        ([(1, cite(1, "second", 2)), (2, Deletion(1, 1))], "second"),
        ([(1, cite(1, "second", 2)), (2, Deletion(1, 2)), (3, cite(1, "first", 1))], "first"),
        ([(1, cite(1, "first", 1)), (2, cite(1, "second", 2)), (3, Deletion(1, 2))], "first"),
        ([(1, cite(1, "second", 2)), (2, cite(1, "mended", 1)), (3, Deletion(1, 2))], "mended"),
        ([(1, cite(1, "first", 1)), (2, cite(1, "second", 2)), (3, Deletion(1, 1)), (4, Deletion(1, 2))], None),
    ],
)
def test_which_record_wins(connection, steps, title):
    for file_number, record in steps:
        apply_records(connection, [record], file_number)
        store_backlog(connection)
    assert stored(connection) == ({1: (title, [title])} if title else {})


def test_tagging_again_never_brings_back_older_text(connection):
    apply_records(connection, [cite(1, "a"), cite(2, "a"), cite(3, "a"), cite(4, "a")], 1)
    store_backlog(connection)
    apply_records(connection, [cite(1, "before")], 2)
    backlog.add_stored(connection, tagged_by_others(connection, "second", after=0, limit=10))
    chunk = backlog.waiting_chunks(connection)[-1]
    tagged = tag_by_title(backlog.read_chunk(connection, chunk), "second")
    apply_records(connection, [cite(2, "after"), Deletion(3)], 3)
    backlog.store_chunk(connection, chunk, tagged)
    store_backlog(connection)
    assert stored(connection) == {1: ("before", ["before"]), 2: ("after", ["after"]), 4: ("a", ["a"])}
    assert tagged_by_others(connection, "second", after=0, limit=10) == [1, 2]


def test_a_chunk_that_is_stored_twice_counts_once(connection):
    apply_records(connection, [cite(1, "a"), cite(2, "")], 1)
    [chunk] = backlog.waiting_chunks(connection)
    tagged = tag_by_title(backlog.read_chunk(connection, chunk))
    backlog.store_chunk(connection, chunk, tagged)
    backlog.store_chunk(connection, chunk, tag_by_title({1: cite(1, "a"), 2: cite(2, "")}, "late"))
    assert read_counter(connection, "articles_tagged") == 2
    assert get_article(connection, 1).prediction.model == "first"


def plain_terms(by, headings, types, concepts):
    """Each term of the index, and whether it is a major topic, by the definition."""
    found = [(index.type_term(by, name), False) for name in types]
    found += [(index.concept_term(by, text), False) for one in concepts for text in (one.ui, one.name)]
    for heading in headings:
        found.append((index.heading_term(by, heading.ui), heading.major))
        alone = heading.major and not any(one.major for one in heading.qualifiers)
        for one in heading.qualifiers:
            found.append((index.heading_term(by, heading.ui, one.name), one.major or alone))
            found.append((index.heading_term(by, "", one.name), False))
    return {term: (term, True) in found for term, _ in found}


def test_after_any_revisions_the_index_and_the_changes_are_those_of_the_articles(connection):
    rng = random.Random(0)

    def some(make):
        return tuple(make(rng.choice("xyz"), rng.choice([True, False, None])) for _ in range(rng.randint(0, 2)))

    def record(pmid):
        indexing = {
            "headings": some(lambda ui, major: Heading(ui, ui, major, some(lambda q, star: Qualifier(q, q, star)))),
            "publication_types": some(lambda name, _: name),
            "supplementary": some(lambda ui, _: Concept(ui, ui * 2)),
        }
        revised = cite(pmid, rng.choice(["a", "a", "a", "a b"]), entered=rng.choice([DAY, DAY, date(2020, 2, 29)]))
        kept = {name: getattr(latest.get(pmid, revised).article, name) for name in indexing}
        fields = kept | dict(rng.sample(sorted(indexing.items()), rng.randint(0, 2)))
        return replace(revised, article=replace(revised.article, **fields), status=rng.choice(["", "MEDLINE"]))

    latest = {}
    for file_number in range(25):
        before, last_change = dict(latest), read_counter(connection, "changes")
        latest |= (records := {pmid: record(pmid) for pmid in rng.sample(range(6), 4)})
        latest.pop(gone := rng.randrange(12), None)
        queued = apply_records(connection, [*records.values(), Deletion(gone)], file_number).queued
        assert queued == {chunk: backlog.read_chunk(connection, chunk) for chunk in backlog.waiting_chunks(connection)}
        store_backlog(connection)

        assert all_stored(connection) == tag_by_title(latest)
        changed = {change.pmid for change in list_changes(connection, after=last_change, limit=99)}
        assert changed == {pmid for pmid in range(6) if before.get(pmid) != latest.get(pmid)}
        expected = []
        for citation, prediction in tag_by_title(latest).values():
            one = citation.article
            terms = plain_terms("nlm", one.headings, one.publication_types, one.supplementary or ())
            terms |= plain_terms("medleaf", prediction.tags, (), ()) | {index.EVERY_ARTICLE: False}
            expected += [(term, 2 * sort_key_of(citation) + major) for term, major in terms.items()]
        rows = connection.execute(select(schema.postings))
        assert sorted((row.term, n) for row in rows for n in memoryview(row.entries).cast("q")) == sorted(expected)


pmids = versions = st.integers(1, 2)
records = st.builds(cite, pmids, st.sampled_from("abc"), versions) | st.builds(Deletion, pmids, versions)


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(files=st.lists(st.lists(records, min_size=1, max_size=4), min_size=1, max_size=5), data=st.data())
def test_any_order_of_files_and_workers_gives_the_same_store(connection, files, data):
    latest = {(record.pmid, record.version): record for file in files for record in file}
    live = [record for _, record in sorted(latest.items()) if isinstance(record, Citation)]
    expected = {record.pmid: (record.article.title, [record.article.title]) for record in live}

    with connection.begin_nested() as example:
        in_flight = []
        for number, file in data.draw(st.permutations(list(enumerate(files)))):
            apply_records(connection, file, number)
            for chunk in backlog.waiting_chunks(connection):
                in_flight.append((chunk, tag_by_title(backlog.read_chunk(connection, chunk))))
            for delivery in data.draw(st.lists(st.sampled_from(in_flight), max_size=3)) if in_flight else ():
                backlog.store_chunk(connection, *delivery)
            assert all(tags == [title] for title, tags in stored(connection).values())
        store_backlog(connection)
        found = stored(connection)
        example.rollback()
    assert found == expected
