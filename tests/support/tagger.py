"""Tiny taggers that really train."""

import shutil
from pathlib import Path

import pytest
import torch
from rich.progress import Progress

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.settings import Settings
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.train import Inputs, train_tagger
from tests.support.corpus import make_articles, make_mesh, write_pubmed_xml

TINY = {
    "network": NetworkConfig(width=32, convolutions=1, decoder_width=16, scorer_width=16),
    "epochs": 4,
    "batch_size": 16,
    "learning_rate": 6e-3,
    "title_only": 0.2,
}

FORMAT_1 = Path(__file__).parent / "format-1"
"""Tiny taggers as release 0.1.0 wrote them, and the tags that it gave with them. Never write these anew."""


def format_1_tagger(name):
    return Tagger(Checkpoint.open(FORMAT_1 / name), torch.device("cpu"))


def tiny_inputs(folder, count=400):
    train = write_pubmed_xml(folder / "train.xml.gz", make_articles(count, seed=101))
    valid = write_pubmed_xml(folder / "valid.xml", make_articles(60, seed=102))
    return Inputs([train], [valid], make_mesh())


def train_tiny(home, inputs=None, progress=None, device="cpu", **recipe):
    home.mkdir(exist_ok=True)
    settings = Settings(home=home, device=device)
    return train_tagger(
        inputs or tiny_inputs(home), Recipe(**TINY | recipe), settings, progress or Progress(disable=True)
    )


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("tagger"))


@pytest.fixture(scope="session")
def second_tiny_checkpoint(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("second-tagger"), seed=1)


@pytest.fixture(scope="session")
def tiny_tagger(tiny_checkpoint):
    return Tagger(tiny_checkpoint, torch.device("cpu"))


@pytest.fixture
def home(tmp_path, tiny_checkpoint, monkeypatch):
    """A fresh MEDLEAF_HOME in which the tiny tagger is current."""
    home = tmp_path / "home"
    shutil.copytree(tiny_checkpoint.folder, home / "models" / tiny_checkpoint.version)
    registry = Registry(home)
    registry.promote(registry.open("tagger", tiny_checkpoint.version))
    monkeypatch.setenv("MEDLEAF_HOME", str(home))
    return home
