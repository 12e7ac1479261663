import numpy as np
import pytest

from medleaf.training.tagger.calibration import _best_threshold


@pytest.mark.parametrize(("wrong", "right", "expected"), [(0.01, 0.99, 0.5), (0.775, 0.99, 0.78), (0.01, 0.205, 0.2)])
def test_of_equally_good_thresholds_the_nearest_to_one_half_is_chosen(wrong, right, expected):
    assert _best_threshold(np.array([wrong, right]), np.array([0, 1]), 1) == (expected, 1.0)
