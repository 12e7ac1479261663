from dataclasses import replace

from medleaf.mesh.concepts import Concepts
from medleaf.mesh.editions import continued
from medleaf.mesh.reading import Edition
from medleaf.mesh.thesaurus import Thesaurus
from tests.support.corpus import BY_NAME, CONCEPTS, DESCRIPTORS, QUALIFIERS, make_mesh
from tests.support.editions import DESCRIPTORS_2026, edited, twice_upgraded


def test_names_and_uis_of_two_editions_ago_lead_to_todays_heading(tmp_path):
    twice_upgraded().save(tmp_path)
    mesh = Thesaurus.load(tmp_path)
    assert mesh.former == twice_upgraded().former
    assert {mesh.resolve(text).name for text in ("Asthma", "wheezing disease", "D001249")} == {"Airway Disease"}
    assert {mesh.resolve(text).name for text in ("Pneumonia", "D011014", "D000090002")} == {"Infections"}
    assert mesh.find("Tamoxifen") is None
    assert [one.broader for one in mesh.find_former("heading", "tamoxifen")] == [("D000090003",)]


def test_concepts_map_to_what_stands_for_their_headings_and_a_promoted_one_goes():
    concepts = {one.name: one.descriptors for one in twice_upgraded().concepts}
    assert concepts == {"ABQ1 protein, human": (), "Abq1 protein, mouse": (), "quorlimab": ("D000090003",)}


def test_an_old_file_of_concepts_does_not_bring_a_promoted_one_back():
    edition = Edition(Thesaurus(DESCRIPTORS_2026, 2026, (), Concepts.build(CONCEPTS)), CONCEPTS)
    assert [one.ui for one in continued(twice_upgraded(), edition).concepts] == ["C000002", "C000003", "C000004"]


def test_a_file_of_concepts_replaces_the_old_ones():
    records = [replace(CONCEPTS[0], name="zorbafen sodium"), replace(CONCEPTS[1], terms=(CONCEPTS[2].name,))]
    edition = continued(make_mesh(), Edition(Thesaurus(DESCRIPTORS, 2025, (), Concepts.build(records)), records))
    assert edition.concepts == records
    assert [(one.ui, one.successor) for one in edition.mesh.former] == [
        ("C000001", "C000001"),
        ("C000003", "C000002"),
        ("C000004", ""),
    ]


def test_a_name_that_another_heading_took_stays_that_headings():
    taker = replace(BY_NAME["Asthma"], ui="D000090009", tree_numbers=("C08.9",), terms=())
    descriptors = edited(DESCRIPTORS, {"Asthma": {"name": "Asthma as Topic"}}, taker)
    mesh = continued(make_mesh(), Edition(Thesaurus(descriptors, 2025))).mesh
    assert (mesh.resolve("Asthma").ui, mesh.resolve("D001249").terms) == (taker.ui, ("Bronchial Asthma",))


def test_what_the_file_does_not_say_is_kept():
    known = {"Asthma": {"frequency": 7, "newer_name": "Wheezing"}, "Aspirin": {"frequency": 1, "newer_name": "ASA"}}
    base = Thesaurus(edited([replace(one, frequency=50) for one in DESCRIPTORS], known), 2024, QUALIFIERS)
    bare = edited([replace(one, qualifiers=()) for one in DESCRIPTORS], {"Aspirin": {"name": "ASA"}})
    mesh = continued(base, Edition(Thesaurus(bare, 2025))).mesh
    asthma, aspirin = mesh.resolve("Wheezing"), mesh.resolve("Aspirin")
    assert (asthma.frequency, asthma.newer_name, asthma.qualifiers) == (7, "Wheezing", BY_NAME["Asthma"].qualifiers)
    assert (aspirin.frequency, aspirin.newer_name, mesh.qualifiers) == (50, "", QUALIFIERS)
