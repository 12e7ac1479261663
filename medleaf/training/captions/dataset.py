"""Reports as a vocabulary and batches of token ids."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from medleaf.captions.networks import pad
from medleaf.captions.text import UNK, Sentence, clip, letters, split_as_written, split_sentences
from medleaf.captions.vocabulary import BOUNDARY, UNKNOWN, Vocabulary
from medleaf.training.captions.report import Report
from medleaf.training.captions.variations import SIZE_WORDS, variations

_MAX_SENTENCE_TOKENS = 20


def build_vocabulary(reports: Sequence[Report], min_reports: int) -> Vocabulary:
    """The words of at least `min_reports` different reports, in alphabetical order, each in its usual letter case.

    Words for sizes that variations bring in count too.
    """
    counts: Counter[str] = Counter()
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    sizes: set[str] = set()
    for report in {letters(report.text): report for report in reports}.values():
        sentences = split_sentences(report.text)
        counts.update({token for sentence in sentences for token in sentence})
        sizes.update(*(SIZE_WORDS.intersection(varied) for sentence in sentences for varied in variations(sentence)))
        for sentence in split_as_written(report.text):
            if len(sentence) > 1 and "".join(sentence).isupper():
                continue
            for i, token in enumerate(sentence):
                # A sentence's first capital says nothing about how its word is written elsewhere.
                spellings[token.lower()][token.lower() if i == 0 and token[1:] == token[1:].lower() else token] += 1
    common = sorted(sizes.union(token for token, count in counts.items() if count >= min_reports and token != UNK))
    return Vocabulary([spellings[token].most_common(1)[0][0] if token in spellings else token for token in common])


def caption_ids(text: str, vocabulary: Vocabulary, max_tokens: int) -> list[int]:
    return vocabulary.encode(clip(split_sentences(text), max_tokens))


def short_sentences(reports: Sequence[Report], vocabulary: Vocabulary) -> dict[Sentence, str]:
    """Each distinct short sentence of known words, and its variations, with the label of a report that has it."""
    labels = {sentence: report.label for report in reports for sentence in split_sentences(report.text)}
    return {
        varied: label
        for sentence, label in labels.items()
        if len(sentence) <= _MAX_SENTENCE_TOKENS and UNKNOWN not in vocabulary.encode([sentence])
        for varied in variations(sentence)
    }


@dataclass(frozen=True)
class Examples:
    """The autoencoder's rows. The generator trains on the first `captions`, the label head on the first `labelled`."""

    rows: list[list[int]]
    labels: Tensor
    captions: int
    labelled: int

    @classmethod
    def of(
        cls, reports: Sequence[Report], labels: Sequence[str], vocabulary: Vocabulary, max_tokens: int
    ) -> "Examples":
        """Every caption, each distinct impression, then single sentences, like those that users type and order."""
        pairs = [(report.caption, report.label) for report in reports]
        pairs += dict.fromkeys((report.impression, report.label) for report in reports if report.impression)
        labelled = len(pairs)
        pairs += [(" ".join(sentence), label) for sentence, label in short_sentences(reports, vocabulary).items()]
        return cls(
            [caption_ids(text, vocabulary, max_tokens) for text, _ in pairs],
            torch.tensor([labels.index(label) if labels else 0 for _, label in pairs]),
            len(reports),
            labelled,
        )


def shuffled_batches(rows: Sequence[list[int]], size: int, device: torch.device) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch of (indices, ids), with an end token after each row, bucketed by length to reduce padding."""
    lengths = torch.tensor([len(row) for row in rows])
    batches = (lengths + 3 * torch.rand(len(rows))).argsort().split(size)
    for index in torch.randperm(len(batches)).tolist():
        indices = batches[index]
        yield indices.to(device), pad([[*rows[i], BOUNDARY] for i in indices.tolist()], device)
