"""Everything that a captions checkpoint holds, and its files."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from medleaf.captions.bloom_filter import BloomFilter
from medleaf.captions.discriminator import Discriminator
from medleaf.captions.networks import Arae, Architecture
from medleaf.captions.text import Sentence
from medleaf.captions.vocabulary import Vocabulary

_DESCRIPTION = "model.json"
_ARAE = "arae.safetensors"
_DISCRIMINATOR = "discriminator.safetensors"
_FINDINGS = "findings.safetensors"
_BLOOM_FILTER = "seen.bits"  # Released checkpoints fix this name, and `seen_key`.


@dataclass(frozen=True)
class CaptionModel:
    """`labels` is empty for an unconditional model."""

    vocabulary: Vocabulary
    labels: tuple[str, ...]
    arae: Arae
    discriminator: Discriminator
    report_filter: BloomFilter
    findings: dict[str, Tensor]
    """For each finding on offer, a Gaussian over the codes of sentences that assert it: its mean, then a square root
    of its covariance, as (1 + code, code)."""

    def save(self, folder: Path) -> None:
        description = {
            "architecture": asdict(self.arae.shape),
            "labels": self.labels,
            "seen_key": self.report_filter.key.hex(),
            "words": self.vocabulary.spellings,
        }
        (folder / _DESCRIPTION).write_text(json.dumps(description) + "\n", encoding="utf-8")
        (folder / _BLOOM_FILTER).write_bytes(self.report_filter.bits)
        save_file({name: gaussian.cpu() for name, gaussian in self.findings.items()}, folder / _FINDINGS)
        for name, network in ((_ARAE, self.arae), (_DISCRIMINATOR, self.discriminator)):
            # On a GPU an LSTM's weights share one buffer, which safetensors refuses.
            save_file({key: weight.cpu().clone() for key, weight in network.state_dict().items()}, folder / name)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "CaptionModel":
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        shape, labels = Architecture(**description["architecture"]), tuple(description["labels"])
        vocabulary = Vocabulary(description["words"])
        arae, discriminator = Arae(len(vocabulary), len(labels) or 1, shape), Discriminator(vocabulary, shape)
        for name, network in ((_ARAE, arae), (_DISCRIMINATOR, discriminator)):
            network.load_state_dict(load_file(folder / name))
            network.to(device).eval().requires_grad_(False)
        bits = bytearray((folder / _BLOOM_FILTER).read_bytes())
        report_filter = BloomFilter(bytes.fromhex(description["seen_key"]), bits)
        # Checkpoints from before 0.3.0 have no findings.
        stored = load_file(folder / _FINDINGS) if (folder / _FINDINGS).exists() else {}
        findings = {name: stored[name].to(device) for name in sorted(stored)}
        return cls(vocabulary, labels, arae, discriminator, report_filter, findings)

    def sample_finding_codes(self, finding: str, n: int, rng: torch.Generator) -> Tensor:
        mean, root = self.findings[finding].tensor_split([1])
        return F.normalize(mean + torch.randn(n, len(root), generator=rng).to(root.device) @ root, dim=1)

    def encode(self, texts: Sequence[Sequence[Sentence]]) -> Tensor:
        return self.arae.encoder.encode_all([self.vocabulary.encode(text) for text in texts])

    def label_probabilities(self, codes: Tensor) -> Tensor:
        logits: Tensor = self.arae.label_head(codes)
        return logits.softmax(1)

    def features(self, texts: Sequence[Sequence[Sentence]], codes: Tensor) -> Tensor:
        """The discriminator's input. The critic scores each code under its most probable label."""
        return self.discriminator.features(texts, self.arae.critic(codes, self.label_probabilities(codes).argmax(1)))
