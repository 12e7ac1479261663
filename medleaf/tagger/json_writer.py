"""Writes `Prediction.as_json` straight from the scores, since building the tags as objects holds the GIL for longer."""

from functools import lru_cache, partial

from pydantic_core import to_json

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.tagger.postprocessing import Postprocessor, path_step
from medleaf.tagger.prediction import Tag
from medleaf.tagger.tags import TagOptions
from medleaf.tagger.thresholds import Scores

_SCORES = {thousandths / 1000: to_json(thousandths / 1000) for thousandths in range(1001)}
_MAJOR = b',"major":false', b',"major":true'


class JsonWriter:
    def __init__(self, postprocessor: Postprocessor) -> None:
        self._postprocessor = postprocessor
        self._qualifiers = [_before_score(one.ui, one.name) for one in postprocessor.mesh.qualifiers]
        self._fixed_parts = lru_cache(2**15)(partial(_fixed_parts, postprocessor.mesh, postprocessor.tree, {}))

    def write(self, scores: Scores, options: TagOptions) -> bytes:
        if scores.explainer:
            return self._postprocessor.prediction(scores, options).as_json()
        tags, names = [], self._qualifiers
        for _, node, score, major, qualifiers in self._postprocessor.choose(scores, options):
            start, middle, end = self._fixed_parts(node)
            listed = b",".join(
                [b"%b%b%b}" % (names[index], _SCORES[own], _MAJOR[is_major]) for index, own, is_major in qualifiers]
            )
            tags.append(b"".join((start, _SCORES[score], _MAJOR[major], middle, listed, end)))
        rest = self._postprocessor.with_tags((), scores, any_passed=bool(tags)).as_json()
        # No string can hold this, since its quotes would be escaped.
        return rest.replace(b'"tags":[]', b'"tags":[%b]' % b",".join(tags), 1)


def _before_score(ui: str, name: str) -> bytes:
    return b'{"ui":%b,"name":%b,"score":' % (to_json(ui), to_json(name))


def _fixed_parts(mesh: Thesaurus, tree: Tree, steps: dict[int, tuple[bytes, int]], node: int) -> tuple[bytes, ...]:
    """What precedes a tag's score, what precedes its qualifiers, and what follows them. `steps` is a cache."""
    one, path = mesh.descriptors[tree.symbol[node]], []
    while node != ROOT:
        if node not in steps:
            step = path_step(mesh, tree, node)
            steps[node] = (
                to_json({"ui": step.ui, "name": step.name, "tree_number": step.tree_number}),
                int(tree.parent[node]),
            )
        written, node = steps[node]
        path.append(written)
    tag = Tag(one.ui, one.name, 0, False, ())
    end = b'],"check_tag":%b,"uri":%b}' % (to_json(tag.check_tag), to_json(tag.uri))
    return _before_score(one.ui, one.name), b',"path":[%b],"qualifiers":[' % b",".join(reversed(path)), end
