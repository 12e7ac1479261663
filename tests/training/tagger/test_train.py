import logging
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import torch
from rich.progress import Progress

from medleaf.errors import TrainingError
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger import loop
from medleaf.training.tagger.corpus import FOLDS
from medleaf.training.tagger.evaluation import evaluate
from medleaf.training.tagger.fold_adagrad import FoldAdagrad
from medleaf.training.tagger.losses import node_chances
from medleaf.training.tagger.recipe import FINE_TUNING, PRESETS, Recipe
from tests.support.corpus import DESCRIPTORS, QUALIFIERS, make_articles, make_records
from tests.support.tagger import tiny_inputs, train_tiny

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")


class Interrupting(Progress):
    """Presses Ctrl-C in the middle of the second epoch."""

    def advance(self, task_id, advance=1):
        super().advance(task_id, advance)
        task = self.tasks[task_id]
        if task.description == "Training" and task.completed > task.total / 2:
            raise KeyboardInterrupt


def least_f1(tagger):
    report = evaluate(tagger, make_records(100, seed=7))
    return min(report[part]["f1"] for part in ("micro", "qualifier_pairs", "publication_types", "supplementary"))


def test_a_tiny_model_learns_the_whole_record(tiny_tagger, tiny_checkpoint):
    assert least_f1(tiny_tagger) > 0.8
    assert tiny_checkpoint.manifest.scores["threshold"] == tiny_tagger.threshold
    assert tiny_checkpoint.manifest.data["articles"] == 400


def test_the_seed_decides_the_weights(tiny_checkpoint, second_tiny_checkpoint):
    first, second = (one.manifest.files["weights.safetensors"] for one in (tiny_checkpoint, second_tiny_checkpoint))
    assert first != second


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, tiny_checkpoint, monkeypatch, caplog):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(tmp_path, progress=Interrupting(disable=True))
    assert not (tmp_path / "models").exists()

    with caplog.at_level(logging.INFO, "medleaf.training"):
        resumed = train_tiny(tmp_path)
    assert "Resuming at step" in caplog.text
    assert "Training word vectors" not in caplog.text
    assert resumed.manifest.files == tiny_checkpoint.manifest.files
    assert not list((tmp_path / "training").iterdir())


def test_starting_from_a_version_keeps_what_it_knew_under_another_mesh_edition(tmp_path, tiny_checkpoint):
    added = Descriptor("D000082", "Acetaminophen", ("D02.065.199.092.040",), ("Paracetamol",))
    mesh = Thesaurus([added, *(one for one in DESCRIPTORS if one.name != "Infections")], 2025, QUALIFIERS)
    inputs = replace(tiny_inputs(tmp_path, count=60), edition=Edition(mesh), base=tiny_checkpoint)
    checkpoint = train_tiny(tmp_path, inputs, **FINE_TUNING)
    tagger = Tagger(checkpoint, CPU)

    assert (tagger.mesh.year, checkpoint.manifest.data["started_from"]) == (2025, tiny_checkpoint.version)
    assert tagger.model.featuriser.statistics.node_counts[0] == 460
    assert least_f1(tagger) > 0.8
    assert "Acetaminophen" in [tag.name for tag in tagger.tag_text("Effect of paracetamol on asthma.", threshold=0)]


def test_the_folds_take_turns_in_every_epoch(tmp_path, monkeypatch):
    folds, step = [], FoldAdagrad.step
    monkeypatch.setattr(FoldAdagrad, "step", lambda self: folds.append(self.param_groups[0]["fold"]) or step(self))
    train_tiny(tmp_path, tiny_inputs(tmp_path, count=150), epochs=2)
    assert [fold for fold, _ in groupby(folds)] == [*range(FOLDS)] * 2


def test_default_settings_follow_those_that_they_depend_on():
    assert Recipe(adagrad=False).heading_learning_rate < Recipe(**FINE_TUNING).heading_learning_rate
    assert Recipe(**FINE_TUNING).heading_learning_rate < Recipe().heading_learning_rate
    assert NetworkConfig(attention="node").cell == "gru"
    with pytest.raises(ValueError, match="needs cell=gru"):
        NetworkConfig(attention="node", cell="gates")


def test_articles_that_validate_are_never_learnt_from(tmp_path):
    data = train_tiny(tmp_path, replace(tiny_inputs(tmp_path, count=150), valid=[]), epochs=1).manifest.data
    assert data["valid_articles"] > 0
    assert data["articles"] + data["valid_articles"] == 150


def test_too_few_articles_are_refused(tmp_path):
    with pytest.raises(TrainingError, match="the files hold 10"):
        train_tiny(tmp_path, tiny_inputs(tmp_path, count=10))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_published_decoder_learns_without_mentions(tmp_path, preset):
    network = NetworkConfig(**PRESETS[preset]["network"] | {"width": 32, "decoder_width": 32})
    tagger = Tagger(train_tiny(tmp_path, **PRESETS[preset] | {"network": network, "epochs": 8}), CPU)
    assert tagger.model.featuriser.annotator.term_count == len(tagger.model.featuriser.statistics.cue_phrases) == 0
    articles = make_articles(100, seed=7)
    assert evaluate(tagger, articles)["micro"]["f1"] > 0.7
    assert [tag.ui for tag in tagger.tag(articles)[0]] == [tag.ui for tag in tagger.tag(articles[:1])[0]]


def test_rare_nodes_always_count_and_frequent_ones_about_half_the_time():
    assert node_chances(np.array([0, 2, 4, 8, 2000])).tolist() == pytest.approx([1, 1, 1, 0.75, 0.501])


def test_headings_can_be_limited_to_the_most_frequent(tmp_path):
    counts = Counter(heading.ui for article in make_articles(400, seed=101) for heading in article.headings)
    tagger = Tagger(train_tiny(tmp_path, headings=8), CPU)
    given = {tag.ui for tags in tagger.tag(make_articles(100, seed=7)) for tag in tags}
    assert len(given) == 8
    assert min(counts[ui] for ui in given) == sorted(counts.values())[-8]


def test_a_training_that_diverges_says_so(tmp_path):
    with pytest.raises(TrainingError, match="diverged"):
        train_tiny(tmp_path, learning_rate=1e9)
