"""The words behind a tag."""

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.annotation import Annotated
from medleaf.tagger.prediction import Evidence
from medleaf.text.tokens import METADATA, TITLE

_MOST_SPANS = 8
_MENTIONS_SHARE = 0.7
# A token is evidence if it weighs at least this share of the heaviest.
_LEAST_SHARE = 0.25


class Explainer:
    """Weighs the tokens of one text's title and abstract for a candidate: by its attention, and by its mentions."""

    def __init__(self, annotated: Annotated, text: int, descriptors: Array, queries: Array, states: Array) -> None:
        """`descriptors` is [candidate], `queries` [candidate, width], and `states` [token, width]."""
        texts, mentions = annotated.texts, annotated.mentions
        self._tokens = texts.tokens[(texts.owner == text) & ~texts.flagged(METADATA)]
        mentions = mentions.select(texts.owner[mentions.start] == text)
        self._labels, self._starts = mentions.label, texts.place[mentions.start]
        self._stops = self._starts + mentions.stop - mentions.start
        self._queries, self._states = dict(zip(descriptors.tolist(), queries, strict=True)), states

    def evidence(self, descriptor: int) -> tuple[Evidence, ...]:
        """Spans that do not overlap, heaviest first. Their weights sum to 1 at most."""
        mentioned, own = np.zeros(len(self._tokens), dtype=bool), self._labels == descriptor
        for first, stop in zip(self._starts[own], self._stops[own], strict=True):
            mentioned[first:stop] = True
        logits = np.einsum("tw,w->t", self._states, self._queries[descriptor]) * self._states.shape[1] ** -0.5
        weights = np.exp(logits - logits.max())
        weights = weights[: len(self._tokens)] / weights.sum()
        if mentioned.any():
            weights = (1 - _MENTIONS_SHARE) * weights + _MENTIONS_SHARE * mentioned / mentioned.sum()

        in_title, start = self._tokens["flags"] & TITLE != 0, self._tokens["start"]
        chosen = np.flatnonzero(mentioned | (weights >= _LEAST_SHARE * weights.max()))
        apart = (np.diff(chosen) > 1) | np.diff(in_title[chosen]) | np.diff(mentioned[chosen])
        runs = sorted(np.split(chosen, np.flatnonzero(apart) + 1), key=lambda run: -round(weights[run].sum(), 3))
        return tuple(
            Evidence(
                "title" if in_title[run[0]] else "abstract",
                int(start[run[0]]),
                int(start[run[-1]] + self._tokens["length"][run[-1]]),
                round(float(weights[run].sum()), 3),
            )
            for run in runs[:_MOST_SPANS]
        )
