"""Classifies a text as a real caption or not.

The critic's score is not enough, because the encoder gives any text a plausible code. It is combined with features of
the words.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from medleaf.captions.domain import FUNCTION_WORDS, DomainVocabulary, is_domain_specific
from medleaf.captions.networks import Architecture, Decoder, by_length
from medleaf.captions.text import UNK, Sentence, clauses, words
from medleaf.captions.vocabulary import BOUNDARY, PAD, UNKNOWN, Vocabulary

_FEATURES = 22
_UNITS = 6
_MAX_REPEAT_PERIOD = 16
_MAX_LOG_RATIO = 5.0
"""In nats. Clipping keeps one rare word from dominating a sentence's score."""
_MIN_FLUENT_LOG_RATIO = -1.0
_GROUPS = {
    "wording": slice(0, 7),
    "order": slice(7, 9),
    "vocabulary": slice(9, 14),
    "repetition": slice(16, 21),
    "critic": slice(21, 22),
}
"""The columns of `features` that each reason stands for. The two for length are no fault of a text."""
_MIN_GAIN = 0.2
_QUOTED_CHARS = 60


class OrderModel(nn.Module):
    """Classifies a sentence as original or shuffled. Unlike a language model, it does not penalise rare words."""

    def __init__(self, words: int, shape: Architecture) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, shape.embedding)
        self.lstm = nn.LSTM(shape.embedding, shape.sentence_model, batch_first=True)
        self.output = nn.Linear(shape.sentence_model, 1)

    def forward(self, ids: Tensor, dropout: float = 0.0) -> Tensor:
        """(batch, time) ids to (batch,) log-odds that the order is natural."""
        states = self.lstm(F.dropout(self.embedding(F.pad(ids, (1, 0), value=BOUNDARY)), dropout))[0][:, 1:]
        scores: Tensor = self.output(F.dropout(states, dropout)).squeeze(2)
        return (scores * (ids != PAD)).sum(1)


class Discriminator(nn.Module):
    """A product of logistic units (`tests`), so that a high score on one feature cannot offset a low one on another."""

    unigram: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, vocabulary: Vocabulary, shape: Architecture) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.domain = DomainVocabulary(vocabulary.tokens)
        self.sentence_model = Decoder(len(vocabulary), shape.embedding, shape.sentence_model)
        self.order_model = OrderModel(len(vocabulary), shape)
        self.tests = nn.Linear(_FEATURES, _UNITS)
        self.register_buffer("unigram", torch.zeros(len(vocabulary)))
        self.register_buffer("centre", torch.zeros(_FEATURES))
        self.register_buffer("spread", torch.ones(_FEATURES))

    def forward(self, features: Tensor) -> Tensor:
        """(texts, features) to the log-probability that each text is real."""
        return F.logsigmoid(self.tests((features - self.centre) / self.spread)).sum(1)

    @torch.no_grad()
    def features(self, texts: Sequence[Sequence[Sentence]], critic_scores: Tensor) -> Tensor:
        """(texts, features). Each feature is higher for a more realistic text."""
        sentences = list(dict.fromkeys(sentence for text in texts for sentence in text))
        ratios = dict(zip(sentences, self._log_ratios(sentences), strict=True))
        orders = dict(zip(sentences, self._order_scores(sentences), strict=True))
        rows = [
            [
                *_likelihood_features([ratios[sentence] for sentence in text]),
                fmean(orders[sentence] for sentence in text),
                min(orders[sentence] for sentence in text),
                *self._domain_features(text),
                *_repetition_features(text),
            ]
            for text in texts
        ]
        return torch.cat([critic_scores.new_tensor(rows), critic_scores.unsqueeze(1)], dim=1)

    @torch.no_grad()
    def fluent(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The sentences in which no token is much less likely than it would be out of context."""
        ratios = self._log_ratios(sentences)
        return [sentence for sentence, row in zip(sentences, ratios, strict=True) if min(row) > _MIN_FLUENT_LOG_RATIO]

    def reasons(self, text: Sequence[Sentence], features: Tensor) -> list[str]:
        """The groups of features that cost a text most, found by raising each in turn to a good value."""
        good = torch.maximum(features, self.centre + self.spread / 2)
        raised = features.repeat(len(_GROUPS), 1)
        for row, columns in zip(raised, _GROUPS.values(), strict=True):
            row[columns] = good[columns]
        own = float(self(features.unsqueeze(0)))
        gains = dict(zip(_GROUPS, (self(raised) - own).tolist(), strict=True))
        ranked = sorted(gains, key=gains.__getitem__, reverse=True)
        weighty = [group for group in ranked if gains[group] >= max(_MIN_GAIN, gains[ranked[0]] / 3)]
        return [self._explain(group, text) for group in weighty or (ranked[:1] if own < math.log(0.5) else [])]

    def _explain(self, group: str, text: Sequence[Sentence]) -> str:
        if group == "wording":
            ratios = dict(zip(text, map(fmean, self._log_ratios(text)), strict=True))
            return f"Reports seldom word things like {_quoted(min(ratios, key=ratios.__getitem__))}."
        if group == "order":
            scores = dict(zip(text, self._order_scores(text), strict=True))
            return f"The words seem out of order in {_quoted(min(scores, key=scores.__getitem__))}."
        if group == "vocabulary":
            tokens = dict.fromkeys(word for sentence in text for word in words(sentence))
            if foreign := [word for word in tokens if is_domain_specific(word) and word not in self.domain]:
                return (
                    f"It has words that chest X-ray reports rarely use: {', '.join(_quoted([w]) for w in foreign[:5])}."
                )
            return "Few of its words are about a chest X-ray."
        return (
            "It repeats words or phrases." if group == "repetition" else "As a whole it is unlike the training reports."
        )

    def _log_ratios(self, sentences: Sequence[Sentence]) -> list[list[float]]:
        """For each known token of each sentence, the log ratio of its language-model to its unigram probability."""
        rows = [self.vocabulary.encode([sentence]) for sentence in sentences]
        ratios: list[list[float]] = [[] for _ in rows]
        for indices, ids in by_length(rows, self.unigram.device):
            in_context = -F.cross_entropy(self.sentence_model(ids).transpose(1, 2), ids, reduction="none")
            batch = (in_context - self.unigram[ids]).clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO).tolist()
            for i, row in zip(indices, batch, strict=True):
                ratios[i] = [ratio for ratio, index in zip(row, rows[i], strict=False) if index != UNKNOWN]
        return ratios

    def _order_scores(self, sentences: Sequence[Sentence]) -> list[float]:
        """A sentence is in order as a whole or, like "Heart normal, no effusion", clause by clause."""
        phrases = list(dict.fromkeys(each for sentence in sentences for each in (words(sentence), *clauses(sentence))))
        scores = self.unigram.new_empty(len(phrases))
        for indices, ids in by_length([self.vocabulary.encode([each]) for each in phrases], scores.device):
            scores[indices] = self.order_model(ids).asinh()
        score = dict(zip(phrases, scores.tolist(), strict=True))
        return [max(score[words(each)], min(score[clause] for clause in clauses(each))) for each in sentences]

    def _domain_features(self, text: Sequence[Sentence]) -> list[float]:
        """The shares of content words that are in the domain vocabulary, and that are specific to any domain."""
        content = [word for sentence in text for word in words(sentence) if word not in FUNCTION_WORDS]
        content = [word for word in content if word != UNK and not word[0].isdigit()]
        in_domain = [word for word in content if word in self.domain]
        specific, count = sum(map(is_domain_specific, content)), max(1, len(content))
        return [
            (len(in_domain) - specific) / count,
            len(in_domain) / count,
            len(in_domain) / max(1, specific),
            -1 / (1 + len(set(in_domain))),
            float(bool(in_domain)),
            # Weights are non-negative, so length is given with both signs.
            math.log(count),
            -math.log(count),
        ]


def _quoted(tokens: Sequence[str]) -> str:
    line = " ".join(tokens).replace(UNK, "XXXX").replace(" ,", ",")
    return f'"{line[:_QUOTED_CHARS]}{"…" if len(line) > _QUOTED_CHARS else ""}"'


def _likelihood_features(ratios: list[list[float]]) -> list[float]:
    """Statistics of the tokens' log ratios: overall, in the worst sentence, and at sentences' first and last tokens."""
    every = [ratio for sentence in ratios for ratio in sentence]
    return [
        fmean(every),
        math.asinh(sum(every)),
        fmean(min(0.0, ratio) for ratio in every),
        fmean(ratio >= 0 for ratio in every),
        min(fmean(sentence) for sentence in ratios),
        fmean(sentence[0] for sentence in ratios),
        fmean(sentence[-1] for sentence in ratios),
    ]


def _repetition_features(text: Sequence[Sentence]) -> list[float]:
    tokens = [word for sentence in text for word in words(sentence) if word != UNK]
    # Real reports may end one sentence and open the next with the same word, but seldom repeat within a sentence.
    within = any(_repeats([word for word in words(sentence) if word != UNK]) for sentence in text)
    return [*(-_repeated_share(tokens, n) for n in (1, 2, 4)), -math.log1p(_repeats(tokens)), float(not within)]


def _repeats(tokens: list[str]) -> int:
    """How many words are part of an immediate repetition of a word or phrase."""
    repeats: set[int] = set()
    for period in range(1, _MAX_REPEAT_PERIOD + 1):
        run = 0
        for i in range(period, len(tokens)):
            run = run + 1 if tokens[i] == tokens[i - period] else 0
            if run >= period:
                repeats.update(range(i - period + 1, i + 1))
    return len(repeats)


def _repeated_share(tokens: list[str], length: int) -> float:
    """The share of n-grams of this length that occurred earlier."""
    ngrams = [tuple(tokens[start : start + length]) for start in range(len(tokens) - length + 1)]
    return 1 - len(set(ngrams)) / len(ngrams) if ngrams else 0.0
