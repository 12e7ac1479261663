import torch
from hypothesis import given
from hypothesis import strategies as st

from medleaf.mesh.tokens import FLAG_COMBINATIONS
from medleaf.tagger.config import NetworkConfig
from medleaf.tagger.encoder import Encoder


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(0, 2))
def test_the_precomputed_encoder_gives_the_same_states(lengths, convolutions):
    torch.manual_seed(sum(lengths))
    encoder = Encoder(NetworkConfig(width=8, convolutions=convolutions), word_count=20).eval()
    real = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
    words, flags = torch.randint(1, 20, real.shape) * real, torch.randint(FLAG_COMBINATIONS, real.shape) * real
    with torch.no_grad():
        encoder.words.weight.normal_()
        encoder.roles.weight.normal_()
        convolved = encoder(words, flags)
        encoder.precompute()
        looked_up = encoder(words, flags)
    assert (encoder.taps is not None) == bool(convolutions)
    torch.testing.assert_close(looked_up.states, convolved.states, atol=5e-3, rtol=0)
