"""From a batch's scores and chosen tags to each `Prediction`, with MeSH's names for the labels."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import CATEGORIES, TREELESS, Tree
from medleaf.tagger.prediction import (
    MappedDescriptor,
    Prediction,
    Step,
    SuggestedConcept,
    SuggestedQualifier,
    Suggestion,
    Tag,
)
from medleaf.tagger.selection import Chosen
from medleaf.tagger.thresholds import Scores

NONE_PASSES = "no heading passes the threshold and the other options"


class Postprocessor:
    def __init__(self, version: str, mesh: Thesaurus, tree: Tree) -> None:
        self.version, self.mesh, self.tree = version, mesh, tree
        self._paths: dict[int, tuple[Step, ...]] = {0: ()}

    def predictions(self, scores: Scores, chosen: Chosen) -> list[Prediction]:
        tags = [tuple(self.tags(scores, chosen, text)) for text in range(len(chosen.bounds) - 1)]
        return self.with_tags(tags, scores, chosen)

    def tags(self, scores: Scores, chosen: Chosen, text: int) -> Iterator[Tag]:
        first, stop = chosen.bounds[text : text + 2].tolist()
        bounds, explainer = chosen.qualifier_bounds[first : stop + 1].tolist(), scores.explainers.get(text)
        for (index, score, major, node), span in zip(chosen.tags[first:stop].tolist(), pairwise(bounds), strict=True):
            one, evidence = self.mesh.descriptors[index], explainer.evidence(index) if explainer else None
            qualifiers = tuple([self._qualifier(*row) for row in chosen.qualifiers[slice(*span)].tolist()])
            yield Tag(one.ui, one.name, score / 1000, bool(major), self._path(node), qualifiers, evidence)

    def with_tags(self, tags: Sequence[tuple[Tag, ...]], scores: Scores, chosen: Chosen) -> list[Prediction]:
        types, unfiltered = self.mesh.publication_types, "trial_filter" not in scores.outputs
        others = (scores[name].by_text() for name in ("publication_types", "supplementary", "trial_filter"))
        return [
            Prediction(
                self.version,
                own,
                tuple([Suggestion(types[index].ui, types[index].name, score) for index, score in own_types]),
                tuple([self._concept(index, score) for index, score in concepts]),
                possible_rct=unfiltered or bool(trial),
                problem=None if stop > first else NONE_PASSES,
            )
            for own, (first, stop), own_types, concepts, trial in zip(
                tags, pairwise(chosen.bounds.tolist()), *others, strict=True
            )
        ]

    def _qualifier(self, index: int, thousandths: int, major: int) -> SuggestedQualifier:
        one = self.mesh.qualifiers[index]
        return SuggestedQualifier(one.ui, one.name, thousandths / 1000, bool(major))

    def _concept(self, index: int, score: float) -> SuggestedConcept:
        concept, mesh = self.mesh.concepts[index], self.mesh
        known = (mesh.descriptors[mesh.index[ui]] for ui in concept.descriptors if ui in mesh.index)
        return SuggestedConcept(concept.ui, concept.name, score, tuple(MappedDescriptor(d.ui, d.name) for d in known))

    def _path(self, node: int) -> tuple[Step, ...]:
        if node not in self._paths:
            step = Step(*symbol_name(self.mesh, self.tree, node), shown_number(self.tree.numbers[node]))
            self._paths[node] = (*self._path(int(self.tree.parent[node])), step)
        return self._paths[node]


def symbol_name(mesh: Thesaurus, tree: Tree, node: int) -> tuple[str | None, str]:
    """The UI and the name of a node's descriptor or category."""
    if (symbol := int(tree.symbol[node])) < len(mesh):
        return mesh.descriptors[symbol].ui, mesh.descriptors[symbol].name
    return None, CATEGORIES.get(tree.numbers[node], tree.numbers[node])


def shown_number(number: str) -> str | None:
    return None if number.startswith(TREELESS) else number
