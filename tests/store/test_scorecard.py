import shutil
from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError
from medleaf.store.articles import Stored, write_articles
from medleaf.store.scorecard import HEADING_NIGHTS, read_scorecard
from medleaf.store.scoring import Scorer
from medleaf.store.updates import apply_records
from medleaf.tagger.agreement import Agreement
from medleaf.tagger.prediction import Prediction, SuggestedConcept, SuggestedQualifier, Suggestion
from medleaf.training.tagger.sources import identity
from tests.support.citations import DAY, cite, tag
from tests.support.scorecard import OLD, score, simple

NEXT_DAY = DAY + timedelta(1)


def counts(part):
    return part.articles, part.true, part.given, part.right


def outcomes(connection):
    total = read_scorecard(connection).total
    return total.scored, total.learned, total.unverified


def test_each_part_is_scored_only_where_the_record_gives_it(connection):
    qualifiers = tuple(SuggestedQualifier(ui, "", 0.5, False) for ui in ("Q1", "Q2"))
    prediction = Prediction(
        OLD,
        (tag("D1", "Asthma", True, qualifiers), tag("D2", "Mice", True)),
        (Suggestion("", "Journal Article", 0.9), Suggestion("", "Review", 0.9)),
        (SuggestedConcept("C1", "", 0.9),),
    )
    headings = (Heading("D1", "Asthma", True, (Qualifier("Q1"),)), Heading("D3", "New in MeSH", False))
    types = ("Journal Article", "Review", "Meta-Analysis")
    whole = cite(1, "whole", headings=headings, publication_types=types, supplementary=(Concept("C1"),))
    bare = cite(2, "bare", headings=(Heading("D1", "Asthma"),))
    score(connection, [(whole, prediction), (bare, prediction), (cite(3, "", headings=headings[1:]), Prediction(OLD))])
    score(connection, [(cite(4, "no concept", headings=bare.article.headings, supplementary=()), prediction)])

    card = read_scorecard(connection)
    assert {name: counts(part) for name, part in card.total.parts.items()} == {
        "descriptors": (4, 5, 6, 3),
        "major": (1, 1, 2, 1),
        "qualifier_pairs": (1, 1, 2, 1),
        "publication_types": (1, 2, 1, 1),
        "supplementary": (2, 1, 2, 1),
    }
    descriptors = card.total.parts["descriptors"]
    assert (descriptors.precision, descriptors.recall, descriptors.f1) == (0.5, 0.6, 0.5455)
    assert [(one.name, one.missed) for one in card.most_missed] == [("New in MeSH", 2)]
    assert [(one.name, one.wrong) for one in card.most_wrong] == [("Mice", 3)]


def test_figures_are_by_night_and_by_version_and_can_be_narrowed(connection):
    later = "tagger-20250101-0000-bbbbbb"
    score(connection, [simple(1, true="A B", given="A"), simple(2, true="A", given="C", model=later)])
    score(connection, [simple(3, true="A", given="A", model=later)], night=NEXT_DAY)

    card = read_scorecard(connection)
    assert [(one.night, one.parts["descriptors"].f1) for one in card.nights] == [(DAY, 0.4), (NEXT_DAY, 1)]
    assert [(one.model, one.parts["descriptors"].f1) for one in card.models] == [(OLD, 0.6667), (later, 0.5)]
    assert card.total.parts["qualifier_pairs"].f1 is None
    assert [one.ui for one in read_scorecard(connection, model=OLD).most_missed] == ["B"]
    last = read_scorecard(connection, since=NEXT_DAY)
    assert (last.total.scored, last.most_missed, last.headings_since) == (1, [], NEXT_DAY)
    assert read_scorecard(connection, model=later, until=DAY).total.parts["descriptors"].f1 == 0
    assert read_scorecard(connection, model="other").nights == []
    with pytest.raises(InputError, match="later than until"):
        read_scorecard(connection, since=NEXT_DAY, until=DAY)


def test_the_lists_of_headings_cover_the_last_nights_of_the_selection(connection):
    for night in range(HEADING_NIGHTS + 1):
        score(connection, [simple(night, true="B" if night else "A", given="")], night=DAY + timedelta(night))
    card = read_scorecard(connection)
    assert (card.headings_since, [(one.ui, one.missed) for one in card.most_missed]) == (NEXT_DAY, [("B", 30)])
    assert [one.ui for one in read_scorecard(connection, until=DAY).most_missed] == ["A"]


@pytest.mark.parametrize("fate", ["kept", "removed", "damaged", "kept no record"])
def test_an_article_that_the_version_may_have_learned_from_never_counts(connection, tmp_path, fate):
    registry, learned = Registry(tmp_path), LearnedArticles()
    learned.add(1)
    write = (lambda folder: None) if fate == "kept no record" else learned.save
    version = registry.publish("tagger", write, seed=0, settings={}, data={}, scores={})
    if fate == "removed":
        shutil.rmtree(version.folder)
    elif fate == "damaged":
        next(version.folder.glob("learned*")).write_bytes(b"")
    made = version.manifest.created.date()
    entered = {1: made, 2: date(2020, 1, 1), 3: made + timedelta(1)}
    pairs = [simple(pmid, true="A", given="A", model=version.version) for pmid in entered]
    score(connection, [(replace(one, entered=entered[one.pmid]), tags) for one, tags in pairs], registry=registry)
    assert outcomes(connection) == ((2, 1, 0) if fate == "kept" else (1, 0, 2))
    assert read_scorecard(connection).total.parts["descriptors"].right == outcomes(connection)[0]


def test_a_version_inherits_the_doubt_about_an_ancestor_that_kept_no_record(connection, tmp_path):
    registry = Registry(tmp_path)
    version = registry.publish("tagger", lambda folder: None, seed=0, settings={}, data={}, scores={})
    made = version.manifest.created.date()
    for pmid in (3, 4):
        learned = LearnedArticles.load(version)
        learned.add(pmid)
        version = registry.publish("tagger", learned.save, seed=0, settings={}, data={}, scores={})
    entered = {1: made, 2: made + timedelta(1), 3: made + timedelta(1), 4: made}
    pairs = [simple(pmid, true="A", given="A", model=version.version) for pmid in entered]
    score(connection, [(replace(one, entered=entered[one.pmid]), tags) for one, tags in pairs], registry=registry)
    assert outcomes(connection) == (1, 2, 1)


@pytest.mark.parametrize("known_by", [{"doi": "10.1/a"}, {"title": "Pasted", "abstract": "With no PMID."}])
def test_an_article_that_was_learned_without_its_pmid_does_not_count(connection, tmp_path, known_by):
    registry, learned = Registry(tmp_path), LearnedArticles()
    learned.add(identity(Article(**known_by)))
    version = registry.publish("tagger", learned.save, seed=0, settings={}, data={}, scores={}).version
    (same, tags), other = (simple(pmid, true="A", given="A", model=version) for pmid in (1, 2))
    score(connection, [(replace(same, article=replace(same.article, **known_by)), tags), other], registry=registry)
    assert outcomes(connection) == (1, 1, 0)


def test_the_day_that_the_store_gives_an_undated_record_does_not_show_that_it_is_new(connection, tmp_path):
    pairs = [simple(pmid, true="A", given="A") for pmid in (1, 2)]
    write_articles(connection, {one.pmid: Stored(cite(one.pmid, "A title"), tags) for one, tags in pairs})
    records = [replace(pairs[0][0], entered=None), pairs[1][0]]
    apply_records(connection, records, 1, Scorer(Registry(tmp_path), DAY))
    assert outcomes(connection) == (1, 0, 1)


labels = st.sets(st.sampled_from("ABCDE"))
arrivals = st.lists(st.tuples(st.integers(1, 12), labels.filter(bool), labels, st.integers(0, 2)), max_size=12)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(arrivals)
def test_the_totals_are_those_of_each_articles_first_indexing(connection, arrivals):
    expected, seen = Agreement(), set()
    with connection.begin_nested() as example:
        for pmid, true, tags, night in arrivals:
            score(connection, [simple(pmid, true=" ".join(true), given=" ".join(tags))], night=DAY + timedelta(night))
            if pmid not in seen:
                expected.add(true, tags)
            seen.add(pmid)
        card = read_scorecard(connection)
        example.rollback()
    assert (card.total.scored, card.total.parts["descriptors"].f1 or 0) == (len(seen), expected.micro()["f1"])
    assert {one.ui: one.missed for one in card.most_missed} == expected.true - expected.right
    assert {one.ui: one.wrong for one in card.most_wrong} == expected.given - expected.right
