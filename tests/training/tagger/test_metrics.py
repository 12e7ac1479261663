import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph, csr_array

from medleaf.article import Article, Heading
from medleaf.mesh.tree import Tree
from medleaf.tagger.prediction import Tag
from medleaf.training.tagger.metrics import Scorecard, semantic_distance
from tests.support.corpus import BY_NAME, make_mesh

TREE = Tree(make_mesh())
descriptors = st.lists(st.integers(0, TREE.descriptor_count - 1), min_size=1, max_size=5, unique=True).map(np.array)


@given(descriptors, descriptors)
def test_semantic_distance_equals_shortest_paths_in_the_graph(true, predicted):
    edges = csr_array((np.ones(len(TREE)), (np.arange(len(TREE)), TREE.parent)), shape=(len(TREE), len(TREE)))
    distances = csgraph.shortest_path(edges, directed=False)[:, np.isin(TREE.symbol, predicted)]
    expected = np.mean([distances[TREE.symbol == one].min() for one in true])
    assert semantic_distance(TREE, true, predicted) == pytest.approx(expected)


def test_a_report_worked_by_hand(tiny_tagger):
    def article(*names):
        return Article(headings=tuple(Heading(BY_NAME[name].ui, name, name == "Asthma") for name in names))

    def tags(**scores):
        return [Tag(BY_NAME[name].ui, name, score, name != "Humans", ()) for name, score in scores.items()]

    scorecard = Scorecard(tiny_tagger.model.featuriser, threshold=0.5)
    scorecard.add(article("Asthma", "Humans"), tags(Asthma=0.95, Humans=0.95, Pneumonia=0.65, Aspirin=0.25))
    scorecard.add(article("Ibuprofen", "Humans"), [])
    report = scorecard.report()

    assert report["micro"] == {"precision": 0.6667, "recall": 0.5, "f1": 0.5714, "headings": 4}
    assert report["macro_f1"] == pytest.approx((1 + 2 / 3 + 0 + 0) / 4, abs=1e-4)
    assert report["semantic_distance"] == (0 + 3) / 2
    assert report["check_tags"] == {"precision": 1, "recall": 0.5, "f1": 0.6667, "headings": 2}
    assert report["major"] == {"precision": 0.5, "recall": 1, "f1": 0.6667, "headings": 1}
    assert report["by_frequency"]["0"]["headings"] == 1
    assert report["by_category"]["C"] == {"precision": 0.5, "recall": 1, "f1": 0.6667, "headings": 1}
    assert [row["right"] for row in report["calibration"]] == [0, 0, 1]
