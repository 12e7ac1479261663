"""The step from tokens to the network's tensors, and all that the tagger knows besides its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from medleaf.mesh.check_tags import AGE_GROUPS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.runtime.arrays import Array, expand_ranges
from medleaf.tagger.features.annotation import Annotated, Annotator
from medleaf.tagger.features.lexical import FEATURES, LexicalFeatures, lexical_features
from medleaf.tagger.features.paths import Positions, mark_all_paths
from medleaf.tagger.features.reliability import mention_reliability
from medleaf.tagger.features.statistics import Statistics
from medleaf.text.tokens import FLAG_COMBINATIONS, TITLE

# Where indexing practice is taken to change. NLM's automatic indexer took over in 2022.
_ERAS = np.array([1, 1980, 1985, 1990, 1995, 2000, 2005, 2010, 2015, 2019, 2021, 2022, 2023, 2024, 2025])
ERA_COUNT = len(_ERAS) + 1
# Concepts that are less likely than this are not scored: most are other species' genes, or words that name one.
_LEAST_CONCEPT_STRENGTH = 0.01


@dataclass(frozen=True)
class Links:
    """What MeSH ties each label to, as descriptors' indices; -1 where there is none."""

    descriptors: Array
    """[label, some]: a descriptor's pharmacological actions, or the headings that a concept maps to."""
    species: Array
    """[label]: the organism in a name such as "TP53 protein, human"."""


class Priors(NamedTuple):
    open_prior: Array  # [node]: the log-odds of a node, given its parent
    heading_counts: Array  # [descriptor]
    assign_prior: Array  # [descriptor]: how often it is the heading itself, given that one lies at or below it
    frequencies: Array  # [descriptor]: in PubMed


class Features(NamedTuple):
    """The network's input, with the texts end to end."""

    bounds: Array  # [text + 1]: where its tokens begin
    words: Array  # [token]
    flags: Array  # [token]
    era: Array  # [text]: 0 where the year is not known
    lexical: LexicalFeatures
    concept_rows: Array  # [candidate concept]: its row of `lexical`


@dataclass(frozen=True)
class Batch:
    """`Features` as padded tensors. B is the texts, and T the tokens of the longest."""

    words: Tensor  # [B, T]
    flags: Tensor  # [B, T]
    era: Tensor  # [B]
    word_presence: Tensor  # [B, word]: 0 absent, 1 in the text, 2 in the title
    below: Tensor  # [B, node, 3]: in 255ths, the best mention below, the best cue below, and `Children.guide`
    lexical_rows: Tensor  # [B, descriptor]: the row of lexical_features, which is 0 where there are none
    lexical_features: Tensor  # [row, FEATURES]
    lexical_strengths: Tensor  # [row]
    mention_bounds: Tensor  # [row + 1]: where its mentions begin in mention_tokens
    mention_tokens: Tensor  # [mention]: its last token, in the flattened [B * T]
    concept_owner: Tensor  # [C]: the text of each candidate concept, in order
    concept_label: Tensor  # [C]
    concept_rows: Tensor  # [C]: its row of lexical_features
    concept_counts: Tensor  # [C]: the training articles that have it
    concept_links: Tensor  # [C, 1 + some]: its species, then its mapped headings
    open_prior: Tensor  # This and the next three are `Priors`.
    heading_counts: Tensor
    assign_prior: Tensor
    frequencies: Tensor
    qualifier_counts: Tensor  # [descriptor, qualifier + 1]

    def __len__(self) -> int:
        return len(self.words)

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


@dataclass(frozen=True)
class Featuriser:
    mesh: Thesaurus
    tree: Tree
    annotator: Annotator
    links: Links
    statistics: Statistics

    def featurise(self, annotated: Annotated, years: Sequence[int | None]) -> Batch:
        return self.batch(self.features(annotated, years)[0])

    def features(self, annotated: Annotated, years: Sequence[int | None]) -> tuple[Features, Array]:
        """Every text must have a token. Also gives those in fixed phrases, which the encoder and cues do not see."""
        texts, (reliability, hidden) = annotated.texts, mention_reliability(annotated, self.statistics)
        annotated = replace(annotated, words=annotated.words.copy())
        annotated.words[hidden] = 0
        lexical = lexical_features(annotated, reliability, self.statistics, self.links.descriptors, self._age_groups)
        likely = np.maximum(*lexical.strengths.T) >= _LEAST_CONCEPT_STRENGTH
        return Features(
            texts.bounds,
            self.annotator.vocabulary.ids(annotated.words),
            texts.tokens["flags"] % FLAG_COMBINATIONS,
            _ERAS.searchsorted([year or 0 for year in years], "right"),
            lexical,
            np.flatnonzero(likely & (lexical.label >= len(self.mesh))),
        ), hidden

    def batch(self, features: Features) -> Batch:
        lexical, concepts, lengths = features.lexical, features.concept_rows, np.diff(features.bounds)
        place, owner = expand_ranges(np.zeros_like(lengths), lengths)
        words, flags = np.zeros((2, len(lengths), lengths.max()), dtype=np.int64)
        words[owner, place], flags[owner, place] = features.words, features.flags

        presence = np.zeros((len(lengths), len(self.annotator.vocabulary)), dtype=np.uint8)
        presence[owner, features.words] = 1
        in_title = features.flags & TITLE != 0
        presence[owner[in_title], features.words[in_title]] = 2
        descriptors, labels = np.flatnonzero(lexical.label < len(self.mesh)), lexical.label[concepts]
        lexical_rows = np.zeros((len(lengths), len(self.mesh)), dtype=np.int32)
        lexical_rows[lexical.owner[descriptors], lexical.label[descriptors]] = descriptors + 1

        arrays = (
            words,
            flags,
            features.era,
            presence,
            mark_all_paths(self.positions, lexical),
            lexical_rows,
            np.concatenate((np.zeros((1, FEATURES), np.float32), lexical.features)),
            np.concatenate((np.zeros(1, np.float32), np.maximum(*lexical.strengths.T))),
            np.concatenate(([0], lexical.mention_bounds)),
            (owner * words.shape[1] + place)[lexical.mention_tokens],
            lexical.owner[concepts],
            labels - len(self.mesh),
            concepts + 1,
            self.statistics.heading_counts[labels],
            np.column_stack((self.links.species[labels], self.links.descriptors[labels])).astype(np.int64),
            *self.priors,
            self.statistics.qualifier_counts,
        )
        return Batch(*map(torch.from_numpy, arrays))

    @cached_property
    def positions(self) -> Positions:
        return Positions.of(self.tree)

    @cached_property
    def _age_groups(self) -> Array:
        groups = self.mesh.indices(AGE_GROUPS if self.annotator.context_rules else ())
        return np.array([(index, *AGE_GROUPS[ui]) for ui, index in groups.items()], float).reshape(-1, 3)

    @cached_property
    def priors(self) -> Priors:
        tree, nodes = self.tree, self.statistics.node_counts
        headings = self.statistics.heading_counts[: len(self.mesh)]
        # Counts inherited from another MeSH edition can exceed those of the node above: hence the maxima.
        share = (nodes + 1 / tree.child_count[tree.parent]) / (np.maximum(nodes, nodes[tree.parent]) + 2)
        assign = (headings + 0.5) / (np.maximum(headings, nodes[tree.shallowest[: len(headings)]]) + 1)
        frequencies = np.array([descriptor.frequency for descriptor in self.mesh.descriptors])
        # Published frequencies are counted by name, and so miss most records of a renamed heading.
        renamed = np.array([bool(descriptor.newer_name) for descriptor in self.mesh.descriptors])
        frequencies = np.maximum(frequencies, renamed * np.median(frequencies))
        priors = np.log(share / (1 - share)), headings, assign, frequencies
        return Priors(*(prior.astype(np.float32) for prior in priors))
