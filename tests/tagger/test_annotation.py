from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.features.annotation import Annotator
from medleaf.text.tokens import Texts, tokenize
from medleaf.training.tagger.terms import build_vocabulary, concept_terms, descriptor_terms
from tests.support.corpus import CONCEPTS, DESCRIPTORS

MORE = [
    Descriptor("D000163", "Acquired Immunodeficiency Syndrome", ("C01.778",), ("AIDS",)),
    Descriptor("D000690", "Amyotrophic Lateral Sclerosis", ("C10.228",), ("ALS",)),
    Descriptor("D005176", "Factor XIII", ("D12.776",), ()),
    Descriptor("D005399", "Fishes", ("B01.050.150.900.493",), ()),
    Descriptor("D016158", "Genes, p53", ("G05.360",), ()),
]
MESH = Thesaurus([*DESCRIPTORS, *MORE], 2024)
VOCABULARY = build_vocabulary(Counter(aids=10, AIDS=20, fish=30, FISH=10, ALS=50, raw=9), 100)
TERMS = descriptor_terms(MESH, VOCABULARY), concept_terms(CONCEPTS, MESH, VOCABULARY)
NAMES = [one.name for one in (*MESH.descriptors, *CONCEPTS)]


def mentions(*titles, abstract=""):
    """(text, name, first token, exact, gapped, nested) for each mention."""
    texts = Texts.join([tokenize(title, abstract) for title in titles])
    annotated = Annotator(VOCABULARY, *TERMS, MESH, context_rules=True).annotate(texts)
    found = annotated.mentions
    columns = texts.owner[found.start], [NAMES[label] for label in found.label], texts.place[found.start]
    return sorted(zip(*columns, found.exact, found.gapped, annotated.nested, strict=True))


@pytest.mark.parametrize(
    ("title", "abstract", "names"),
    [
        ("Memory aids", "", []),
        ("Living with AIDS", "", ["Acquired Immunodeficiency Syndrome"]),
        ("FISH detects it", "", []),
        ("LIVING WITH AIDS IN TOWNS THAT EAT FISH", "", ["Acquired Immunodeficiency Syndrome", "Fishes"]),
        ("LIVING WITH pH IN TOWNS THAT EAT FISH", "", ["Fishes"]),
        ("RAW FISH", "", ["Fishes"]),
        ("Excluding asthma", "It is hard. Pneumonia was excluded by X-ray.", ["Asthma", "Pneumonia"]),
        ("", "We looked. Of 600 with asthma, 12 were excluded.", ["Asthma"]),
        ("Living with als", "", ["Amyotrophic Lateral Sclerosis"]),
        ("ALS courses", "Advanced life support (ALS) is taught.", []),
        ("BC", "Of those with breast cancer (BC)", ["Breast Neoplasms"] * 3 + ["Neoplasms"]),
        ("Non-diabetic and non-hypertensive", "", []),
        ("Asthma", "We gave aspirin. Children with pneumonia were excluded.", ["Aspirin", "Asthma"]),
        ("Factor 13 and p53", "", ["Factor XIII", "Genes, p53"]),
        ("ABQ1 and ZB41", "", ["ABQ1 protein, human", "Abq1 protein, mouse", "zorbafen"]),
    ],
)
def test_case_definitions_and_negation_decide_what_is_mentioned(title, abstract, names):
    assert [found[1] for found in mentions(title, abstract=abstract) if not found[4]] == names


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


@given(
    st.lists(
        st.lists(st.sampled_from(["lung", "cancer", "of", "breast", "2", "x", "(LC)", "LC", "non"]), max_size=8),
        min_size=1,
    )
)
def test_a_batch_finds_what_each_text_does_alone(texts):
    titles = [" ".join(words) for words in texts]
    alone = [(number, *one[1:]) for number, title in enumerate(titles) for one in mentions(title)]
    assert mentions(*titles) == alone
