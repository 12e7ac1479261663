"""Captions along the great circle between two texts' codes."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.findings import mentions, sentence_mentions, sizes
from medleaf.captions.model import CaptionModel
from medleaf.captions.order import Order
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.captions.text import Sentence
from medleaf.errors import InputError

Text = list[Sentence]

_ROUNDS = 6
_CANDIDATES_PER_CODE = 16
_NOISE_PER_ROUND = 0.2
_MAX_SENTENCES = 24
_SIDES = {"left": "left", "left-sided": "left", "right": "right", "right-sided": "right"} | dict.fromkeys(
    ("bilateral", "bilaterally", "bibasilar", "both"), "both"
)


class Interpolator:
    def __init__(self, model: CaptionModel, sampler: RejectionSampler) -> None:
        self._model, self._sampler = model, sampler

    def path(self, start: Text, end: Text, positions: list[float]) -> list[Text]:
        """`positions` run from 0 to 1."""
        first, last = self._model.encode([start, end])
        return [self.restate(start), *self._nearest(_slerp(first, last, positions[1:-1])), self.restate(end)]

    def restate(self, text: Text) -> Text:
        """A text in the model's words. It is decoded sentence by sentence, as one code cannot hold every detail."""
        kept = _in_fixed_order(text)[:_MAX_SENTENCES]
        parts = [[sentence] for sentence in kept]
        codes, rng = self._model.encode(parts), torch.Generator().manual_seed(0)
        options: list[dict[tuple[Sentence, ...], tuple[int, int, bool, float]]] = [{} for _ in parts]
        caption: Text = []
        for attempt in range(_ROUNDS):
            candidates = self._candidates(codes, attempt, rng)
            fluent = set(self._model.discriminator.fluent([one for _, each, _ in candidates for one in each]))
            for i, candidate, similarity in candidates:
                awkward = candidate != parts[i] and not fluent.issuperset(candidate)
                options[i][tuple(candidate)] = (*_differences(candidate, parts[i]), awkward, -similarity)
            ranked = [sorted(each, key=each.__getitem__) for each in options if each]
            best = [each[0] for each in ranked]
            # If the best sentences make a training report, one of them gives way.
            choices = [
                best,
                *([*best[:i], other, *best[i + 1 :]] for i, each in enumerate(ranked) for other in each[1:4]),
            ]
            texts = [_in_fixed_order(sentence for part in choice for sentence in part) for choice in choices]
            caption = min(filter(self._is_new, texts), key=lambda each: _differences(each, kept), default=caption)
            if caption == kept:
                break
        if not caption:
            raise InputError("this model can write no new caption like one of these two")
        return caption

    def _nearest(self, codes: Tensor) -> list[Text]:
        """For each code, the consistent caption whose own code is nearest to it, out of several sampled around it."""
        texts: dict[int, Text] = {}
        rng = torch.Generator().manual_seed(0)
        for attempt in range(_ROUNDS):
            for i, candidate, _ in sorted(self._candidates(codes, attempt, rng), key=lambda each: -each[2]):
                if i not in texts and self._is_new(text := Order().compose(candidate, ())):
                    texts[i] = text
            if len(texts) == len(codes):
                return [texts[i] for i in range(len(codes))]
        raise InputError("this model can write no new caption between these two")

    def _candidates(self, codes: Tensor, attempt: int, rng: torch.Generator) -> list[tuple[int, Text, float]]:
        """Texts sampled around the codes, each with its code's index and its similarity to that code."""
        if not len(codes):
            return []
        model, repeated = self._model, codes.repeat_interleave(_CANDIDATES_PER_CODE, dim=0)
        labels = model.label_probabilities(repeated).argmax(1)
        texts = self._sampler.decode(repeated, labels, 0.3 + 0.1 * attempt, rng, _NOISE_PER_ROUND * (1 + attempt))
        rows = [row for row, text in enumerate(texts) if text]
        similarities = (model.encode([texts[row] for row in rows]) * repeated[rows]).sum(1).tolist()
        return [(row // _CANDIDATES_PER_CODE, texts[row], each) for row, each in zip(rows, similarities, strict=True)]

    def _is_new(self, text: Text) -> bool:
        return bool(text) and self._model.vocabulary.write(text) not in self._model.report_filter


def details(text: Text) -> set[tuple[str, str]]:
    """Each finding that a text asserts or hedges, with the sides and sizes that its sentence gives."""
    found: set[tuple[str, str]] = set()
    for sentence in text:
        stated = sentence_mentions(sentence)
        modifiers = sizes(sentence) | {_SIDES[word] for word in sentence if word in _SIDES}
        found.update((name, detail) for name in stated.possible for detail in ("mentioned", *modifiers))
        found.update((name, "asserted") for name in stated.asserted)
    return found


def _in_fixed_order(sentences: Iterable[Sentence]) -> Text:
    """Those with findings first, then alphabetically.

    In the client's own order, an end would differ from its text just when that is a training report, and so reveal it.
    """
    return sorted(set(sentences), key=lambda each: (not sentence_mentions(each).possible, each))


def _differences(candidate: Text, text: Text) -> tuple[int, int]:
    """In details, where a finding counts for more than its side or size, and then in denials."""
    changed = details(candidate) ^ details(text)
    weight = sum(4 if detail == "mentioned" else 1 for _, detail in changed)
    return weight, len(mentions(candidate).denied ^ mentions(text).denied)


def _slerp(first: Tensor, last: Tensor, positions: list[float]) -> Tensor:
    """Spherical linear interpolation between two unit vectors."""
    angle = (first @ last).clamp(-1, 1).acos().clamp(1e-3, torch.pi - 1e-3)
    fractions = first.new_tensor(positions).unsqueeze(1)
    return F.normalize(((1 - fractions) * angle).sin() * first + (fractions * angle).sin() * last, dim=1)
