"""A network's results as arrays, whether it ran compiled or on torch."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Batch, Features, Featuriser
from medleaf.tagger.nn.heads import Output
from medleaf.tagger.nn.network import Network

# One batch at a time holds a GPU's memory, while the other threads featurise theirs.
_GPU = threading.Lock()


@dataclass(frozen=True)
class Decisions:
    """An `Output` without its padding. The cells are ordered by text."""

    owner: Array
    label: Array
    logit: Array
    given: tuple[str, Array] | None = None
    joint: bool = False


@dataclass(frozen=True)
class Inferred:
    outputs: dict[str, Decisions]
    node: Array
    """[candidate]: the end of its likeliest path."""
    suggested: Array
    """[candidate]: whether it has lexical features."""
    explained: dict[int, tuple[Array, Array, Array]]
    """For each text that was asked for: its candidates, their attention queries, and its tokens' states."""


@dataclass(frozen=True)
class TorchNetwork:
    """For a GPU, and for a network that has no compiled form."""

    network: Network
    featuriser: Featuriser

    def __call__(self, features: Features, explain: Sequence[int] = ()) -> Inferred:
        device, batch = self.network.decoder.symbol.device, self.featuriser.batch(features)
        with _GPU if device.type == "cuda" else nullcontext():
            return self._infer(batch.to(device), np.diff(features.bounds), explain)

    @torch.inference_mode()
    def _infer(self, batch: Batch, lengths: Array, explain: Sequence[int]) -> Inferred:
        decoded = self.network(batch)
        outputs = {name: _unpadded(name, decoded.outputs) for name in decoded.outputs if name != "first_pass"}
        real, descriptor, explained = decoded.candidates.real, decoded.candidates.descriptor, {}
        for text in explain:
            queries, states = decoded.query[text][real[text]], decoded.encoded.states[text, : lengths[text]]
            explained[text] = _array(descriptor[text][real[text]]), _array(queries), _array(states)
        suggested = batch.lexical_rows.gather(1, descriptor)[real] > 0
        return Inferred(outputs, _array(decoded.candidates.node[real]), _array(suggested), explained)


def _unpadded(name: str, outputs: dict[str, Output]) -> Decisions:
    output, given = outputs[name], None
    cells = output.real.flatten().nonzero().squeeze(1)
    if output.given:
        condition, cell = output.given
        given = condition, _array((outputs[condition].real.flatten().cumsum(0) - 1).take(cell.take(cells)))
    owner, label, logit = (_array(part.take(cells)) for part in (output.owner, output.label, output.logit))
    return Decisions(owner, label, logit, given, output.joint)


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()
