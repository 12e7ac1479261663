"""Measures a published model: its generated captions, its codes and its discriminator."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from medleaf.captions.captioner import Captioner
from medleaf.captions.model import CaptionModel
from medleaf.captions.results import DEFAULT_TEMPERATURE, MAX_CAPTIONS
from medleaf.captions.shorthand import read_note
from medleaf.captions.text import UNK, letters, split_sentences
from medleaf.errors import InputError
from medleaf.training.captions.code_probes import probe_codes
from medleaf.training.captions.collapse import distinct_share, measure_collapse, raw_samples
from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.corruptions import Corrupter, Text
from medleaf.training.captions.dataset import Examples
from medleaf.training.captions.probes import read_probes
from medleaf.training.captions.report import Report, Split

Table = list[dict[str, Any]]

_SEED = 1
_SHORT_WORDS = 8
_CALIBRATION_BINS = 10


def evaluate(captioner: Captioner, corpus: Corpus, split: Split, off_topic: Sequence[str] = ()) -> dict[str, Table]:
    """Tables by title. Whatever is fitted here is fitted on the training split and scored on `split`."""
    model, held_out = captioner.model, corpus.part(split)
    if not held_out or not corpus.train:
        raise InputError(f"{corpus.name} has no reports in its {'train' if held_out else split} split")
    if model.labels and {report.label for report in corpus.reports} != set(model.labels):
        raise InputError(
            f"model {captioner.version} has the labels {', '.join(model.labels)}, "
            f"but {corpus.name} has {', '.join(corpus.labels)}"
        )
    return {
        "Generated captions": _generation(captioner, corpus, held_out),
        "Codes": _codes(model, corpus, held_out),
        "What codes keep": probe_codes(captioner, corpus, held_out),
        **_discrimination(captioner, corpus, split, off_topic),
    }


def _generation(captioner: Captioner, corpus: Corpus, held_out: Sequence[Report]) -> Table:
    """Labels are checked by a classifier that is independent of the label head that rejection sampling uses."""
    model, vocabulary = captioner.model, captioner.model.vocabulary
    known = {letters(report.caption) for report in corpus.train}
    classifier = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10, class_weight="balanced")
    )
    if model.labels:
        classifier.fit([report.caption for report in corpus.train], [report.label for report in corpus.train])

    def agreement(texts: list[str], label: str | None) -> float | None:
        return _share(classifier.predict(texts) == label) if label and texts else None

    table = []
    for label in (*model.labels, None):
        served = [caption.text for caption in captioner.generate(label, MAX_CAPTIONS, seed=_SEED).captions]
        rng = torch.Generator().manual_seed(_SEED)
        labels = model.arae.sample_labels(MAX_CAPTIONS, rng)
        if label:
            labels.fill_(model.labels.index(label))
        raw = raw_samples(model.arae, labels, DEFAULT_TEMPERATURE, rng)
        raw_texts = [" ".join(vocabulary.tokens[index] for index in row).replace(UNK, "XXXX") for row in raw]
        table.append(
            {
                "label": label or "none",
                "agreement, served": agreement(served, label),
                "agreement, raw": agreement(raw_texts, label),
                "agreement, real": agreement([r.caption for r in held_out if r.label == label], label),
                "distinct, served": round(distinct_share(served), 3),
                "distinct, raw": round(distinct_share(raw), 3),
                "copied, served": _share([letters(text) in known for text in served]),
                "copied, raw": _share([letters(text) in known for text in raw_texts]),
            }
        )
    return table


def _codes(model: CaptionModel, corpus: Corpus, held_out: Sequence[Report]) -> Table:
    examples = Examples.of(held_out, model.labels, model.vocabulary, model.arae.shape.max_tokens)
    metrics = asdict(measure_collapse(model.arae, examples, _SEED))
    figures = {name.replace("_", " "): value for name, value in metrics.items() if name != "distinct"}
    if len(corpus.labels) > 1:
        train_codes, codes = (
            model.encode([split_sentences(report.caption) for report in part]).cpu().numpy()
            for part in (corpus.train, held_out)
        )
        probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        predicted = probe.fit(train_codes, [report.label for report in corpus.train]).predict(codes)
        figures["linear probe, macro-F1"] = f1_score([report.label for report in held_out], predicted, average="macro")
    return [{"measure": name, "value": round(float(value), 3)} for name, value in figures.items()]


def _discrimination(captioner: Captioner, corpus: Corpus, split: Split, off_topic: Sequence[str]) -> dict[str, Table]:
    model, held_out = captioner.model, corpus.part(split)
    captions = [split_sentences(report.caption) for report in held_out]
    known = {sentence for report in corpus.train for sentence in split_sentences(report.text)}
    novel = dict.fromkeys(s for report in held_out for s in split_sentences(report.text) if s not in known)
    sentences = [[sentence] for sentence in novel if UNK not in sentence]
    real = {
        "real captions": captions,
        "real short sentences, not in training": [text for text in sentences if len(text[0]) <= _SHORT_WORDS],
        "typed captions (model-written)": read_probes(f"{split}/typed"),
        "terse notes (model-written)": read_probes(f"{split}/terse"),
    }
    corrupter = Corrupter(model.vocabulary.tokens, _SEED)
    fake = {
        f"{corrupt.__name__.replace('_', ' ')}: {length}{note}": corrupter.apply(corrupt, texts)
        for kinds, note in ((corrupter.fitted_kinds, ""), (corrupter.held_out_kinds, " (kind not fitted)"))
        for corrupt in kinds
        for length, texts in (("captions", captions), ("sentences", sentences))
    }
    fake["shuffled: terse notes"] = corrupter.apply(corrupter.shuffled, read_probes(f"{split}/terse"))
    for name in ("everyday", "not prose", "lookalike", "other medicine", "terse other"):
        fake[f"off-topic: {name} (model-written)"] = read_probes(f"{split}/{name.replace(' ', '_')}")
    fake["off-topic: your file"] = _texts(off_topic)
    fluent = {
        "self-contradictions (model-written)": read_probes("contradictions"),
        "generated captions": _texts([caption.text for caption in captioner.generate(n=500, seed=_SEED).captions]),
    }
    scores = {kind: _probabilities(model, texts) for kind, texts in (real | fake | fluent).items() if texts}

    def rates(kinds: dict[str, list[Text]], heading: str, accepted: bool) -> Table:
        return [
            {"text": kind, "n": len(scores[kind]), heading: _share([(p >= 0.5) == accepted for p in scores[kind]])}
            for kind in kinds
            if kind in scores
        ]

    real_scores, fake_scores = ([p for kind in kinds for p in scores.get(kind, [])] for kinds in (real, fake))
    return {
        "Discriminator: real text": rates(real, "accepted", True),
        "Discriminator: fakes": rates(fake, "rejected", False),
        "Discriminator: fluent fakes": rates(fluent, "rejected", False),
        "Discriminator: calibration": _calibration(real_scores, fake_scores),
    }


def _calibration(real: list[float], fake: list[float]) -> Table:
    """With real and fake texts weighted equally, as the discriminator assumes."""
    excess = [0.0] * _CALIBRATION_BINS
    for truth, scores in ((1, real), (0, fake)):
        for score in scores:
            excess[min(int(score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)] += (score - truth) / (2 * len(scores))
    brier = (fmean((1 - score) ** 2 for score in real) + fmean(score**2 for score in fake)) / 2
    return [
        {"measure": "expected calibration error", "value": round(sum(map(abs, excess)), 3)},
        {"measure": "Brier score", "value": round(brier, 3)},
    ]


def _probabilities(model: CaptionModel, texts: list[Text]) -> list[float]:
    probabilities: list[float] = model.discriminator(model.features(texts, model.encode(texts))).exp().tolist()
    return probabilities


def _texts(lines: Sequence[str]) -> list[Text]:
    return [text for line in lines if (text := read_note(line))]


def _share(outcomes: Sequence[bool]) -> float:
    return round(fmean(map(float, outcomes)), 3)
