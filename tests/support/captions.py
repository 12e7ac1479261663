"""Invented chest X-ray reports, and a caption model small enough to train in seconds."""

import csv
from dataclasses import replace
from itertools import repeat
from random import Random

import pytest
import torch

from medleaf import Captioner
from medleaf.captions.networks import Architecture
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.checkpoints.registry import Registry
from medleaf.training.captions import calibration, train
from medleaf.training.captions.config import Config
from medleaf.training.captions.corpus import read_corpus

LABELS = ("normal", "cardiomegaly", "other")
TINY = Config(
    shape=Architecture(
        max_tokens=32, embedding=16, encoder=24, decoder=48, code=12, noise=8, adversary=32, sentence_model=24
    ),
    # With fewer epochs or the default encoder_pull, so small a decoder sometimes learns to ignore its code.
    epochs=26,
    encoder_pull=0.005,
    learning_rate=2e-2,
    adversary_learning_rate=3e-3,
    adversary_batch=32,
    critic_steps=1,
    gan_rounds=200,
    sentence_epochs=12,
)

_SIZES = ["small", "faint", "rounded", "dense"]
_FINDINGS = ["nodule", "opacity", "scar", "mass"]
_PLACES = ["apex", "base", "hilum"]
_ABSENT = ["effusion", "pneumothorax", "edema", "fracture", "pneumonia"]
_CLOSINGS = [
    "Both diaphragms look smooth.",
    "Bones appear intact.",
    "Trachea lies centrally.",
    "A CT was not done.",
    "Compared with XXXX today.",
    "Soft tissues, as shown, seem fine.",
]


def make_reports(n, seed=0):
    """(text, label) pairs. A label follows from the words, and few of the possible reports are ever drawn."""
    random = Random(seed)
    pick = random.choice
    reports = []
    for _ in range(n):
        label = pick(LABELS)
        if label == "cardiomegaly":
            heart = f"The heart is {pick(['mildly', 'clearly', 'greatly'])} enlarged."
        else:
            heart = f"The heart {pick(['size', 'outline', 'shadow'])} is normal."
        if label == "other":
            lungs = f"There is a {pick(_SIZES)} {pick(_FINDINGS)} at the {pick(['left', 'right'])} {pick(_PLACES)}."
        else:
            lungs = f"Lungs are {pick(['clear', 'expanded', 'aerated', 'unremarkable'])}."
        absent = "No {} or {}.".format(*random.sample(_ABSENT, 2))
        reports.append((f"{heart} {lungs} {absent} {pick(_CLOSINGS)}", label))
    return reports


def write_reports(path, reports, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *reports])
    return path


def train_tiny_captioner(home, config=TINY, reports=600, device="cpu"):
    """Train on invented reports, which are left in `home / "reports.csv"`."""
    home.mkdir(parents=True, exist_ok=True)
    corpus = read_corpus(write_reports(home / "reports.csv", make_reports(reports)))
    return train.train_captions(corpus, config, home, torch.device(device))


@pytest.fixture
def brief_config(monkeypatch):
    """Every stage of training in about a second, with no check that the model has learnt."""
    monkeypatch.setattr(train, "require_no_collapse", lambda metrics: None)
    monkeypatch.setattr(train, "require_servable", lambda model, seed: None)
    monkeypatch.setattr(calibration, "_STEPS", 5)
    return replace(TINY, epochs=3, gan_rounds=5, sentence_epochs=3)


@pytest.fixture
def running_out(monkeypatch):
    """Any model runs out after 600 captions, which is more than a response holds back before it starts."""
    monkeypatch.setattr(RejectionSampler, "captions", lambda *_: repeat((0, [("lungs", "clear")] * 10), 600))


@pytest.fixture(scope="session")
def captions_checkpoint(tmp_path_factory):
    """The starter. Its weights are fixed, so tests that use it do not depend on a training run."""
    return Registry(tmp_path_factory.mktemp("captions")).open("captions")


@pytest.fixture(scope="session")
def captioner(captions_checkpoint):
    return Captioner(captions_checkpoint, torch.device("cpu"))
