"""From an article's scores to its `Prediction`: the user's options, and MeSH's names for the labels."""

from functools import lru_cache, partial

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import CATEGORIES, TREELESS, Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.pipeline import Scores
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

NONE_PASSES = "no heading passes the threshold and the other options"


class Postprocessor:
    def __init__(self, version: str, mesh: Thesaurus, tree: Tree, threshold: float) -> None:
        self.version, self.mesh, self.tree, self.threshold = version, mesh, tree, threshold
        self._allowed_nodes = lru_cache(64)(partial(allowed_nodes, mesh, tree))
        self._paths: dict[int, tuple[Step, ...]] = {0: ()}

    def allowed_nodes(self, options: TagOptions) -> Array:
        return self._allowed_nodes(options.branches, options.exclude, options.check_tags)

    def prediction(self, scores: Scores, options: TagOptions) -> Prediction:
        tags, types = self._tags(scores, options), self.mesh.publication_types
        return Prediction(
            self.version,
            tags,
            tuple(Suggestion(types[i].ui, types[i].name, score) for i, score in _ranked(scores, "publication_types")),
            tuple(self._concept(index, score) for index, score in _ranked(scores, "supplementary")),
            possible_rct=bool(scores.labels.get("trial_filter", True)),
            problem=None if tags else NONE_PASSES,
        )

    def _tags(self, scores: Scores, options: TagOptions) -> tuple[Tag, ...]:
        # Three decimals: further ones would show rounding noise, which varies with a batch's shape.
        rounded = scores.score.astype(np.float64).round(3)
        passed = (rounded >= (self.threshold if options.threshold is None else options.threshold)).nonzero()[0]
        passed = passed[np.lexsort((scores.descriptor[passed], -rounded[passed]))]
        allowed, majors, qualifiers = (
            self.allowed_nodes(options),
            scores.labels.get("major", ()),
            self._qualifiers(scores),
        )

        tags: list[Tag] = []
        columns = (column[passed].tolist() for column in (scores.descriptor, scores.node, rounded))
        for candidate, index, likeliest, score in zip(passed.tolist(), *columns, strict=True):
            nodes = [likeliest] if allowed[likeliest] else self.tree.positions(np.array([index]))[0].tolist()
            if node := next((node for node in nodes if allowed[node]), None):
                one, evidence = (
                    self.mesh.descriptors[index],
                    scores.explainer.evidence(candidate) if scores.explainer else None,
                )
                tags.append(
                    Tag(one.ui, one.name, score, index in majors, self._path(node), qualifiers.get(index, ()), evidence)
                )
        return tuple(tags[: options.limit])

    def _qualifiers(self, scores: Scores) -> dict[int, tuple[SuggestedQualifier, ...]]:
        """By descriptor. Only a major descriptor's can be major."""
        found: dict[int, tuple[SuggestedQualifier, ...]] = {}
        for label, score in _ranked(scores, "qualifiers"):
            descriptor, qualifier = divmod(label, len(self.mesh.qualifiers))
            major = label in scores.labels.get("major_qualifiers", ()) and descriptor in scores.labels.get("major", ())
            one = self.mesh.qualifiers[qualifier]
            found[descriptor] = (*found.get(descriptor, ()), SuggestedQualifier(one.ui, one.name, score, major))
        return found

    def _concept(self, index: int, score: float) -> SuggestedConcept:
        concept, mesh = self.mesh.concepts[index], self.mesh
        known = (mesh.descriptors[mesh.index[ui]] for ui in concept.descriptors if ui in mesh.index)
        return SuggestedConcept(concept.ui, concept.name, score, tuple(MappedDescriptor(d.ui, d.name) for d in known))

    def _path(self, node: int) -> tuple[Step, ...]:
        if node not in self._paths:
            number, symbol = self.tree.numbers[node], self.tree.symbol[node]
            shown = None if number.startswith(TREELESS) else number
            if symbol < len(self.mesh):
                step = Step(self.mesh.descriptors[symbol].ui, self.mesh.descriptors[symbol].name, shown)
            else:
                step = Step(None, CATEGORIES.get(number, number), shown)
            self._paths[node] = (*self._path(int(self.tree.parent[node])), step)
        return self._paths[node]


def _ranked(scores: Scores, output: str) -> list[tuple[int, float]]:
    rounded = [(label, round(score, 3)) for label, score in scores.labels.get(output, {}).items()]
    return sorted(rounded, key=lambda pair: (-pair[1], pair[0]))
