"""The whole network, in order: encode the text, decode the tree, score and rerank descriptors, run the other heads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.tagger.features.featuriser import Batch
from medleaf.tagger.nn.candidates import Candidates, choose_candidates
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import Encoded, Encoder, RecurrentEncoder
from medleaf.tagger.nn.heads import DESCRIPTORS, HeadInputs, Output
from medleaf.tagger.nn.publication_types import PublicationTypeHead
from medleaf.tagger.nn.qualifiers import QualifierHead
from medleaf.tagger.nn.reranker import Reranker
from medleaf.tagger.nn.scorer import CandidateScorer
from medleaf.tagger.nn.supplementary import SupplementaryHead
from medleaf.tagger.nn.tree_decoder import Opened, TreeDecoder

HEADS: dict[str, Callable[[NetworkConfig, Thesaurus], nn.Module]] = {
    "qualifiers": QualifierHead,
    "publication_types": PublicationTypeHead,
    "supplementary": SupplementaryHead,
}
"""Each takes `HeadInputs` and gives an `Output` under its own name, and perhaps others."""
_ENCODERS: dict[str, type[Encoder | RecurrentEncoder]] = {"convolutions": Encoder, "gru": RecurrentEncoder}


@dataclass(frozen=True)
class Decoded:
    encoded: Encoded
    candidates: Candidates
    query: Tensor  # [B, K, width]: each candidate's attention query
    outputs: dict[str, Output]
    """`DESCRIPTORS` has a cell for each candidate. An output follows the one that it is conditional on."""


class Network(nn.Module):
    def __init__(self, config: NetworkConfig, mesh: Thesaurus, tree: Tree, word_count: int) -> None:
        super().__init__()
        self.config = config
        self.encoder: Encoder | RecurrentEncoder = _ENCODERS[config.encoder](config, word_count)
        self.decoder = TreeDecoder(config, tree)
        self.scorer = CandidateScorer(config, tree.descriptor_count)
        self.reranker = Reranker(config, tree)
        self.heads = nn.ModuleDict({name: HEADS[name](config, mesh) for name in config.heads})

    def forward(self, batch: Batch) -> Decoded:
        # Checkpoints hold the layers as float16, so it rounds no weight of theirs, as bfloat16 would.
        return self.decode(self.encode(batch, torch.float16 if batch.words.is_cuda else None), batch)

    def encode(self, batch: Batch, mixed_precision: torch.dtype | None = None) -> Encoded:
        with torch.autocast(batch.words.device.type, mixed_precision, enabled=mixed_precision is not None):
            encoded: Encoded = self.encoder(batch.words, batch.flags, batch.era)
        return encoded

    def decode(self, encoded: Encoded, batch: Batch) -> Decoded:
        opened = self.decoder(encoded, batch)
        return self._scored(encoded, opened, batch) if self.config.scored else self._path_ends(encoded, opened, batch)

    def _path_ends(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        """The paper's output: the headings are where likely paths end."""
        ends = self.decoder.ends(opened, len(batch))
        candidates = choose_candidates(ends, self.decoder.symbol, batch, self.config.candidates)
        logit = (candidates.best_path * (batch.heading_counts[candidates.descriptor] > 0)).logit(eps=1e-6)
        query = self.scorer.embeddings(candidates.descriptor, self.encoder.words)[0]
        return Decoded(encoded, candidates, query, {DESCRIPTORS: _descriptors(candidates, logit)})

    def _scored(self, encoded: Encoded, opened: Opened, batch: Batch) -> Decoded:
        candidates = choose_candidates(opened, self.decoder.symbol, batch, self.config.candidates)
        query, output_embedding, bias = self.scorer.embeddings(candidates.descriptor, self.encoder.words)
        logit, hidden, context = self.scorer(candidates, query, output_embedding, bias, encoded, batch)
        first_pass = _descriptors(candidates, logit)

        slots = logit.shape[1]
        best = logit.masked_fill(~candidates.real, -torch.inf).topk(min(slots, self.config.reranked)).indices
        cell = best + first_pass.owner[:, :1] * slots
        owner, descriptor, real, top_logit, hidden, top_query, context = (
            part.flatten(0, 1).index_select(0, cell.flatten()).unflatten(0, cell.shape)
            for part in (first_pass.owner, candidates.descriptor, candidates.real, logit, hidden, query, context)
        )
        correction, major_logit, hidden = self.reranker(descriptor, real, top_logit, hidden, top_query)
        outputs = {
            DESCRIPTORS: replace(first_pass, logit=logit.scatter_add(1, best, correction)),
            "first_pass": first_pass,
            "major": Output(owner, descriptor, major_logit, real, given=(DESCRIPTORS, cell)),
        }

        probability, nodes = (top_logit + correction).detach().sigmoid() * real, self.decoder.nodes.weight.detach()
        inputs = HeadInputs(batch, encoded, nodes, cell, descriptor, real, probability, hidden, top_query, context)
        for head in self.heads.values():
            outputs |= head(inputs)
        return Decoded(encoded, candidates, query, outputs)


def _descriptors(candidates: Candidates, logit: Tensor) -> Output:
    owner = torch.arange(len(logit), device=logit.device).unsqueeze(1).expand_as(logit)
    return Output(owner, candidates.descriptor, logit, candidates.real)
