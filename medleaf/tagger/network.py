"""Neural tree decoding, top to bottom: encode the text, walk the tree, judge what the walk reached."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.mesh.tree import Tree
from medleaf.tagger.candidates import Candidates, choose_candidates
from medleaf.tagger.config import NetworkConfig
from medleaf.tagger.encoder import Encoded, Encoder, RecurrentEncoder
from medleaf.tagger.judge import Judge
from medleaf.tagger.lexicon import Batch
from medleaf.tagger.panel import Panel
from medleaf.tagger.walk import Opened, Walk

_NEVER = -10
_ENCODERS: dict[str, type[Encoder | RecurrentEncoder]] = {"convolutions": Encoder, "gru": RecurrentEncoder}


@dataclass(frozen=True)
class Decoded:
    encoded: Encoded
    opened: Opened
    candidates: Candidates
    query: Tensor  # [B, K, width]
    first_logit: Tensor  # [B, K]: the judge's
    logit: Tensor  # [B, K]: after the panel
    major_logit: Tensor  # [B, K]
    finalist: Tensor  # [B, K]


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, tree: Tree, word_count: int) -> None:
        super().__init__()
        self.config = config
        self.encoder: Encoder | RecurrentEncoder = _ENCODERS[config.encoder](config, word_count)
        self.walk = Walk(config, tree)
        self.judge = Judge(config, tree.descriptor_count)
        self.panel = Panel(config, tree)

    def forward(self, batch: Batch) -> Decoded:
        # Checkpoints hold the layers as float16, so it rounds no weight of theirs, as bfloat16 would.
        return self.decode(self.encode(batch, torch.float16 if batch.words.is_cuda else None), batch)

    def encode(self, batch: Batch, mixed_precision: torch.dtype | None = None) -> Encoded:
        with torch.autocast(batch.words.device.type, mixed_precision, enabled=mixed_precision is not None):
            encoded: Encoded = self.encoder(batch.words, batch.flags)
        return encoded

    def decode(self, encoded: Encoded, batch: Batch) -> Decoded:
        opened = self.walk(encoded, batch)
        return self._judged(encoded, opened, batch) if self.config.judged else self._path_ends(encoded, opened, batch)

    def _path_ends(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        ends = self.walk.ends(opened, len(batch))
        candidates = choose_candidates(ends, self.walk.symbol, batch, self.config.candidates)
        logit = (candidates.best_path * (batch.heading_counts[candidates.descriptor] > 0)).logit(eps=1e-6)
        query = self.judge.vectors(candidates.descriptor, self.encoder.words)[0]
        never = torch.full_like(logit, _NEVER)
        return Decoded(encoded, opened, candidates, query, logit, logit, never, torch.zeros_like(candidates.real))

    def _judged(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        candidates = choose_candidates(opened, self.walk.symbol, batch, self.config.candidates)
        query, answer = self.judge.vectors(candidates.descriptor, self.encoder.words)
        first_logit, hidden = self.judge(candidates, query, answer, encoded, batch)

        count, slots = first_logit.shape
        best = first_logit.masked_fill(~candidates.real, -torch.inf).topk(min(slots, self.config.finalists)).indices
        cells = (best + torch.arange(count, device=best.device).unsqueeze(1) * slots).flatten()
        inputs = (candidates.descriptor, candidates.real, first_logit, hidden, query)
        verdict = self.panel(*(part.flatten(0, 1).index_select(0, cells).unflatten(0, best.shape) for part in inputs))
        return Decoded(
            encoded,
            opened,
            candidates,
            query,
            first_logit,
            logit=first_logit.scatter_add(1, best, verdict[..., 0]),
            major_logit=torch.full_like(first_logit, _NEVER).scatter(1, best, verdict[..., 1]),
            finalist=torch.zeros_like(candidates.real).scatter(1, best, True) & candidates.real,
        )
