"""Reads a tagger of checkpoint format 1 or 2 as one of format 3, with the same scores."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import ERA_COUNT
from medleaf.tagger.features.vocabulary import RESERVED

REPLACED_FILES = {"terms.safetensors", "statistics.safetensors"}
_RENAMED_SETTINGS = {
    "walk_width": "decoder_width",
    "judge_width": "scorer_width",
    "step": "cell",
    "run": "pooling_window",
    "judged": "scored",
    "clue_threshold": "lexical_threshold",
    "finalists": "reranked",
}
# Applied in order. The first two are from format 1, the rest from formats 1 and 2.
_RENAMED_WEIGHTS = {
    r"^walk\.step\.(weight_|bias_)": r"walk.step.gru.\1",
    r"^walk\.(mix|attention)\.": r"walk.step.\1.",
    r"^encoder\.probes": "encoder.pooling_queries",
    r"^encoder\.topics": "encoder.from_means",
    r"^encoder\.summarise": "encoder.pool",
    r"^walk\.step": "decoder.cell",
    r"^walk\.openers": "decoder.outputs",
    r"^walk\.begin": "decoder.initial_state",
    r"^walk\.view": "decoder.to_memory",
    r"^walk\.weights": "decoder.feature_weights",
    r"^walk": "decoder",
    r"^judge\.answers": "scorer.outputs",
    r"^judge\.gist": "scorer.from_pooled",
    r"^judge\.name_shares": "scorer.name_weights",
    r"^judge": "scorer",
    r"^panel\.enter": "reranker.from_inputs",
    r"^panel\.merge": "reranker.output",
    r"^panel": "reranker",
    r"\.decide\.": ".classifier.",
}


def upgrade_description(description: dict[str, Any]) -> dict[str, Any]:
    network = {_RENAMED_SETTINGS.get(name, name): value for name, value in description["network"].items()}
    network = {"cell": "gru", "metadata": False, "context_rules": False} | network  # Format 1 had no other cell.
    old = description["calibration"]
    thresholds = {"descriptors": old["threshold"], "major": old["major_threshold"]}
    return {"network": network, "calibration": {"scale": old["scale"], "shift": old["shift"], "thresholds": thresholds}}


def upgrade_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The inputs that format 3 added get weights of zero."""
    for old, new in _RENAMED_WEIGHTS.items():
        weights = {re.sub(old, new, name): tensor for name, tensor in weights.items()}
    lexical, own = weights["scorer.from_features.weight"].split([25, 11], dim=1)
    pad = torch.nn.functional.pad
    weights["scorer.from_features.weight"] = torch.cat((pad(lexical, (0, 13)), pad(own, (0, 2))), dim=1)
    if (roles := weights.get("encoder.roles.weight")) is not None:
        weights["encoder.roles.weight"] = pad(roles, (0, 0, 0, 3 * len(roles)))
        weights["encoder.eras.weight"] = torch.zeros(ERA_COUNT, 4 * roles.shape[1])
    return weights


def read_features(folder: Path, descriptor_count: int, word_count: int) -> dict[str, Array]:
    """The arrays of `features.safetensors.gz`. Those that format 3 added are empty."""
    terms, arrays = (safetensors.numpy.load_file(folder / f"{name}.safetensors") for name in ("terms", "statistics"))
    for old, new in (("stems", "stems"), ("forms", "forms"), ("descriptors", "labels")):
        arrays[f"descriptor_terms.{new}"], arrays[f"concept_terms.{new}"] = terms[old], terms[old][:0]
    return arrays | {
        "cue_labels": arrays["cue_descriptors"],
        "qualifier_counts": np.zeros((descriptor_count, 1), np.int32),
        "collocations": np.zeros(0, np.uint32),
        "collocation_counts": np.zeros((0, 2), np.int32),
        "links.descriptors": np.full((descriptor_count, 1), -1, np.int32),
        "links.species": np.full(descriptor_count, -1, np.int32),
        "ordinary": np.zeros(word_count + RESERVED, dtype=bool),
    }
