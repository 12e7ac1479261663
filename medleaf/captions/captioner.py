"""Generates, discriminates, encodes and interpolates captions."""

import random
import secrets
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.model import CaptionModel
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.captions.results import (
    DEFAULT_STEPS,
    DEFAULT_TEMPERATURE,
    MAX_CAPTION_CHARS,
    MAX_CAPTIONS,
    MAX_SEED,
    MAX_STEPS,
    MAX_TEMPERATURE,
    Caption,
    Discrimination,
    Generation,
    InterpolationStep,
)
from medleaf.captions.text import Sentence, split_sentences, tidy_label
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.errors import InputError, TooLargeError
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings, load_settings


class Captioner:
    """One version of the caption model. It keeps no state between calls, so threads may share it."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.version = checkpoint.version
        with checkpoint.loading("captions") as folder:
            self.model = CaptionModel.load(folder, device)
        self.labels = self.model.labels
        self._sampler = RejectionSampler(self.model)

    @classmethod
    def load(cls, version: str | None = None, *, settings: Settings | None = None) -> "Captioner":
        """A version by name; by default, the current one."""
        settings = settings or load_settings()
        return cls(Registry(settings.home).open("captions", version), prepare_device(settings))

    @torch.inference_mode()
    def generate(
        self, label: str | None = None, n: int = 1, *, temperature: float = DEFAULT_TEMPERATURE, seed: int | None = None
    ) -> Generation:
        """New captions. Without a label, each one's label is sampled from the training distribution."""
        seed = secrets.randbits(31) if seed is None else seed
        _require_within("n", n, 1, MAX_CAPTIONS)
        _require_within("temperature", temperature, 0, MAX_TEMPERATURE)
        _require_within("seed", seed, 0, MAX_SEED)
        # torch uses only a seed's low 32 bits, so the rest are mixed in.
        rng = torch.Generator().manual_seed(random.Random(seed).getrandbits(32))
        asked = self._label_index(label)
        wanted = self.model.arae.sample_labels(n, rng).tolist() if asked is None else [asked] * n
        texts = {k: iter(self._sampler.generate(k, count, temperature, rng)) for k, count in Counter(wanted).items()}
        return Generation(self.version, seed, [Caption(next(texts[k]), self._label_name(k)) for k in wanted])

    @torch.inference_mode()
    def discriminate(self, caption: str, label: str | None = None) -> Discrimination:
        """Whether a text reads like a real caption, which does not depend on the label, and how well it fits one."""
        asked, model = self._label_index(label), self.model
        texts = [_sentences("caption", caption)]
        codes = model.encode(texts)
        fits = model.label_probabilities(codes)[0]
        likeliest = int(fits.argmax())
        probability = round(float(model.discriminator(model.features(texts, codes)).exp()), 4)
        critic_label = torch.tensor([likeliest if asked is None else asked], device=codes.device)
        return Discrimination(
            model=self.version,
            real=probability >= 0.5,
            probability=probability,
            critic_score=round(float(model.arae.critic(codes, critic_label)), 4),
            likeliest_label=self._label_name(likeliest),
            label=None if asked is None else self.labels[asked],
            label_fit=None if asked is None else round(float(fits[asked]), 4),
        )

    @torch.inference_mode()
    def encode(self, captions: str | Sequence[str]) -> list[list[float]]:
        """Each caption's code: a vector of length one, so that a dot product is a similarity."""
        given = [captions] if isinstance(captions, str) else captions
        codes = self.model.encode([_sentences(f"captions[{i}]", caption) for i, caption in enumerate(given)])
        return [[round(entry, 6) for entry in code] for code in codes.tolist()]

    @torch.inference_mode()
    def interpolate(self, start: str, end: str, steps: int = DEFAULT_STEPS) -> list[InterpolationStep]:
        """The model's captions at even steps from one code to the other. The two ends are generated too."""
        _require_within("steps", steps, 2, MAX_STEPS)
        first, last = self.model.encode([_sentences("start", start), _sentences("end", end)])
        positions = [step / (steps - 1) for step in range(steps)]
        texts = self._sampler.decode(_slerp(first, last, positions), torch.Generator().manual_seed(0))
        labels = self.model.label_probabilities(self.model.encode([split_sentences(text) for text in texts])).argmax(1)
        return [
            InterpolationStep(round(position, 4), text, self._label_name(label))
            for position, text, label in zip(positions, texts, labels.tolist(), strict=True)
        ]

    def _label_index(self, label: str | None) -> int | None:
        if label is None:
            return None
        if not self.labels:
            raise InputError(f"label: model {self.version} is unconditional, and takes no label")
        for index, known in enumerate(self.labels):
            if known.casefold() == tidy_label(label).casefold():
                return index
        raise InputError(f"label: {label[:40]!r} is unknown; the labels are {', '.join(self.labels)}")

    def _label_name(self, index: int) -> str | None:
        return self.labels[index] if self.labels else None


def _sentences(field: str, text: str) -> list[Sentence]:
    if len(text) > MAX_CAPTION_CHARS:
        raise TooLargeError(f"{field} holds {len(text):,} characters; the limit is {MAX_CAPTION_CHARS:,}")
    if not (sentences := split_sentences(text)):
        raise InputError(f"{field} holds no words")
    return sentences


def _require_within(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most:,}")


def _slerp(first: Tensor, last: Tensor, positions: list[float]) -> Tensor:
    """Spherical linear interpolation between two unit vectors."""
    angle = (first @ last).clamp(-1, 1).acos().clamp(1e-3, torch.pi - 1e-3)
    fractions = first.new_tensor(positions).unsqueeze(1)
    return F.normalize(((1 - fractions) * angle).sin() * first + (fractions * angle).sin() * last, dim=1)
