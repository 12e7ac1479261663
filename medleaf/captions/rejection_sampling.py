"""Decodes codes into captions and rejects those that may not be served. Every served caption comes from here."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.model import CaptionModel
from medleaf.captions.sampling import Sampler
from medleaf.captions.text import Sentence, garbled, well_formed
from medleaf.errors import InputError

_MIN_LABEL_PROBABILITY = 0.9
_STRICT_ROUNDS = 12
_LENIENT_ROUNDS = 8
_EXTRA_SAMPLES = 8
_CANDIDATES_PER_CODE = 16
_JITTER = 0.3


@dataclass(frozen=True, slots=True)
class _Candidate:
    index: int
    sentences: list[Sentence]
    text: str


class RejectionSampler:
    def __init__(self, model: CaptionModel) -> None:
        self._model = model
        self._sampler = Sampler(model.arae.decoder, model.arae.shape.max_tokens)

    def generate(self, label: int, n: int, temperature: float, rng: torch.Generator) -> list[str]:
        """`n` different captions, each of which the label head classifies as `label`.

        The last rounds allow duplicates, a higher temperature and a less certain label, but never a training report.
        """
        model = self._model
        found: list[str] = []
        tried: set[str] = set()
        for attempt in range(_STRICT_ROUNDS + _LENIENT_ROUNDS):
            strict = attempt < _STRICT_ROUNDS
            count = _EXTRA_SAMPLES + int((n - len(found)) * min(1 + attempt / 2, 4))
            labels = torch.full((count,), label, device=model.arae.device)
            codes = model.arae.sample_codes(labels, rng)
            if strict:
                # Filtering the codes first saves decoding them.
                on_label = model.label_probabilities(codes)[:, label] >= _MIN_LABEL_PROBABILITY
                candidates = self._candidates(codes[on_label], labels[on_label], temperature, rng)
                candidates = list({one.text: one for one in candidates if one.text not in tried}.values())
                tried.update(candidate.text for candidate in candidates)
            else:
                candidates = self._candidates(codes, labels, max(temperature, 1.0), rng)
            probabilities = model.label_probabilities(model.encode([candidate.sentences for candidate in candidates]))
            fits = probabilities[:, label] >= _MIN_LABEL_PROBABILITY if strict else probabilities.argmax(1) == label
            found += [candidate.text for candidate, fit in zip(candidates, fits.tolist(), strict=True) if fit]
            if len(found) >= n:
                return found[:n]
        raise InputError(
            f"this model wrote only {len(found)} of {n} new captions: ask for fewer, or lower the temperature"
        )

    def decode(self, codes: Tensor, rng: torch.Generator) -> list[str]:
        """For each code, the caption whose own code is nearest to it, out of several sampled around it."""
        model = self._model
        labels = model.label_probabilities(codes).argmax(1)
        texts: dict[int, str] = {}
        for attempt in range(_LENIENT_ROUNDS):
            indices = [i for i in range(len(codes)) if i not in texts for _ in range(_CANDIDATES_PER_CODE)]
            jitter = F.normalize(torch.randn(len(indices), codes.size(1), generator=rng), dim=1).to(codes.device)
            nearby = F.normalize(codes[indices] + jitter * _JITTER * (1 + attempt), dim=1)
            candidates = self._candidates(nearby, labels[indices], 0.3 + 0.1 * attempt, rng)
            targets = [indices[candidate.index] for candidate in candidates]
            similarity = (model.encode([candidate.sentences for candidate in candidates]) * codes[targets]).sum(1)
            for best in similarity.argsort(descending=True, stable=True).tolist():
                texts.setdefault(targets[best], candidates[best].text)
            if len(texts) == len(codes):
                return [texts[i] for i in range(len(codes))]
        raise InputError("this model can write no new caption between these two")

    def _candidates(self, codes: Tensor, labels: Tensor, temperature: float, rng: torch.Generator) -> list[_Candidate]:
        """Decode and clean. The check for copies comes last, on the exact text that would be served."""
        model, candidates = self._model, []
        for i, ids in enumerate(self._sampler.sample(model.arae.condition(codes, labels), temperature, rng)):
            sentences = well_formed(model.vocabulary.decode(ids))
            if not sentences or any(map(garbled, sentences)):
                continue
            if (text := model.vocabulary.write(sentences)) not in model.report_filter:
                candidates.append(_Candidate(i, sentences, text))
        return candidates
