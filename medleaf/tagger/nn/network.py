"""The whole network, in order: encode the text, decode the tree, then score what the decoder reached."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import Tree
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.candidates import Candidates, choose_candidates
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import Encoded, Encoder, RecurrentEncoder
from medleaf.tagger.nn.reranker import Reranker
from medleaf.tagger.nn.scorer import CandidateScorer
from medleaf.tagger.nn.tree_decoder import Opened, TreeDecoder

_NEVER = -10
_ENCODERS: dict[str, type[Encoder | RecurrentEncoder]] = {"convolutions": Encoder, "gru": RecurrentEncoder}


@dataclass(frozen=True)
class Decoded:
    encoded: Encoded
    opened: Opened
    candidates: Candidates
    query: Tensor  # [B, K, width]
    first_logit: Tensor  # [B, K]: the scorer's
    logit: Tensor  # [B, K]: after the reranker
    major_logit: Tensor  # [B, K]
    reranked: Tensor  # [B, K]


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, tree: Tree, word_count: int) -> None:
        super().__init__()
        self.config = config
        self.encoder: Encoder | RecurrentEncoder = _ENCODERS[config.encoder](config, word_count)
        self.decoder = TreeDecoder(config, tree)
        self.scorer = CandidateScorer(config, tree.descriptor_count)
        self.reranker = Reranker(config, tree)

    def forward(self, batch: Batch) -> Decoded:
        # Checkpoints hold the layers as float16, so it rounds no weight of theirs, as bfloat16 would.
        return self.decode(self.encode(batch, torch.float16 if batch.words.is_cuda else None), batch)

    def encode(self, batch: Batch, mixed_precision: torch.dtype | None = None) -> Encoded:
        with torch.autocast(batch.words.device.type, mixed_precision, enabled=mixed_precision is not None):
            encoded: Encoded = self.encoder(batch.words, batch.flags)
        return encoded

    def decode(self, encoded: Encoded, batch: Batch) -> Decoded:
        opened = self.decoder(encoded, batch)
        return self._scored(encoded, opened, batch) if self.config.scored else self._path_ends(encoded, opened, batch)

    def _path_ends(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        ends = self.decoder.ends(opened, len(batch))
        candidates = choose_candidates(ends, self.decoder.symbol, batch, self.config.candidates)
        logit = (candidates.best_path * (batch.heading_counts[candidates.descriptor] > 0)).logit(eps=1e-6)
        query = self.scorer.embeddings(candidates.descriptor, self.encoder.words)[0]
        never = torch.full_like(logit, _NEVER)
        return Decoded(encoded, opened, candidates, query, logit, logit, never, torch.zeros_like(candidates.real))

    def _scored(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        candidates = choose_candidates(opened, self.decoder.symbol, batch, self.config.candidates)
        query, output = self.scorer.embeddings(candidates.descriptor, self.encoder.words)
        first_logit, hidden = self.scorer(candidates, query, output, encoded, batch)

        count, slots = first_logit.shape
        best = first_logit.masked_fill(~candidates.real, -torch.inf).topk(min(slots, self.config.reranked)).indices
        cells = (best + torch.arange(count, device=best.device).unsqueeze(1) * slots).flatten()
        inputs = (candidates.descriptor, candidates.real, first_logit, hidden, query)
        logits = self.reranker(*(part.flatten(0, 1).index_select(0, cells).unflatten(0, best.shape) for part in inputs))
        return Decoded(
            encoded,
            opened,
            candidates,
            query,
            first_logit,
            logit=first_logit.scatter_add(1, best, logits[..., 0]),
            major_logit=torch.full_like(first_logit, _NEVER).scatter(1, best, logits[..., 1]),
            reranked=torch.zeros_like(candidates.real).scatter(1, best, True) & candidates.real,
        )
