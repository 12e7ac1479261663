"""How texts are cut into batches."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.article import MAX_TEXT_CHARS
from medleaf.tagger.batching import COMPILED_COST, TEXT_COST, even_batches, padded_batches

all_lengths = st.lists(st.integers(0, 3000) | st.integers(0, MAX_TEXT_CHARS), max_size=200)


def cost(batch, lengths):
    return sum(lengths[number] + TEXT_COST for number in batch)


@given(all_lengths, st.integers(1, 8))
def test_every_text_is_in_one_even_batch_of_bounded_cost(lengths, threads):
    batches = even_batches(lengths, threads)
    assert sorted(number for batch in batches for number in batch) == list(range(len(lengths)))
    assert all(batch and cost(batch[1:], lengths) <= COMPILED_COST for batch in batches)


@given(all_lengths, st.integers(1, 8))
def test_every_text_is_in_one_padded_batch_of_bounded_cost(lengths, threads):
    batches = padded_batches(lengths, 50_000, threads)
    assert sorted(number for batch in batches for number in batch) == list(range(len(lengths)))
    assert all(
        len(batch) == 1 or len(batch) * (max(lengths[n] for n in batch) + TEXT_COST) <= 50_000 for batch in batches
    )


@pytest.mark.parametrize("threads", [2, 3, 4])
@pytest.mark.parametrize("count", [60, 130, 256])
def test_threads_get_equal_shares(count, threads):
    rng = random.Random(count)
    lengths = [rng.randrange(500, 2500) for _ in range(count)]
    batches = even_batches(lengths, threads)
    shares = [0] * threads
    for batch in batches:
        shares[shares.index(min(shares))] += cost(batch, lengths)
    assert min(shares) > 0.9 * max(shares)


def test_only_several_threads_begin_with_a_small_batch():
    assert [[len(batch) for batch in even_batches([1500] * 250, n)] for n in (1, 2)] == [[125, 125], [25, 125, 100]]


def test_a_few_texts_stay_together():
    assert even_batches([1200, 0, 1800, 90], 4) == [[2, 0, 3, 1]]
