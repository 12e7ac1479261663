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
from medleaf.text.tokens import Texts
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.train import Inputs, train_tagger
from tests.support.corpus import make_edition, make_records, write_pubmed_xml

TINY = {
    "network": NetworkConfig(width=32, convolutions=1, decoder_width=32, scorer_width=32),
    "epochs": 4,
    "batch_size": 16,
    "learning_rate": 6e-3,
    "title_only": 0.2,
}

RELEASED = Path(__file__).parent
"""Its format-* folders hold tiny taggers as earlier releases wrote them, and their tags. Never write these anew."""


def released_checkpoint(name):
    return Checkpoint.open(RELEASED / name)


def featurised(model, texts):
    """The batch of these arrays of tokens."""
    return model.featuriser.featurise(model.featuriser.annotator.annotate(Texts.join(texts)), [None] * len(texts))


def tiny_inputs(folder, count=400):
    train = write_pubmed_xml(folder / "train.xml.gz", make_records(count, seed=101))
    valid = write_pubmed_xml(folder / "valid.xml", make_records(60, seed=102))
    return Inputs([train], [valid], make_edition())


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


@pytest.fixture(scope="session")
def starter_tagger():
    return Tagger(Registry(RELEASED).open("tagger", "starter"), torch.device("cpu"))


@pytest.fixture
def home(tmp_path, tiny_checkpoint, monkeypatch):
    """A fresh MEDLEAF_HOME in which the tiny tagger is current."""
    home = tmp_path / "home"
    shutil.copytree(tiny_checkpoint.folder, home / "models" / tiny_checkpoint.version)
    registry = Registry(home)
    registry.promote(registry.open("tagger", tiny_checkpoint.version))
    monkeypatch.setenv("MEDLEAF_HOME", str(home))
    return home
