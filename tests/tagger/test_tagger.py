import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf import Article, Tagger
from medleaf.article import MAX_TEXT_CHARS
from medleaf.errors import InputError, TooLargeError
from medleaf.tagger.inference import TorchNetwork
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tags import TagOptions
from tests.support.corpus import NEVER_IN_TRAINING, make_articles, make_records

TITLE = "Effect of aspirin on lung cancer in women."
EVERYTHING = TagOptions(threshold=0)


def names(tags):
    return {tag.name for tag in tags}


def all_scores(prediction):
    records = (*prediction.tags, *prediction.publication_types, *prediction.supplementary)
    pairs = {f"{tag.ui}/{one.ui}": one.score for tag in prediction.tags for one in tag.qualifiers}
    return {one.ui: one.score for one in records} | pairs


def test_a_title_gets_the_most_specific_headings_best_first(starter_tagger):
    tags = starter_tagger.tag_text(TITLE)
    assert {"Aspirin", "Lung Neoplasms", "Humans", "Female"} <= names(tags)
    assert "Neoplasms" not in names(tags)
    assert {"Aspirin", "Humans"} & names(tag for tag in tags if tag.major) == {"Aspirin"}
    assert all(first.score >= second.score for first, second in pairwise(tags))


def test_an_inner_node_can_be_a_heading(starter_tagger):
    assert "Neoplasms" in names(starter_tagger.tag_text("Effect of aspirin on cancer in women."))


def test_a_heading_that_training_never_showed_is_scored_if_it_is_mentioned(tiny_tagger):
    assert NEVER_IN_TRAINING in names(tiny_tagger.tag_text("Effect of ibuprofen on asthma in children.", threshold=0))


def test_publication_types_are_never_offered(tiny_tagger):
    tags = tiny_tagger.tag_text("Aspirin for asthma: a randomized controlled trial", threshold=0)
    assert "Aspirin" in names(tags)
    assert "Randomized Controlled Trial" not in names(tags)


def test_a_prediction_holds_only_allowed_qualifiers_and_concepts_with_their_headings(tiny_tagger):
    mesh = tiny_tagger.mesh
    predictions = tiny_tagger.predict(make_records(40), EVERYTHING)
    pairs = [(tag, qualifier) for one in predictions for tag in one.tags for qualifier in tag.qualifiers]
    assert len(pairs) >= 40
    for tag, qualifier in pairs:
        assert qualifier.ui in mesh.resolve(tag.ui).qualifiers
        assert qualifier.score <= tag.score
        assert tag.major or not qualifier.major
    mapped = {concept.name: concept.descriptors[0].name for one in predictions for concept in one.supplementary}
    assert mapped["zorbafen"] == "Organic Chemicals"
    assert all(Prediction.from_dict(json.loads(one.as_json())) == one for one in predictions)


@pytest.mark.parametrize(
    ("article", "options", "cause"),
    [
        (Article(keywords=("asthma",), journal="Asthma"), {}, "no words"),
        (Article(title="Die Behandlung von Asthma bei Kindern mit Aspirin"), {}, "English"),
        (Article(title=TITLE), {"branches": ["C14"], "threshold": 1}, "threshold"),
    ],
)
def test_a_prediction_without_tags_says_why(tiny_tagger, article, options, cause):
    [prediction] = tiny_tagger.predict([article], TagOptions(**options))
    assert not prediction.tags
    assert cause in prediction.problem


def test_keywords_count_as_mentions_but_are_no_evidence(tiny_tagger):
    article = Article(title=TITLE, journal="Metformin Letters", keywords=("pain", "ibuprofen"))
    [tags] = tiny_tagger.tag([article], TagOptions(threshold=0, explain=True))
    assert NEVER_IN_TRAINING in names(tags)
    assert {span.field for tag in tags for span in tag.evidence} == {"title"}


def test_paths_run_from_a_category_to_the_heading(tiny_tagger):
    paths = {
        tag.name: [(step.name, step.tree_number) for step in tag.path]
        for tag in tiny_tagger.tag_text(TITLE, threshold=0)
    }
    assert paths["Adult"] == [
        ("Named Groups", "M"),
        ("Persons", "M01"),
        ("Age Groups", "M01.060"),
        ("Adult", "M01.060.116"),
    ]
    assert paths["Female"] == [("Check Tags", None), ("Female", None)]


@pytest.mark.parametrize("branch", ["C04", "c08.381"])
def test_branches_choose_both_the_tags_and_their_paths(starter_tagger, branch):
    [tag] = starter_tagger.tag_text(TITLE, branches=[branch], limit=1)
    assert tag.name == "Lung Neoplasms"
    assert tag.path[-1].tree_number.startswith(branch.upper())


def test_limit_and_threshold_cut_the_same_ranking(tiny_tagger):
    ranking = tiny_tagger.tag_text(TITLE, threshold=0)
    assert tiny_tagger.tag_text(TITLE, limit=2) == ranking[:2]
    assert tiny_tagger.tag_text(TITLE) == [tag for tag in ranking if tag.score >= tiny_tagger.threshold] != ranking


def test_a_branch_is_matched_by_whole_segments(tiny_tagger):
    def found(branch):
        return names(tiny_tagger.tag_text("Aspirin for pneumonia and hypertension", branches=branch, threshold=0))

    assert "Pneumonia" in found("C1") == found("c01.")
    assert "Hypertension" in found("C14") - found("C1")


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ({"exclude": ["d001241", "lung cancer"]}, {"Aspirin", "Lung Neoplasms"}),
        ({"exclude": ["C8"]}, {"Lung Neoplasms"}),
        ({"check_tags": False}, {"Humans", "Female", "Adult"}),
    ],
)
def test_excluded_headings_go_and_the_others_stay(tiny_tagger, options, gone):
    expected = {"Aspirin", "Lung Neoplasms", "Humans", "Female", "Adult"}
    assert names(tiny_tagger.tag_text(TITLE, threshold=0, **options)) & expected == expected - gone


@pytest.mark.parametrize(
    "options",
    [
        *({"limit": 0}, {"threshold": 1.5}, {"threshold": float("nan")}),
        *({"branches": ["lung"]}, {"branches": ["C99"]}, {"branches": ["C04.58"]}, {"exclude": ["Unicorns"]}),
    ],
)
def test_a_bad_option_is_named(tiny_tagger, options):
    with pytest.raises(InputError, match=next(iter(options))):
        tiny_tagger.tag_text(TITLE, **options)


def test_evidence_counts_characters_of_the_text_as_given(tiny_tagger):
    abstract = "METHODS: 🙂 We gave  <i>acetylsalicylic acid</i> to 40 women with asthma for 6 weeks."
    tags = {tag.name: tag for tag in tiny_tagger.tag_text("Effect on asthma.", abstract, explain=True, threshold=0)}
    best = tags["Aspirin"].evidence[0]
    assert (best.field, abstract[best.start : best.end]) == ("abstract", "acetylsalicylic acid")
    assert ("title", 10, 16) in [(span.field, span.start, span.end) for span in tags["Asthma"].evidence]


def test_the_end_of_a_long_abstract_is_read(tiny_tagger):
    start = "Outcomes were recorded at every visit. " * 2000
    tags = tiny_tagger.tag_text(TITLE, start + "We gave tamoxifen to women.", threshold=0, explain=True)
    [tamoxifen] = [tag for tag in tags if tag.name == "Tamoxifen"]
    assert tamoxifen.evidence[0].start == len(start) + len("We gave ")


def test_text_past_the_limit_is_refused(tiny_tagger):
    with pytest.raises(TooLargeError, match="100,000"):
        tiny_tagger.tag_text("Asthma", "x" * MAX_TEXT_CHARS)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 29), min_size=1, max_size=60))
def test_tags_do_not_depend_on_the_batch(tiny_tagger, picks):
    pool = [*make_records(27), Article(title="Asthma"), Article(), Article(abstract="Aspirin in mice. " * 300)]
    together = tiny_tagger.predict([pool[pick] for pick in picks], EVERYTHING)
    for pick, prediction in list(zip(picks, together, strict=True))[:6]:
        assert all_scores(prediction) == pytest.approx(
            all_scores(tiny_tagger.predict([pool[pick]], EVERYTHING)[0]), abs=0.0011
        )


@given(st.text(max_size=40), st.lists(st.text(max_size=8) | st.sampled_from(["asthma", "(IL-6)", "mice."])))
def test_any_text_gives_sound_tags(tiny_tagger, title, words):
    fields = {"title": title, "abstract": " ".join(words)}
    for tag in tiny_tagger.tag_text(**fields, explain=True, threshold=0.1):
        assert 0.1 <= tag.score <= 1
        assert tag.path[-1].ui == tag.ui
        assert sum(span.weight for span in tag.evidence) <= 1.005
        assert all(0 <= span.start < span.end <= len(fields[span.field]) for span in tag.evidence)


def test_threads_can_share_a_tagger(tiny_tagger):
    batches = [make_articles(8, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tiny_tagger.tag, batches)) == [tiny_tagger.tag(batch) for batch in batches]


def test_several_cores_give_the_tags_of_one(tiny_tagger):
    articles, before = make_articles(200), torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = tiny_tagger.tag(articles)
        torch.set_num_threads(2)
        assert tiny_tagger.tag(articles) == alone
    finally:
        torch.set_num_threads(before)


def test_a_batch_that_runs_out_of_memory_is_split(tiny_tagger, monkeypatch):
    def little_memory(features, explain):
        if len(features.era) > 5:
            raise torch.OutOfMemoryError
        return on_torch(features, explain)

    on_torch, articles = TorchNetwork(tiny_tagger.model.network, tiny_tagger.model.featuriser), make_articles(30)
    roomy = tiny_tagger.tag(articles, TagOptions(explain=True))
    monkeypatch.setattr(tiny_tagger.pipeline, "network", little_memory)
    assert list(map(names, tiny_tagger.tag(articles, TagOptions(explain=True)))) == list(map(names, roomy))


options = st.builds(
    TagOptions,
    limit=st.none() | st.integers(1, 5),
    threshold=st.sampled_from([None, 0, 0.1, 0.5, 1]),
    branches=st.lists(st.sampled_from(["B", "C08", "D"]), max_size=2),
    exclude=st.lists(st.sampled_from(["Humans", "C04"]), max_size=1),
    check_tags=st.booleans(),
    explain=st.booleans(),
)
UNUSUAL = Article(), Article(title="Die Behandlung von Asthma bei Kindern"), Article(title="Imatinib for Sjögren's")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from([*UNUSUAL, *make_records(20)]), options), min_size=1, max_size=6))
def test_json_written_from_the_scores_is_that_of_the_predictions(starter_tagger, requests):
    articles, each = zip(*requests, strict=True)
    predictions, written = starter_tagger.predict(articles, each), starter_tagger.predict_json(articles, each)
    assert written == [prediction.as_json() for prediction in predictions]
    assert list(map(Prediction.from_json, written)) == predictions


def test_load_takes_the_current_version(home, tiny_checkpoint):
    assert Tagger.load().version == tiny_checkpoint.version
