import csv
import json
from dataclasses import asdict

import pytest
from typer.testing import CliRunner

from medleaf import Captioner
from medleaf.cli.app import app
from medleaf.errors import InputError
from medleaf.training.captions import evaluation
from medleaf.training.captions.config import PRESETS
from tests.support.captions import make_reports, write_reports

pytestmark = pytest.mark.slow

ENLARGED = "The heart is mildly enlarged. Lungs are clear."


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDLEAF_HOME", str(tmp_path / "home"))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_generate_prints_a_caption_a_line_and_its_seed_apart(captioner):
    expected = captioner.generate("other", 3, seed=4)
    result = run("captions", "generate", "--label", "Other", "-n", 3, "--seed", 4)
    assert result.stdout.splitlines() == [caption.text for caption in expected.captions]
    assert "seed 4" in result.stderr
    assert json.loads(run("captions", "generate", "--label=other", "--n=3", "--seed=4", "--json").stdout) == asdict(
        expected
    )


def test_generate_writes_a_data_set_in_the_format_of_its_name(captioner, tmp_path):
    expected = captioner.generate(n=3, with_=["nodule", "pleural effusion"], without="atelectasis", seed=4).captions
    order = (
        "captions",
        "generate",
        "--with",
        "Effusions",
        "--with=nodule",
        "--without=atelectasis",
        "--seed=4",
        "-n",
        9,
    )
    run(*order, "-o", tmp_path / "set.CSV")
    rows = list(csv.DictReader((tmp_path / "set.CSV").read_text().splitlines()))
    assert len(rows) == 9
    assert [(row["text"], row["findings"].split("; ")) for row in rows[:3]] == [(c.text, c.findings) for c in expected]
    lines = run(*order, "-f", "jsonl").stdout.splitlines()
    assert json.loads(lines[0]) == asdict(expected[0]) | {"model": captioner.version, "seed": 4}
    with pytest.raises(InputError, match="cannot tell a format"):
        run(*order, "-o", tmp_path / "set.xlsx")
    assert "nodule" in run("captions", "labels").stdout


def test_a_failure_on_the_way_leaves_no_short_file(tmp_path, running_out):
    with pytest.raises(InputError, match="only 600 of 700"):
        run("captions", "generate", "-n", 700, "-o", tmp_path / "out" / "set.csv")
    assert not list((tmp_path / "out").iterdir())


def test_discriminate_encode_and_interpolate(captioner):
    assert run("captions", "discriminate", "We had pancakes").stdout.startswith("fake:")
    assert "against it: " in run("captions", "discriminate", "We had pancakes").stdout
    assert "likeliest label: cardiomegaly" in run("captions", "discriminate", ENLARGED, "--label", "normal").stdout
    assert json.loads(run("captions", "encode", ENLARGED).stdout)["codes"] == captioner.encode(ENLARGED)
    lines = run("captions", "interpolate", ENLARGED, "Lungs are clear", "--steps", 3).stdout.splitlines()
    assert [line[:4] for line in lines] == ["0.00", "0.50", "1.00"]


def test_training_on_other_labels_promotes_only_when_asked(captioner, brief_config, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "default", brief_config)
    names = {"normal": "Healthy", "cardiomegaly": "Big heart", "other": "Healthy"}
    reports = write_reports(tmp_path / "own.csv", [(text, names[label]) for text, label in make_reports(200, seed=1)])

    result = run("train", "captions", reports, "--seed", 1)
    assert f"medleaf models promote {result.stdout.strip()}" in result.stderr
    assert Captioner.load().version == captioner.version

    version = run("train", "captions", reports, "--seed", 2, "--promote").stdout.strip()
    promoted = Captioner.load()
    assert (promoted.version, promoted.labels) == (version, ("Big heart", "Healthy"))
    assert promoted.discriminate(ENLARGED, "big HEART").label == "Big heart"
    assert promoted.encode(ENLARGED) != Captioner.load(result.stdout.strip()).encode(ENLARGED)


def test_evaluation_on_other_reports_says_so_and_makes_no_comparison(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_CAPTIONS", 50)
    other = write_reports(tmp_path / "other.csv", make_reports(200, seed=5))
    result = run("evaluate", "captions", other, "--split", "valid")
    assert "trained on other reports" in result.stderr
    assert "| linear probe, macro-F1" in result.stdout
    with pytest.raises(InputError, match="--compare needs the reports"):
        run("evaluate", "captions", other, "--compare")
    with pytest.raises(InputError, match="has the labels normal, cardiomegaly, other"):
        run("evaluate", "captions", write_reports(other, [(text, label[0]) for text, label in make_reports(200)]))
