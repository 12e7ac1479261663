"""The ARAE's four networks. An unconditional model is a conditional one that has a single label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from medleaf.captions.vocabulary import BOUNDARY, PAD

# A unit vector's entries are much smaller than an embedding's. Scaling them up speeds learning.
_CODE_GAIN = 4.0
_TOKENS_PER_BATCH = 4096


@dataclass(frozen=True, kw_only=True)
class Architecture:
    max_tokens: int = 64
    embedding: int = 64
    encoder: int = 128
    decoder: int = 192
    code: int = 64
    noise: int = 32
    adversary: int = 256
    """The width of the generator's and the critic's two hidden layers."""
    sentence_model: int = 160
    decoder_sees_label: bool = True


def pad(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows], device=device)


def by_length(rows: Sequence[Sequence[int]], device: torch.device) -> Iterator[tuple[list[int], Tensor]]:
    """Padded batches of rows of similar length, each with its rows' indices."""
    order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
    start = 0
    while start < len(order):
        indices = order[start : start + max(1, _TOKENS_PER_BATCH // len(rows[order[start]]))]
        yield indices, pad([rows[i] for i in indices], device)
        start += len(indices)


class Encoder(nn.Module):
    def __init__(self, words: int, shape: Architecture) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, shape.embedding)
        self.lstm = nn.LSTM(shape.embedding, shape.encoder, batch_first=True)
        self.output = nn.Linear(2 * shape.encoder, shape.code)
        nn.init.normal_(self.embedding.weight, std=0.3)

    def forward(self, ids: Tensor) -> Tensor:
        """(batch, time) ids to (batch, code) unit vectors."""
        present = (ids != PAD).unsqueeze(2).float()
        states = self.lstm(self.embedding(ids))[0] * present  # (batch, time, encoder)
        mean = states.sum(1) / present.sum(1)
        peak = (states + (present - 1)).max(1).values  # states lie above -1, so this masks padding
        return F.normalize(self.output(torch.cat([mean, peak], dim=1)), dim=1)

    @torch.no_grad()
    def encode_all(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """The codes of any number of captions, in bounded memory."""
        codes = self.output.weight.new_empty(len(rows), self.output.out_features)
        for indices, ids in by_length(rows, codes.device):
            codes[indices] = self(ids)
        return codes


class Decoder(nn.Module):
    """An LSTM language model. The condition, if any, is concatenated to the input at every step."""

    def __init__(self, words: int, embedding: int, hidden: int, condition: int = 0) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, embedding)
        self.lstm = nn.LSTM(embedding + condition, hidden, batch_first=True)
        self.projection = nn.Linear(hidden, embedding)
        self.bias = nn.Parameter(torch.zeros(words))
        nn.init.normal_(self.embedding.weight, std=0.3)

    def forward(self, targets: Tensor, condition: Tensor | None = None, dropout: float = 0.0) -> Tensor:
        """(batch, time, words) logits for each of the targets, given those before it."""
        inputs = F.dropout(self.embedding(F.pad(targets[:, :-1], (1, 0), value=BOUNDARY)), dropout)
        if condition is not None:
            inputs = torch.cat([inputs, condition.unsqueeze(1).expand(-1, inputs.size(1), -1)], dim=2)
        return self.logits(F.dropout(self.lstm(inputs)[0], dropout))

    def logits(self, states: Tensor) -> Tensor:
        """The output weights are tied to the embeddings, which suits a small corpus and makes sampling cheaper."""
        return F.linear(self.projection(states), self.embedding.weight, self.bias)


def _two_layers(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(0.2), nn.Linear(width, width), nn.LeakyReLU(0.2))


class Generator(nn.Module):
    def __init__(self, labels: int, shape: Architecture) -> None:
        super().__init__()
        self.label = nn.Embedding(labels, 16)
        self.hidden = _two_layers(shape.noise + self.label.embedding_dim, shape.adversary)
        self.output = nn.Linear(shape.adversary, shape.code)

    def forward(self, noise: Tensor, labels: Tensor) -> Tensor:
        """(batch, noise) normal noise to (batch, code) unit vectors."""
        return F.normalize(self.output(self.hidden(torch.cat([noise, self.label(labels)], dim=1))), dim=1)


class Critic(nn.Module):
    """A projection critic: each label has its own output weights, added to shared ones."""

    def __init__(self, labels: int, shape: Architecture) -> None:
        super().__init__()
        self.hidden = _two_layers(shape.code, shape.adversary)
        self.output = nn.Linear(shape.adversary, 1, bias=False)
        self.label = nn.Embedding(labels, shape.adversary)
        nn.init.zeros_(self.label.weight)

    def forward(self, codes: Tensor, labels: Tensor) -> Tensor:
        """(batch,) scores, higher for codes that look real and fit their label."""
        features: Tensor = self.hidden(codes * _CODE_GAIN)
        directions: Tensor = self.output.weight + self.label(labels)
        return (features * directions).sum(1)


class Arae(nn.Module):
    label_shares: Tensor

    def __init__(self, words: int, labels: int, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.encoder = Encoder(words, shape)
        self.decoder = Decoder(words, shape.embedding, shape.decoder, shape.code + labels)
        self.generator = Generator(labels, shape)
        self.critic = Critic(labels, shape)
        self.label_head = nn.Linear(shape.code, labels)
        self.register_buffer("label_shares", torch.full((labels,), 1 / labels))

    @property
    def device(self) -> torch.device:
        return self.label_shares.device

    def condition(self, codes: Tensor, labels: Tensor) -> Tensor:
        """The decoder's condition: the scaled code and the one-hot label."""
        one_hot = F.one_hot(labels, len(self.label_shares)) * float(self.shape.decoder_sees_label)
        return torch.cat([codes * _CODE_GAIN, one_hot], dim=1)

    def sample_labels(self, n: int, rng: torch.Generator) -> Tensor:
        """Sample from the training distribution of labels."""
        return torch.multinomial(self.label_shares.cpu(), n, replacement=True, generator=rng).to(self.device)

    def sample_codes(self, labels: Tensor, rng: torch.Generator | None = None) -> Tensor:
        noise = torch.randn(len(labels), self.shape.noise, generator=rng).to(self.device)
        codes: Tensor = self.generator(noise, labels)
        return codes
