from hypothesis import given
from hypothesis import strategies as st

from medleaf.captions.bloom_filter import BloomFilter


@given(st.lists(st.text(), max_size=20), st.binary(min_size=16, max_size=16))
def test_a_known_text_is_never_missed(texts, key):
    known = BloomFilter.of(texts, key)
    assert all(text in known and f" {text} ." in known for text in texts)


def test_false_positives_are_few():
    known = BloomFilter.of((f"report {number}" for number in range(1000)), b"key")
    assert sum(f"caption {number}" in known for number in range(5000)) < 150


def test_the_bits_depend_on_the_key():
    texts = [f"report {number}" for number in range(50)]
    assert BloomFilter.of(texts, b"one").bits != BloomFilter.of(texts, b"another").bits
