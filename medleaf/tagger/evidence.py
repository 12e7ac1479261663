"""The words behind a tag."""

import numpy as np

from medleaf.article import Article
from medleaf.tagger.prediction import Evidence
from medleaf.tagger.scoring import Scored
from medleaf.text.tokens import TITLE, token_spans, tokenize

_MOST_SPANS = 8
_MENTIONS_SHARE = 0.7
# A token is evidence if it weighs at least this share of the heaviest.
_LEAST_SHARE = 0.25


class Explainer:
    """Weighs a text's tokens for a heading: by its attention, and by its mentions if it has any."""

    def __init__(self, article: Article, scored: Scored) -> None:
        self.spans = token_spans(article.title, article.abstract)
        self.in_title = tokenize(article.title, article.abstract)["flags"] & TITLE != 0
        self.scored = scored

    def evidence(self, candidate: int) -> tuple[Evidence, ...]:
        """Spans that do not overlap, heaviest first. Their weights sum to 1 at most."""
        attention, mentions = self.scored.attention, self.scored.mentions
        assert attention is not None
        assert mentions is not None
        mentioned = np.zeros(len(self.spans), dtype=bool)
        for _, first, last in mentions[mentions[:, 0] == self.scored.descriptor[candidate]]:
            mentioned[first : last + 1] = True
        weights = attention[candidate]
        if mentioned.any():
            weights = (1 - _MENTIONS_SHARE) * weights + _MENTIONS_SHARE * mentioned / mentioned.sum()

        chosen = np.flatnonzero(mentioned | (weights >= _LEAST_SHARE * weights.max()))
        apart = (np.diff(chosen) > 1) | np.diff(self.in_title[chosen]) | np.diff(mentioned[chosen])
        runs = sorted(np.split(chosen, np.flatnonzero(apart) + 1), key=lambda run: -round(weights[run].sum(), 3))
        return tuple(
            Evidence(
                "title" if self.in_title[run[0]] else "abstract",
                self.spans[run[0]][0],
                self.spans[run[-1]][1],
                round(float(weights[run].sum()), 3),
            )
            for run in runs[:_MOST_SPANS]
        )
