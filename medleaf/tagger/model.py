"""A trained tagger's parts, and the files of its checkpoint."""

import gzip
import json
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger import upgrades
from medleaf.tagger.features.annotation import Annotator
from medleaf.tagger.features.featuriser import Featuriser, Links
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.statistics import Statistics
from medleaf.tagger.features.vocabulary import Vocabulary
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.network import Network
from medleaf.text.normalising import stemmer_digest

_FEATURES = "features.safetensors.gz"
_TERM_FIELDS = "stems", "forms", "labels"


class Calibration(BaseModel, frozen=True):
    """Chosen on validation articles. A descriptor's score is `sigmoid(scale * logit + shift)`."""

    scale: float = 1.0
    shift: float = 0.0
    thresholds: dict[str, float] = {}
    """For each of the network's outputs that users see."""


class _Stemmer(BaseModel):
    pystemmer: str
    digest: str


class _Description(BaseModel):
    network: NetworkConfig
    calibration: Calibration
    stemmer: _Stemmer | None = None


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Network
    calibration: Calibration

    def save(self, folder: Path, *, with_mesh: bool = True) -> None:
        featuriser, annotator = self.featuriser, self.featuriser.annotator
        stemmer = _Stemmer(pystemmer=version("pystemmer"), digest=stemmer_digest(annotator.vocabulary.words))
        description = _Description(network=self.network.config, calibration=self.calibration, stemmer=stemmer)
        (folder / "tagger.json").write_text(description.model_dump_json(indent=2) + "\n", encoding="utf-8")
        (folder / "words.txt").write_text("\n".join(annotator.vocabulary.words), encoding="utf-8", newline="\n")
        if with_mesh:
            featuriser.mesh.save(folder)
        arrays = as_arrays(featuriser.statistics) | as_arrays(featuriser.links, "links.")
        arrays["ordinary"] = annotator.vocabulary.ordinary
        for kind in ("descriptor_terms", "concept_terms"):
            arrays |= {f"{kind}.{name}": getattr(getattr(annotator, kind), name) for name in _TERM_FIELDS}
        (folder / _FEATURES).write_bytes(gzip.compress(safetensors.numpy.save(arrays), 6, mtime=0))
        safetensors.torch.save_file(pack_weights(self.network), folder / "weights.safetensors")

    @classmethod
    def load(cls, checkpoint: Checkpoint) -> "Model":
        """On the CPU."""
        with checkpoint.loading("tagger") as folder:
            return cls._read(folder, checkpoint.manifest.format)

    @classmethod
    def _read(cls, folder: Path, checkpoint_format: int) -> "Model":
        stored = json.loads((folder / "tagger.json").read_bytes())
        mesh = Thesaurus.load(folder)
        words = (folder / "words.txt").read_text(encoding="utf-8").split("\n")
        weights = unpack_weights(safetensors.torch.load_file(folder / "weights.safetensors"))
        if checkpoint_format >= 3:
            arrays = safetensors.numpy.load(gzip.decompress((folder / _FEATURES).read_bytes()))
        else:
            stored, weights = upgrades.upgrade_description(stored), upgrades.upgrade_weights(weights)
            arrays = upgrades.read_features(folder, len(mesh), len(words))
        description = _Description.model_validate(stored)
        if (stemmer := description.stemmer) and stemmer.digest != stemmer_digest(words):
            raise ValueError(
                f"the installed PyStemmer would change its tags: run `pip install pystemmer=={stemmer.pystemmer}`"
            )

        def parts(prefix: str, names: Any) -> list[Array]:
            return [arrays[prefix + name] for name in names]

        config, tree, vocabulary = description.network, Tree(mesh), Vocabulary(words, arrays["ordinary"])
        terms = [TermIndex(*parts(f"{kind}_terms.", _TERM_FIELDS)) for kind in ("descriptor", "concept")]
        featuriser = Featuriser(
            mesh,
            tree,
            Annotator(vocabulary, terms[0], terms[1], mesh, config.context_rules),
            Links(*parts("links.", (field.name for field in fields(Links)))),
            Statistics(*parts("", (field.name for field in fields(Statistics)))),
        )
        network = Network(config, mesh, tree, len(vocabulary))
        network.load_state_dict(weights)
        return cls(featuriser, network.eval(), description.calibration)


def as_arrays(record: Statistics | Links, prefix: str = "") -> dict[str, Array]:
    return {prefix + field.name: np.ascontiguousarray(getattr(record, field.name)) for field in fields(record)}


def pack_weights(network: Network) -> dict[str, Tensor]:
    """The weights as they are stored: embeddings as 8-bit integers with a scale for each row, layers as float16."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    for name, module in network.named_modules():
        if isinstance(module, Embedding):
            matrix = weights.pop(f"{name}.weight")
            scale = (matrix.abs().amax(dim=1, keepdim=True) / 127).clamp(min=1e-12)
            weights[f"{name}.steps"], weights[f"{name}.scale"] = (matrix / scale).round().to(torch.int8), scale
    return weights | {name: weights[name].half() for name, _ in network.named_parameters() if name in weights}


def unpack_weights(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = dict(stored)
    for name in [key.removesuffix(".steps") for key in stored if key.endswith(".steps")]:
        weights[f"{name}.weight"] = weights.pop(f"{name}.steps") * weights.pop(f"{name}.scale")
    return weights
