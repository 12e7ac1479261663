import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
import torch
from filelock import FileLock

from medleaf.article import Article
from medleaf.checkpoints.learned import LearnedArticles, identities
from medleaf.checkpoints.registry import Registry
from medleaf.errors import TrainingError
from medleaf.mesh.tree import ROOT
from medleaf.settings import Settings
from medleaf.store.corrections import Correction, add_correction, delete_correction
from medleaf.store.database import Database
from medleaf.tagger.model import Model
from medleaf.tagger.tagger import Tagger
from medleaf.training.learning import learn as learning
from medleaf.training.learning import selection
from medleaf.training.learning.doubts import Doubts
from medleaf.training.learning.learn import learn
from medleaf.training.learning.scoring import Comparison
from medleaf.training.learning.selection import Selection, Selector, is_held_out
from medleaf.training.tagger import loop
from medleaf.training.tagger.evaluation import evaluate
from medleaf.training.tagger.optimizers import Optimizers
from tests.support.corpus import BY_NAME, NEVER_IN_TRAINING, make_articles, make_records
from tests.support.learning import heading, new_field, renamed, shuffled, store
from tests.support.tagger import released_checkpoint


@pytest.fixture
def database(home):
    with Database(Settings(device="cpu")) as database:
        yield database


@pytest.fixture
def always_better(monkeypatch):
    monkeypatch.setattr(learning, "compare", lambda *_: Comparison([], None))


def current(database):
    return Registry(database.settings.home).open("tagger")


def make_current(database, checkpoint):
    registry = Registry(database.settings.home)
    (registry.root / checkpoint.version).symlink_to(checkpoint.folder)
    registry.promote(registry.open("tagger", checkpoint.version))


def recall_of_the_new_heading(checkpoint):
    wanted = [one for one in new_field(100, seed=9) if "brufen" in one.abstract]
    given = Tagger(checkpoint, torch.device("cpu")).tag(wanted)
    return np.mean([NEVER_IN_TRAINING in {tag.name for tag in tags} for tags in given])


def test_it_learns_a_new_heading_keeps_the_rest_and_counts_no_article_twice(database, tiny_checkpoint, tiny_tagger):
    night = new_field(400, seed=1)
    unindexed = [replace(one, headings=()) for one in make_articles(20, seed=2)]
    store(database, [*make_records(30, seed=101), *unindexed, *night])  # The first are the model's training records.
    outcome = learn(database)
    held_out = {one.id for one in night if is_held_out(one.id)}
    assert outcome.counts == {
        "articles": 400 - len(held_out),
        "corrections": 0,
        "doubtful": 0,
        "held_out": len(held_out),
    }
    child = current(database)
    assert outcome.promoted == child.version != tiny_checkpoint.version
    assert recall_of_the_new_heading(child) > recall_of_the_new_heading(tiny_checkpoint) + 0.5

    tagger, learned = Tagger(child, torch.device("cpu")), LearnedArticles.load(child)
    before, after = (evaluate(one, make_records(200, seed=7)) for one in (tiny_tagger, tagger))
    for part in ("micro", "major", "qualifier_pairs", "publication_types", "supplementary"):
        assert after[part]["f1"] > before[part]["f1"] - 0.03
    assert {one.id for one in night if one.id not in learned} == held_out
    assert all(one.id in learned for one in make_records(400, seed=101))
    assert tagger.model.featuriser.statistics.node_counts[ROOT] == 800 - len(held_out)

    store(database, [replace(one, journal="Revised") for one in night])
    again = learn(database)
    assert (again.promoted, set(again.counts.values()), current(database).version) == (None, {0}, child.version)
    assert not list(database.settings.home.glob("learning/*/*"))


def test_a_model_that_is_no_better_is_not_kept_and_its_articles_wait(database, tiny_checkpoint, monkeypatch):
    monkeypatch.setattr(learning, "update", lambda model, *_: model)
    store(database, new_field(200, seed=1))
    first = learn(database)
    assert (first.promoted, first.objection) == (None, "the new model is not better: it scores no higher")
    assert [folder.name for folder in Registry(database.settings.home).root.glob("tagger-*")] == [
        tiny_checkpoint.version
    ]
    assert learn(database).counts == first.counts


def test_a_refused_night_stays_refused_until_it_is_mended(database, always_better):
    night = new_field(450, seed=1)
    store(database, wrong := renamed(night[::3], {"Humans": None}))
    assert learn(database).counts["doubtful"] == 150
    # One later file has sound articles too, and revises the wrong ones without mending them.
    store(database, [replace(one, journal="Revised") for one in (*wrong, *night[1::3], *night[2::3])])
    counts = learn(database).counts
    assert (counts["doubtful"], counts["articles"] + counts["held_out"]) == (0, 300)
    learned = LearnedArticles.load(current(database))
    assert not any(one.id in learned for one in wrong)
    store(database, night[::3])
    counts = learn(database).counts
    mended = sum(one != right for one, right in zip(wrong, night[::3], strict=True))
    assert (counts["doubtful"], counts["articles"] + counts["held_out"]) == (0, mended)


@pytest.mark.parametrize("size", [40, 130])
def test_each_update_file_is_judged_by_itself(database, always_better, size):
    sound, wrong = new_field(260, seed=1)[::2], shuffled(new_field(2 * size, seed=1)[1::2])
    for half in (0, 1):  # The tagger's backlog can mix the order in which two files' articles are written.
        store(database, wrong[half::2], file=1335)
        store(database, sound[half::2], file=1336)
    counts = learn(database).counts
    assert (counts["doubtful"], counts["articles"] + counts["held_out"]) == (size, 130)


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(
    database, tiny_checkpoint, monkeypatch, caplog, always_better
):
    monkeypatch.setattr(selection, "ROUND", 100)
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    store(database, new_field(200, seed=1))
    learn(database)
    unbroken, registry = current(database), Registry(database.settings.home)
    registry.promote(registry.open("tagger", tiny_checkpoint.version))

    def step(self, number, total, real=Optimizers.step):
        if number == 2 and list(database.settings.home.glob("learning/*/*/model-0")):
            raise KeyboardInterrupt
        real(self, number, total)

    with monkeypatch.context() as patch:
        patch.setattr(Optimizers, "step", step)
        with pytest.raises(KeyboardInterrupt):
            learn(database)
    with caplog.at_level(logging.INFO, "medleaf"):
        learn(database)
    assert "round 1" not in caplog.text
    assert "Resuming at step 2" in caplog.text
    assert current(database).manifest.files == unbroken.manifest.files


def correct(database, mesh, articles, **decisions):
    with database.writing() as connection:
        texts = (Article(title=one.title, abstract=one.abstract) for one in articles)
        return [add_correction(connection, Correction.checked(text, mesh, **decisions)) for text in texts]


def test_corrections_teach_what_they_decide_and_nothing_else(database, tiny_tagger):
    texts = [one for one in new_field(500, seed=1) if "brufen" in one.abstract]
    correct(database, tiny_tagger.mesh, texts, rejected=[NEVER_IN_TRAINING])
    saved = correct(database, tiny_tagger.mesh, texts, added=[NEVER_IN_TRAINING])  # The later stands.
    with database.writing() as connection:
        delete_correction(connection, saved[0].id)
    others = make_articles(300, seed=3)
    correct(database, tiny_tagger.mesh, others, rejected=["Infections"])
    outcome = learn(database)
    assert outcome.counts["corrections"] + outcome.counts["held_out"] == 200 + len(others)
    assert outcome.promoted
    assert recall_of_the_new_heading(current(database)) > 0.5
    before, after = (evaluate(one, make_records(200, seed=7)) for one in (tiny_tagger, Tagger.load()))
    assert after["micro"]["f1"] > before["micro"]["f1"] - 0.03
    assert learn(database).counts["corrections"] == 0


def test_corrections_that_add_a_heading_whatever_the_text_are_passed_over(database, tiny_tagger, always_better):
    unrelated = [Article(title="".join(letters)) for letters in permutations("qxzjk")]
    correct(database, tiny_tagger.mesh, unrelated, added=[NEVER_IN_TRAINING])
    correct(database, tiny_tagger.mesh, make_articles(30, seed=4), rejected=["Infections"])
    outcome = learn(database)
    assert (outcome.promoted, outcome.counts["doubtful"]) == (None, 120)
    correct(database, tiny_tagger.mesh, make_articles(400, seed=5), rejected=["Infections"])
    counts = learn(database).counts
    assert counts["corrections"] + counts["held_out"] == 430


def test_a_correction_that_is_deleted_during_a_run_stops_its_promotion(database, tiny_tagger, monkeypatch):
    def compare(*_):
        with database.writing() as connection:
            delete_correction(connection, saved.id)
        return Comparison([], None)

    monkeypatch.setattr(learning, "compare", compare)
    store(database, new_field(200, seed=1))
    [saved] = correct(database, tiny_tagger.mesh, make_articles(1, seed=3), rejected=["Infections"])
    assert "was deleted" in learn(database).objection
    assert len(list(Registry(database.settings.home).root.glob("tagger-*"))) == 1


def selected(database, tagger, learned):
    with closing(Doubts(database.settings.home / "doubts")) as doubts:
        Selector(database, tagger, learned, doubts).write(folder := Path(mkdtemp(dir=database.settings.home)))
    return Selection.read(folder)


def test_a_small_wrong_night_takes_no_small_sound_one_with_it(database, tiny_tagger):
    sound, wrong = new_field(90, seed=1), shuffled(new_field(60, seed=2))
    store(database, sound)
    store(database, wrong)
    selection = selected(database, tiny_tagger, LearnedArticles())
    assert (selection.counts["articles"] + len(selection.held_out), selection.counts["doubtful"]) == (90, 60)


def test_a_held_out_article_is_not_learned_through_a_correction_of_its_text(database, tiny_tagger):
    articles, learned = [one for one in new_field(200, seed=1) if is_held_out(one.pmid)], LearnedArticles()
    store(database, articles)
    selected(database, tiny_tagger, learned)
    texts = [Article(title=one.title, abstract=one.abstract) for one in articles]
    correct(database, tiny_tagger.mesh, texts, rejected=["Infections"])
    selection = selected(database, tiny_tagger, learned)
    assert len(selection.held_out_corrections) == len(selection.earlier) == len(articles) > 10
    assert not selection.rounds


@pytest.mark.parametrize("with_pmid", [True, False])
def test_an_article_and_its_correction_are_each_learned_once_in_separate_runs(database, tiny_tagger, with_pmid):
    def select():
        return +selected(database, tiny_tagger, learned).counts

    learned = LearnedArticles()
    kept = (one for one in new_field(20, seed=1) if not any(map(is_held_out, identities(one))))
    first, second = next(kept), next(kept)
    with database.writing() as connection:
        for one in (first, second):
            text = Article(title=one.title, abstract=one.abstract, pmid=one.pmid if with_pmid else None)
            add_correction(connection, Correction.checked(text, tiny_tagger.mesh, rejected=["Infections"]))
    store(database, [first])
    assert select() == {"articles": 1, "corrections": 1}
    assert any(key in learned for key in identities(second))  # The scorecard leaves it out.
    store(database, [second])
    assert select() == {"articles": 1, "corrections": 1}
    assert select() == {}


def test_the_manifest_keeps_the_settings_that_built_the_parent(database, tiny_checkpoint, always_better):
    registry, built = Registry(database.settings.home), {"words": 123, "mentions": False, "node_vectors": "deepwalk"}
    write = partial(learning._copy_files, tiny_checkpoint)
    registry.promote(registry.publish("tagger", write, seed=0, settings=built | {"epochs": 9}, data={}, scores={}))
    store(database, new_field(200, seed=1))
    learn(database)
    assert current(database).manifest.settings.items() >= (built | {"epochs": 1}).items()


def test_rejections_alone_lower_a_headings_score(database, tiny_tagger, always_better):
    texts = [one for one in make_articles(1000, seed=1) if heading("Child") in one.headings]
    correct(database, tiny_tagger.mesh, texts, rejected=["Child"])
    learn(database)
    before, after = (
        sum(tag.score for tag in tagger.tag_text(texts[0].title, threshold=0) if tag.name == "Child")
        for tagger in (tiny_tagger, Tagger.load())
    )
    assert after < before


@pytest.mark.parametrize("name", ["format-1/default", "format-2/default", "format-3/default"])
def test_a_released_tagger_learns(database, name, always_better):
    make_current(database, released_checkpoint(name))
    store(database, new_field(200, seed=1))
    learn(database)
    model = Model.load(current(database))
    assert model.featuriser.statistics.heading_counts[model.featuriser.mesh.index[BY_NAME[NEVER_IN_TRAINING].ui]] > 50
    assert evaluate(Tagger.load(), make_articles(100, seed=7))["micro"]["f1"] > 0.85


def test_the_published_decoder_is_refused(database):
    make_current(database, released_checkpoint("format-1/ntd-d"))
    with pytest.raises(TrainingError, match="has no candidate scorer"):
        learn(database)


def test_a_version_that_was_promoted_meanwhile_stays(database, monkeypatch):
    def compare(*_):
        make_current(database, released_checkpoint("format-3/default"))
        return Comparison([], None)

    monkeypatch.setattr(learning, "compare", compare)
    store(database, new_field(200, seed=1))
    assert "became current" in learn(database).objection
    assert current(database).version == released_checkpoint("format-3/default").version


def test_one_run_at_a_time(database):
    (database.settings.home / "learning").mkdir()
    with FileLock(database.settings.home / "learning" / "lock"), pytest.raises(TrainingError, match="is running"):
        learn(database)
