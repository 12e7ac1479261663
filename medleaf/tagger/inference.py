"""A network's results as arrays, whether it ran compiled or on torch."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Features, Featuriser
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
    attention_inputs: Callable[[int], tuple[Array, Array, Array]]
    """For a text: its candidates, their attention queries, and its tokens' states."""


@dataclass(frozen=True)
class TorchNetwork:
    """For a GPU, and for a network that has no compiled form."""

    network: Network
    featuriser: Featuriser

    @torch.inference_mode()
    def __call__(self, features: Features) -> Inferred:
        device, batch = self.network.decoder.symbol.device, self.featuriser.batch(features)
        with _GPU if device.type == "cuda" else nullcontext():
            batch = batch.to(device)
            decoded, outputs = self.network(batch), {}
            for name, output in decoded.outputs.items():
                cells, given = output.real.flatten().nonzero().squeeze(1), None
                if output.given:
                    condition, cell = output.given
                    unpadded = decoded.outputs[condition].real.flatten().cumsum(0) - 1
                    given = condition, _array(unpadded.take(cell.take(cells)))
                owner, label, logit = (_array(part.take(cells)) for part in (output.owner, output.label, output.logit))
                outputs[name] = Decisions(owner, label, logit, given, output.joint)
            real, query, states = decoded.candidates.real, decoded.query, decoded.encoded.states
            suggested = batch.lexical_rows.gather(1, decoded.candidates.descriptor)[real] > 0

            def attention_inputs(text: int) -> tuple[Array, Array, Array]:
                length = features.bounds[text + 1] - features.bounds[text]
                own = decoded.candidates.descriptor[text][real[text]]
                return _array(own), _array(query[text][real[text]]), _array(states[text, :length])

            return Inferred(outputs, _array(decoded.candidates.node[real]), _array(suggested), attention_inputs)


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()
