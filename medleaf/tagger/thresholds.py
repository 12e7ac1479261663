"""From the network's logits to a batch's `Scores`: probabilities, the rules' overrides, and thresholds."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medleaf.runtime.arrays import Array, is_in
from medleaf.tagger.evidence import Explainer
from medleaf.tagger.features.annotation import LABEL_BITS
from medleaf.tagger.inference import Decisions, Inferred
from medleaf.tagger.model import Calibration
from medleaf.tagger.nn.heads import DESCRIPTORS

_RULED_IN_SCORE = 0.5


class Ranked(NamedTuple):
    """One output's labels. Each text's are consecutive and best first, and `bounds` says where they begin."""

    bounds: Array
    label: Array
    score: Array
    thousandths: Array
    """The score as it is shown: further digits would be rounding noise, which varies with the processor."""

    def by_text(self) -> list[list[tuple[int, float]]]:
        """Each text's labels, with their scores as they are shown."""
        pairs, bounds = list(zip(self.label.tolist(), (self.thousandths / 1000).tolist(), strict=True)), self.bounds
        return [pairs[first:stop] for first, stop in pairwise(bounds.tolist())]


@dataclass(frozen=True)
class Scores:
    outputs: dict[str, Ranked]
    """Every candidate descriptor, and the labels of each other output that pass its threshold."""
    node: Array
    """[candidate]: the end of its likeliest path."""
    best_suggested: Array
    """[text]: the best score of a descriptor that has a lexical feature."""
    explainers: dict[int, Explainer] = field(default_factory=dict)

    def __getitem__(self, output: str) -> Ranked:
        """An output that the model lacks has no labels."""
        if output in self.outputs:
            return self.outputs[output]
        bounds, *columns = self.outputs[DESCRIPTORS]
        return Ranked(np.zeros_like(bounds), *(column[:0] for column in columns))


def apply_thresholds(
    inferred: Inferred, ruled: tuple[Array, Array] | None, calibration: Calibration, text_count: int
) -> Scores:
    """`ruled` is what `Rules.apply` gives."""
    scores, candidates = _probabilities(inferred.outputs, ruled, calibration), inferred.outputs[DESCRIPTORS]
    descriptors, order = _rank(candidates.owner, candidates.label, scores[DESCRIPTORS], text_count)
    outputs = {DESCRIPTORS: descriptors}
    for name in (calibration.thresholds.keys() & scores.keys()) - {DESCRIPTORS}:
        output, cells = inferred.outputs[name], np.flatnonzero(scores[name] >= max(calibration.thresholds[name], 1e-9))
        outputs[name], _ = _rank(output.owner[cells], output.label[cells], scores[name][cells], text_count)
    best = np.zeros(text_count, scores[DESCRIPTORS].dtype)
    np.maximum.at(best, candidates.owner, scores[DESCRIPTORS] * inferred.suggested)
    return Scores(outputs, inferred.node[order], best)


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


def _rank(owner: Array, label: Array, score: Array, text_count: int) -> tuple[Ranked, Array]:
    """Also gives their order: by text, then by the score that is shown, then by label."""
    if np.isnan(score := score.astype(np.float64)).any():
        raise ValueError("the network gave a score that is not a number")
    thousandths = (score * 1000 + 0.5).astype(np.int64)
    order = np.argsort(((owner << 10) - thousandths) << 32 | label)
    bounds = owner.searchsorted(np.arange(text_count + 1))
    return Ranked(bounds, label[order], score[order], thousandths[order]), order
