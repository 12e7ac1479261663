"""What a head reads and what it gives. Loss, calibration and thresholds work on any head's `Output`."""

from dataclasses import dataclass

from torch import Tensor

from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.encoder import Encoded

DESCRIPTORS = "descriptors"


@dataclass(frozen=True)
class Output:
    """Binary decisions on some labels for each text. Every tensor has one shape, and has a cell for each decision."""

    owner: Tensor
    """The text."""
    label: Tensor
    logit: Tensor
    real: Tensor
    """False for padding."""
    given: tuple[str, Tensor] | None = None
    """If the logit is conditional on another output's decision: that output, and the cell in it, flattened."""
    joint: bool = False
    """Whether the score that users see is multiplied by that other decision's."""


@dataclass(frozen=True)
class HeadInputs:
    """B is the texts, and R the reranked descriptors of each."""

    batch: Batch
    encoded: Encoded
    node_embeddings: Tensor  # [symbol, decoder_width]: the tree decoder's, with no gradient
    cell: Tensor  # [B, R]: its place in the flattened descriptor output
    descriptor: Tensor  # [B, R]
    real: Tensor  # [B, R]
    probability: Tensor  # [B, R]: with no gradient, and 0 for padding
    hidden: Tensor  # [B, R, scorer_width]: the reranker's state
    query: Tensor  # [B, R, width]
    context: Tensor  # [B, R, width]: what the query attended to

    @property
    def mean_descriptor(self) -> Tensor:
        """[B, scorer_width]: the descriptors' states, weighted by their probabilities. A text has about ten."""
        return (self.probability.unsqueeze(1) @ self.hidden).squeeze(1) / 10
