"""The arithmetic that an abstract needs, and the rate that it would allow on this core."""

import timeit

import torch
from torch import nn

from medleaf.article import Article
from medleaf.tagger.model import Model
from medleaf.text.tokens import tokenize
from tests.support.tagger import featurised


def weights(*modules: nn.Module) -> int:
    return sum(one.weight.numel() for module in modules for one in module.modules() if isinstance(one, nn.Linear))


@torch.no_grad()
def multiply_adds(model: Model, article: Article) -> int:
    """Of the linear layers and of attention. What is computed at load, such as the convolution, does not count."""
    network, config, tokens = model.network, model.network.config, tokenize(article.title, article.abstract)
    scorer, qualifiers, concepts = network.scorer, network.heads["qualifiers"], network.heads["supplementary"]
    batch = featurised(model, [tokens])
    decoded = network(batch)
    children = network.decoder.child_count[network.decoder(decoded.encoded, batch).node]
    windows, rows = -(-len(tokens) // config.pooling_window), batch.lexical_rows[0, decoded.candidates.descriptor[0]]
    candidates, top, mentioned = len(rows), min(len(rows), config.reranked), batch.lexical_features[rows, 1].sum()
    queries = sum(len(value) for name, value in network.named_parameters() if name.endswith("queries"))
    per_text = scorer.from_pooled, qualifiers.from_text, qualifiers.text_logits, qualifiers.from_others
    return int(
        weights(network.encoder, network.decoder.initial_state, network.heads["publication_types"], *per_text)
        + weights(concepts.from_pooled)
        + 2 * len(tokens) * config.width * (queries + candidates)
        + windows * weights(network.decoder.to_memory)
        + config.decoder_width * (2 * windows * (children > 0).sum() + children.sum())
        + candidates * (weights(scorer.from_features, scorer.refine) + weights(scorer.from_vectors) // 2)
        + mentioned * weights(scorer.from_mentions)
        + top * (weights(network.reranker) + 2 * top * config.scorer_width)
        + len(decoded.outputs["qualifiers"].logit) * (weights(qualifiers) - weights(*per_text[1:]))
        + len(batch.concept_rows) * (weights(concepts) - weights(concepts.from_pooled))
    )


def limit(model: Model, articles: list[Article], rate: float) -> str:
    """`rate` is the abstracts a second that one core was measured at. torch must be on one thread."""
    needed = 2 * sum(multiply_adds(model, article) for article in articles) / len(articles)
    square = torch.randn(384, 384)
    peak = 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=200))
    return (
        f"{needed / 1e6:.1f} MFLOP an abstract and {peak / 1e9:.0f} GFLOPS allow {peak / needed:,.0f} a second; "
        f"the service reaches {rate * needed / peak:.0%} of that"
    )
