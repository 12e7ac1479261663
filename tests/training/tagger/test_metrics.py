import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph, csr_array

from medleaf.article import Article, Concept, Heading, Qualifier
from medleaf.mesh.tree import Tree
from medleaf.tagger.prediction import Prediction, SuggestedConcept, SuggestedQualifier, Suggestion, Tag
from medleaf.training.tagger.metrics import Evaluation, semantic_distance
from tests.support.corpus import BY_NAME, make_mesh

TREE = Tree(make_mesh())
descriptors = st.lists(st.integers(0, TREE.descriptor_count - 1), min_size=1, max_size=5, unique=True).map(np.array)


@given(descriptors, descriptors)
def test_semantic_distance_equals_shortest_paths_in_the_graph(true, predicted):
    edges = csr_array((np.ones(len(TREE)), (np.arange(len(TREE)), TREE.parent)), shape=(len(TREE), len(TREE)))
    distances = csgraph.shortest_path(edges, directed=False)[:, np.isin(TREE.symbol, predicted)]
    expected = np.mean([distances[TREE.symbol == one].min() for one in true])
    assert semantic_distance(TREE, true, predicted) == pytest.approx(expected)


def test_each_field_is_scored_only_where_the_record_gives_it(tiny_tagger):
    trial, asthma = "Randomized Controlled Trial", BY_NAME["Asthma"].ui
    tag = Tag(asthma, "Asthma", 0.9, False, (), tuple(SuggestedQualifier(ui, "", 0.5, False) for ui in ("Q1", "Q2")))
    prediction = Prediction("v", (tag,), (Suggestion("", trial, 0.9),), (SuggestedConcept("C1", "", 0.9),))
    evaluation = Evaluation(tiny_tagger.model.featuriser, threshold=0.5)
    headings = (Heading(asthma, qualifiers=(Qualifier("Q1"),)),)
    evaluation.add(Article(headings=headings, publication_types=(trial,), supplementary=(Concept("C1"),)), prediction)
    evaluation.add(Article(headings=(Heading(asthma),)), prediction)
    evaluation.add(Article(publication_types=("Review",), supplementary=()), Prediction("v", possible_rct=False))
    report = evaluation.report()
    assert (report["qualifier_pairs"]["precision"], report["qualifier_pairs"]["recall"]) == (0.5, 1)
    assert (report["publication_types"]["precision"], report["publication_types"]["recall"]) == (1, 0.5)
    assert report["supplementary"]["f1"] == 1
    assert report["trial_filter"] == {"trials": 1, "recall": 1, "removed": 0.5}


def test_a_report_worked_by_hand(tiny_tagger):
    def article(*names):
        return Article(headings=tuple(Heading(BY_NAME[name].ui, name, name == "Asthma") for name in names))

    def tags(**scores):
        return Prediction("v", tuple(Tag(BY_NAME[n].ui, n, score, n != "Humans", ()) for n, score in scores.items()))

    evaluation = Evaluation(tiny_tagger.model.featuriser, threshold=0.5)
    evaluation.add(article("Asthma", "Humans"), tags(Asthma=0.95, Humans=0.95, Pneumonia=0.65, Aspirin=0.25))
    evaluation.add(article("Ibuprofen", "Humans"), tags())
    report = evaluation.report()

    assert report["micro"] == {"precision": 0.6667, "recall": 0.5, "f1": 0.5714, "headings": 4}
    assert report["macro_f1"] == pytest.approx((1 + 2 / 3 + 0 + 0) / 4, abs=1e-4)
    assert report["semantic_distance"] == (0 + 3) / 2
    assert report["check_tags"] == {"precision": 1, "recall": 0.5, "f1": 0.6667, "headings": 2}
    assert report["major"] == {"precision": 0.5, "recall": 1, "f1": 0.6667, "headings": 1}
    assert report["by_frequency"]["0"]["headings"] == 1
    assert report["by_category"]["C"] == {"precision": 0.5, "recall": 1, "f1": 0.6667, "headings": 1}
    assert [row["right"] for row in report["calibration"]] == [0, 0, 1]
