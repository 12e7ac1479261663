"""The captioner's limits and result types. Importing this does not import torch."""

from collections.abc import Iterator
from dataclasses import dataclass

MAX_CAPTIONS = 1000
MAX_STREAMED = 1_000_000
MAX_CAPTION_CHARS = 5000
"""Several times the longest report in Open-i."""
MAX_ENCODED = 256
MAX_STEPS = 64
MAX_TEMPERATURE = 2.0
MAX_SEED = 2**53 - 1
"""The largest integer that JavaScript reads exactly."""

DEFAULT_TEMPERATURE = 0.1
DEFAULT_STEPS = 7


@dataclass(frozen=True, slots=True)
class Caption:
    """`label` is None for an unconditional model. `findings` are those that the text asserts, by Medleaf's rules."""

    text: str
    label: str | None
    findings: list[str]


@dataclass(frozen=True, slots=True)
class Generation:
    """Asking the same model again with this seed gives these captions again."""

    model: str
    seed: int
    captions: list[Caption]


@dataclass(frozen=True, slots=True)
class CaptionStream:
    """A `Generation` whose captions are made as they are read."""

    model: str
    seed: int
    captions: Iterator[Caption]


@dataclass(frozen=True, slots=True)
class Discrimination:
    """Whether a text reads like a real caption. `label_fit` is the probability of `label`, if one was asked about."""

    model: str
    real: bool
    probability: float
    critic_score: float
    likeliest_label: str | None
    label: str | None
    label_fit: float | None
    reasons: list[str]
    """What counted against the text, the weightiest first. A fake has at least one."""


@dataclass(frozen=True, slots=True)
class InterpolationStep:
    """The caption that the model generates at a position from 0 (the start) to 1 (the end)."""

    position: float
    text: str
    label: str | None
