"""The supplementary concept head: scores the concepts that a text mentions or has a cue phrase for."""

import torch
from torch import nn

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.features import lexical
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.encoder import mention_states
from medleaf.tagger.nn.heads import HeadInputs, Output

_OWN_FEATURES = 8


class SupplementaryHead(nn.Module):
    """No weight belongs to one concept, so it scores those that training never showed.

    Texts name a gene without its species, so that comes from the descriptors' scores.
    """

    def __init__(self, config: NetworkConfig, mesh: Thesaurus) -> None:
        super().__init__()
        hidden = config.scorer_width
        self.from_features = nn.Linear(lexical.FEATURES + _OWN_FEATURES + 2 * config.decoder_width, hidden)
        self.from_mentions = nn.Linear(config.width, hidden, bias=False)
        self.from_pooled = nn.Linear(4 * config.width, hidden, bias=False)
        self.classifier = nn.Sequential(nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))

    def forward(self, inputs: HeadInputs) -> dict[str, Output]:
        batch = inputs.batch
        owner, rows, links = batch.concept_owner, batch.concept_rows, batch.concept_links
        matches = inputs.descriptor[owner].unsqueeze(1) == links.unsqueeze(2)  # [C, link, R]
        linked = (matches * inputs.probability[owner].unsqueeze(1)).amax(dim=2)
        species, mapped, has_species = linked[:, 0], linked[:, 1:].amax(dim=1), links[:, 0] >= 0
        mentioned = batch.lexical_features[batch.lexical_rows[owner.unsqueeze(1), links[:, :2].clamp(min=0)].long(), 0]
        strength = batch.lexical_strengths[rows]
        own = (
            has_species.float(),
            species * 2,
            mentioned[:, 0] * has_species,
            mapped * 2,
            mentioned[:, 1],
            batch.concept_counts.log1p() / 2,
            strength.log() / 3 + 1,
            strength * torch.where(has_species, species, 1) * 2,
        )
        embedded = inputs.node_embeddings[links[:, :2].clamp(min=0)] * (links[:, :2, None] >= 0) / 2
        features = torch.cat((batch.lexical_features[rows], torch.stack(own, dim=1), embedded.flatten(1)), dim=1)
        hidden = self.from_features(features) + self.from_mentions(mention_states(inputs.encoded, batch, rows))
        logit = self.classifier(hidden + self.from_pooled(inputs.encoded.pooled)[owner]).squeeze(1) - 4
        return {"supplementary": Output(owner, batch.concept_label, logit, torch.ones_like(has_species))}
