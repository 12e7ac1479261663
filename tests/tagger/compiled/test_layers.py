import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from medleaf.runtime.compiled import compiled
from medleaf.runtime.simd import LANES, load, store
from medleaf.tagger.compiled.layers import array, attend, gelu, greatest_first, linear, pack_layer

sizes = st.integers(1, 40)


@compiled
def apply_linear(inputs, layer):
    return linear(inputs, layer)


@compiled
def apply_attention(queries, keys, values):
    return attend(queries, keys, values)


@compiled
def apply_gelu(values):
    store(values, 0, 0, gelu(load(values, 0, 0)))
    return values


@compiled
def rank(values, limit):
    return greatest_first(values, limit)


@given(st.integers(0, 20), sizes, sizes, st.booleans())
def test_a_linear_layer_of_any_shape_equals_torchs(rows, inputs, outputs, bias):
    torch.manual_seed(rows)
    layer, values = torch.nn.Linear(inputs, outputs, bias), torch.randn(rows, inputs)
    found = apply_linear(array(values), pack_layer(layer))
    np.testing.assert_allclose(found[:, :outputs], array(layer(values)), atol=1e-5)
    assert not found[:, outputs:].any()


@given(st.integers(0, 40), sizes, st.integers(1, 3), st.sampled_from([1, 30]))
def test_attention_equals_torchs_however_sharp(query_count, key_count, vectors, sharpness):
    torch.manual_seed(query_count)
    queries = torch.randn(query_count, vectors * LANES) * sharpness
    keys, values = torch.randn(2, key_count, vectors * LANES)
    expected = torch.nn.functional.scaled_dot_product_attention(queries, keys, values)
    np.testing.assert_allclose(apply_attention(*map(array, (queries, keys, values))), array(expected), atol=2e-4)


@given(st.lists(st.floats(-8, 8) | st.floats(-1e6, 1e6), min_size=LANES, max_size=LANES))
def test_gelu_equals_torchs(values):
    expected = torch.nn.functional.gelu(torch.tensor([values], dtype=torch.float64))
    np.testing.assert_allclose(apply_gelu(np.array([values], np.float32)), array(expected), atol=5e-6, rtol=1e-6)


@given(st.lists(st.integers(-3, 3) | st.just(np.nan), max_size=40), sizes)
def test_ranking_is_a_stable_sort(values, limit):
    values = np.array(values, np.float32)
    assert rank(values, limit).tolist() == np.argsort(-values, kind="stable")[:limit].tolist()


@pytest.mark.slow
def test_these_also_pass_without_avx(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not slow", __file__]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
