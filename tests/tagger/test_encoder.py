import torch

from medleaf.article import MAX_TEXT_CHARS
from medleaf.text.tokens import tokenize
from tests.support.corpus import make_articles
from tests.support.tagger import featurised


@torch.no_grad()
def test_the_float16_of_a_gpu_barely_moves_the_states(starter_tagger):
    model = starter_tagger.model
    texts = [tokenize(one.title, one.abstract) for one in make_articles(2)]
    batch = featurised(model, [*texts, tokenize("", "tumor " * (MAX_TEXT_CHARS // 6))])
    full, mixed = model.network.encode(batch), model.network.encode(batch, torch.float16)
    assert not torch.equal(mixed.pooled, full.pooled)
    torch.testing.assert_close(mixed.states, full.states, atol=0.03, rtol=0.01)
    torch.testing.assert_close(mixed.pooled, full.pooled, atol=0.03, rtol=0.01)
