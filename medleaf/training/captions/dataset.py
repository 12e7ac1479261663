"""Reports as a vocabulary and batches of token ids."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from medleaf.captions.networks import pad
from medleaf.captions.text import UNK, clip, letters, split_as_written, split_sentences
from medleaf.captions.vocabulary import BOUNDARY, Vocabulary
from medleaf.training.captions.report import Report


def build_vocabulary(reports: Sequence[Report], min_reports: int) -> Vocabulary:
    """The words of at least `min_reports` different reports, in alphabetical order, each in its usual letter case."""
    counts: Counter[str] = Counter()
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in {letters(report.text): report for report in reports}.values():
        counts.update({token for sentence in split_sentences(report.text) for token in sentence})
        for sentence in split_as_written(report.text):
            if len(sentence) > 1 and "".join(sentence).isupper():
                continue
            for i, token in enumerate(sentence):
                # A sentence's first capital says nothing about how its word is written elsewhere.
                spellings[token.lower()][token.lower() if i == 0 and token[1:] == token[1:].lower() else token] += 1
    common = sorted(token for token, count in counts.items() if count >= min_reports and token != UNK)
    return Vocabulary([spellings[token].most_common(1)[0][0] if token in spellings else token for token in common])


def caption_ids(text: str, vocabulary: Vocabulary, max_tokens: int) -> list[int]:
    return vocabulary.encode(clip(split_sentences(text), max_tokens))


@dataclass(frozen=True)
class Examples:
    """The autoencoder's training examples. The generator is trained on only the first `captions` rows."""

    rows: list[list[int]]
    labels: Tensor
    captions: int

    @classmethod
    def of(
        cls, reports: Sequence[Report], labels: Sequence[str], vocabulary: Vocabulary, max_tokens: int
    ) -> "Examples":
        """Every caption, then each distinct impression: the encoder needs short texts, like those that users type."""
        pairs = [(report.caption, report.label) for report in reports]
        pairs += dict.fromkeys((report.impression, report.label) for report in reports if report.impression)
        return cls(
            [caption_ids(text, vocabulary, max_tokens) for text, _ in pairs],
            torch.tensor([labels.index(label) if labels else 0 for _, label in pairs]),
            len(reports),
        )


def shuffled_batches(rows: Sequence[list[int]], size: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch of (indices, ids), with an end token after each row, bucketed by length to reduce padding."""
    lengths = torch.tensor([len(row) for row in rows])
    batches = (lengths + 3 * torch.rand(len(rows))).argsort().split(size)
    for index in torch.randperm(len(batches)).tolist():
        indices = batches[index]
        yield indices.to(device), pad([[*rows[i], BOUNDARY] for i in indices.tolist()], device)
