import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf import Captioner
from medleaf.captions import rejection_sampling
from medleaf.captions.shorthand import read_note
from medleaf.captions.text import split_sentences
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.errors import CheckpointError, InputError, TooLargeError

CPU = torch.device("cpu")
DENIAL = re.compile(r"\b(no|not|without|negative|free of|clear of)\b")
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
    "served",
    [
        lambda captioner: texts(captioner.generate(n=50, seed=1)),
        lambda captioner: texts(captioner.generate(n=50, with_="nodule", seed=1)),
        lambda captioner: [step.text for step in captioner.interpolate(NORMAL, OTHER, 4)],
    ],
    ids=["generate", "with a finding", "interpolate"],
)
def test_a_training_report_is_never_served(captions_checkpoint, served):
    captioner = Captioner(captions_checkpoint, CPU)
    reports = served(captioner)
    for report in reports:
        captioner.model.report_filter.add(report.upper())
    assert not set(reports) & set(served(captioner))


def test_a_model_that_runs_out_says_so(captions_checkpoint, monkeypatch):
    monkeypatch.setattr(rejection_sampling, "_LARGEST_ROUND", 8)
    monkeypatch.setattr(rejection_sampling, "_PATIENCE", 16)
    captioner = Captioner(captions_checkpoint, CPU)
    stream = captioner.stream("normal", 5000, seed=0).captions
    next(stream)
    bits = captioner.model.report_filter.bits
    bits[:] = b"\xff" * len(bits)
    with pytest.raises(InputError, match="only 1 of 5,000"):
        next(stream)
    with pytest.raises(InputError, match="no new caption"):
        captioner.interpolate(NORMAL, OTHER)


@pytest.mark.parametrize("options", [{}, {"label": "normal"}, {"with_": ["nodule", "scarring"], "without": "opacity"}])
def test_more_captions_begin_with_the_same_ones(captioner, options):
    many = list(islice(captioner.stream(n=100_000, seed=9, **options).captions, 60))
    assert len({caption.text for caption in many}) == 60
    for n in (1, 3, 5, 40):
        assert captioner.generate(n=n, seed=9, **options).captions == many[:n]


def test_every_finding_on_offer_can_be_ordered(captioner):
    assert len(captioner.findings) >= 12
    for name in captioner.findings:
        assert all(name in caption.findings for caption in captioner.generate(n=2, with_=name, seed=0).captions)


def test_an_order_is_met_in_the_text_itself(captioner):
    for text in texts(captioner.generate(n=60, with_=["pleural effusion", "nodule"], without="atelectasis", seed=2)):
        denials, others = (
            [s for s in text.lower().split(". ") if bool(DENIAL.search(s)) is no] for no in (True, False)
        )
        assert "nodule" in " ".join(others), text
        assert re.search("effusion|pleural fluid", " ".join(others)), text
        assert "atelecta" not in " ".join(others), text
        assert not [s for s in denials if re.match(r"(there is )?no (large )?(pleural )?effusion", s)], text


def test_a_label_and_findings_go_together(captioner):
    captions = captioner.generate("cardiomegaly", 5, with_="granuloma", seed=0).captions
    assert all(caption.label == "cardiomegaly" and "granuloma" in caption.findings for caption in captions)
    assert {caption.label for caption in captioner.generate(n=20, with_="cardiomegaly", seed=0).captions} == {
        "cardiomegaly"
    }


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
        ({"with_": "flu"}, "with: 'flu' is unknown; the findings are .*atelectasis.*nodule.*pleural effusion"),
        ({"with_": "PTX"}, "can leave pneumothorax out, but cannot write it; .*nodule"),
        ({"label": "normal", "with_": "nodule"}, "labelled normal can have nodule"),
        ({"label": "other", "with_": "cardiomegaly"}, "labelled other can have cardiomegaly"),
        ({"label": "cardiomegaly", "without": "cardiomegaly"}, "can be without cardiomegaly"),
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
        ("Normal CXR", True),
        ("RUL opacity, no CHF", True),
        ("Heart normal\nLungs clear\nNo PTX", True),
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


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The pancakes are with syrup", 'rarely use: "pancakes"'),
        ("The lungs are clear. Effusion small is there pleural a.", '"effusion small is there pleural a"'),
        ("No pleural effusion. No pleural effusion. No pleural effusion.", "repeats"),
    ],
)
def test_a_verdict_says_what_counted_against_a_text(captioner, text, reason):
    assert reason in " ".join(captioner.discriminate(text).reasons)
    assert captioner.discriminate(OTHER).reasons == []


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
    if read_note(text):
        result = captioner.discriminate(text)
        assert 0 <= result.probability <= 1
        assert result.real or result.reasons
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


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Trace right effusion.", ("trace", "right", "effusion")),
        ("Lg L effusion", ("large", "left", "effusion")),
        ("No pneumothorax. Moderate cardiomegaly.", ("no pneumothorax", "moderate")),
    ],
)
def test_both_ends_keep_their_finding_side_and_size(captioner, text, kept):
    for end in (captioner.interpolate(NORMAL, text, 3)[-1], captioner.interpolate(text, NORMAL, 2)[0]):
        assert all(word in end.text.lower() for word in kept), end.text


def test_an_end_does_not_tell_whether_its_text_is_a_training_report(captions_checkpoint):
    captioner = Captioner(captions_checkpoint, CPU)
    guess = "The heart is normal in size. Mild left basilar atelectasis. No pneumothorax."
    before = captioner.interpolate(guess, guess, 2)
    captioner.model.report_filter.add(guess)
    assert captioner.interpolate(guess, guess, 2) == before


def test_a_step_has_no_label_that_its_text_belies(captioner):
    for step in captioner.interpolate("Trace right effusion.", "Mild cardiomegaly.", 4):
        assert (step.label == "cardiomegaly") is bool(re.search("cardiomegaly|enlarge", step.text.lower())), step


def test_a_released_checkpoint_opens_and_serves_its_labels():
    released = Captioner(Checkpoint.open(Path(__file__).parents[1] / "support" / "captions-format-1"), CPU)
    assert (released.labels, released.findings) == (("normal", "cardiomegaly", "other"), ())
    for label in released.labels:
        assert [caption.label for caption in released.generate(label, 3, without="nodule", seed=0).captions] == [
            label
        ] * 3
    assert released.discriminate(OTHER).real
    assert [step.label for step in released.interpolate(NORMAL, OTHER, 2)] == ["normal", "other"]
    with pytest.raises(InputError, match="offers no findings"):
        released.generate(with_="nodule")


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
