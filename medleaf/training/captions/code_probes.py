"""Whether a sentence's code keeps its negation, side and size, and whether an interpolation's ends do."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from medleaf.captions.captioner import Captioner
from medleaf.captions.findings import sentence_mentions
from medleaf.captions.interpolation import details
from medleaf.captions.text import UNK, Sentence, split_sentences
from medleaf.training.captions.corpus import Corpus
from medleaf.training.captions.report import Report

_MAX_TOKENS = 12
_MAX_ENDS = 200


def _negated(sentence: Sentence) -> bool | None:
    found = sentence_mentions(sentence)
    return None if bool(found.asserted) == bool(found.denied) else bool(found.denied)


def _one_of(first: set[str], second: set[str]) -> Callable[[Sentence], bool | None]:
    return lambda words: None if first.isdisjoint(words) == second.isdisjoint(words) else first.isdisjoint(words)


_PROPERTIES = {
    "negation": _negated,
    "side": _one_of({"left", "left-sided"}, {"right", "right-sided"}),
    "size": _one_of({"trace", "tiny", "minimal", "small", "mild"}, {"moderate", "large", "severe"}),
}


def probe_codes(captioner: Captioner, corpus: Corpus, held_out: Sequence[Report]) -> list[dict[str, Any]]:
    """On held-out sentences that training lacks. A linear probe's balanced accuracy is 0.5 by chance."""
    train = _sentences(corpus.train)
    known = set(train)
    unseen = [sentence for sentence in _sentences(held_out) if sentence not in known]
    table = []
    for name, value_of in _PROPERTIES.items():
        parts = [{each: value for each in part if (value := value_of(each)) is not None} for part in (train, unseen)]
        if all(len(set(part.values())) == 2 for part in parts):
            fitted, asked = (captioner.model.encode([[each] for each in part]).cpu().numpy() for part in parts)
            probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, class_weight="balanced"))
            predicted = probe.fit(fitted, list(parts[0].values())).predict(asked)
            accuracy = float(balanced_accuracy_score(list(parts[1].values()), predicted))
            table.append({"measure": f"linear probe: {name}", "n": len(asked), "value": round(accuracy, 3)})

    ends = [each for each in unseen if len(each) <= _MAX_TOKENS and sentence_mentions(each).asserted][:_MAX_ENDS]
    kept = [
        details(split_sentences(step.text)) == details([sentence])
        for pair in zip(ends[::2], ends[1::2], strict=False)
        for sentence, step in zip(pair, captioner.interpolate(" ".join(pair[0]), " ".join(pair[1]), 2), strict=True)
    ]
    share = round(fmean(kept), 3) if kept else None
    return [*table, {"measure": "ends that keep findings, sides and sizes", "n": len(kept), "value": share}]


def _sentences(reports: Sequence[Report]) -> list[Sentence]:
    return list(dict.fromkeys(each for report in reports for each in split_sentences(report.text) if UNK not in each))
