"""Generates, discriminates, encodes and interpolates captions."""

import secrets
from collections.abc import Iterator, Sequence

import torch

from medleaf.captions.findings import FINDINGS, mentions
from medleaf.captions.interpolation import Interpolator
from medleaf.captions.model import CaptionModel
from medleaf.captions.order import Order
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.captions.results import (
    DEFAULT_STEPS,
    DEFAULT_TEMPERATURE,
    MAX_CAPTION_CHARS,
    MAX_CAPTIONS,
    MAX_SEED,
    MAX_STEPS,
    MAX_STREAMED,
    MAX_TEMPERATURE,
    Caption,
    CaptionStream,
    Discrimination,
    Generation,
    InterpolationStep,
)
from medleaf.captions.shorthand import read_note
from medleaf.captions.text import Sentence, tidy_label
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
        self.findings = tuple(self.model.findings)
        self._sampler = RejectionSampler(self.model)
        self._interpolator = Interpolator(self.model, self._sampler)

    @classmethod
    def load(cls, version: str | None = None, *, settings: Settings | None = None) -> "Captioner":
        """A version by name; by default, the current one."""
        settings = settings or load_settings()
        return cls(Registry(settings.home).open("captions", version), prepare_device(settings))

    def generate(
        self,
        label: str | None = None,
        n: int = 1,
        *,
        with_: str | Sequence[str] = (),
        without: str | Sequence[str] = (),
        temperature: float = DEFAULT_TEMPERATURE,
        seed: int | None = None,
    ) -> Generation:
        """The captions of `stream`, as a list."""
        _require_within("n", n, 1, MAX_CAPTIONS)
        stream = self.stream(label, n, with_=with_, without=without, temperature=temperature, seed=seed)
        return Generation(stream.model, stream.seed, list(stream.captions))

    def stream(
        self,
        label: str | None = None,
        n: int = 1,
        *,
        with_: str | Sequence[str] = (),
        without: str | Sequence[str] = (),
        temperature: float = DEFAULT_TEMPERATURE,
        seed: int | None = None,
    ) -> CaptionStream:
        """`n` different new captions that assert the findings `with_` and none `without`, in constant memory.

        One seed gives the same first captions for any `n`. If the model runs out, reading them raises InputError.
        """
        seed = secrets.randbits(31) if seed is None else seed
        _require_within("n", n, 1, MAX_STREAMED)
        _require_within("temperature", temperature, 0, MAX_TEMPERATURE)
        _require_within("seed", seed, 0, MAX_SEED)
        order = Order.of(with_, without, self.findings)
        found = self._sampler.captions(self._labels_for(order, label), order, temperature, seed)

        @torch.inference_mode()
        def captions() -> Iterator[Caption]:
            for done in range(n):
                if (one := next(found, None)) is None:
                    raise InputError(
                        f"this model wrote only {done:,} of {n:,} different new captions: "
                        "ask for fewer captions or findings, or lower the temperature"
                    )
                index, text = one
                yield Caption(
                    self.model.vocabulary.write(text), self._label_name(index), sorted(mentions(text).asserted)
                )

        return CaptionStream(self.version, seed, captions())

    @torch.inference_mode()
    def discriminate(self, caption: str, label: str | None = None) -> Discrimination:
        """Whether a text reads like a real caption, which does not depend on the label, and how well it fits one."""
        asked, model = self._label_index(label), self.model
        texts = [_sentences("caption", caption)]
        codes = model.encode(texts)
        fits = model.label_probabilities(codes)[0]
        likeliest = int(fits.argmax())
        features = model.features(texts, codes)
        probability = round(float(model.discriminator(features).exp()), 4)
        critic_label = torch.tensor([likeliest if asked is None else asked], device=codes.device)
        return Discrimination(
            model=self.version,
            real=probability >= 0.5,
            probability=probability,
            critic_score=round(float(model.arae.critic(codes, critic_label)), 4),
            likeliest_label=self._label_name(likeliest),
            label=None if asked is None else self.labels[asked],
            label_fit=None if asked is None else round(float(fits[asked]), 4),
            reasons=model.discriminator.reasons(texts[0], features[0]),
        )

    @torch.inference_mode()
    def encode(self, captions: str | Sequence[str]) -> list[list[float]]:
        """Each caption's code: a vector of length one, so that a dot product is a similarity."""
        given = [captions] if isinstance(captions, str) else captions
        codes = self.model.encode([_sentences(f"captions[{i}]", caption) for i, caption in enumerate(given)])
        return [[round(entry, 6) for entry in code] for code in codes.tolist()]

    @torch.inference_mode()
    def interpolate(self, start: str, end: str, steps: int = DEFAULT_STEPS) -> list[InterpolationStep]:
        """The model's captions at even steps from one code to the other. The ends restate the two texts."""
        _require_within("steps", steps, 2, MAX_STEPS)
        positions = [step / (steps - 1) for step in range(steps)]
        texts = self._interpolator.path(_sentences("start", start), _sentences("end", end), positions)
        fits = self.model.label_probabilities(self.model.encode(texts)).tolist()
        return [
            InterpolationStep(round(position, 4), self.model.vocabulary.write(text), self._label_of(text, fit))
            for position, text, fit in zip(positions, texts, fits, strict=True)
        ]

    def _label_of(self, text: list[Sentence], fits: list[float]) -> str | None:
        """The likeliest label that the text's findings allow. By its code alone, an effusion can be `cardiomegaly`."""
        stated = mentions(text)
        met = Order(tuple(stated.asserted), frozenset(FINDINGS) - stated.possible)
        fit = dict(zip(self.labels, fits, strict=False))
        return max(fit, key=lambda label: (not met.conflict_with(label, self.labels), fit[label]), default=None)

    def _labels_for(self, order: Order, label: str | None) -> list[int]:
        """The label asked for, or else all that can meet the order."""
        asked = self._label_index(label)
        conflicts = {
            index: order.conflict_with(name, self.labels)
            for index, name in enumerate(self.labels)
            if asked in (None, index)
        }
        if conflicts and all(conflicts.values()):
            raise InputError("; ".join(filter(None, conflicts.values())))
        return [index for index, conflict in conflicts.items() if not conflict] or [0]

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
    if not (sentences := read_note(text)):
        raise InputError(f"{field} holds no words")
    return sentences


def _require_within(name: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{name} must be from {least} to {most:,}")
