import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.tagger.features.mentions import TermIndex
from medleaf.text.tokens import Texts, tokenize
from tests.support.corpus import make_mesh

MESH = make_mesh()
TERMS = TermIndex.build(MESH)


def mentions(*titles, abstract=""):
    """(text, name, first token, exact, gapped, nested) for each mention."""
    texts = Texts.join([tokenize(title, abstract) for title in titles])
    found = TERMS.find(texts)
    names = [MESH.descriptors[index].name for index in found.descriptor]
    columns = (texts.owner[found.start], names, texts.place[found.start], found.exact, found.gapped, found.nested)
    return sorted(zip(*columns, strict=True))


@pytest.mark.parametrize(
    ("text", "name", "exact"),
    [
        ("high blood pressure", "Hypertension", True),
        ("hypertensive", "Hypertension", False),
        ("cancers of the breast", "Breast Neoplasms", True),
        ("pulmonary tumours", "Lung Neoplasms", False),
        ("type II diabetes", "Diabetes Mellitus, Type 2", False),
        ("IL6", "Interleukin-6", False),
        ("TNF-α", "Tumor Necrosis Factor-alpha", True),
        ("TNFα", "Tumor Necrosis Factor-alpha", False),
        ("low vitamin A", "Vitamin A", True),
    ],
)
def test_terms_are_found_as_authors_write_them(text, name, exact):
    assert [found[3] for found in mentions(text) if found[1] == name] == [exact]


def test_a_gap_and_a_longer_match_are_marked():
    assert mentions("breast and lung cancer") == [
        (0, "Breast Neoplasms", 0, True, True, False),
        (0, "Lung Neoplasms", 1, True, False, False),
        (0, "Neoplasms", 2, True, False, True),
    ]


def test_no_mention_crosses_a_sentence_a_field_or_a_text():
    for found in (mentions("The lung. Cancer"), mentions("lung", abstract="cancer"), mentions("lung", "cancer")):
        assert [one[1] for one in found] == ["Neoplasms"]


@given(st.lists(st.lists(st.sampled_from(["lung", "cancer", "of", "breast", "2", "x"]), max_size=8), min_size=1))
def test_a_batch_finds_what_each_text_does_alone(texts):
    titles = [" ".join(words) for words in texts]
    alone = [(number, *one[1:]) for number, title in enumerate(titles) for one in mentions(title)]
    assert mentions(*titles) == alone
