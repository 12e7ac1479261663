"""Articles that were stored under MeSH 2024 and 2025, searched under 2026."""

import pytest

from medleaf.article import Concept, Heading, Qualifier
from medleaf.store.articles import Stored, write_articles
from medleaf.store.search import search
from medleaf.store.terms import Search
from medleaf.tagger.prediction import Prediction
from tests.support.citations import cite
from tests.support.corpus import BY_NAME
from tests.support.editions import twice_upgraded


@pytest.fixture
def find(connection):
    def heading(name, *qualifiers):
        ui = BY_NAME[name].ui if name in BY_NAME else name
        return {"headings": (Heading(ui, name, False, tuple(Qualifier("Q", one) for one in qualifiers)),)}

    indexing = {
        1: heading("Asthma", "drug therapy") | {"publication_types": ("Randomized Controlled Trial",)},
        2: heading("Asthma", "pharmacotherapy") | {"publication_types": ("Randomized Trial",)},
        3: heading("Pneumonia"),
        4: heading("D000090002"),
        5: heading("Hypertension"),
        6: heading("Tamoxifen", "therapeutic use"),
        7: {"supplementary": (Concept("C000001", "zorbafen"),)},
        8: heading("D000090001"),
        9: heading("Interleukin-6"),
    }
    write_articles(connection, {n: Stored(cite(n, "", **fields), Prediction("")) for n, fields in indexing.items()})
    mesh = twice_upgraded()
    return lambda term: sorted(
        one.citation.pmid
        for one in search(connection, Search(all_of=[term], by="nlm").resolve(connection, mesh)).articles
    )


def test_each_name_finds_the_same_articles(find):
    for terms, expected in [
        ("Asthma; Wheezing Disease; Airway Disease; Lung Diseases", [1, 2]),
        ("Asthma/drug therapy; Airway Disease/pharmacotherapy; drug therapy[sh]; therapy[sh]", [1, 2]),
        ("Randomized Controlled Trial[pt]; Randomized Trial[pt]", [1, 2]),
        ("Pneumonia; D011014; Pneumonitis; Lung Inflammation; Infections[mh:noexp]", [3, 4]),
        ("Hypertension; Endocrine System Diseases", [5]),
        ("Cardiovascular Diseases; Organic Chemicals[mh:noexp]; Zorbafen[majr]; Zorbafen/therapy", []),
        ("tamoxifen; D013629; Tamoxifen/therapeutic use", [6]),
        ("Zorbafen; zorbafen[nm]; C000001[nm]", [7, 8]),
        ("Organic Chemicals", [6, 7, 8]),
        ("Interleukin-6; IL-6", [9]),
    ]:
        assert {term: find(term) for term in terms.split("; ")} == dict.fromkeys(terms.split("; "), expected)
