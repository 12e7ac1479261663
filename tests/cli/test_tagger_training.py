import json
import socket
import subprocess
import sys

import pytest

from tests.support.corpus import make_articles, write_mesh_xml, write_pubmed_xml
from tests.support.server import MEDLEAF, environment

pytestmark = pytest.mark.slow

TINY = ["--epochs=3", "--set=batch_size=16", "--set=network.width=32", "--set=network.decoder_width=16"]


def medleaf(home, *arguments):
    return subprocess.run([*MEDLEAF, *map(str, arguments)], env=environment(home), capture_output=True, text=True)


@pytest.fixture
def articles(tmp_path):
    (tmp_path / "articles").mkdir()
    write_pubmed_xml(tmp_path / "articles" / "some.xml.gz", make_articles(300))
    return tmp_path / "articles"


def test_train_promote_and_evaluate(tmp_path, articles):
    home, mesh = tmp_path / "fresh", write_mesh_xml(tmp_path / "desc2024.gz")
    trained = medleaf(home, "train", "tagger", articles, "--mesh", mesh, *TINY, "--promote")
    assert trained.returncode == 0, trained.stderr
    assert "Epoch 3 of 3" in trained.stderr

    test = write_pubmed_xml(tmp_path / "test.xml", make_articles(50, seed=9))
    report = json.loads(medleaf(home, "evaluate", "tagger", test, "--json").stdout)
    assert (report["model"], report["articles"]) == (trained.stdout.strip(), 50)
    assert report["micro"]["f1"] > 0.8


def test_two_processes_under_torchrun_publish_one_version(tmp_path, articles):
    home, mesh = tmp_path / "fresh", write_mesh_xml(tmp_path / "desc2024.gz")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    train = ["-m", "medleaf", "train", "tagger", articles, "--mesh", mesh, *TINY, "--epochs=6", "--promote"]
    variables = environment(home, device="cpu") | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    trained = subprocess.run([sys.executable, *torchrun, *train], env=variables, capture_output=True, text=True)
    assert trained.returncode == 0, trained.stderr
    assert [folder.name for folder in (home / "models").glob("tagger-*")] == trained.stdout.split()

    test = write_pubmed_xml(tmp_path / "test.xml", make_articles(50, seed=9))
    assert json.loads(medleaf(home, "evaluate", "tagger", test, "--json").stdout)["micro"]["f1"] > 0.8


def test_evaluation_prints_tables(home, articles):
    printed = medleaf(home, "evaluate", "tagger", articles, "--limit=20", "--titles-only").stdout
    for expected in ("on 20 articles", "Semantic distance", "| check tags", "| times in training", "| C Diseases"):
        assert expected in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --mesh"),
        (["--mesh=mesh.xml"], "add --mesh-year"),
        (["--set=speed=9"], "speed: Extra inputs"),
        (["--init=tagger-none"], "no tagger model is named"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, articles, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_mesh_xml(tmp_path / "mesh.xml")
    failed = medleaf(tmp_path / "fresh", "train", "tagger", articles, *arguments)
    assert failed.returncode == 1
    [line] = failed.stderr.splitlines()
    assert cause in line
