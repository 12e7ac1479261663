"""`nn.publication_types.PublicationTypeHead`."""

import numpy as np
import torch

from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.runtime.simd import LANES, load, store
from medleaf.tagger.compiled.heads import HeadInputs
from medleaf.tagger.compiled.layers import array, gelu, linear, pack, pack_layer
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.inference import Decisions
from medleaf.tagger.nn import publication_types


class PublicationTypeHead:
    def __init__(
        self, head: publication_types.PublicationTypeHead, featuriser: Featuriser, node_embeddings: Array
    ) -> None:
        self.queries, project = 4 * head.from_text.queries, head.from_text.project
        self._hidden = pack(torch.cat((project.weight, head.from_descriptors.weight), dim=1), project.bias)
        self._classifier = pack_layer(head.classifier)
        offered = {"publication_types": head.offered, "trial_filter": head.is_trial}
        self._labels = {name: np.flatnonzero(array(labels)) for name, labels in offered.items()}

    def __call__(self, inputs: HeadInputs, pooled: Array) -> dict[str, Decisions]:
        logits = _classify(np.hstack((pooled, inputs.reranked.mean_descriptor)), self._hidden, self._classifier)
        texts = np.arange(len(logits))
        return {
            name: Decisions(texts.repeat(len(labels)), np.tile(labels, len(texts)), logits.take(labels, axis=1).ravel())
            for name, labels in self._labels.items()
        }


@compiled
def _classify(inputs: Array, layer: Array, classifier: Array) -> Array:
    hidden = linear(inputs, layer)
    for text in range(len(hidden)):
        for at in range(0, hidden.shape[1], LANES):
            store(hidden, text, at, gelu(load(hidden, text, at)))
    return linear(hidden, classifier)
