import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from medleaf.runtime.arrays import HashIndex, is_in


@given(st.data(), st.sampled_from([np.uint32, np.uint64]))
def test_a_hash_index_finds_what_comparing_every_pair_finds(data, dtype):
    most = np.iinfo(dtype).max
    lists = st.lists(st.integers(0, most) | st.sampled_from([0, 1, most // 2, most]), max_size=30)
    hashes, queries = np.sort(np.array(data.draw(lists), dtype)), np.array(data.draw(lists), dtype)
    rows, asked = HashIndex(hashes).find(queries)
    assert np.column_stack((asked, rows)).tolist() == np.argwhere(queries[:, None] == hashes).tolist()


@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9)))
def test_is_in_equals_numpys(values, others):
    assert is_in(np.array(values), np.array(others)).tolist() == np.isin(values, others).tolist()
