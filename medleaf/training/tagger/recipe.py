"""The settings of a training run."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field

from medleaf.tagger.nn.config import NetworkConfig

_LEARNING_RATE = 2e-3


def _embedding_rate(*, adagrad: float, adamw: float) -> Callable[[dict[str, Any]], float]:
    """A default that suits the optimizer, and is lowered along with the layers' rate."""
    return lambda earlier: float(
        (adagrad if earlier.get("adagrad") else adamw) * min(1, earlier.get("learning_rate", 1) / _LEARNING_RATE)
    )


class Recipe(BaseModel, frozen=True, extra="forbid"):
    """The defaults made the starter."""

    network: NetworkConfig = NetworkConfig()
    seed: int = Field(0, ge=0, lt=2**32)
    limit: int | None = Field(None, ge=1, description="Learn from only the first so many articles.")
    headings: int | None = Field(None, ge=1, description="Learn only the so many most frequent headings.")
    mentions: bool = Field(True, description="Find MeSH names and entry terms in the text.")
    cues_per_heading: int = Field(40, ge=0, description="The most phrases that are kept as cues to a heading.")
    node_vectors: Literal["names", "deepwalk"] = "names"
    stochastic_node_loss: bool = Field(False, description="Count a frequent node's loss only half the time.")
    words: int = Field(50_000, ge=1, description="The most words that get a vector.")
    word_vector_epochs: int = Field(4, ge=1)
    epochs: int = Field(5, ge=1)
    batch_size: int = Field(48, ge=1)
    adagrad: bool = Field(True, description="Update the embeddings with Adagrad, fold by fold, not AdamW.")
    learning_rate: float = Field(_LEARNING_RATE, gt=0, description="For the layers.")
    word_learning_rate: float = Field(default_factory=_embedding_rate(adagrad=0.05, adamw=3e-3), gt=0)
    heading_learning_rate: float = Field(default_factory=_embedding_rate(adagrad=0.4, adamw=5e-3), gt=0)
    decoder_loss_weight: float = Field(0.2, gt=0, description="Against the scorer's loss.")
    word_dropout: float = Field(0.12, ge=0, lt=1)
    title_only: float = Field(0.08, ge=0, lt=1, description="The share of articles that are shown as a title alone...")
    abstract_only: float = Field(0.04, ge=0, lt=1, description="...and the share shown without their title.")


FINE_TUNING: dict[str, Any] = {"epochs": 2, "learning_rate": 3e-4}
"""What differs by default when a run starts from an existing version: small steps keep what it knows."""

LEARNING: dict[str, Any] = {
    "epochs": 1,
    "batch_size": 16,
    "learning_rate": 5e-5,
    "word_learning_rate": 0.05,
    "heading_learning_rate": 0.4,
}
"""What differs for `medleaf learn`. The layers, shared by all fields, move little; the embeddings keep their rates."""

_PUBLISHED: dict[str, Any] = {
    "network": {
        "encoder": "gru",
        "cell": "gru",
        "attention": "node",
        "pooling_window": 1,
        "decoder_width": 128,
        "scored": False,
    }
    | {"open_threshold": 0.03, "candidates": 80},
    "mentions": False,
    "cues_per_heading": 0,
    "node_vectors": "deepwalk",
    "adagrad": False,
    "decoder_loss_weight": 1,
    "word_dropout": 0,
    "title_only": 0,
    "abstract_only": 0,
}
PRESETS: dict[str, dict[str, Any]] = {"ntd-d": _PUBLISHED, "ntd-s": _PUBLISHED | {"stochastic_node_loss": True}}
"""The two decoders of Singh et al. (2018)."""
