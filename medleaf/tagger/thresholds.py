"""From the network's logits to each article's `Scores`: probabilities, the rules' overrides, and thresholds."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from medleaf.runtime.arrays import Array, is_in
from medleaf.tagger.evidence import Explainer
from medleaf.tagger.features.annotation import LABEL_BITS
from medleaf.tagger.inference import Decisions, Inferred
from medleaf.tagger.model import Calibration
from medleaf.tagger.nn.heads import DESCRIPTORS

_RULED_IN_SCORE = 0.5


@dataclass(slots=True)
class Scores:
    """One article's scores, best first. The arrays have a row for each candidate descriptor."""

    descriptor: Array
    score: Array
    node: Array
    labels: dict[str, dict[int, float]]
    """For each other output, the labels that pass its threshold, with their scores."""
    best_suggested: float
    """The best score of a descriptor that has a lexical feature."""
    explainer: Explainer | None = None


def rounded(score: float) -> float:
    """Three decimals: further ones would show rounding noise, which varies with the processor."""
    return int(score * 1000 + 0.5) / 1000


def apply_thresholds(
    inferred: Inferred, ruled: tuple[Array, Array] | None, calibration: Calibration, text_count: int
) -> list[Scores]:
    """`ruled` is what `Rules.apply` gives."""
    scores, candidates = _probabilities(inferred.outputs, ruled, calibration), inferred.outputs[DESCRIPTORS]
    labels = {
        name: _passing(inferred.outputs[name], scores[name], threshold, text_count)
        for name, threshold in calibration.thresholds.items()
        if name != DESCRIPTORS and name in scores
    }
    best = np.zeros(text_count, scores[DESCRIPTORS].dtype)
    np.maximum.at(best, candidates.owner, scores[DESCRIPTORS] * inferred.suggested)
    order = _best_first(candidates.owner, candidates.label, scores[DESCRIPTORS])
    descriptor, score, node = (column[order] for column in (candidates.label, scores[DESCRIPTORS], inferred.node))
    spans = (slice(*span) for span in pairwise(candidates.owner.searchsorted(np.arange(text_count + 1)).tolist()))
    return [
        Scores(descriptor[own], score[own], node[own], {name: labels[name][text] for name in labels}, best[text])
        for text, own in enumerate(spans)
    ]


def _probabilities(
    outputs: dict[str, Decisions], ruled: tuple[Array, Array] | None, calibration: Calibration
) -> dict[str, Array]:
    """Each output's scores. A conditional decision scores 0 unless its condition passes its threshold."""
    scores: dict[str, Array] = {}
    for name, output in outputs.items():
        logit = output.logit * calibration.scale + calibration.shift if name == DESCRIPTORS else output.logit
        score = 1 / (1 + np.exp(np.minimum(-logit, 80)))
        if name == DESCRIPTORS and ruled:
            ruled_out, ruled_in = (is_in(output.owner << LABEL_BITS | output.label, keys) for keys in ruled)
            score = np.maximum(score * ~ruled_out, ruled_in * _RULED_IN_SCORE)
        if output.given:
            condition, cell = output.given
            least = calibration.thresholds.get(condition, 1) - 0.0005  # Scores are shown with three decimals.
            given = scores[condition].take(cell)
            score *= given if output.joint else given >= least
        scores[name] = score
    return scores


def _passing(output: Decisions, scores: Array, threshold: float, text_count: int) -> list[dict[int, float]]:
    cells = np.flatnonzero(scores >= max(threshold, 1e-9))
    columns = output.owner[cells], output.label[cells], scores[cells]
    order, found = _best_first(*columns), [dict[int, float]() for _ in range(text_count)]
    for text, label, score in zip(*(column[order].tolist() for column in columns), strict=True):
        found[text][label] = score
    return found


def _best_first(owner: Array, label: Array, score: Array) -> Array:
    """The order by text, then by `rounded` score, then by label."""
    thousandths = (score.astype(np.float64) * 1000 + 0.5).astype(np.int64)
    return np.argsort((owner << 10) - thousandths << 32 | label)
