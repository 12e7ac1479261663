"""Writes `Prediction.as_json` with the tags in compiled code, since building them as objects holds the GIL for long."""

from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np
from pydantic_core import to_json

from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.tree import ROOT
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.postprocessing import Postprocessor, shown_number, symbol_name
from medleaf.tagger.prediction import URI_PREFIX
from medleaf.tagger.selection import Chosen
from medleaf.tagger.thresholds import Scores

_LITERALS = b"", b",", b"}", b',"path":[', b'],"qualifiers":[', b',"major":false', b',"major":true'
_NOTHING, _COMMA, _CLOSE, _PATH, _QUALIFIERS, _MAJOR = range(6)


class _Fragments(NamedTuple):
    """Every string that a tag is made of, numbered, and the number of the first of each kind."""

    text: Array
    bounds: Array
    score: int
    qualifier: int
    symbol: int
    tree_number: int
    ending: int


class JsonWriter:
    def __init__(self, postprocessor: Postprocessor) -> None:
        mesh, tree, self._postprocessor = postprocessor.mesh, postprocessor.tree, postprocessor
        kinds = (
            _LITERALS,
            [b'"score":%b' % to_json(thousandths / 1000) for thousandths in range(1001)],
            [_opening(one.ui, one.name) for one in mesh.qualifiers],
            [_opening(*symbol_name(mesh, tree, node)) for node in tree.shallowest.tolist()],
            [b'"tree_number":%b}' % to_json(shown_number(number)) for number in tree.numbers],
            [
                b'],"check_tag":%b,"uri":%b}' % (to_json(ui in CHECK_TAGS), to_json(URI_PREFIX + ui))
                for ui in mesh.index
            ],
        )
        strings, firsts = list(chain(*kinds)), accumulate(map(len, kinds[:-1]))
        bounds = np.cumsum([0, *map(len, strings)])
        self._fragments = _Fragments(np.frombuffer(b"".join(strings), np.uint8), bounds, *firsts)

    def write(self, scores: Scores, chosen: Chosen) -> list[bytes]:
        postprocessor, texts = self._postprocessor, range(len(chosen.bounds) - 1)
        written, bounds = _write_tags(self._fragments, chosen, postprocessor.tree.symbol, postprocessor.tree.parent)
        # Only objects can hold evidence. Their list is not empty, so `replace` leaves it.
        explained = [tuple(postprocessor.tags(scores, chosen, n)) if n in scores.explainers else () for n in texts]
        return [
            # No string can hold this, since its quotes would be escaped.
            rest.as_json().replace(b'"tags":[]', b'"tags":[%b]' % written[first:stop].tobytes(), 1)
            for rest, (first, stop) in zip(
                postprocessor.with_tags(explained, scores, chosen), pairwise(bounds.tolist()), strict=True
            )
        ]


def _opening(ui: str | None, name: str) -> bytes:
    return b'{"ui":%b,"name":%b,' % (to_json(ui), to_json(name))


@compiled
def _write_tags(fragments: _Fragments, chosen: Chosen, symbol: Array, parent: Array) -> tuple[Array, Array]:
    """The inside of each text's list of tags, end to end, and where each begins."""
    numbers, firsts = [_NOTHING], np.zeros(len(chosen.bounds), np.int64)
    for text in range(len(chosen.bounds) - 1):
        for tag in range(chosen.bounds[text], chosen.bounds[text + 1]):
            numbers.append(_COMMA if tag > chosen.bounds[text] else _NOTHING)
            _add_tag(numbers, fragments, chosen, tag, symbol, parent)
        firsts[text + 1] = len(numbers)

    starts, bounds = np.zeros(len(numbers) + 1, np.int64), fragments.bounds
    for one, number in enumerate(numbers):
        starts[one + 1] = starts[one] + bounds[number + 1] - bounds[number]
    written = np.empty(starts[-1], np.uint8)
    for one, number in enumerate(numbers):
        source, target = np.uint64(bounds[number]), np.uint64(starts[one])  # Unsigned, so that the loop is vectorised.
        for at in range(np.uint64(starts[one + 1] - starts[one])):
            written[target + at] = fragments.text[source + at]
    for text in range(len(firsts)):
        firsts[text] = starts[firsts[text]]
    return written, firsts


@compiled_part
def _add_tag(numbers: list[int], fragments: _Fragments, chosen: Chosen, tag: int, symbol: Array, parent: Array) -> None:
    _add_suggestion(numbers, fragments, fragments.symbol, chosen.tags, tag)
    numbers.append(_PATH)
    above, last = ROOT, chosen.tags[tag, 3]
    while above != last:
        node = last
        while parent[node] != above:
            node = parent[node]
        numbers.append(_NOTHING if above == ROOT else _COMMA)
        numbers.append(fragments.symbol + symbol[node])
        numbers.append(fragments.tree_number + node)
        above = node
    numbers.append(_QUALIFIERS)
    for qualifier in range(chosen.qualifier_bounds[tag], chosen.qualifier_bounds[tag + 1]):
        numbers.append(_COMMA if qualifier > chosen.qualifier_bounds[tag] else _NOTHING)
        _add_suggestion(numbers, fragments, fragments.qualifier, chosen.qualifiers, qualifier)
        numbers.append(_CLOSE)
    numbers.append(fragments.ending + chosen.tags[tag, 0])


@compiled_part
def _add_suggestion(numbers: list[int], fragments: _Fragments, kind: int, rows: Array, row: int) -> None:
    numbers.append(kind + rows[row, 0])
    numbers.append(fragments.score + rows[row, 1])
    numbers.append(_MAJOR + rows[row, 2])
