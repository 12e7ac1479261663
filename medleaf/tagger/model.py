"""A trained tagger's parts, and the files of its checkpoint."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.mentions import TermIndex
from medleaf.tagger.features.statistics import Statistics
from medleaf.tagger.features.vocabulary import Vocabulary
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.embedding import Embedding
from medleaf.tagger.nn.network import Network
from medleaf.tagger.upgrades import upgrade_description, upgrade_weights


class Calibration(BaseModel, frozen=True):
    """Chosen on validation articles: a score is `sigmoid(scale * logit + shift)`."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5
    major_threshold: float = 0.5


class _Description(BaseModel):
    network: NetworkConfig
    calibration: Calibration


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Network
    calibration: Calibration

    def save(self, folder: Path) -> None:
        description = _Description(network=self.network.config, calibration=self.calibration)
        (folder / "tagger.json").write_text(description.model_dump_json(indent=2) + "\n", encoding="utf-8")
        (folder / "words.txt").write_text("\n".join(self.featuriser.vocabulary.words), encoding="utf-8", newline="\n")
        self.featuriser.mesh.save(folder / "mesh.jsonl.xz")
        terms = self.featuriser.terms
        safetensors.numpy.save_file(
            {"stems": terms.stems, "forms": terms.forms, "descriptors": terms.descriptors}, folder / "terms.safetensors"
        )
        save_statistics(self.featuriser.statistics, folder / "statistics.safetensors")
        safetensors.torch.save_file(pack_weights(self.network), folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        description = _Description.model_validate(
            upgrade_description(json.loads((folder / "tagger.json").read_bytes()))
        )
        mesh = Thesaurus.load(folder / "mesh.jsonl.xz")
        featuriser = Featuriser(
            mesh,
            Tree(mesh),
            Vocabulary((folder / "words.txt").read_text(encoding="utf-8").split("\n")),
            TermIndex(**safetensors.numpy.load_file(folder / "terms.safetensors")),
            load_statistics(folder / "statistics.safetensors"),
        )
        network = Network(description.network, featuriser.tree, len(featuriser.vocabulary))
        weights = unpack_weights(safetensors.torch.load_file(folder / "weights.safetensors"))
        network.load_state_dict(upgrade_weights(weights))
        return cls(featuriser, network.eval(), description.calibration)


def save_statistics(statistics: Statistics, path: Path) -> None:
    safetensors.numpy.save_file({name: np.ascontiguousarray(array) for name, array in asdict(statistics).items()}, path)


def load_statistics(path: Path) -> Statistics:
    arrays = safetensors.numpy.load_file(path)
    return Statistics(*(arrays[field.name] for field in fields(Statistics)))


def pack_weights(network: Network) -> dict[str, Tensor]:
    """The weights as they are stored: the big tables as bytes with a scale for each row, the layers as float16."""
    weights = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    for name, module in network.named_modules():
        if isinstance(module, Embedding):
            table = weights.pop(f"{name}.weight")
            scale = (table.abs().amax(dim=1, keepdim=True) / 127).clamp(min=1e-12)
            weights[f"{name}.steps"], weights[f"{name}.scale"] = (table / scale).round().to(torch.int8), scale
    return weights | {name: weights[name].half() for name, _ in network.named_parameters() if name in weights}


def unpack_weights(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    weights = dict(stored)
    for name in [key.removesuffix(".steps") for key in stored if key.endswith(".steps")]:
        weights[f"{name}.weight"] = weights.pop(f"{name}.steps") * weights.pop(f"{name}.scale")
    return weights
