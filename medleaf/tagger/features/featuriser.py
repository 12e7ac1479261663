"""All that the tagger knows besides its weights, and the step from tokens to the network's tensors."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.lexical import LexicalFeatures, lexical_features
from medleaf.tagger.features.mentions import Mentions, TermIndex
from medleaf.tagger.features.statistics import Statistics
from medleaf.tagger.features.vocabulary import PADDING, RESERVED, Vocabulary
from medleaf.text.tokens import FLAG_COMBINATIONS, TITLE, Texts, tokenize_all

NAME_WORDS = 5


@dataclass(frozen=True)
class Batch:
    """The network's input. B is the texts, T the tokens of the longest."""

    words: Tensor  # [B, T]
    flags: Tensor  # [B, T]
    word_presence: Tensor  # [B, word]: 0 absent, 1 in the abstract, 2 in the title
    below: Tensor  # [B, node, 3]: in 255ths, the best mention below, the best cue below, and the pull towards either
    lexical_rows: Tensor  # [B, descriptor]: the row of lexical_features, which is 0 where there is no clue
    lexical_features: Tensor  # [row, FEATURES]
    lexical_strengths: Tensor  # [row]
    mention_rows: Tensor  # [mention]
    mention_tokens: Tensor  # [mention]: its last token, in the flattened [B * T]
    open_prior: Tensor  # [node]: the log-odds of a node, given its parent
    heading_counts: Tensor  # [descriptor]
    assign_prior: Tensor  # [descriptor]: how often it is the heading itself, given that one lies at or below it

    def __len__(self) -> int:
        return len(self.words)

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))


@dataclass(frozen=True)
class Featuriser:
    mesh: Thesaurus
    tree: Tree
    vocabulary: Vocabulary
    terms: TermIndex
    statistics: Statistics

    def name_words(self) -> Array:
        """[descriptor, NAME_WORDS]: the known words of each name, padded."""
        names = tokenize_all((descriptor.name, "") for descriptor in self.mesh.descriptors)
        ids = self.vocabulary.ids(names.tokens)
        kept = (names.place < NAME_WORDS) & (ids >= RESERVED)
        table = np.full((len(names), NAME_WORDS), PADDING)
        table[names.owner[kept], names.place[kept]] = ids[kept]
        return table

    def read(self, texts: Texts) -> tuple[Batch, Mentions]:
        """Every text must have a token."""
        mentions = self.terms.find(texts)
        clues = lexical_features(texts, mentions, self.statistics)
        ids, length = self.vocabulary.ids(texts.tokens), int(texts.lengths.max())
        cells = texts.owner * length + texts.place
        words, flags = np.zeros((2, len(texts) * length), dtype=np.int64)
        words[cells], flags[cells] = ids, texts.tokens["flags"] % FLAG_COMBINATIONS

        presence = np.zeros((len(texts), len(self.vocabulary)), dtype=np.uint8)
        presence[texts.owner, ids] = 1
        in_title = texts.flagged(TITLE)
        presence[texts.owner[in_title], ids[in_title]] = 2
        lexical_rows = np.zeros((len(texts), len(self.mesh)), dtype=np.int32)
        lexical_rows[clues.owner, clues.descriptor] = np.arange(1, len(clues.owner) + 1)

        arrays = (
            words.reshape(-1, length),
            flags.reshape(-1, length),
            presence,
            self._below(clues, len(texts)),
            lexical_rows,
            np.concatenate((np.zeros((1, clues.features.shape[1]), np.float32), clues.features)),
            np.concatenate((np.zeros(1, np.float32), clues.strengths.max(axis=1))),
            clues.mention_rows + 1,
            cells[mentions.stop - 1],
            *self._priors,
        )
        return Batch(*map(torch.from_numpy, arrays)), mentions

    def _below(self, clues: LexicalFeatures, count: int) -> Array:
        below = np.zeros((count, len(self.tree), 3), dtype=np.uint8)
        nodes, clue = self.tree.positions(clues.descriptor)
        # Reaching a descriptor once is enough, so a clue pulls only along the shortest way to it.
        shortest = nodes == self.tree.shallowest[clues.descriptor][clue]
        _pass_upwards(
            below, self.tree.parent, clues.owner, (clues.strengths * 255).astype(np.uint8, "C"), nodes, clue, shortest
        )
        return below

    @cached_property
    def _priors(self) -> list[Array]:
        tree, headings, nodes = self.tree, self.statistics.heading_counts, self.statistics.node_counts
        # Counts inherited from another MeSH edition can exceed those of the node above: hence the maxima.
        share = (nodes + 1 / tree.child_count[tree.parent]) / (np.maximum(nodes, nodes[tree.parent]) + 2)
        assign = (headings + 0.5) / (np.maximum(headings, nodes[tree.shallowest[: len(headings)]]) + 1)
        return [prior.astype(np.float32) for prior in (np.log(share / (1 - share)), headings, assign)]


@compiled
def _pass_upwards(
    below: Array, parent: Array, owner: Array, strengths: Array, nodes: Array, clues: Array, shortest: Array
) -> None:
    """Raise `below` to each clue's strengths, from each of its nodes up to the root."""
    for row in range(len(nodes)):
        text, mention, cue = owner[clues[row]], strengths[clues[row], 0], strengths[clues[row], 1]
        for column, strength in enumerate((mention, cue, np.uint8(max(mention, cue) * shortest[row]))):
            node = nodes[row]
            while node != ROOT and below[text, node, column] < strength:
                below[text, node, column] = strength
                node = parent[node]
