"""Tagging, captions and training on CUDA. Each test runs on a simulated GPU, and on a real one where there is one."""

import re
import sys
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import gpu as benchmark
from medleaf import Article, Captioner, Tagger
from medleaf.settings import Settings
from medleaf.store.corrections import Correction, add_correction
from medleaf.store.database import Database
from medleaf.tagger.tags import TagOptions
from medleaf.training.learning.learn import learn
from medleaf.training.tagger.optimizers import Optimizers
from medleaf.training.tagger.recipe import PRESETS
from tests.support.captions import train_tiny_captioner
from tests.support.corpus import make_records
from tests.support.gpu import simulated_gpu
from tests.support.learning import new_field, store
from tests.support.tagger import tiny_inputs, train_tiny

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
CAPTION = "The heart is mildly enlarged. Lungs are clear."
REAL = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]


@pytest.fixture(params=["simulated", pytest.param("real", marks=REAL)])
def cuda(request, monkeypatch):
    with simulated_gpu(monkeypatch) if request.param == "simulated" else nullcontext():
        yield torch.device("cuda")


@pytest.mark.parametrize(
    "fault",
    [
        lambda gpu: gpu + torch.ones(2),
        lambda gpu: torch.cat([gpu[:1], torch.from_numpy(np.ones(1))]),
        lambda gpu: torch.nn.Linear(2, 2)(gpu),
        lambda gpu: torch.nn.Linear(2, 2).to(gpu.device)(gpu.cpu()),
        lambda gpu: torch.ones(2)[gpu.long()],
        lambda gpu: gpu.index_select(0, torch.arange(2)),
        lambda gpu: gpu.exp().numpy(),
        lambda gpu: torch.rand(2, device=gpu.device, generator=torch.Generator()),
    ],
)
def test_mixing_devices_is_an_error(cuda, fault):
    with pytest.raises((RuntimeError, TypeError), match=r"(?i)cuda|device"):
        fault(torch.ones(2).to(cuda))


def test_tags_agree_with_the_cpu(cuda, tiny_checkpoint):
    articles, options = make_records(20), TagOptions(threshold=0, explain=True)
    on_gpu, on_cpu = (Tagger(tiny_checkpoint, device).predict(articles, options) for device in (cuda, CPU))
    # Rounding can move a node across the decoder's threshold, so a few candidates may differ.
    scores, expected = benchmark.scores(on_gpu), benchmark.scores(on_cpu)
    assert expected
    assert np.mean([abs(scores.get(key, -1) - score) < 0.02 for key, score in expected.items()]) > 0.9


def test_the_benchmark_reports_and_fails_below_its_agreement(cuda, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--limit", "10"])
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Test GPU")
    monkeypatch.setattr(benchmark, "MIN_AGREEMENT", 1.01)
    with pytest.raises(SystemExit, match="must agree"):
        benchmark.main()
    report = capsys.readouterr().out
    assert re.search(r"Test GPU: [\d,]+ abstracts a second", report)
    assert float(re.search(r"([\d.]+)% of", report)[1]) > 90


def test_captions_agree_with_the_cpu(cuda, captions_checkpoint):
    on_gpu, on_cpu = (Captioner(captions_checkpoint, device) for device in (cuda, CPU))
    assert on_gpu.model.arae.device.type == "cuda"
    assert on_gpu.encode(CAPTION)[0] == pytest.approx(on_cpu.encode(CAPTION)[0], abs=0.01)
    result, expected = (captioner.discriminate(CAPTION, "normal") for captioner in (on_gpu, on_cpu))
    assert (result.probability, result.label_fit) == pytest.approx((expected.probability, expected.label_fit), abs=0.02)
    assert len(on_gpu.generate(n=5, seed=0).captions) == len(on_gpu.interpolate(CAPTION, "No effusion", 5)) == 5


@pytest.mark.parametrize("start", ["scratch", "checkpoint", "ntd-s"])
def test_a_tagger_trained_on_cuda_loads_on_the_cpu(cuda, tiny_checkpoint, tmp_path, start):
    inputs = replace(tiny_inputs(tmp_path, 64), base=tiny_checkpoint if start == "checkpoint" else None)
    checkpoint = train_tiny(tmp_path, inputs, device="cuda", **PRESETS.get(start, {}) | {"epochs": 1})
    assert all(weight.isfinite().all() for weight in Tagger(checkpoint, CPU).model.network.parameters())


def test_learn_trains_on_cuda(cuda, home, tiny_tagger, monkeypatch):
    devices, step = set(), Optimizers.step

    def noting(self, *position):
        devices.add(self._layers[0].device.type)
        step(self, *position)

    monkeypatch.setattr(Optimizers, "step", noting)
    with Database(Settings(device="cuda")) as database:
        store(database, new_field(120, seed=1))
        with database.writing() as connection:
            add_correction(connection, Correction.checked(Article(title="Asthma"), tiny_tagger.mesh, added=["Child"]))
        outcome = learn(database)
    assert (devices, outcome.counts["corrections"]) == ({"cuda"}, 1)
    assert outcome.figures[0].new > 0.8


def test_a_caption_model_trained_on_cuda_loads_on_the_cpu(cuda, brief_config, tmp_path):
    checkpoint = train_tiny_captioner(tmp_path, replace(brief_config, epochs=1, sentence_epochs=1), 200, "cuda")
    assert 0 <= Captioner(checkpoint, CPU).discriminate(CAPTION).probability <= 1
