"""From an article's scores to its `Prediction`: the user's options, and MeSH's names for the labels."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import CATEGORIES, ROOT, TREELESS, Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.prediction import (
    MappedDescriptor,
    Prediction,
    Step,
    SuggestedConcept,
    SuggestedQualifier,
    Suggestion,
    Tag,
)
from medleaf.tagger.selection import allowed_nodes
from medleaf.tagger.tags import TagOptions
from medleaf.tagger.thresholds import Scores, rounded

NONE_PASSES = "no heading passes the threshold and the other options"
Choice = tuple[int, int, float, bool, Sequence[tuple[int, float, bool]]]
"""A tag's descriptor, node, score and whether it is major; and for each qualifier, its index and those last two."""


class Postprocessor:
    def __init__(self, version: str, mesh: Thesaurus, tree: Tree, threshold: float) -> None:
        self.version, self.mesh, self.tree, self.threshold = version, mesh, tree, threshold
        self._allowed_nodes = lru_cache(64)(partial(allowed_nodes, mesh, tree))
        self._paths: dict[int, tuple[Step, ...]] = {0: ()}

    def allowed_nodes(self, options: TagOptions) -> Array:
        return self._allowed_nodes(options.branches, options.exclude, options.check_tags)

    def prediction(self, scores: Scores, options: TagOptions) -> Prediction:
        tags, records = [], self.mesh.qualifiers
        for index, node, score, major, chosen in self.choose(scores, options):
            one, evidence = self.mesh.descriptors[index], scores.explainer.evidence(index) if scores.explainer else None
            qualifiers = [SuggestedQualifier(records[at].ui, records[at].name, own, flag) for at, own, flag in chosen]
            tags.append(Tag(one.ui, one.name, score, major, self._path(node), tuple(qualifiers), evidence))
        return self.with_tags(tuple(tags), scores, any_passed=bool(tags))

    def with_tags(self, tags: tuple[Tag, ...], scores: Scores, *, any_passed: bool) -> Prediction:
        types = self.mesh.publication_types
        return Prediction(
            self.version,
            tags,
            tuple([Suggestion(types[i].ui, types[i].name, score) for i, score in _ranked(scores, "publication_types")]),
            tuple([self._concept(index, score) for index, score in _ranked(scores, "supplementary")]),
            possible_rct=bool(scores.labels.get("trial_filter", True)),
            problem=None if any_passed else NONE_PASSES,
        )

    def choose(self, scores: Scores, options: TagOptions) -> list[Choice]:
        """Best first. Only a major descriptor's qualifiers can be major."""
        majors, major_pairs = scores.labels.get("major", ()), scores.labels.get("major_qualifiers", ())
        qualifiers: dict[int, list[tuple[int, float, bool]]] = {}
        for label, score in _ranked(scores, "qualifiers"):
            index, qualifier = divmod(label, len(self.mesh.qualifiers))
            qualifiers.setdefault(index, []).append((qualifier, score, label in major_pairs and index in majors))

        allowed, least = self.allowed_nodes(options), self.threshold if options.threshold is None else options.threshold
        chosen: list[Choice] = []
        for index, node, score in zip(scores.descriptor.data, scores.node.data, scores.score.data, strict=True):
            if (score := rounded(score)) < least or len(chosen) == options.limit:
                break
            if not allowed[node]:
                node = next((one for one in self.tree.positions(np.array([index]))[0].tolist() if allowed[one]), ROOT)
            if node != ROOT:
                chosen.append((index, node, score, index in majors, qualifiers.get(index, ())))
        return chosen

    def _concept(self, index: int, score: float) -> SuggestedConcept:
        concept, mesh = self.mesh.concepts[index], self.mesh
        known = (mesh.descriptors[mesh.index[ui]] for ui in concept.descriptors if ui in mesh.index)
        return SuggestedConcept(concept.ui, concept.name, score, tuple(MappedDescriptor(d.ui, d.name) for d in known))

    def _path(self, node: int) -> tuple[Step, ...]:
        if node not in self._paths:
            self._paths[node] = (*self._path(int(self.tree.parent[node])), path_step(self.mesh, self.tree, node))
        return self._paths[node]


def path_step(mesh: Thesaurus, tree: Tree, node: int) -> Step:
    number, symbol = tree.numbers[node], int(tree.symbol[node])
    shown = None if number.startswith(TREELESS) else number
    if symbol < len(mesh):
        return Step(mesh.descriptors[symbol].ui, mesh.descriptors[symbol].name, shown)
    return Step(None, CATEGORIES.get(number, number), shown)


def _ranked(scores: Scores, output: str) -> list[tuple[int, float]]:
    return [(label, rounded(score)) for label, score in scores.labels.get(output, {}).items()]
