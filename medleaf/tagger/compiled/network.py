"""`nn.network.Network`. A text's numbers stay in the processor's cache, none is padding, and the GIL is released."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from medleaf.runtime.arrays import Array
from medleaf.runtime.simd import LANES
from medleaf.tagger.compiled.candidates import choose_candidates, pack_decoder
from medleaf.tagger.compiled.encoder import encode, pack_encoder
from medleaf.tagger.compiled.heads import Head, HeadInputs
from medleaf.tagger.compiled.publication_types import PublicationTypeHead
from medleaf.tagger.compiled.qualifiers import QualifierHead
from medleaf.tagger.compiled.reranker import pack_reranker, rerank
from medleaf.tagger.compiled.scorer import pack_scorer, score
from medleaf.tagger.compiled.supplementary import SupplementaryHead
from medleaf.tagger.features.featuriser import Features, Featuriser
from medleaf.tagger.inference import Decisions, Inferred
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import Encoder
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.nn.network import Network

HEADS: dict[str, Callable[[Any, Featuriser, Array], Head]] = {
    "qualifiers": QualifierHead,
    "publication_types": PublicationTypeHead,
    "supplementary": SupplementaryHead,
}


def can_compile(config: NetworkConfig) -> bool:
    """Other networks run on torch: the paper's, those of checkpoint format 1, and any with a new head."""
    shape = config.encoder, config.convolutions, config.cell, config.scored
    widths = config.width, config.decoder_width, config.scorer_width
    whole_vectors = not any(width % LANES for width in widths)
    return shape == ("convolutions", 1, "gates", True) and whole_vectors and HEADS.keys() >= set(config.heads)


class CompiledNetwork:
    """It shares some of the network's weights, which must not change afterwards."""

    @torch.no_grad()
    def __init__(self, network: Network, featuriser: Featuriser) -> None:
        assert isinstance(network.encoder, Encoder)
        self._decoder = pack_decoder(network.decoder, featuriser.positions, featuriser.priors)
        self._heads = [
            HEADS[name](head, featuriser, self._decoder.decoder.nodes) for name, head in network.heads.items()
        ]
        self._encoder = pack_encoder(network.encoder, [head.queries for head in self._heads])
        self._scorer = pack_scorer(network.scorer, network.encoder.words, featuriser.priors)
        self._reranker = pack_reranker(network.reranker, network.config.reranked)

    def __call__(self, features: Features, explain: Sequence[int] = ()) -> Inferred:
        queries, texts = self._scorer.queries, np.arange(len(features.era))
        encoded = encode(self._encoder, features.bounds, features.words, features.flags, features.era)
        candidates = choose_candidates(self._decoder, features, encoded)
        scored = score(self._scorer, features, encoded, candidates)
        top = rerank(self._reranker, queries, candidates, scored)

        owner, descriptor, cell = texts.repeat(np.diff(candidates.bounds)), candidates.descriptor, top.candidate
        outputs = {
            DESCRIPTORS: Decisions(owner, descriptor, scored.logit),
            "major": Decisions(owner[cell], descriptor[cell], top.major_logit, given=(DESCRIPTORS, cell)),
        }
        inputs = HeadInputs(features, encoded, candidates, scored, top, queries)
        spans = pairwise(accumulate((len(head.queries) for head in self._heads), initial=0))
        for head, (first, stop) in zip(self._heads, spans, strict=True):
            outputs |= head(
                inputs, np.hstack((encoded.attended[:, first:stop].reshape(len(texts), -1), encoded.pooled))
            )

        explained = {}
        for text in explain:
            own = descriptor[candidates.bounds[text] : candidates.bounds[text + 1]]
            explained[text] = own, queries[own], encoded.states[features.bounds[text] : features.bounds[text + 1]]
        return Inferred(outputs, candidates.node, candidates.row >= 0, explained)
