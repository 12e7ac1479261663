"""Which of the scored descriptors and qualifiers the user's options leave, and at which positions in the tree."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from medleaf.errors import InputError, NotFoundError
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.paths import Positions
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.tags import TagOptions
from medleaf.tagger.thresholds import Ranked, Scores

_TREE_NUMBER = re.compile(r"([A-Z])(?:([0-9]{1,2})((?:\.[0-9]{1,3})*))?\.?")


class Chosen(NamedTuple):
    """A batch's tags. Each text's are consecutive and best first, and so are each tag's qualifiers."""

    bounds: Array
    """[text + 1]"""
    tags: Array
    """[tag, 4]: its descriptor, its score in thousandths, whether it is major, and its node."""
    qualifier_bounds: Array
    """[tag + 1]"""
    qualifiers: Array
    """[qualifier, 3]: as the first columns of `tags`."""


class _Limits(NamedTuple):
    """`of_text` gives each text's row of the others."""

    of_text: Array
    allowed: Array
    least: Array
    most: Array


class Selector:
    def __init__(self, featuriser: Featuriser, threshold: float) -> None:
        self._threshold, self._positions = threshold, featuriser.positions
        self._qualifier_count = len(featuriser.mesh.qualifiers)
        self._allowed_nodes = lru_cache(64)(partial(_allowed_nodes, featuriser.mesh, featuriser.tree))

    def allowed_nodes(self, options: TagOptions) -> Array:
        return self._allowed_nodes(options.branches, options.exclude, options.check_tags)

    def choose(self, scores: Scores, options: Sequence[TagOptions]) -> Chosen:
        """The options are one for each text."""
        rows: dict[TagOptions, int] = {}
        of_text, candidates = [rows.setdefault(one, len(rows)) for one in options], len(scores.node)
        limits = _Limits(
            np.array(of_text),
            np.stack(list(map(self.allowed_nodes, rows))),
            np.array([self._threshold if one.threshold is None else one.threshold for one in rows], float),
            np.array([min(one.limit or candidates, candidates) for one in rows], int),
        )
        outputs = scores[DESCRIPTORS], scores["major"], scores["qualifiers"], scores["major_qualifiers"]
        return _choose(outputs, scores.node, limits, self._positions, self._qualifier_count)


@compiled
def _choose(
    outputs: tuple[Ranked, ...], nodes: Array, limits: _Limits, positions: Positions, qualifier_count: int
) -> Chosen:
    """Only a major descriptor's qualifiers can be major."""
    (descriptors, majors, pairs, major_pairs), texts, tag, qualifier = outputs, len(limits.of_text), 0, 0
    bounds, qualifier_bounds = np.zeros(texts + 1, np.int64), np.zeros(len(nodes) + 1, np.int64)
    tags, qualifiers = np.empty((len(nodes), 4), np.int64), np.empty((len(pairs.label), 3), np.int64)
    for text in range(texts):
        row = limits.of_text[text]
        for one in range(descriptors.bounds[text], descriptors.bounds[text + 1]):
            label, score, node = descriptors.label[one], descriptors.thousandths[one], nodes[one]
            if score / 1000 < limits.least[row] or tag - bounds[text] == limits.most[row]:
                break
            if not limits.allowed[row, node]:
                node = _first_allowed(positions, label, limits.allowed[row])
            if node == ROOT:
                continue
            major = _has(majors, text, label)
            tags[tag, 0], tags[tag, 1], tags[tag, 2], tags[tag, 3] = label, score, major, node
            for pair in range(pairs.bounds[text], pairs.bounds[text + 1]):
                if 0 <= pairs.label[pair] - label * qualifier_count < qualifier_count:
                    qualifiers[qualifier, 0] = pairs.label[pair] - label * qualifier_count
                    qualifiers[qualifier, 1] = pairs.thousandths[pair]
                    qualifiers[qualifier, 2] = major and _has(major_pairs, text, pairs.label[pair])
                    qualifier += 1
            tag += 1
            qualifier_bounds[tag] = qualifier
        bounds[text + 1] = tag
    return Chosen(bounds, tags[:tag], qualifier_bounds[: tag + 1], qualifiers[:qualifier])


@compiled_part
def _first_allowed(positions: Positions, descriptor: int, allowed: Array) -> int:
    for position in range(positions.bounds[descriptor], positions.bounds[descriptor + 1]):
        if allowed[positions.nodes[position]]:
            return int(positions.nodes[position])
    return ROOT


@compiled_part
def _has(output: Ranked, text: int, label: int) -> bool:
    matches = 0
    for one in range(output.bounds[text], output.bounds[text + 1]):
        matches += output.label[one] == label
    return matches > 0


def _allowed_nodes(
    mesh: Thesaurus, tree: Tree, branches: tuple[str, ...], exclude: tuple[str, ...], check_tags: bool
) -> Array:
    """[node]. A descriptor is excluded whole if any of its positions lies in an excluded branch."""
    roots = [_node(tree, branch) for branch in branches]
    if None in roots:
        unknown = branches[roots.index(None)][:40]
        raise InputError(f"branches: MeSH {mesh.year} has no branch {unknown!r}. Give a tree number, such as C04")

    excluded = np.zeros(tree.symbol_count, dtype=bool)
    nodes = [_node(tree, text) for text in exclude]
    excluded[tree.symbol[tree.subtrees([node for node in nodes if node])]] = True
    names = [text for text, node in zip(exclude, nodes, strict=True) if not node]
    # A heading that an upgrade removed is never given, so a request that excludes it goes on working.
    names = [text for text in names if mesh.find(text) is not None or not mesh.find_former("heading", text)]
    try:
        excluded[[mesh.index[mesh.resolve(text).ui] for text in names]] = True
    except NotFoundError as error:
        raise InputError(f"exclude: {error}") from None
    if not check_tags:
        excluded[list(mesh.indices(CHECK_TAGS).values())] = True
    allowed: Array = ~excluded[tree.symbol]
    return allowed & tree.subtrees([root for root in roots if root]) if roots else allowed


def _node(tree: Tree, text: str) -> int | None:
    """The node with this tree number, which may be in lower case and lack leading zeros."""
    if not (match := _TREE_NUMBER.fullmatch(text.strip().upper())):
        return None
    category, first, rest = match.groups("")
    segments = [category + (first and first.zfill(2)), *(segment.zfill(3) for segment in rest.split(".")[1:])]
    return tree.nodes.get(".".join(segments))
