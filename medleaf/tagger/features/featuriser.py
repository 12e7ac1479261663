"""The step from tokens to the network's tensors, and all that the tagger knows besides its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from medleaf.mesh.check_tags import AGE_GROUPS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.annotation import Annotated, Annotator
from medleaf.tagger.features.lexical import LexicalFeatures, lexical_features
from medleaf.tagger.features.reliability import mention_reliability, without_fixed_phrases
from medleaf.tagger.features.rules import Rules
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


@dataclass(frozen=True)
class Batch:
    """The network's input. B is the texts, and T the tokens of the longest."""

    words: Tensor  # [B, T]
    flags: Tensor  # [B, T]
    era: Tensor  # [B]: 0 where the year is not known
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
    ruled_out: Tensor  # [some]: keys of text and descriptor, from `Rules`
    ruled_in: Tensor  # [some]
    open_prior: Tensor  # [node]: the log-odds of a node, given its parent
    heading_counts: Tensor  # [descriptor]
    assign_prior: Tensor  # [descriptor]: how often it is the heading itself, given that one lies at or below it
    frequencies: Tensor  # [descriptor]: in PubMed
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
        """Every text must have a token."""
        texts, vocabulary, count = annotated.texts, self.annotator.vocabulary, len(self.mesh)
        reliability = mention_reliability(annotated, self.statistics)
        annotated = without_fixed_phrases(annotated, reliability)
        lexical = lexical_features(annotated, reliability, self.statistics, self.links.descriptors, self._age_groups)
        ids, length = vocabulary.ids(annotated.words), int(texts.lengths.max())
        cells = texts.owner * length + texts.place
        words, flags = np.zeros((2, len(texts) * length), dtype=np.int64)
        words[cells], flags[cells] = ids, texts.tokens["flags"] % FLAG_COMBINATIONS

        presence = np.zeros((len(texts), len(vocabulary)), dtype=np.uint8)
        presence[texts.owner, ids] = 1
        in_title = texts.flagged(TITLE)
        presence[texts.owner[in_title], ids[in_title]] = 2
        strengths = np.maximum(*lexical.strengths.T)
        descriptors = np.flatnonzero(lexical.label < count)
        concepts = np.flatnonzero((lexical.label >= count) & (strengths >= _LEAST_CONCEPT_STRENGTH))
        lexical_rows = np.zeros((len(texts), count), dtype=np.int32)
        lexical_rows[lexical.owner[descriptors], lexical.label[descriptors]] = descriptors + 1
        labels = lexical.label[concepts]

        arrays = (
            words.reshape(-1, length),
            flags.reshape(-1, length),
            _ERAS.searchsorted([year or 0 for year in years], "right"),
            presence,
            self._below(lexical, descriptors, len(texts)),
            lexical_rows,
            np.concatenate((np.zeros((1, lexical.features.shape[1]), np.float32), lexical.features)),
            np.concatenate((np.zeros(1, np.float32), strengths)),
            np.bincount(lexical.mention_rows + 2, minlength=len(strengths) + 2).cumsum(),
            cells[annotated.mentions.stop - 1][lexical.mention_rows.argsort()],
            lexical.owner[concepts],
            labels - count,
            concepts + 1,
            self.statistics.heading_counts[labels],
            np.column_stack((self.links.species[labels], self.links.descriptors[labels])).astype(np.int64),
            *self._ruled(annotated, lexical),
            *self._priors,
            self.statistics.qualifier_counts,
        )
        return Batch(*map(torch.from_numpy, arrays))

    def _below(self, lexical: LexicalFeatures, rows: Array, text_count: int) -> Array:
        below = np.zeros((text_count, len(self.tree), 3), dtype=np.uint8)
        nodes, source = self.tree.positions(lexical.label[rows])
        # Reaching a descriptor once is enough, so its features guide the decoder only along its shortest path.
        shortest = nodes == self.tree.shallowest[lexical.label[rows]][source]
        strengths = (lexical.strengths * 255).astype(np.uint8, "C")
        _pass_upwards(below, self.tree.parent, lexical.owner, strengths, nodes, rows[source], shortest)
        return below

    def _ruled(self, annotated: Annotated, lexical: LexicalFeatures) -> tuple[Array, Array]:
        if not self.annotator.context_rules:
            return lexical.label[:0], lexical.label[:0]
        return self._rules.ruled_out(annotated, lexical, self.statistics), self._rules.ruled_in(lexical)

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self.mesh)

    @cached_property
    def _age_groups(self) -> Array:
        groups = self.mesh.named(AGE_GROUPS if self.annotator.context_rules else ())
        return np.array([(index, *AGE_GROUPS[name]) for name, index in groups.items()]).reshape(-1, 3)

    @cached_property
    def _priors(self) -> list[Array]:
        tree, nodes = self.tree, self.statistics.node_counts
        headings = self.statistics.heading_counts[: len(self.mesh)]
        # Counts inherited from another MeSH edition can exceed those of the node above: hence the maxima.
        share = (nodes + 1 / tree.child_count[tree.parent]) / (np.maximum(nodes, nodes[tree.parent]) + 2)
        assign = (headings + 0.5) / (np.maximum(headings, nodes[tree.shallowest[: len(headings)]]) + 1)
        frequencies = np.array([descriptor.frequency for descriptor in self.mesh.descriptors])
        # Published frequencies are counted by name, and so miss most records of a renamed heading.
        renamed = np.array([bool(descriptor.newer_name) for descriptor in self.mesh.descriptors])
        frequencies = np.maximum(frequencies, renamed * np.median(frequencies))
        return [prior.astype(np.float32) for prior in (np.log(share / (1 - share)), headings, assign, frequencies)]


@compiled
def _pass_upwards(
    below: Array, parent: Array, owner: Array, strengths: Array, nodes: Array, rows: Array, shortest: Array
) -> None:
    """Raise `below` to each row's strengths, from each of its nodes up to the root."""
    for at, row in enumerate(rows):
        text, mention, cue = owner[row], strengths[row, 0], strengths[row, 1]
        for column, strength in enumerate((mention, cue, np.uint8(max(mention, cue) * shortest[at]))):
            node = nodes[at]
            while node != ROOT and below[text, node, column] < strength:
                below[text, node, column] = strength
                node = parent[node]
