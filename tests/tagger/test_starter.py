"""The shipped tagger, on text written for these tests and on the validation articles."""

import random
import string
from itertools import islice

import pytest

from medleaf import Article
from medleaf.checkpoints.registry import Registry
from medleaf.training.tagger.evaluation import evaluate
from medleaf.training.tagger.sources import article_files, indexed_articles


@pytest.fixture(scope="module")
def starter(starter_tagger):
    return starter_tagger


def names(records):
    return {record.name for record in records}


def test_fits_in_50_mb(tmp_path):
    assert sum(path.stat().st_size for path in Registry(tmp_path).open("tagger").folder.iterdir()) <= 50_000_000


def test_tags_an_abstract(starter):
    tags = starter.tag_text(
        "Inhaled budesonide in children with asthma: a double-blind trial",
        "We randomly assigned 240 children aged 6 to 11 years with persistent asthma to inhaled budesonide or placebo "
        "for one year. Budesonide improved forced expiratory volume and halved the number of exacerbations.",
    )
    assert {"Asthma", "Budesonide", "Child", "Humans", "Double-Blind Method"} <= {tag.name for tag in tags}


@pytest.mark.parametrize(
    "text",
    [
        *("", " \n", "?!...", "the of and", "12345 67.8 2024", "1 2 3 4 5 6 7 8 9 10", "asdfgh qwerty zxcvb"),
        *("hello world", "[Not Available].", "No abstract available.", "aaaa " * 200),
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore.",
        "Die Behandlung der Hypertonie ist als schwierig bekannt",
        "Traitement de l'hypertension chez les patients avec une insuffisance rénale",
        "Eficacia del tratamiento con metformina en pacientes con diabetes",
    ],
)
def test_text_with_nothing_to_index_gets_no_tags(starter, text):
    assert starter.tag([Article(title=text), Article(abstract=text)]) == [[], []]


@pytest.mark.parametrize(
    ("title", "heading"),
    [
        ("Gilles de la Tourette syndrome", "Tourette Syndrome"),
        ("LES pressure and DES exposure in achalasia", "Esophageal Achalasia"),
        ("Xanthorrhizones and zorblatins from Quuxia vorpalis inhibit acetylcholinesterase", "Acetylcholinesterase"),
    ],
)
def test_names_and_rare_words_do_not_make_a_title_foreign(starter, title, heading):
    assert heading in {tag.name for tag in starter.tag_text(title, threshold=0.1)}


def test_gives_the_whole_record(starter):
    article = Article(
        title="Tirzepatide once weekly for obesity: a randomised trial",
        abstract="We randomly assigned 600 adults with obesity to tirzepatide or placebo. Tirzepatide lowered weight.",
    )
    [record] = starter.predict([article])
    assert ("Obesity", "drug therapy") in {(tag.name, one.name) for tag in record.tags for one in tag.qualifiers}
    assert "Randomized Controlled Trial" in names(record.publication_types)
    assert (names(record.supplementary), record.possible_rct) == ({"tirzepatide"}, True)


@pytest.mark.parametrize(
    ("text", "given", "not_given"),
    [
        ("Tylenol overdose", {"Acetaminophen"}, set()),
        ("Mpox vaccination", {"Mpox (monkeypox)"}, set()),
        ("p53", {"Tumor Suppressor Protein p53"}, set()),
        ("Diuretics for hyper-\ntension", {"Hypertension"}, set()),
        ("PTSD: a review", {"Stress Disorders, Post-Traumatic"}, set()),
        ("HEART FAILURE", {"Heart Failure"}, set()),
        ("Memory aids for older adults", {"Aged"}, {"Acquired Immunodeficiency Syndrome"}),
        ("FISH detects HER2 amplification", {"In Situ Hybridization, Fluorescence"}, {"Fishes"}),
        ("Advanced life support (ALS) training for paramedics", {"Humans"}, {"Amyotrophic Lateral Sclerosis"}),
        ("Therapy dogs for exam stress. We assigned 120 undergraduates to meet dogs.", {"Humans", "Dogs"}, set()),
        ("Exosomes as a Trojan horse", {"Exosomes"}, {"Horses"}),
        ("120 patients aged 13 to 17 years", {"Adolescent"}, {"Child", "Adult", "Middle Aged", "Aged"}),
        ("Osteoporosis in 600 women. Men were excluded.", {"Female"}, {"Male"}),
        ("Anaemia in non-pregnant women", {"Anemia"}, {"Pregnancy"}),
        ("Diabetes in rural New Mexico", {"New Mexico"}, {"Mexico"}),
        ("Malaria in Papua New Guinea", {"Malaria"}, {"New Guinea", "Guinea Pigs"}),
        ("Factor 13 and wound healing", {"Factor XIII"}, set()),
    ],
)
def test_reads_words_in_the_sense_that_is_meant(starter, text, given, not_given):
    found = names(starter.tag_text(abstract=text) if ":" in text else starter.tag_text(text))
    assert (given - found, not_given & found) == (set(), set())


@pytest.mark.parametrize(
    ("query", "name"), [("cancer", "Neoplasms"), ("Tylenol", "Acetaminophen"), ("MRI", "Magnetic Resonance Imaging")]
)
def test_looks_up_everyday_words(starter, query, name):
    assert starter.mesh.search(query)[0].name == name


def test_an_html_entity_is_no_word(starter):
    assert starter.tag_text("Escherichia coli &amp; sepsis &#38; fever") == starter.tag_text(
        "Escherichia coli & sepsis & fever"
    )


def test_random_letters_get_no_tags(starter):
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(3000)]
    assert not any(starter.tag([Article(abstract=" ".join(words[at : at + 30])) for at in range(0, 3000, 30)]))


def test_keeps_its_accuracy_and_its_scores_are_probabilities(starter, data_dir):
    report = evaluate(starter, islice(indexed_articles(article_files([data_dir / "pubmed" / "valid"])), 1000))
    for part, least in {
        "micro": 0.63,
        "qualifier_pairs": 0.38,
        "publication_types": 0.8,
        "supplementary": 0.45,
    }.items():
        assert report[part]["f1"] >= least
    assert report["trial_filter"]["recall"] > 0.95
    assert report["trial_filter"]["removed"] > 0.7
    assert all(abs(row["mean_score"] - row["right"]) < 0.06 for row in report["calibration"])
