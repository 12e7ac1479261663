import random
from datetime import date, timedelta

import pytest

from medleaf.article import Concept, Heading, Qualifier
from medleaf.errors import InputError, NotFoundError
from medleaf.mesh.records import Descriptor, QualifierRecord
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.settings import Settings
from medleaf.store import index, search
from medleaf.store.articles import Stored, write_articles
from medleaf.store.citations import sort_key_of
from medleaf.store.database import Database
from medleaf.store.search import Condition, Query
from medleaf.store.terms import Search
from medleaf.tagger.prediction import Prediction, SuggestedConcept, SuggestedQualifier, Suggestion
from tests.support.citations import cite, tag
from tests.support.corpus import BY_NAME, DESCRIPTORS

FREQUENCY = {"a": 0.8, "b": 0.4, "c": 0.2, "d": 0.05, "e": 0.01, "f": 0}
DAYS = [date(2025, 12, 29) + timedelta(n) for n in range(12)]


def pmids(articles):
    return [stored.citation.pmid for stored in articles]


def test_after_any_writes_a_search_equals_a_plain_filter(database, monkeypatch):
    monkeypatch.setattr(index, "BLOCK_ARTICLES", 20)
    monkeypatch.setattr(search, "WINDOW_BLOCKS", 2)
    monkeypatch.setattr(search, "COUNTED_EXACTLY", 40)
    rng = random.Random(0)
    everyone, store = rng.sample(range(10**9), 200), {}

    def article(pmid, days):
        tags = tuple(tag(ui, major=rng.random() < 0.4) for ui, share in FREQUENCY.items() if rng.random() < share)
        return Stored(cite(pmid, "", entered=rng.choice(days)), Prediction("first", tags))

    for night in range(10):
        written = {pmid: article(pmid, DAYS[night : night + 3]) for pmid in everyone[20 * night :][:20]}
        written |= {pmid: rng.choice([None, article(pmid, DAYS[: night + 3])]) for pmid in rng.sample(everyone, 5)}
        with database.writing() as connection:
            write_articles(connection, written)
        store |= written
    newest_first = sorted(filter(None, store.values()), key=lambda stored: -sort_key_of(stored.citation))

    def conditions(most):
        return [
            Condition({f"m:{ui}" for ui in rng.sample(list(FREQUENCY), rng.randint(1, 3))}, rng.random() < 0.3)
            for _ in range(rng.randint(0, most))
        ]

    def meets(stored, condition):
        return any(f"m:{tag.ui}" in condition.terms and tag.major >= condition.major for tag in stored.prediction.tags)

    exact = set()
    for _ in range(30):
        dates = {"since": rng.choice([None, *DAYS[:4]]), "until": rng.choice([None, None, *DAYS[6:]])}
        query = Query(required=list(filter(None, [conditions(1), conditions(2)])), excluded=conditions(1), **dates)
        expected = [
            stored
            for stored in newest_first
            if (query.since or date.min) <= stored.citation.entered <= (query.until or date.max)
            and all(any(meets(stored, one) for one in group) for group in query.required)
            and not any(meets(stored, one) for one in query.excluded)
        ]
        found, after, limit = [], None, rng.choice([13, 50, 500])
        with database.reading() as connection:
            while (page := search.search(connection, query, after=after, limit=limit)).articles:
                assert page.total == len(expected) if page.exact else 40 <= page.total <= len(expected)
                exact.add(page.exact)
                found += page.articles
                after = sort_key_of(found[-1].citation)
        assert found == expected
        assert sorted(pmids(search.every_match(database, query))) == sorted(pmids(expected))
    assert exact == {True, False}


def test_a_condition_can_have_more_terms_than_a_statement_has_parameters(connection):
    write_articles(connection, {1: Stored(cite(1, ""), Prediction("first", (tag("D7"), tag("it's"))))})
    query = Query(required=[[Condition({f"m:D{n}" for n in range(70_000)})], [Condition({"m:it's"})]])
    assert pmids(search.search(connection, query).articles) == [1]


MESH = Thesaurus(
    [
        *DESCRIPTORS,
        Descriptor("D016430", "Clinical Trial", ("V03.175.250",), ()),
        Descriptor("D1", "A/B [test]", ("Z01",), ()),
    ],
    2024,
    [
        QualifierRecord("Q000628", "therapy", ("Y11",), "TH"),
        QualifierRecord("Q000188", "drug therapy", ("Y11.020",), "DT"),
    ],
)


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    """Search four articles. Each has the same indexing from `by`, and none from the other indexer."""
    indexing = {
        1: ([("Asthma", True, [("drug therapy", True), ("therapy", False)])], ["Randomized Controlled Trial"], []),
        2: ([("Lung Diseases", True, [("therapy", False)]), ("Child", False, [])], ["Clinical Trial"], []),
        3: ([("Asthma", False, []), ("Hypertension", False, [("novel", False)])], ["Preprint"], ["tirzepatide"]),
        4: ([("D099999", False, []), ("D1", False, [])], [], []),
    }
    stored = {"medleaf": {}, "nlm": {}}
    for pmid, (headings, types, concepts) in indexing.items():
        headings = [(BY_NAME[name].ui if name in BY_NAME else name, *rest) for name, *rest in headings]
        tags = [
            tag(ui, "", major, tuple(SuggestedQualifier("Q", n, 0.5, m) for n, m in qs)) for ui, major, qs in headings
        ]
        suggested = (
            [Suggestion("D", name, 0.5) for name in types],
            [SuggestedConcept("C9", name, 0.5) for name in concepts],
        )
        stored["medleaf"][pmid] = Stored(cite(pmid, ""), Prediction("first", tuple(tags), *map(tuple, suggested)))
        nlm = {
            "headings": tuple(
                Heading(ui, "", major, tuple(Qualifier("Q", *q) for q in qs)) for ui, major, qs in headings
            ),
            "publication_types": tuple(types),
            "supplementary": tuple(Concept("C9", name) for name in concepts),
        }
        stored["nlm"][pmid + 10] = Stored(cite(pmid + 10, "", **nlm), Prediction("first"))
    with Database(Settings(home=tmp_path_factory.mktemp("home"))) as database, database.writing() as connection:
        write_articles(connection, stored["medleaf"] | stored["nlm"])
        yield lambda **given: sorted(
            pmids(search.search(connection, Search(**given).resolve(connection, MESH)).articles)
        )


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("bronchial ASTHMA", [1, 3]),
        ("d008171", [1, 2, 3]),
        ("Lung Diseases[mh:noexp]", [2]),
        ('"Lung Diseases"[MeSH Terms]', [1, 2, 3]),
        ("Lung Diseases [majr]", [1, 2]),
        ("Lung Diseases[Majr:NoExp]", [2]),
        ("Lung Diseases/therapy", [1, 2]),
        ("Lung Diseases / DT", [1]),
        ("Asthma/therapy[majr:noexp]", []),
        ("Asthma/drug therapy[majr]", [1]),
        ("Lung Diseases/therapy[majr:noexp]", [2]),
        ("Hypertension/therapy", []),
        ("drug therapy[sh]", [1]),
        ("Clinical Trial[pt]", [1, 2]),
        ("clinical trial[pt:noexp]", [2]),
        ("A/B [test]", [4]),
        ("Asthma[majr] OR Child", [1, 2]),
        # Newer than the model's MeSH, but on a stored article
        ("d099999", [4]),
        ("Hypertension/Novel", [3]),
        ("preprint[pt]", [3]),
        ("Tirzepatide[nm]", [3]),
        ("C9[Supplementary Concept]", [3]),
    ],
)
def test_a_term_is_read_as_pubmed_reads_it(find, term, expected):
    assert find(all_of=[term]) == expected
    assert find(all_of=[term], by="nlm") == [pmid + 10 for pmid in expected]


@pytest.mark.parametrize(
    ("term", "error", "message"),
    [
        ("lung canc", NotFoundError, "no heading 'lung canc'. Did you mean: Lung Neoplasms"),
        ("Acetylsalicilic acid", NotFoundError, "Did you mean: Aspirin"),
        ("Hypertensoin", NotFoundError, "Did you mean: Hypertension"),
        ("Asthma/drug terapy", NotFoundError, "no qualifier 'drug terapy'. Did you mean: drug therapy"),
        ("Clinical Trail[pt]", NotFoundError, "Did you mean: Clinical Trial"),
        ("nothing[nm]", NotFoundError, "no supplementary concept"),
        ("[sh]", NotFoundError, "no qualifier"),
        pytest.param(" OR ".join(["Asthma"] * 101), InputError, "at most 100 terms", id="101"),
        pytest.param("[" + " " * 400, InputError, "at most 400 characters", id="long"),
        ("Asthma[tiab]", InputError, r"\[tiab\] is not one of \[mh\]"),
    ],
)
def test_an_unknown_term_is_named_with_suggestions(find, term, error, message):
    with pytest.raises(error, match=message):
        find(none_of=[term])
