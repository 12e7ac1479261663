"""Train on synthetic, test on real: whether captions can stand in for reports in teaching a finding classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score

from medleaf.captions.captioner import Captioner
from medleaf.captions.findings import mentions
from medleaf.captions.text import split_sentences
from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.report import Report, Split

Labelled = list[tuple[str, list[bool]]]
"""Texts, each with whether it has each finding."""

_SEED = 1


def usefulness(captioner: Captioner, baseline: Sequence[str], corpus: Corpus, split: Split) -> list[dict[str, Any]]:
    """Each source gives as many texts as there are training reports. The truth is the held-out reports' MeSH codes."""
    held_out, n = corpus.part(split), len(corpus.train)
    findings = [name for name in captioner.findings if any(report.is_coded(name) for report in held_out)]
    if not findings:
        return []

    def by_rules(texts: Sequence[str]) -> Labelled:
        stated = ((text, mentions(split_sentences(text)).asserted) for text in texts)
        return [(text, [name in asserted for name in findings]) for text, asserted in stated]

    def captions(count: int, *with_: str) -> Labelled:
        return by_rules([each.text for each in captioner.stream(n=count, with_=with_, seed=_SEED).captions])

    real, test = by_codes(corpus.train, findings), by_codes(held_out, findings)
    plain, lstm = captions(n), by_rules(baseline[:n])
    ordered = [one for name in findings for one in captions(max(1, n // 2 // len(findings)), name)]
    ordered += plain[: n - len(ordered)]
    sources = {
        "real reports": real,
        "real reports, labelled by the rules": by_rules([text for text, _ in real]),
        "LSTM captions": lstm,
        "captions": plain,
        "captions, half ordered by finding": ordered,
        "real and LSTM captions": real + lstm,
        "real and captions": real + plain,
        "real and captions, half ordered": real + ordered,
    }
    truth = np.array([codes for _, codes in test])
    scores = {name: classify(train, [text for text, _ in test]) for name, train in sources.items()}
    return [
        {
            "trained on": name,
            "macro-F1": round(float(f1_score(truth, score >= 0.5, average="macro", zero_division=0)), 3),
            "micro-F1": round(float(f1_score(truth, score >= 0.5, average="micro", zero_division=0)), 3),
            "mean average precision": round(float(average_precision_score(truth, score)), 3),
        }
        for name, score in scores.items()
    ]


def by_codes(reports: Sequence[Report], findings: Sequence[str]) -> Labelled:
    """The impression is included, as the codes cover it."""
    return [(report.text, [report.is_coded(name) for name in findings]) for report in reports]


def classify(train: Labelled, texts: Sequence[str]) -> NDArray[np.float64]:
    """(texts, findings) probabilities from class-balanced logistic regression on TF-IDF of words and word pairs."""
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    known, asked = vectoriser.fit_transform([text for text, _ in train]), vectoriser.transform(texts)
    classifier = LogisticRegression(C=10, class_weight="balanced", solver="liblinear", random_state=_SEED)
    columns = [
        classifier.fit(known, truth).predict_proba(asked)[:, 1] if len(set(truth)) > 1 else np.zeros(len(texts))
        for truth in zip(*(codes for _, codes in train), strict=True)
    ]
    return np.stack(columns, axis=1)
