import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from benchmarks.baselines.headings import Headings, true_uis
from benchmarks.baselines.svm import Svms, ranks
from medleaf.article import Article, Heading
from medleaf.training.tagger.calibration import best_threshold


def indexed(*uis):
    return Article(title="A title", headings=tuple(map(Heading, uis)))


def test_the_most_frequent_headings_are_kept_and_ties_go_by_ui():
    articles = [indexed("D3", "D2"), indexed("D3", "D1"), indexed("D4")]
    headings = Headings(articles, 2)

    assert headings.uis == ["D3", "D1"]
    assert list(map(true_uis, headings.narrow(articles))) == [{"D3"}, {"D1", "D3"}]
    assert headings.named(headings.matrix(articles).toarray() > 0) == [{"D3"}, {"D1", "D3"}, set()]


@pytest.mark.parametrize("cost", [0.25, 2.0])
def test_the_svms_agree_with_liblinear(cost):
    random = np.random.default_rng(0)
    features = sparse.csr_matrix(random.random((80, 30)) * (random.random((80, 30)) < 0.2))
    truth = features @ random.normal(size=(30, 4)) + random.normal(0, 0.3, (80, 4)) > 0.5

    margins = Svms(features, sparse.csr_array(truth), cost, passes=150)(features)

    for column in range(4):
        reference = LinearSVC(C=cost, tol=1e-6).fit(features, truth[:, column])
        assert margins[:, column] == pytest.approx(reference.decision_function(features), abs=2e-3)


def test_ranks_count_from_the_highest_score():
    assert ranks(np.array([[0.1, 0.9, 0.5], [3, 2, 1]])).tolist() == [[2, 0, 1], [0, 1, 2]]


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1), st.integers(1, 5))
def test_no_threshold_beats_the_best(scored, unscored):
    scores, right = map(np.array, zip(*scored, strict=True))
    true_count = right.sum() + unscored

    def f1(cut):
        return 2 * right[scores >= cut].sum() / ((scores >= cut).sum() + true_count)

    threshold, best = best_threshold(scores, right, true_count)
    assert best == pytest.approx(f1(threshold))
    assert best == pytest.approx(max(map(f1, range(8))))
