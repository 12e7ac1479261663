"""Decides which candidates are headings. The paper tags every opened node, but NLM gives only the most specific."""

import torch
from torch import Tensor, nn

from medleaf.tagger import clues
from medleaf.tagger.candidates import Candidates
from medleaf.tagger.config import NetworkConfig
from medleaf.tagger.encoder import Encoded, attend
from medleaf.tagger.lexicon import NAME_WORDS, Batch
from medleaf.tagger.table import Table
from medleaf.tagger.vocabulary import PADDING

_OWN_FEATURES = 11


class Judge(nn.Module):
    """Each candidate attends to the text by itself. Its vectors are its name's words plus what training adds."""

    name_words: Tensor

    def __init__(self, config: NetworkConfig, descriptor_count: int) -> None:
        super().__init__()
        width, hidden = config.width, config.judge_width
        self.register_buffer("name_words", torch.zeros(descriptor_count, NAME_WORDS, dtype=torch.int32))
        self.queries = Table(descriptor_count, width)
        self.answers = Table(descriptor_count, width)
        self.name_shares = nn.Parameter(torch.tensor([[1.0], [0.3]]).repeat(1, width))
        self.gist = nn.Linear(4 * width, 2 * width + hidden)
        self.from_features = nn.Linear(clues.FEATURES + _OWN_FEATURES, hidden)
        self.from_vectors = nn.Linear(2 * width, hidden, bias=False)
        self.from_mentions = nn.Linear(width, hidden, bias=False)
        self.refine = nn.Linear(hidden, hidden)
        self.decide = nn.Linear(hidden, 1)
        self.forget = nn.Dropout(0.1)
        nn.init.constant_(self.decide.bias, -2.5)

    def vectors(self, descriptor: Tensor, words: Table) -> tuple[Tensor, Tensor]:
        """What each descriptor looks for in a text, and what it hopes to find there."""
        distinct, group = descriptor.unique(return_inverse=True)
        ids = self.name_words[distinct]
        real = (ids != PADDING).float()
        name = words.sum(ids, real / real.sum(dim=1, keepdim=True).clamp(min=1).sqrt())
        query = torch.addcmul(self.queries(distinct), name, self.name_shares[0])
        answer = torch.addcmul(self.answers(distinct), name, self.name_shares[1])
        return nn.functional.embedding(group, query), nn.functional.embedding(group, answer)

    def forward(
        self, candidates: Candidates, query: Tensor, answer: Tensor, encoded: Encoded, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        """Each candidate's log-odds, [B, K], and its hidden state, [B, K, judge_width]."""
        width = query.shape[2]
        context = attend(query, encoded.states, encoded.padding)
        gist = self.gist(encoded.summary).unsqueeze(1)
        gist = gist * self.forget(torch.ones_like(gist))
        local = torch.linalg.vecdot(answer, context) / width**0.5
        overall = (answer @ gist[..., :width].mT + query @ gist[..., width : 2 * width].mT).squeeze(2) / width**0.5

        rows = batch.clue_rows.gather(1, candidates.descriptor)
        features = torch.cat(
            (nn.functional.embedding(rows, batch.clue_features), self._features(candidates, batch, local, overall)), 2
        )
        hidden = (
            self.from_features(features)
            + self.from_vectors(torch.cat((answer, query * context), dim=2))
            + nn.functional.embedding(rows, self._mention_states(encoded, batch))
            + gist[..., 2 * width :]
        ).relu()
        hidden = hidden + self.refine(hidden).relu()
        return self.decide(hidden).squeeze(2) + (local + overall) * 0.5, hidden

    def _features(self, candidates: Candidates, batch: Batch, local: Tensor, overall: Tensor) -> Tensor:
        ids = self.name_words[candidates.descriptor].long()
        presence = batch.word_presence.gather(1, ids.flatten(1)).view_as(ids)
        name_length = (ids != PADDING).sum(dim=2).clamp(min=1)
        in_text, in_title = ((presence >= level).sum(dim=2) / name_length for level in (1, 2))
        counts = batch.heading_counts[candidates.descriptor]
        features = (
            local / 2,
            overall / 2,
            candidates.best_path,
            (candidates.best_path + 1e-4).log() / 3 + 1,
            candidates.all_paths.log1p(),
            counts.log1p() / 3 - 1,
            batch.assign_prior[candidates.descriptor].log() / 3,
            in_text,
            (in_text == 1).float(),
            in_title,
            name_length / 3,
        )
        return torch.stack(features, dim=2)

    def _mention_states(self, encoded: Encoded, batch: Batch) -> Tensor:
        """[clue row, judge_width]: how the text reads where the descriptor is mentioned, averaged."""
        states: Tensor = self.from_mentions(encoded.states.flatten(0, 1).index_select(0, batch.mention_tokens))
        size = len(batch.clue_features)
        counts = torch.bincount(batch.mention_rows, minlength=size).clamp(min=1).unsqueeze(1)
        return states.new_zeros(size, states.shape[1]).index_add(0, batch.mention_rows, states) / counts
