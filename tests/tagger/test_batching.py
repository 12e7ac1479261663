"""How texts are cut into batches."""

import random

import pytest

from medleaf.tagger.batching import MOST_COST, TEXT_COST, even_batches

MOST = MOST_COST["cpu"]


def cost(batch, lengths):
    return len(batch) * (max(lengths[number] for number in batch) + TEXT_COST)


@pytest.mark.parametrize("seed", range(20))
def test_every_text_is_in_one_batch_of_bounded_cost(seed):
    rng = random.Random(seed)
    lengths = [rng.choice([0, 1, rng.randrange(3000), rng.randrange(2 * MOST)]) for _ in range(rng.randrange(300))]
    batches = even_batches(lengths, MOST, rng.randint(1, 4))
    assert sorted(number for batch in batches for number in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or cost(batch, lengths) <= MOST for batch in batches)


@pytest.mark.parametrize("threads", [2, 3, 4])
@pytest.mark.parametrize("count", [60, 130, 256])
def test_threads_get_equal_shares(count, threads):
    rng = random.Random(count)
    lengths = [rng.randrange(500, 2500) for _ in range(count)]
    batches = even_batches(lengths, MOST, threads)
    shares = [sum(cost(batch, lengths) for batch in batches[first::threads]) for first in range(threads)]
    assert min(shares) > 0.8 * max(shares)


def test_a_few_texts_stay_together():
    assert even_batches([1200, 0, 1800, 90], MOST, 4) == [[2, 0, 3, 1]]
    assert even_batches([], MOST, 4) == []
