import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from medleaf.captions.networks import Architecture, Decoder, Encoder
from medleaf.captions.sampling import Sampler
from medleaf.captions.vocabulary import BOUNDARY

WORDS = 12


@given(st.lists(st.lists(st.integers(BOUNDARY + 1, WORDS - 1), min_size=1, max_size=30), min_size=1, max_size=6))
def test_a_code_does_not_depend_on_its_batch(rows):
    torch.manual_seed(0)
    encoder = Encoder(WORDS, Architecture(embedding=4, encoder=6, code=5))
    alone = torch.cat([encoder.encode_all([row]) for row in rows])
    torch.testing.assert_close(encoder.encode_all(rows), alone)
    torch.testing.assert_close(alone.norm(dim=1), torch.ones(len(rows)))


@pytest.fixture
def decoder():
    torch.manual_seed(0)
    decoder = Decoder(WORDS, 8, 10, condition=3).requires_grad_(False)
    for weight in decoder.parameters():
        weight.normal_(std=0.7)
    return decoder


def test_greedy_sampling_follows_the_decoder_that_was_trained(decoder):
    conditions = torch.randn(40, 3)
    rows = Sampler(decoder, 9).sample(conditions, 0, torch.Generator().manual_seed(0))
    assert len({len(row) for row in rows}) > 1
    for row, condition in zip(rows, conditions, strict=True):
        likeliest = decoder(torch.tensor([[*row, BOUNDARY]]), condition[None]).argmax(2)[0].tolist()
        assert likeliest[:-1] == row
        assert likeliest[-1] <= BOUNDARY or len(row) == 9


@pytest.mark.parametrize("temperature", [0.5, 1.0])
def test_words_are_drawn_as_often_as_the_decoder_says(decoder, temperature):
    rows = Sampler(decoder, 1).sample(torch.zeros(20_000, 3), temperature, torch.Generator().manual_seed(0))
    drawn = torch.tensor([row[0] for row in rows if row]).bincount(minlength=WORDS) / len(rows)
    expected = (decoder(torch.tensor([[BOUNDARY]]), torch.zeros(1, 3))[0, 0] / temperature).softmax(0)
    torch.testing.assert_close(drawn[BOUNDARY + 1 :], expected[BOUNDARY + 1 :], atol=0.012, rtol=0)
