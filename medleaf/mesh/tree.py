"""The MeSH trees joined under one root, as arrays."""

from functools import cached_property

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, expand_ranges

ROOT = 0
TREELESS = "~"
"""The category that we add for descriptors with no tree number: Male and Female."""

CATEGORIES = {
    "A": "Anatomy",
    "B": "Organisms",
    "C": "Diseases",
    "D": "Chemicals and Drugs",
    "E": "Analytical, Diagnostic and Therapeutic Techniques, and Equipment",
    "F": "Psychiatry and Psychology",
    "G": "Phenomena and Processes",
    "H": "Disciplines and Occupations",
    "I": "Anthropology, Education, Sociology, and Social Phenomena",
    "J": "Technology, Industry, and Agriculture",
    "K": "Humanities",
    "L": "Information Science",
    "M": "Named Groups",
    "N": "Health Care",
    "Z": "Geographicals",
    TREELESS: "Check Tags",
}


class Tree:
    """Nodes are tree positions, numbered level by level so that a node's children are consecutive.

    A node's `symbol` is its descriptor's index; the root and the categories get symbols after the last descriptor.
    Positions of one descriptor share a symbol, and so share weights.
    """

    def __init__(self, mesh: Thesaurus) -> None:
        self.descriptor_count = len(mesh)
        symbols = {
            number: index
            for index, descriptor in enumerate(mesh.descriptors)
            for number in descriptor.tree_numbers or (TREELESS + descriptor.ui,)
        }
        for offset, category in enumerate(["", *sorted({number[0] for number in symbols})]):
            symbols[category] = len(mesh) + offset
        below: dict[str, list[str]] = {}
        for number in sorted(symbols)[1:]:
            above = _parent(number)
            while above not in symbols:  # An extract of MeSH can lack a level.
                above = _parent(above)
            below.setdefault(above, []).append(number)

        self.numbers = [""]
        parents, depths = [ROOT], [0]
        for node, number in enumerate(self.numbers):  # The list grows as it is read: breadth first.
            children = below.get(number, [])
            self.numbers += children
            parents += [node] * len(children)
            depths += [depths[node] + 1] * len(children)
        self.parent, self.depth = np.array(parents), np.array(depths)
        self.symbol = np.array([symbols[number] for number in self.numbers])
        self.child_count = np.bincount(self.parent[1:], minlength=len(self))
        self.first_child = np.cumsum(self.child_count) - self.child_count + 1
        self.symbol_count = int(self.symbol.max()) + 1
        self._by_symbol = np.argsort(self.symbol, kind="stable")
        self._symbol_bounds = np.concatenate(([0], np.cumsum(np.bincount(self.symbol))))
        self.shallowest = self._by_symbol[self._symbol_bounds[:-1]]
        """Each symbol's position nearest the root."""

    def __len__(self) -> int:
        return len(self.numbers)

    def positions(self, descriptors: Array) -> tuple[Array, Array]:
        """Every node of these descriptors, and beside each the number of its descriptor in the argument."""
        starts = self._symbol_bounds[descriptors]
        rows, source = expand_ranges(starts, self._symbol_bounds[descriptors + 1] - starts)
        return self._by_symbol[rows], source

    def lineages(self, nodes: Array) -> tuple[Array, Array]:
        """Every node from below the root down to each of these, and beside each the number of the one it leads to."""
        cells, source = expand_ranges(nodes * self._paths.shape[1], self.depth[nodes])
        return self._paths.ravel()[cells], source

    def subtrees(self, nodes: list[int]) -> Array:
        """[node]: whether it is one of these, or below one."""
        return np.asarray(np.isin(self._paths, nodes).any(axis=1))

    @cached_property
    def nodes(self) -> dict[str, int]:
        """By tree number."""
        return {number: node for node, number in enumerate(self.numbers)}

    def path(self, node: int) -> list[int]:
        """The nodes from a category down to this one."""
        return list(self._paths[node, : self.depth[node]].tolist())

    def descriptor_parents(self, limit: int) -> Array:
        """[descriptor, limit]: the descriptors one or two levels above, nearest first, padded with their count."""
        table = np.full((self.descriptor_count, limit), self.descriptor_count)
        filled = np.zeros(self.descriptor_count, dtype=np.int64)
        nodes = self._by_symbol[: self._symbol_bounds[self.descriptor_count]]
        for above in (self.parent[nodes], self.parent[self.parent[nodes]]):
            pairs = np.unique(self.symbol[nodes] * self.symbol_count + self.symbol[above])
            lower, upper = np.divmod(pairs, self.symbol_count)
            real = (upper < self.descriptor_count) & (upper != lower)
            lower, upper = lower[real], upper[real]
            slot = filled[lower] + np.arange(len(lower)) - np.searchsorted(lower, lower)
            table[lower[slot < limit], slot[slot < limit]] = upper[slot < limit]
            filled += np.bincount(lower, minlength=self.descriptor_count)
        return table

    @cached_property
    def _paths(self) -> Array:
        paths = np.zeros((len(self), self.depth.max()), dtype=np.int64)
        for depth in range(1, self.depth.max() + 1):
            nodes = np.flatnonzero(self.depth == depth)
            paths[nodes] = paths[self.parent[nodes]]
            paths[nodes, depth - 1] = nodes
        return paths


def _parent(number: str) -> str:
    if "." in number:
        return number.rpartition(".")[0]
    return number[0] if len(number) > 1 else ""
