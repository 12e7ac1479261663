"""Words to a state for each token, and a pooled state for each text."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from medleaf.tagger.features.featuriser import ERA_COUNT, Batch
from medleaf.tagger.features.vocabulary import PADDING
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.embedding import Embedding
from medleaf.text.tokens import FLAG_COMBINATIONS, METADATA, TITLE

PLACES = 6
POOLING_HEADS = 4


@dataclass(frozen=True)
class Encoded:
    states: Tensor  # [B, T, width]
    padding: Tensor  # [B, 1, T]: added to attention logits, so that padding gets no weight
    pooled: Tensor  # [B, 4 * width]


def attend(queries: Tensor, tokens: Tensor, padding: Tensor) -> Tensor:
    """[B, queries, width]: each query's softmax-weighted sum of its own text's tokens."""
    one_head = tokens.unsqueeze(1)
    sums = nn.functional.scaled_dot_product_attention(queries.unsqueeze(1), one_head, one_head, padding.unsqueeze(1))
    return sums[:, 0]


def mention_states(encoded: Encoded, batch: Batch, rows: Tensor) -> Tensor:
    """[*rows, width]: for rows of the lexical features, the mean state of the tokens that end their mentions."""
    starts = batch.mention_bounds.take(rows.flatten().long())
    counts = batch.mention_bounds.take(rows.flatten().long() + 1) - starts
    offsets = counts.cumsum(0) - counts
    shifts = torch.repeat_interleave(starts - offsets, counts)
    tokens = batch.mention_tokens.take(torch.arange(len(shifts), device=rows.device) + shifts)
    means = nn.functional.embedding_bag(tokens, encoded.states.flatten(0, 1), offsets, mode="mean")
    return means.view(*rows.shape, means.shape[1])


class AttentionPooling(nn.Module):
    """A head's own vector for each text, from the pooled state and from attention with learned queries."""

    def __init__(self, width: int, *, heads: int, size: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(heads, width) * 0.3)
        self.project = nn.Linear((heads + 4) * width, size)

    def forward(self, encoded: Encoded) -> Tensor:
        # The factor speeds up learning: attention must become sharp to find a single word such as "randomized".
        attended = attend(4 * self.queries.expand(len(encoded.states), -1, -1), encoded.states, encoded.padding)
        vectors: Tensor = self.project(torch.cat((attended.flatten(1), encoded.pooled), dim=1))
        return vectors


class Encoder(nn.Module):
    def __init__(self, config: NetworkConfig, word_count: int) -> None:
        super().__init__()
        width = config.width
        self.words = Embedding(word_count, width)
        self.roles = Embedding(FLAG_COMBINATIONS * PLACES, width)
        # A 2-D convolution of height 1 runs on [B, T, width] as it lies in memory, at thrice the speed of Conv1d.
        self.convolutions = nn.ModuleList(
            nn.Conv2d(width, width, (1, 3), padding=(0, 2**layer), dilation=(1, 2**layer))
            for layer in range(config.convolutions)
        )
        self.from_means = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(config.convolutions))
        self.norm = nn.LayerNorm(width)
        self.pooling_queries = nn.Parameter(torch.randn(POOLING_HEADS, width) * 0.3)
        self.pool = nn.Sequential(nn.Linear((POOLING_HEADS + 2) * width + 2, 4 * width), nn.GELU(), nn.Dropout(0.2))
        self.eras = Embedding(ERA_COUNT, 4 * width)
        self.dropout = nn.Dropout(0.1)

    def forward(self, words: Tensor, flags: Tensor, era: Tensor) -> Encoded:
        real = (words != PADDING).float()  # [B, T]
        parts = torch.stack((real, (flags & TITLE).float()), dim=1)  # [B, 2, T]: the whole text, and its title
        lengths = parts.sum(dim=2, keepdim=True)
        means = parts / lengths.clamp(min=1)
        text_length = (real * (flags & METADATA == 0)).sum(dim=1, keepdim=True)
        place = (torch.arange(words.shape[1], device=words.device) * PLACES // text_length).long()
        roles = flags * PLACES + place.clamp(max=PLACES - 1)
        mask = real.unsqueeze(2)
        states = (self.words(words) + self.roles(roles)).mul_(mask)
        if self.training:
            # One mask serves all of a text's tokens: drawing one for each would cost as much as a convolution.
            states = states * self.dropout(torch.ones_like(states[:, :1]))

        for convolution, from_means in zip(self.convolutions, self.from_means, strict=True):
            shift = from_means((means @ states).flatten(1)).unsqueeze(1)
            update = convolution(states.transpose(1, 2).unsqueeze(2)).squeeze(2).transpose(1, 2) + shift
            states = torch.addcmul(states, update.relu_(), mask)  # Padding stays zero, just as beyond the batch's edge.
        states = self.norm(states)

        padding = (real.unsqueeze(1) - 1) * 1e4
        attended = attend(self.pooling_queries.expand(len(words), -1, -1), states, padding)
        pooled = (attended, means @ states, lengths.log1p() / 3)
        pooled = self.pool(torch.cat([part.flatten(1) for part in pooled], dim=1))
        return Encoded(states.float(), padding, pooled.float() + self.eras(era))


class RecurrentEncoder(nn.Module):
    """The paper's: one GRU over the words, and no pooled state for the root to start from."""

    def __init__(self, config: NetworkConfig, word_count: int) -> None:
        super().__init__()
        self.words = Embedding(word_count, config.width)
        self.gru = nn.GRU(config.width, config.width, batch_first=True)

    def forward(self, words: Tensor, flags: Tensor, era: Tensor) -> Encoded:
        states = self.gru(self.words(words))[0].float()
        padding = (words == PADDING).unsqueeze(1) * -1e4
        return Encoded(states, padding, states.new_zeros(len(words), 4 * states.shape[2]))
