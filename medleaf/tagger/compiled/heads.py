"""What a compiled head reads, as `nn.heads`."""

from typing import NamedTuple, Protocol

from torch import Tensor

from medleaf.runtime.arrays import Array
from medleaf.tagger.compiled.candidates import Candidates
from medleaf.tagger.compiled.encoder import Encoded
from medleaf.tagger.compiled.reranker import Reranked
from medleaf.tagger.compiled.scorer import Scored
from medleaf.tagger.features.featuriser import Features
from medleaf.tagger.inference import Decisions


class HeadInputs(NamedTuple):
    features: Features
    encoded: Encoded
    candidates: Candidates
    scored: Scored
    reranked: Reranked
    queries: Array
    """[descriptor, width]: the scorer's."""


class Head(Protocol):
    queries: Tensor
    """[some, width]: those of its attention pooling. The encoder attends with all heads' at once."""

    def __call__(self, inputs: HeadInputs, pooled: Array) -> dict[str, Decisions]:
        """`pooled` is the input of `AttentionPooling.project`."""
