from dataclasses import replace

import pytest
import torch

from medleaf.article import Article
from medleaf.checkpoints.learned import LearnedArticles
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.editions import continued
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import Descriptor, QualifierRecord
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.settings import Settings
from medleaf.store.corrections import Correction, add_correction
from medleaf.store.database import Database
from medleaf.tagger.pipeline import Pipeline
from medleaf.tagger.tagger import Tagger
from medleaf.tagger.tags import TagOptions
from medleaf.training.learning import learn as learning
from medleaf.training.learning.scoring import Comparison
from medleaf.training.tagger.mesh_upgrade import upgrade_mesh, upgraded_model
from medleaf.training.tagger.recipe import FINE_TUNING
from tests.support.corpus import BY_NAME, DESCRIPTORS, QUALIFIERS, make_records
from tests.support.editions import DESCRIPTORS_2025, DESCRIPTORS_2026, edited
from tests.support.learning import new_field, store
from tests.support.tagger import released_checkpoint, tiny_inputs, train_tiny

CPU = torch.device("cpu")
ARTICLES = make_records(40, seed=7)


def upgrade(checkpoint, home, descriptors, year=2025, qualifiers=()):
    return upgrade_mesh(checkpoint, Edition(Thesaurus(descriptors, year, qualifiers)), Registry(home))[0]


def records(tagger, articles=ARTICLES):
    return [replace(one, model="") for one in tagger.predict(articles, TagOptions(threshold=0))]


@pytest.fixture(scope="module")
def upgraded(tiny_checkpoint, tmp_path_factory):
    return upgrade(tiny_checkpoint, tmp_path_factory.mktemp("upgraded"), DESCRIPTORS_2025)


def test_an_edition_with_no_changes_gives_the_same_files_but_for_the_year(tiny_checkpoint, tmp_path):
    files, before = upgrade(tiny_checkpoint, tmp_path, DESCRIPTORS).manifest.files, tiny_checkpoint.manifest.files
    assert files.keys() == before.keys()
    assert [name for name in files if files[name] != before[name]] == ["mesh.jsonl.xz"]


def test_weights_and_counts_follow_their_headings(tiny_tagger, upgraded):
    def known(tagger, ui):
        model, index = tagger.model, tagger.mesh.index.get(ui)
        index = len(tagger.mesh) + tagger.mesh.concepts.find(ui) if index is None else index
        counts, network = model.featuriser.statistics, model.network
        found = {"count": counts.heading_counts[index], "cues": set(counts.cue_phrases[counts.cue_labels == index])}
        if index < len(tagger.mesh):
            rows = torch.cat([table.weight[index] for table in (network.scorer.outputs, network.decoder.outputs)])
            found |= {"qualifiers": counts.qualifier_counts[index].tolist(), "weights": rows.tolist()}
            found |= {"node": counts.node_counts[model.featuriser.tree.shallowest[index]]}
        return found

    tagger = Tagger(upgraded, CPU)
    for ui in (*(BY_NAME[name].ui for name in ("Asthma", "Hypertension", "Aspirin")), "C000002"):
        assert known(tagger, ui) == known(tiny_tagger, ui)
    assert known(tagger, "D000090002") == known(tiny_tagger, BY_NAME["Pneumonia"].ui)
    for new, old in ((BY_NAME["Therapeutics"].ui, BY_NAME["Radiotherapy"].ui), ("D000090001", "C000001")):
        after, before = known(tagger, new), known(tiny_tagger, old)
        assert (after["count"], after["cues"]) == (before["count"], before["cues"])
        assert before["count"] > 0
    moved = known(tagger, BY_NAME["Hypertension"].ui)["count"]
    for name, gain in (("Cardiovascular Diseases", -moved), ("Endocrine System Diseases", moved)):
        assert known(tagger, BY_NAME[name].ui)["node"] == known(tiny_tagger, BY_NAME[name].ui)["node"] + gain


def test_tags_have_the_new_names_and_places(upgraded):
    tagger = Tagger(upgraded, CPU)
    predictions = records(tagger)
    tags = {tag.name: tag for one in predictions for tag in one.tags}
    assert {"Wheezing Disease", "Pneumonitis", "Zorbafen"} <= tags.keys()
    assert not {"Asthma", "Pneumonia", "Tamoxifen", "Radiotherapy"} & tags.keys()
    assert tags["Hypertension"].path[-1].tree_number == "C19.907"
    assert not any(tag.qualifiers for one in predictions for tag in one.tags if tag.name == "Pneumonitis")
    assert "zorbafen" not in {concept.name for one in predictions for concept in one.supplementary}
    names = [
        tag.name for tag in tagger.tag_text("Paracetamol for asthma", threshold=0, exclude=["Tamoxifen", "Asthma"])
    ]
    assert "Acetaminophen" in names
    assert "Wheezing Disease" not in names


def test_the_check_tags_have_nlms_uis(starter_tagger):
    assert {ui: starter_tagger.mesh.resolve(ui).name for ui in CHECK_TAGS} == CHECK_TAGS


def test_a_renamed_check_tag_is_still_one(tiny_checkpoint, tmp_path):
    tagger = Tagger(upgrade(tiny_checkpoint, tmp_path, edited(DESCRIPTORS, {"Aged": {"name": "Older Adults"}})), CPU)
    text = "Aspirin in elderly patients"
    assert {tag.name: tag.check_tag for tag in tagger.tag_text(text, threshold=0)}["Older Adults"]
    assert "Older Adults" not in [tag.name for tag in tagger.tag_text(text, threshold=0, check_tags=False)]


def test_a_new_qualifier_and_publication_type_leave_the_others_scores_alone(tiny_checkpoint, tiny_tagger, tmp_path):
    descriptors = [*DESCRIPTORS, Descriptor("D000090005", "Scoping Review", ("V02.9",), ())]
    qualifiers = [QualifierRecord("Q000001", "novel", ("Y01",), "NO"), *QUALIFIERS]
    assert records(Tagger(upgrade(tiny_checkpoint, tmp_path, descriptors, 2025, qualifiers), CPU)) == records(
        tiny_tagger
    )


def test_an_upgraded_version_can_be_upgraded_again_and_trained(tiny_checkpoint, upgraded, tmp_path):
    again = upgrade(upgraded, tmp_path, DESCRIPTORS_2026, 2026)
    assert (again.manifest.data["mesh_year"], again.manifest.data["upgraded_from"]) == (2026, upgraded.version)
    assert again.manifest.files["learned.bits.gz"] == tiny_checkpoint.manifest.files["learned.bits.gz"]
    inputs = replace(tiny_inputs(tmp_path, count=60), edition=None, base=again)
    trained = Tagger(train_tiny(tmp_path, inputs, **FINE_TUNING), CPU)
    assert trained.mesh.resolve("D011014").name == "Infections"


def test_learn_reads_what_was_stored_before_an_upgrade(tiny_tagger, tiny_checkpoint, home, monkeypatch):
    monkeypatch.setattr(learning, "compare", lambda *_: Comparison([], None))
    registry, articles = Registry(home), new_field(200, seed=1)
    with Database(Settings(device="cpu")) as database:
        store(database, articles)
        with database.writing() as connection:
            text = Article(title="Tamoxifen for pneumonia")  # Its hash is not held out.
            decided = {"added": ["Tamoxifen", "Pneumonia"], "rejected": ["Radiotherapy"]}
            add_correction(connection, Correction.checked(text, tiny_tagger.mesh, **decided))
        registry.promote(parent := upgrade(tiny_checkpoint, home, DESCRIPTORS_2025))
        assert learning.learn(database).counts["corrections"] == 1
    learned = registry.open("tagger")
    assert learned.manifest.files["former.jsonl"] == parent.manifest.files["former.jsonl"]
    before, after = (Tagger(one, CPU).model.featuriser for one in (parent, learned))
    pneumonitis, seen = after.mesh.index["D000090002"], LearnedArticles.load(learned)
    expected = sum(one.id in seen and "Pneumonia" in {h.name for h in one.headings} for one in articles)
    assert (after.statistics.heading_counts - before.statistics.heading_counts)[pneumonitis] == expected + 1 > 1


@pytest.mark.parametrize("name", ["format-1/default", "format-1/ntd-d", "format-2/default"])
def test_earlier_formats_upgrade(name, tmp_path):
    parent = released_checkpoint(name)
    before = Tagger(parent, CPU)
    descriptors = [*before.mesh.descriptors, *before.mesh.publication_types]
    checkpoint = upgrade(parent, tmp_path, edited(descriptors, {"Child": {"terms": ("Children", "WEEKS")}}))
    assert records(Tagger(checkpoint, CPU)) == records(before)
    assert not {"terms.safetensors", "statistics.safetensors"} & checkpoint.manifest.files.keys()
    tagger = Tagger(upgrade(parent, tmp_path, DESCRIPTORS_2025, qualifiers=QUALIFIERS), CPU)
    assert "Wheezing Disease" in {tag.name for one in records(tagger) for tag in one.tags}


@pytest.mark.parametrize(
    ("descriptors", "year", "cause"),
    [
        (DESCRIPTORS, 2023, "MeSH 2023 is older than the MeSH 2024"),
        (DESCRIPTORS[20:], 2025, "lack 20 of the 35 headings"),
        (DESCRIPTORS[:-2], 2025, "lack 2 of the 2 publication types"),
        ([*(replace(one, tree_numbers=()) for one in DESCRIPTORS[:-2]), *DESCRIPTORS[-2:]], 2025, "no tree number"),
    ],
)
def test_an_older_or_partial_edition_is_refused(tiny_checkpoint, tmp_path, descriptors, year, cause):
    with pytest.raises(InputError, match=cause):
        upgrade(tiny_checkpoint, tmp_path, descriptors, year)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_starter_gives_new_headings_at_once(starter_tagger):
    mesh = starter_tagger.mesh
    cases = {
        "Tirzepatide": ("Gastric Inhibitory Polypeptide", "Tirzepatide once weekly for obesity in adults"),
        "Vestibular Migraine": ("Migraine Disorders", "Propranolol for the prevention of vestibular migraine"),
        "Cuproptosis": ("Regulated Cell Death", "Copper ionophores induce cuproptosis in liver cancer cells"),
    }
    added = [
        Descriptor(f"D00009999{n}", name, (f"{mesh.resolve(parent).tree_numbers[0]}.999",), ())
        for n, (name, (parent, _)) in enumerate(cases.items())
    ]
    edition = Edition(Thesaurus([*mesh.descriptors, *mesh.publication_types, *added], 2025))
    # Not published: compressing the concepts would take most of the test's time.
    model = upgraded_model(starter_tagger.model, continued(mesh, edition))
    articles = [Article(title=title) for _, title in cases.values()]
    scored = Pipeline(model).score(articles, lambda _, scores: scores["descriptors"].by_text())
    for new, scores in zip(added, scored, strict=True):
        assert dict(scores)[model.featuriser.mesh.index[new.ui]] >= starter_tagger.threshold, new.name
    assert mesh.concepts.find("tirzepatide") is not None
    assert model.featuriser.mesh.concepts.find("tirzepatide") is None
