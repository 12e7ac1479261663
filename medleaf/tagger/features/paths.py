"""Passes lexical features up the tree, so that the decoder knows what lies below a node."""

from typing import NamedTuple

import numpy as np

from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.features.lexical import LexicalFeatures


class Positions(NamedTuple):
    """A descriptor's nodes are `nodes[bounds[descriptor] : bounds[descriptor + 1]]`, the shallowest first."""

    bounds: Array
    nodes: Array
    parent: Array

    @classmethod
    def of(cls, tree: Tree) -> "Positions":
        nodes, descriptor = tree.positions(np.arange(tree.descriptor_count))
        bounds = descriptor.searchsorted(np.arange(tree.descriptor_count + 1))
        return cls(*(column.astype(np.int32) for column in (bounds, nodes, tree.parent)))


@compiled
def mark_all_paths(positions: Positions, lexical: LexicalFeatures) -> Array:
    """`Batch.below`."""
    below = np.zeros((len(lexical.bounds) - 1, len(positions.parent), 3), np.uint8)
    for text in range(len(below)):
        mark_paths(below[text], positions, lexical, text)
    return below


@compiled_part
def mark_paths(below: Array, positions: Positions, lexical: LexicalFeatures, text: int) -> Array:
    """Raise `below`, [node, 3], to the strengths of one text's descriptors. Gives the nodes that were all zeros."""
    bounds, nodes, parent = positions
    marked, count = np.empty(len(parent), np.int32), 0
    for row in range(lexical.bounds[text], lexical.bounds[text + 1]):
        label = lexical.label[row]
        if label < len(bounds) - 1:
            mention = np.uint8(lexical.strengths[row, 0] * np.float32(255))
            cue = np.uint8(lexical.strengths[row, 1] * np.float32(255))
            guide = max(mention, cue)
            for position in range(bounds[label], bounds[label + 1]):
                node = nodes[position]
                while node != ROOT and (below[node, 0] < mention or below[node, 1] < cue or below[node, 2] < guide):
                    marked[count] = node
                    count += not (below[node, 0] | below[node, 1])
                    below[node, 0], below[node, 1] = max(below[node, 0], mention), max(below[node, 1], cue)
                    below[node, 2] = max(below[node, 2], guide)
                    node = parent[node]
                guide = np.uint8(0)  # Reaching a descriptor once is enough, so only its shortest path is guided.
    return marked[:count]
