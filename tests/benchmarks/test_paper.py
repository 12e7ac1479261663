"""The baselines really train here, through the command that prints the paper's table."""

import json
import sys
from dataclasses import replace

import pytest

from benchmarks import paper
from benchmarks.baselines.dml import Dml
from benchmarks.baselines.headings import Headings, true_uis
from benchmarks.baselines.lssi import Lssi
from benchmarks.baselines.uiuc import Uiuc
from benchmarks.comparison import Data, Work, medleaf_tags
from medleaf.article import Article
from medleaf.training.tagger.recipe import Recipe
from tests.support.corpus import BY_NAME, make_articles, make_mesh, write_mesh_xml, write_pubmed_xml
from tests.support.tagger import TINY

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    test = make_articles(40, seed=3)
    test[:10] = [replace(one, publication_types=("Randomized Controlled Trial",)) for one in test[:10]]
    for split, articles in (
        ("train", make_articles(400, seed=1)),
        ("valid", make_articles(60, seed=2)),
        ("test", test),
    ):
        (folder / "pubmed" / split).mkdir(parents=True)
        write_pubmed_xml(folder / "pubmed" / split / "articles.xml", articles)
    (folder / "mesh").mkdir()
    write_mesh_xml(folder / "mesh" / "desc2024.gz")
    return Data(folder)


@pytest.mark.parametrize("learn", [Lssi, Uiuc, lambda *given: Dml(*given, make_mesh())], ids=["lssi", "uiuc", "dml"])
def test_a_baseline_learns_and_tags_as_it_was_tuned(data, learn):
    train, valid, test = map(data.articles, ("train", "valid", "test"))
    baseline = learn(train, valid, Headings(train))

    assert data.score(test, baseline.tag(test))["f1"] > 0.85
    assert data.score(valid, baseline.tag(valid))["f1"] == pytest.approx(baseline.valid_f1, abs=1e-4)
    assert len(baseline.tag([Article(title="Zzyzx"), Article()])) == 2


def test_the_trials_are_also_scored_alone(data):
    test = data.articles("test")
    scores = paper.score_parts(data, test, [*map(true_uis, test[:10]), *[{BY_NAME["Ibuprofen"].ui}] * 30])

    assert (scores["trials"]["articles"], scores["trials"]["f1"], scores["trials"]["semantic_distance"]) == (10, 1, 0)
    assert scores["test"]["recall"] < 0.4
    assert scores["test"]["semantic_distance"] > 1


def test_the_command_limits_the_headings_and_resumes(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(paper, "HEADINGS", 1)
    monkeypatch.setattr(sys, "argv", ["paper", str(data.folder), "--work", str(tmp_path), "--only", "lssi"])
    paper.main()
    kept = json.loads((tmp_path / "lssi.json").read_bytes())

    assert kept["test"]["headings"] == sum(BY_NAME["Humans"].ui in true_uis(one) for one in data.articles("test"))
    assert "Not run yet: uiuc, dml" in capsys.readouterr().out

    (tmp_path / "lssi.json").write_text(json.dumps(kept | {"valid_f1": 0.123}))
    paper.main()
    assert "0.123" in capsys.readouterr().out


def test_a_tagger_is_trained_in_the_work_folder(data, tmp_path):
    checkpoint = Work(tmp_path).train_medleaf(data, Recipe(**TINY | {"limit": 64, "epochs": 1}))

    assert checkpoint.folder.is_relative_to(tmp_path)
    assert medleaf_tags(checkpoint, [])[1]["training_abstracts"] == 64


def test_a_version_is_scored_by_its_default_tags(data, tiny_checkpoint, tiny_tagger):
    test = data.articles("test")
    expected = [{tag.ui for tag in prediction.tags} for prediction in tiny_tagger.predict(test)]

    assert any(expected)
    assert medleaf_tags(tiny_checkpoint, test)[0] == expected
