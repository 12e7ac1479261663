import pytest

from benchmarks.strategy_evaluator import Collection
from medleaf.article import Article, Concept, Heading
from medleaf.errors import NotFoundError
from tests.support.corpus import BY_NAME, make_mesh

RECORDS = [
    Article(title="Cats with back", abstract="Pain.", headings=(Heading(BY_NAME["Asthma"].ui),)),
    Article(title="A cat", keywords=("Back-pain",), supplementary=(Concept("C000001", "zorbafen"),)),
    Article(title="Zorbafen for painful backs", publication_types=("Randomized Controlled Trial",)),
]


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ('"Lung Diseases"[mh]', [0]),
        ('"Lung Diseases"[mh:noexp]', []),
        ('"back pain"[tiab]', [1]),
        ('"pain* back*"[tiab]', [2]),
        ("cat*[tiab]", [1]),
        ("zorbafen[nm]", [1, 2]),
        ('"Randomized Controlled Trial"[pt]', [2]),
        ("cats[tiab] OR cat[tiab] AND zorbafen[nm]", [1]),
        ("cats[tiab] OR (cat[tiab] AND zorbafen[nm])", [0, 1]),
        ("back*[tiab] NOT cat[tiab]", [0, 2]),
    ],
)
def test_a_query_is_read_as_pubmed_reads_it(query, rows):
    assert Collection(RECORDS, make_mesh()).search(query).nonzero()[0].tolist() == rows


@pytest.mark.parametrize("query", ["asthma", "cat[ti]", "cat[tiab] or cats[tiab]", '"No Such Heading"[mh]'])
def test_what_it_cannot_read_is_an_error(query):
    with pytest.raises((ValueError, NotFoundError)):
        Collection(RECORDS, make_mesh()).search(query)
