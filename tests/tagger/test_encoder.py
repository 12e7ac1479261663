import torch
from hypothesis import given
from hypothesis import strategies as st

from medleaf.article import MAX_TEXT_CHARS
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import Encoder
from medleaf.text.tokens import FLAG_COMBINATIONS, tokenize
from tests.support.corpus import make_articles
from tests.support.tagger import featurised


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 2))
def test_the_precomputed_encoder_gives_the_same_states(lengths, convolutions):
    torch.manual_seed(sum(lengths))
    encoder = Encoder(NetworkConfig(width=8, convolutions=convolutions), word_count=20).eval()
    real = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
    words, flags = torch.randint(1, 20, real.shape) * real, torch.randint(FLAG_COMBINATIONS, real.shape) * real
    flags[:, 0], era = 0, torch.zeros(len(lengths), dtype=torch.int64)
    with torch.no_grad():
        encoder.words.weight.normal_()
        encoder.roles.weight.normal_()
        convolved = encoder(words, flags, era)
        encoder.precompute()
        looked_up = encoder(words, flags, era)
    assert (encoder.taps is not None) == bool(convolutions)
    torch.testing.assert_close(looked_up.states, convolved.states, atol=5e-3, rtol=0)


@torch.no_grad()
def test_the_float16_of_a_gpu_barely_moves_the_states(starter_tagger):
    model = starter_tagger.model
    texts = [tokenize(one.title, one.abstract) for one in make_articles(2)]
    batch = featurised(model, [*texts, tokenize("", "tumor " * (MAX_TEXT_CHARS // 6))])
    full, mixed = model.network.encode(batch), model.network.encode(batch, torch.float16)
    assert not torch.equal(mixed.pooled, full.pooled)
    torch.testing.assert_close(mixed.states, full.states, atol=0.03, rtol=0.01)
    torch.testing.assert_close(mixed.pooled, full.pooled, atol=0.03, rtol=0.01)
