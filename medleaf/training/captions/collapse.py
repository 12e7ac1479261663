"""Detects mode collapse and a decoder that ignores its code, so that neither is published."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import torch

from medleaf.captions.model import CaptionModel
from medleaf.captions.networks import Arae, by_length
from medleaf.captions.order import Order
from medleaf.captions.rejection_sampling import RejectionSampler
from medleaf.captions.sampling import Sampler
from medleaf.captions.vocabulary import PAD
from medleaf.errors import TrainingError
from medleaf.training.captions.dataset import Examples

# A high temperature hides a collapse: a decoder that ignores its code is still a fair language model at temperature 1.
_LOW_TEMPERATURE = 0.1
_SAMPLES = 500
_MIN_DISTINCT = 0.2
_MIN_GAIN_FROM_CODE = 0.02
_CAPTIONS_PER_LABEL = 20


@dataclass(frozen=True)
class CollapseMetrics:
    distinct: float
    """Among raw samples at a low temperature."""
    reconstruction: float
    """The share of held-out tokens that the decoder predicts, given the caption's code and the tokens before."""
    reconstruction_from_other_codes: float


@torch.no_grad()
def raw_samples(arae: Arae, labels: torch.Tensor, temperature: float, rng: torch.Generator) -> list[list[int]]:
    """The networks' output, before cleaning and rejection sampling."""
    conditions = arae.condition(arae.sample_codes(labels, rng), labels)
    return Sampler(arae.decoder, arae.shape.max_tokens).sample(conditions, temperature, rng)


def distinct_share(rows: Sequence[Sequence[object]]) -> float:
    return len(set(map(tuple, rows))) / len(rows)


@torch.no_grad()
def measure_collapse(arae: Arae, held_out: Examples, seed: int) -> CollapseMetrics:
    rng = torch.Generator().manual_seed(seed)
    rows, labels = held_out.rows[: held_out.captions], held_out.labels[: held_out.captions].to(arae.device)

    def accuracy(codes: torch.Tensor) -> float:
        conditions = arae.condition(codes, labels)
        right = sum(
            int(((arae.decoder(ids, conditions[indices]).argmax(2) == ids) & (ids != PAD)).sum())
            for indices, ids in by_length(rows, arae.device)
        )
        return right / sum(map(len, rows))

    own = arae.encoder.encode_all(rows)
    distinct = distinct_share(raw_samples(arae, arae.sample_labels(_SAMPLES, rng), _LOW_TEMPERATURE, rng))
    return CollapseMetrics(distinct, accuracy(own), accuracy(own[torch.randperm(len(own), generator=rng)]))


def require_no_collapse(metrics: CollapseMetrics) -> None:
    if metrics.distinct < _MIN_DISTINCT:
        raise _collapsed(f"only {metrics.distinct:.1%} of samples at temperature {_LOW_TEMPERATURE} are distinct")
    if metrics.reconstruction - metrics.reconstruction_from_other_codes < _MIN_GAIN_FROM_CODE:
        raise _collapsed(
            f"the decoder ignores its code ({metrics.reconstruction:.0%} of words right with a caption's own, "
            f"{metrics.reconstruction_from_other_codes:.0%} with another's)"
        )


@torch.no_grad()
def require_servable(model: CaptionModel, seed: int) -> None:
    sampler = RejectionSampler(model)
    for index, label in enumerate(model.labels or [None]):
        captions = sampler.captions([index], Order(), _LOW_TEMPERATURE, seed)
        if len(list(islice(captions, _CAPTIONS_PER_LABEL))) < _CAPTIONS_PER_LABEL:
            raise _collapsed("it cannot write new captions" + (f" labelled {label}" if label else ""))


def _collapsed(symptom: str) -> TrainingError:
    return TrainingError(
        f"the model collapsed, and was not published: {symptom}. Try more epochs, more varied reports or another seed"
    )
