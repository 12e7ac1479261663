"""Scores each candidate descriptor. The paper tags every opened node, but NLM gives only the most specific."""

import torch
from torch import Tensor, nn

from medleaf.tagger.features import lexical
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.features.vocabulary import PADDING
from medleaf.tagger.nn.candidates import Candidates
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.encoder import Encoded, attend, mention_states

NAME_WORDS = 5
_OWN_FEATURES = 13


class CandidateScorer(nn.Module):
    """Label-wise attention. A descriptor's embeddings are the sum of its name's words and a learned row."""

    name_words: Tensor

    def __init__(self, config: NetworkConfig, descriptor_count: int) -> None:
        super().__init__()
        width, hidden = config.width, config.scorer_width
        self.register_buffer("name_words", torch.zeros(descriptor_count, NAME_WORDS, dtype=torch.int32))
        self.queries = Embedding(descriptor_count, width)
        self.outputs = Embedding(descriptor_count, width)
        self.name_weights = nn.Parameter(torch.tensor([[1.0], [0.3]]).repeat(1, width))
        self.from_pooled = nn.Linear(4 * width, 2 * width + hidden)
        self.from_features = nn.Linear(lexical.FEATURES + _OWN_FEATURES, hidden)
        self.from_vectors = nn.Linear(2 * width, hidden, bias=False)
        self.from_mentions = nn.Linear(width, hidden, bias=False)
        self.refine = nn.Linear(hidden, hidden)
        self.classifier = nn.Linear(hidden, 1)
        self.dropout = nn.Dropout(0.1)
        nn.init.constant_(self.classifier.bias, -2.5)

    def embeddings(self, descriptor: Tensor, words: Embedding) -> list[Tensor]:
        """Each descriptor's attention query, its output embedding, and that embedding's part of the hidden state."""
        distinct, group = descriptor.unique(return_inverse=True)
        ids = self.name_words[distinct]
        real = (ids != PADDING).float()
        name = words.sum(ids, real / real.sum(dim=1, keepdim=True).clamp(min=1).sqrt())
        query = torch.addcmul(self.queries(distinct), name, self.name_weights[0])
        output = torch.addcmul(self.outputs(distinct), name, self.name_weights[1])
        bias = nn.functional.linear(output, self.from_vectors.weight[:, : output.shape[1]])
        return [nn.functional.embedding(group, weight) for weight in (query, output, bias)]

    def forward(
        self,
        candidates: Candidates,
        query: Tensor,
        output: Tensor,
        bias: Tensor,
        encoded: Encoded,
        batch: Batch,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each candidate's log-odds, [B, K]; its hidden state, [B, K, scorer_width]; and its context, [B, K, width]."""
        width = query.shape[2]
        context = attend(query, encoded.states, encoded.padding)
        pooled = self.from_pooled(encoded.pooled).unsqueeze(1)
        pooled = pooled * self.dropout(torch.ones_like(pooled))
        local = torch.linalg.vecdot(output, context) / width**0.5
        overall = (output @ pooled[..., :width].mT + query @ pooled[..., width : 2 * width].mT).squeeze(2) / width**0.5

        rows = batch.lexical_rows.gather(1, candidates.descriptor)
        features = torch.cat(
            (nn.functional.embedding(rows, batch.lexical_features), self._features(candidates, batch, local, overall)),
            2,
        )
        hidden = (
            self.from_features(features)
            + nn.functional.linear(query * context, self.from_vectors.weight[:, width:])
            + bias
            + self.from_mentions(mention_states(encoded, batch, rows))
            + pooled[..., 2 * width :]
        ).relu()
        hidden = hidden + self.refine(hidden).relu()
        return self.classifier(hidden).squeeze(2) + (local + overall) * 0.5, hidden, context

    def _features(self, candidates: Candidates, batch: Batch, local: Tensor, overall: Tensor) -> Tensor:
        ids = self.name_words[candidates.descriptor].long()
        presence = batch.word_presence.gather(1, ids.flatten(1)).view_as(ids)
        name_length = (ids != PADDING).sum(dim=2).clamp(min=1)
        in_text, in_title = ((presence >= level).sum(dim=2) / name_length for level in (1, 2))
        priors = (
            prior[candidates.descriptor] for prior in (batch.heading_counts, batch.assign_prior, batch.frequencies)
        )
        fixed = descriptor_features(ids, *priors)
        features = (
            local / 2,
            overall / 2,
            candidates.best_path,
            (candidates.best_path + 1e-4).log() / 3 + 1,
            candidates.all_paths.log1p(),
            *fixed[:2],
            in_text,
            (in_text == 1).float(),
            in_title,
            *fixed[2:],
        )
        return torch.stack(features, dim=2)


def descriptor_features(name_words: Tensor, counts: Tensor, assign_prior: Tensor, frequency: Tensor) -> list[Tensor]:
    """Those of a candidate that do not depend on the text."""
    counts, frequency, name_length = counts.log1p(), frequency.log1p(), (name_words != PADDING).sum(dim=-1).clamp(min=1)
    return [counts / 3 - 1, assign_prior.log() / 3, name_length / 3, frequency / 3 - 3, (frequency - counts) / 2 - 3]
