import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf import Captioner
from medleaf.captions.bloom_filter import BloomFilter
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.captions.text import split_sentences
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.errors import CheckpointError, InputError, TooLargeError

CPU = torch.device("cpu")
NORMAL = "The heart size is normal. The lungs are clear. No pleural effusion or pneumothorax."
OTHER = "The heart size is normal. There is a calcified granuloma in the left lower lobe. No pleural effusion."


def texts(generation):
    return [caption.text for caption in generation.captions]


@pytest.mark.parametrize("temperature", [0, 0.1, 1, 2])
def test_captions_read_as_report_text(captioner, temperature):
    captions = texts(captioner.generate(n=100, temperature=temperature, seed=1))
    assert len(captions) == 100
    for text in captions:
        assert re.fullmatch(r"(?:[A-Z\d][\w/.'-]*(?:[,;:]? \w[\w/.'-]*)*\. )+", text + " "), text
        assert "xxxx" not in text.lower()
        assert len(set(split_sentences(text))) == text.count(". ") + 1


@pytest.mark.parametrize(
    "sample",
    [
        lambda sampler, codes, rng: sampler.generate(0, 50, 0.1, rng),
        lambda sampler, codes, rng: sampler.decode(codes, rng),
    ],
    ids=["generate", "interpolate"],
)
def test_a_training_report_is_never_served(captioner, sample):
    def served(report_filter):
        sampler = RejectionSampler(replace(captioner.model, report_filter=report_filter))
        return sample(sampler, torch.tensor(captioner.encode([NORMAL, OTHER])), torch.Generator().manual_seed(1))

    reports = served(BloomFilter.of([], b"key"))
    assert not set(reports) & set(served(BloomFilter.of(map(str.upper, reports), b"key")))
    with pytest.raises(InputError, match=r"only 0 of 50|no new caption"):
        served(BloomFilter(b"key", b"\xff"))


def test_captions_are_distinct_and_state_their_label(captioner):
    enlarged = re.compile(r"cardiomegaly|enlarge|borderline|heart (size )?is large", re.IGNORECASE)
    mentions = {}
    for asked, label in (("NORMAL", "normal"), (" CardioMegaly ", "cardiomegaly")):
        generation = captioner.generate(asked, 100, seed=0)
        assert {caption.label for caption in generation.captions} == {label}
        assert len(set(texts(generation))) == 100
        mentions[label] = sum(bool(enlarged.search(text)) for text in texts(generation))
    assert mentions["normal"] < 10 < 80 < mentions["cardiomegaly"]


def test_without_a_label_every_label_comes(captioner):
    assert {caption.label for caption in captioner.generate(n=60, seed=3).captions} == set(captioner.labels)


def test_a_seed_gives_the_same_captions_whatever_other_threads_do(captioner):
    def generate(seed):
        torch.manual_seed(seed + 1)
        return texts(captioner.generate(n=20, temperature=1, seed=seed))

    seeds = [0, 1, 2**32, 2**53 - 1]
    alone = [generate(seed) for seed in seeds]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(generate, seeds * 3)) == alone * 3
    assert len(set(map(tuple, alone))) == len(seeds)


def test_the_seed_that_was_chosen_repeats_the_answer(captioner):
    first = captioner.generate(n=5)
    assert captioner.generate(n=5, seed=first.seed) == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "flu"}, "normal, cardiomegaly, other"),
        ({"n": 0}, "n must"),
        ({"n": 1001}, "n must"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_option_is_named(captioner, options, message):
    with pytest.raises(InputError, match=message):
        captioner.generate(**options)


@pytest.mark.parametrize(
    ("text", "real"),
    [
        (OTHER, True),
        ("There is a small nodule at the left apex", True),
        ("Normal is heart the shadow. Base left a at there mass is the dense.", False),
        ("The heart size is normal normal normal normal normal normal.", False),
        ("We had pancakes for breakfast", False),
        ("qzx vbnm wrtp", False),
        ("SMALL RIGHT PLEURAL EFFUSION", True),
        ("the heart is enlarged", True),
        ("effusion small is there pleural a", False),
        ("No pleural effusion pleural effusion", False),
        ("There is no bread in the cupboard", False),
        ("123 456 789", False),
        ("XXXX XXXX XXXX", False),
    ],
)
def test_the_discriminator_tells_reports_from_fakes(captioner, text, real):
    result = captioner.discriminate(text)
    assert result.real is real
    assert (result.probability >= 0.5) is real


def test_capitals_and_the_final_stop_change_no_result(captioner):
    assert captioner.discriminate(OTHER.upper().removesuffix(".")) == captioner.discriminate(OTHER)


def test_a_label_changes_the_fit_and_not_the_probability(captioner):
    right, wrong = (captioner.discriminate(OTHER, label) for label in ("Other", "cardiomegaly"))
    assert right.label_fit > 0.8 > 0.2 > wrong.label_fit
    assert right.critic_score > wrong.critic_score
    assert right.probability == wrong.probability
    assert (right.label, wrong.likeliest_label) == ("other", "other")
    assert captioner.discriminate(OTHER).label_fit is None


@settings(max_examples=40, deadline=None)
@given(st.text(max_size=80))
def test_any_text_gets_a_probability_or_a_clear_refusal(captioner, text):
    if split_sentences(text):
        assert 0 <= captioner.discriminate(text).probability <= 1
    else:
        with pytest.raises(InputError, match="no words"):
            captioner.discriminate(text)


def test_a_text_past_the_limit_is_refused_by_its_index(captioner):
    with pytest.raises(TooLargeError, match=r"captions\[1\] holds 5,001"):
        captioner.encode([NORMAL, "a" * 5001])


def test_similar_captions_have_similar_codes(captioner):
    normal, similar, other = torch.tensor(captioner.encode([NORMAL, NORMAL.replace(" size", ""), OTHER]))
    assert float(normal.norm()) == pytest.approx(1, abs=1e-4)
    assert normal @ similar > normal @ other
    assert captioner.encode([]) == []


def test_interpolation_goes_from_one_label_to_the_other(captioner):
    path = captioner.interpolate(NORMAL, OTHER, 5)
    assert [step.position for step in path] == [0, 0.25, 0.5, 0.75, 1]
    assert (path[0].label, path[-1].label) == ("normal", "other")
    assert captioner.interpolate(NORMAL, OTHER, 5) == path


def test_a_damaged_filter_is_refused(captions_checkpoint, tmp_path):
    folder = shutil.copytree(captions_checkpoint.folder, tmp_path / "copy")
    (folder / "seen.bits").write_bytes(b"\0")
    with pytest.raises(CheckpointError, match=r"seen\.bits"):
        Captioner(Checkpoint.open(folder), CPU)


@pytest.mark.slow
def test_serving_needs_no_training_library():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'medleaf.training']));"
        "from medleaf import Captioner; c = Captioner.load();"
        "print(c.discriminate(c.generate().captions[0].text).model)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("captions-")
