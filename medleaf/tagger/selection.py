"""Which positions in the tree the options `branches`, `exclude` and `check_tags` leave to a tag."""

import re

import numpy as np

from medleaf.errors import InputError, NotFoundError
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.runtime.arrays import Array

_TREE_NUMBER = re.compile(r"([A-Z])(?:([0-9]{1,2})((?:\.[0-9]{1,3})*))?\.?")


def allowed_nodes(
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
