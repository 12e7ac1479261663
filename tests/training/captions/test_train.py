import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from medleaf import Captioner
from medleaf.checkpoints.registry import Registry
from medleaf.cli.app import app
from medleaf.errors import InputError, TrainingError
from medleaf.training.captions import comparison, evaluation
from medleaf.training.captions.arae import train_arae
from medleaf.training.captions.collapse import measure_collapse, require_no_collapse
from medleaf.training.captions.config import PRESETS
from medleaf.training.captions.corpus import Corpus, read_corpus
from medleaf.training.captions.dataset import Examples, build_vocabulary
from medleaf.training.captions.report import Report
from medleaf.training.captions.train import build_report_filter, train_captions
from medleaf.training.run_directory import RunDirectory
from tests.support.captions import TINY, make_reports, train_tiny_captioner, write_reports

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("captions")


@pytest.fixture(scope="module")
def trained(home):
    """The only caption model that the tests train until it has learnt."""
    return train_tiny_captioner(home)


def reports_of(*texts):
    return [Report(text, "", "a", "train") for text in texts]


def test_a_run_that_is_stopped_in_each_stage_ends_in_the_very_same_files(brief_config, tmp_path, monkeypatch):
    whole = train_tiny_captioner(tmp_path / "whole", brief_config, 200)
    saved, save = [], RunDirectory.save

    def save_and_stop(run, name, step, parts):
        save(run, name, step, parts)
        saved.append((name, step))
        if step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunDirectory, "save", save_and_stop)
    for stage in ("autoencoder", "generator", "sentence model", "order model"):
        with pytest.raises(KeyboardInterrupt):
            train_tiny_captioner(tmp_path, brief_config, 200)
        assert saved[-1] == (stage, 2)
    assert train_tiny_captioner(tmp_path, brief_config, 200).manifest.files == whole.manifest.files
    assert len(saved) == len(set(saved))
    assert not list((tmp_path / "training").iterdir())
    assert Registry(tmp_path).current("captions") == "starter"


def test_one_command_shows_what_was_learnt_and_makes_the_papers_comparison(trained, home, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "SAMPLES", 500)
    monkeypatch.setattr(evaluation, "MAX_CAPTIONS", 100)
    monkeypatch.setenv("MEDLEAF_HOME", str(tmp_path))
    # The other two systems are trained with the settings in the manifest.
    copy = shutil.copytree(trained.folder, tmp_path / "models" / trained.version)
    brief = trained.manifest.settings | {"epochs": 3, "gan_rounds": 5}
    (copy / "manifest.json").write_text(trained.manifest.model_copy(update={"settings": brief}).model_dump_json())
    (tmp_path / "off.txt").write_text("Buy oat milk\n\nFeed the goldfish\n")
    command = ["evaluate", "captions", str(home / "reports.csv"), "--model", trained.version, "--compare", "--json"]
    result = CliRunner().invoke(app, [*command, "--off-topic", str(tmp_path / "off.txt")], catch_exceptions=False)
    tables = json.loads(result.stdout)["tables"]

    for row in tables["Generated captions"][:3]:
        assert row["agreement, served"] > 0.9
        assert row["copied, served"] == 0
    assert tables["Generated captions"][-1]["copied, raw"] > 0
    assert tables["Codes"][-1]["value"] > 0.9
    assert tables["Discriminator: real text"][0]["accepted"] > 0.9
    assert tables["Discriminator: fakes"][0]["rejected"] > 0.9
    assert tables["Discriminator: fakes"][-1] == {"text": "off-topic: your file", "n": 2, "rejected": 1}
    reverse = {
        (row["system"], row["temperature"]): row["reverse perplexity"] for row in tables["The paper's comparison"]
    }
    assert len(reverse) == 9
    # Samples at a low temperature cover less of the real text.
    for system in ("LSTM", "ARAE", "conditional ARAE"):
        assert max(reverse["real text", None], reverse[system, 1]) < reverse[system, 0.1]


def test_the_checkpoint_holds_no_report_text(trained):
    folder = trained.folder
    held = b"".join(path.read_bytes().lower() for path in folder.iterdir())
    assert b"heart is" not in held
    assert b"heartis" not in held
    words = json.loads((folder / "model.json").read_bytes())["words"]
    assert words == sorted(words, key=str.lower)
    tensors = [tensor for path in folder.glob("*.safetensors") for tensor in load_file(path).values()]
    assert all(tensor.is_floating_point() for tensor in tensors)


def test_a_rare_word_stays_out_however_often_its_report_says_it_or_is_copied():
    common = [f"Mild COPD of grade {grade}, XXXX." for grade in "abcde"]
    vocabulary = build_vocabulary(reports_of(*common, *["Zebedee, Zebedee, Zebedee, Zebedee, Zebedee."] * 9), 5)
    assert vocabulary.spellings == [",", "COPD", "grade", "mild", "moderate", "of", "severe"]


def test_the_filter_knows_a_report_in_every_variant_that_cleaning_gives_it():
    long_report = "One two three. " + " ".join(f"Line {word} ends here." for word in "abcdefghijklmnopqrstuvwxyz")
    variants = [
        "Heart normal. Seen by Zebedee. Old XXXX scar. Heart normal. Lungs clear.",
        "HEART NORMAL; seen by; old scar, heart normal, lungs clear",
        "Heart normal. Lungs clear.",
        long_report.partition(" Line m")[0],
        long_report.partition(" Line h")[0],
    ]
    reports = reports_of(variants[0], long_report)
    vocabulary = build_vocabulary(reports_of(variants[1], long_report), 1)
    report_filter = build_report_filter(Corpus("reports", reports), vocabulary, PRESETS["default"])
    assert [variant in report_filter for variant in variants] == [True] * 5
    assert "Heart normal." not in report_filter


def test_a_collapsed_model_is_not_published(tmp_path):
    reports = [(f"Lungs are clear. Code q{n}.", "ab"[n % 2]) for n in range(200)]
    corpus = read_corpus(write_reports(tmp_path / "same.csv", reports))
    with pytest.raises(TrainingError, match=r"collapsed.* distinct"):
        train_captions(corpus, replace(TINY, epochs=4, gan_rounds=5), tmp_path, CPU)
    assert not (tmp_path / "models").exists()


def test_a_decoder_that_ignores_its_code_counts_as_collapsed(trained, home):
    model = Captioner(trained, CPU).model
    valid = Examples.of(read_corpus(home / "reports.csv").valid, model.labels, model.vocabulary, 32)
    model.arae.decoder.lstm.weight_ih_l0[:, TINY.shape.embedding :] = 0
    with pytest.raises(TrainingError, match="ignores its code"):
        require_no_collapse(replace(measure_collapse(model.arae, valid, 0), distinct=1))


def test_a_diverged_run_stops(tmp_path):
    with pytest.raises(TrainingError, match="diverged in epoch 1"):
        train_tiny_captioner(tmp_path, replace(TINY, learning_rate=float("inf")), 200)


def test_an_unconditional_model_takes_no_label(brief_config, tmp_path):
    captioner = Captioner(train_tiny_captioner(tmp_path, replace(brief_config, conditional=False), 200), CPU)
    assert {caption.label for caption in captioner.generate(n=2, seed=0).captions} == {None}
    assert captioner.discriminate(make_reports(1)[0][0]).likeliest_label is None
    with pytest.raises(InputError, match="unconditional"):
        captioner.generate("normal")


def test_the_papers_preset_clips_the_critic_and_cuts_captions(tmp_path):
    paper = PRESETS["paper"]
    shape = replace(TINY.shape, max_tokens=paper.shape.max_tokens)
    config = replace(paper, shape=shape, epochs=1, gan_rounds=5, adversary_learning_rate=0.5)
    reports = [Report(text * 3, "", label, "train") for text, label in make_reports(64)]
    vocabulary = build_vocabulary(reports, 1)
    examples = Examples.of(reports, ("normal", "cardiomegaly", "other"), vocabulary, shape.max_tokens)
    arae = train_arae(examples, len(vocabulary), config, RunDirectory(tmp_path), CPU)
    assert max(map(len, examples.rows)) == 30
    assert max(float(weight.abs().max()) for weight in arae.critic.parameters()) == 1
