from dataclasses import replace

import pytest

from medleaf.errors import NotFoundError
from medleaf.mesh.concepts import Concepts
from medleaf.mesh.records import ConceptRecord, Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from tests.support.corpus import BY_NAME, DESCRIPTORS, make_mesh

MESH = make_mesh()


def names(descriptors):
    return [one.name for one in descriptors]


def test_publication_types_are_left_out_and_treeless_descriptors_kept():
    assert "Randomized Controlled Trial" not in names(MESH.descriptors)
    assert {"Male", "Female"} <= set(names(MESH.descriptors))


@pytest.mark.parametrize("text", ["D006973", " d006973 ", "HYPERTENSION", "blood pressure, high"])
def test_resolves_a_ui_a_name_or_an_entry_term(text):
    assert MESH.resolve(text).name == "Hypertension"


def test_an_unknown_heading_is_named():
    with pytest.raises(NotFoundError, match="no heading 'Dragons'"):
        MESH.resolve("Dragons")


def test_search_puts_the_exact_match_first_and_matches_beginnings_of_words():
    assert names(MESH.search("cancer")) == ["Neoplasms", "Lung Neoplasms", "Breast Neoplasms"]
    assert names(MESH.search("high blood")) == ["Hypertension"]
    assert MESH.search("ancer") == MESH.search("?") == []


def test_descendants_follow_every_position():
    expected = {BY_NAME[name].ui for name in ("Lung Diseases", "Lung Neoplasms", "Asthma", "Pneumonia")}
    assert MESH.descendants(BY_NAME["Lung Diseases"].ui) == expected
    assert MESH.descendants(BY_NAME["Male"].ui) == {BY_NAME["Male"].ui}


def test_search_ranks_whole_words_first_and_then_by_frequency():
    frequencies = {"Breast Neoplasms": 9, "Lung Neoplasms": 5, "Lung Diseases": 7}
    extra = Descriptor("D008177", "Lungfish", ("B01",), (), frequency=99)
    mesh = Thesaurus([extra, *(replace(one, frequency=frequencies.get(one.name, 0)) for one in DESCRIPTORS)], 2024)
    assert names(mesh.search("cancer")) == ["Neoplasms", "Breast Neoplasms", "Lung Neoplasms"]
    assert names(mesh.search("lung")) == ["Lung Diseases", "Lung Neoplasms", "Pneumonia", "Lungfish"]


def test_every_concept_is_found_by_its_ui_and_by_its_name_in_any_case():
    names = {"C000001": "Émulsion α", "C000588001": "plumless", "C012345": "buckeroo"}  # The last two share a CRC-32.
    concepts = Concepts.build(ConceptRecord(*pair, ("D000001",)) for pair in names.items())
    for index, (ui, name) in enumerate(names.items()):
        assert concepts.find(f" {ui.lower()} ") == concepts.find(name.upper()) == index
    assert [concepts.find(text) for text in ("", "C000002", "C999999", "D000001", "\ud800")] == [None] * 5


def test_the_other_kinds_of_record_resolve():
    assert MESH.resolve_qualifier("dt") == MESH.resolve_qualifier("Drug Therapy")
    assert MESH.descendants(MESH.resolve_qualifier("therapy").ui) == {"Q000628", "Q000188"}
    assert MESH.resolve_publication_type("randomized controlled trial").ui == "D016449"
    assert [MESH.resolve_concept(text).ui for text in ("c000001", "abq1 Protein, human")] == ["C000001", "C000002"]
    with pytest.raises(NotFoundError, match="no supplementary concept 'zorba'"):
        MESH.resolve_concept("zorba")


def test_survives_saving(tmp_path):
    MESH.save(tmp_path)
    loaded = Thesaurus.load(tmp_path)
    for part in ("year", "descriptors", "publication_types", "qualifiers"):
        assert getattr(loaded, part) == getattr(MESH, part)
    assert loaded.concepts[3] == MESH.concepts[3]
