"""Reads a tagger of an earlier checkpoint format as one of today's."""

import re
from typing import Any

from torch import Tensor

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
    return description | {"network": {"cell": "gru"} | network}  # Format 1 had no other cell.


def upgrade_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    for old, new in _RENAMED_WEIGHTS.items():
        weights = {re.sub(old, new, name): tensor for name, tensor in weights.items()}
    return weights
