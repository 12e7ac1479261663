"""How well predictions agree with NLM's indexing. An article counts for a field only if its record gives that field."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from medleaf.article import Article
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.tree import CATEGORIES, ROOT, TREELESS, Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.agreement import PARTS, SCREENING_TYPES, TRIAL, Agreement, compared_labels
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.prediction import Prediction

_FREQUENCIES = {"0": 0, "1-4": 1, "5-19": 5, "20-99": 20, "100-999": 100, "1000+": 1000}
_SCORE_BINS = 10


def semantic_distance(tree: Tree, true: Array, given: Array) -> float:
    """The mean, over true descriptors, of the fewest edges to any given one; to the root if none is given."""
    targets = tree.positions(given)[0] if len(given) else np.array([ROOT])
    # For each node above a target, the fewest edges down to one.
    descent = {ROOT: int(tree.depth[targets].min())}
    for target in targets.tolist():
        for edges, node in enumerate(reversed(tree.path(target))):
            descent[node] = min(edges, descent.get(node, edges))
    nearest = np.full(len(true), np.inf)
    for position, which in zip(*tree.positions(true), strict=True):
        upwards = enumerate([*reversed(tree.path(position)), ROOT])
        nearest[which] = min(nearest[which], *(edges + descent[node] for edges, node in upwards if node in descent))
    return float(nearest.mean())


class Evaluation:
    """All of an evaluation's figures, gathered an article at a time."""

    def __init__(self, featuriser: Featuriser, threshold: float) -> None:
        self.featuriser, self.threshold = featuriser, threshold
        self.articles = 0
        self._parts = {part: Agreement() for part in PARTS}
        self._all = self._parts["descriptors"]
        self._filtered: Counter[tuple[bool, bool]] = Counter()  # By whether it is a trial, and whether it is kept.
        self._distance_sum, self._distance_count = 0.0, 0
        self._bins = np.zeros((_SCORE_BINS, 3))  # Tags, the sum of their scores, and how many were right.

    def add(self, article: Article, prediction: Prediction) -> None:
        """`prediction` also holds tags under the threshold, which count towards calibration only."""
        true, scored = {heading.ui for heading in article.headings}, prediction.tags
        tags = [tag for tag in scored if tag.score >= self.threshold]
        self.articles += 1
        for part, labels in compared_labels(article, replace(prediction, tags=tuple(tags))).items():
            self._parts[part].add(*labels)
        if article.publication_types:
            self._filtered[TRIAL in article.publication_types, prediction.possible_rct] += 1
        index = self.featuriser.mesh.index
        if known := [index[ui] for ui in true if ui in index]:
            given = np.array([index[tag.ui] for tag in tags], dtype=np.int64)
            self._distance_sum += semantic_distance(self.featuriser.tree, np.array(known), given)
            self._distance_count += 1
        for tag in scored:
            self._bins[min(int(tag.score * _SCORE_BINS), _SCORE_BINS - 1)] += (1, tag.score, tag.ui in true)

    def report(self) -> dict[str, Any]:
        mesh = self.featuriser.mesh
        by_frequency: dict[str, list[str]] = {name: [] for name in _FREQUENCIES}
        by_category: dict[str, list[str]] = {name: [] for name in CATEGORIES if name != TREELESS}
        check_tags = set()
        for ui in self._all.headings():
            count = self.featuriser.statistics.heading_counts[mesh.index[ui]] if ui in mesh.index else 0
            by_frequency[[name for name, least in _FREQUENCIES.items() if count >= least][-1]].append(ui)
            if ui in mesh.index:
                descriptor = mesh.descriptors[mesh.index[ui]]
                for number in descriptor.tree_numbers:
                    by_category.setdefault(number[0], []).append(ui)
                if ui in CHECK_TAGS:
                    check_tags.add(ui)
        return {
            "articles": self.articles,
            "threshold": self.threshold,
            "micro": self._all.micro(),
            "macro_f1": self._all.macro_f1(),
            "semantic_distance": round(self._distance_sum / max(self._distance_count, 1), 4),
            "check_tags": self._all.micro(check_tags),
            "without_check_tags": self._all.micro(self._all.headings() - check_tags),
            **{part: agreement.micro() for part, agreement in self._parts.items() if part != "descriptors"},
            "trial_filter": {
                "trials": (trials := self._filtered[True, True] + self._filtered[True, False]),
                "recall": round(self._filtered[True, True] / max(trials, 1), 4),
                "removed": round(
                    sum(self._filtered[one, False] for one in (True, False)) / max(self._filtered.total(), 1), 4
                ),
            },
            "by_check_tag": {mesh.descriptors[mesh.index[ui]].name: self._all.micro([ui]) for ui in sorted(check_tags)},
            "by_publication_type": {name: self._parts["publication_types"].micro([name]) for name in SCREENING_TYPES},
            "by_frequency": {name: self._all.micro(uis) for name, uis in by_frequency.items() if uis},
            "by_category": {name: self._all.micro(uis) for name, uis in by_category.items() if uis},
            "calibration": [
                {"tags": int(tags), "mean_score": round(scores / tags, 3), "right": round(right / tags, 3)}
                for tags, scores, right in self._bins.tolist()
                if tags
            ],
        }
