"""Reads a tagger of format 1, whose walk always stepped with a GRU, as one of today's format."""

from typing import Any

from torch import Tensor

_MOVED = {
    "walk.step.weight_": "walk.step.gru.weight_",
    "walk.step.bias_": "walk.step.gru.bias_",
    "walk.mix.": "walk.step.mix.",
    "walk.attention.": "walk.step.attention.",
}


def upgrade_description(description: dict[str, Any]) -> dict[str, Any]:
    return description | {"network": {"step": "gru"} | description["network"]}


def upgrade_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    for old, new in _MOVED.items():
        weights = {name.replace(old, new): tensor for name, tensor in weights.items()}
    return weights
