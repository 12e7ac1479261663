import numpy as np
import pytest

from medleaf.training.tagger.calibration import _Decisions, _threshold, best_threshold


def test_the_best_threshold_lies_midway_between_two_scores():
    assert best_threshold(np.array([0.1, 0.2, 0.8, 0.9]), np.array([0, 0, 1, 1])) == (0.5, 1.0)


@pytest.mark.parametrize(("articles", "expected"), [(0, 0.3), (5, 0.31), (20_000, 0.8)])
def test_few_articles_barely_move_the_threshold(articles, expected):
    found = _Decisions(np.array([0.7, 0.9]), np.array([0, 1]), 1, articles)
    assert _threshold(found, 0.3, None) == expected


def test_a_filter_keeps_its_share_of_the_true_labels_and_needs_enough_of_them():
    scores = np.random.default_rng(0).random(1000)
    assert (scores >= _threshold(_Decisions(scores, np.ones(1000), 1000, 1000), None, 0.99)).sum() in (990, 991)
    assert _threshold(_Decisions(scores[:99], np.ones(99), 99, 99), None, 0.99) is None
