"""The network's first weights: from word vectors alone, or from an existing version."""

from collections.abc import Hashable, Sequence

import numpy as np
import torch

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import ROOT, Tree
from medleaf.runtime.arrays import Array
from medleaf.tagger.features.annotation import LABEL_BITS
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics
from medleaf.tagger.features.vocabulary import PADDING, RESERVED
from medleaf.tagger.model import Model
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.network import Network
from medleaf.tagger.nn.scorer import NAME_WORDS
from medleaf.text.tokens import tokenize_all


@torch.no_grad()
def new_network(
    config: NetworkConfig, featuriser: Featuriser, word_vectors: Array, node_vectors: Array | None = None
) -> Network:
    """By default a node's embedding starts from its name, so that a heading that training never shows has one."""
    network = Network(config, featuriser.mesh, featuriser.tree, len(word_vectors))
    vectors, names = torch.from_numpy(word_vectors), torch.from_numpy(_name_words(featuriser))
    network.encoder.words.weight.copy_(vectors * 0.6 * config.width**0.5)
    network.scorer.name_words.copy_(names)
    decoder = network.decoder
    projection = decoder.to_memory.weight.copy_(torch.eye(config.decoder_width, config.width))
    nodes = vectors[names].sum(dim=1) @ projection.T if node_vectors is None else torch.tensor(node_vectors)
    nodes = torch.nn.functional.normalize(nodes) * config.decoder_width**0.5
    decoder.nodes.weight.normal_(0, 0.5)
    decoder.nodes.weight[: len(nodes)] = 0.8 * nodes
    decoder.outputs.weight[: len(nodes)] = 0.3 * nodes
    return network


def _name_words(featuriser: Featuriser) -> Array:
    """[descriptor, NAME_WORDS]: the known words of each name, padded."""
    names, vocabulary = (
        tokenize_all((one.name,) for one in featuriser.mesh.descriptors),
        featuriser.annotator.vocabulary,
    )
    ids = vocabulary.ids(vocabulary.case_sensitive(names)[0])
    kept = (names.place < NAME_WORDS) & (ids >= RESERVED)
    table = np.full((len(names), NAME_WORDS), PADDING)
    table[names.owner[kept], names.place[kept]] = ids[kept]
    return table


class WarmStart:
    """Carries a version's weights and counts over to a featuriser, which may be of another MeSH edition.

    Each mapping is [2, shared]: the rows in the version, and the same things' rows in the new model. A heading or a
    concept that was replaced hands its counts to its successor.
    """

    def __init__(self, base: Model, new: Featuriser) -> None:
        self.base, self.new, old = base, new, base.featuriser
        successors = {one.ui: one.successor for one in new.mesh.former if one.kind != "publication type"}
        self._new_label = _rows([successors.get(ui, ui) for ui in _label_keys(old)], _label_keys(new))
        # NLM takes a promoted concept off its records, so its mentions look wrong more often than they were.
        promoted = (np.arange(len(self._new_label)) >= len(old.mesh)) & (self._new_label < len(new.mesh))
        same_kind = np.where(promoted, -1, self._new_label)
        self._labels, self._mentioned = _pairs(self._new_label), _pairs(same_kind)
        self._descriptors = _pairs(self._new_label[: len(old.mesh)])
        # Weights cannot be added up: a heading keeps its own, and a new one takes those of the one it replaces.
        self._heirs = np.full(len(new.mesh), -1)
        for source, target in (self._descriptors, _shared(list(old.mesh.index), list(new.mesh.index))):
            self._heirs[target] = source
        categories = _rows(*([one.tree.numbers[n] for n in one.tree.shallowest[len(one.mesh) :]] for one in (new, old)))
        self._old_symbol = np.concatenate((self._heirs, np.where(categories < 0, -1, categories + len(old.mesh))))
        term_keys = _term_keys(old, same_kind), _term_keys(new, np.arange(len(new.links.species)))
        terms = np.array(np.intersect1d(*term_keys, return_indices=True)[1:])
        self._term_rows = (terms[:, :, None] * MATCH_KINDS + np.arange(MATCH_KINDS)).reshape(2, -1)

    def word_vectors(self) -> Array:
        return torch.nn.functional.normalize(self.base.network.encoder.words.weight.detach()).numpy()

    def copy_weights(self, network: Network) -> None:
        """Fill a `new_network`. Descriptors and heads that the version lacks keep their first weights."""
        by_row = {
            ("decoder.nodes", "decoder.outputs", "decoder.cell.attention.own"): self._old_symbol,
            ("scorer.queries", "scorer.outputs"): self._heirs,
        }
        by_label, weights = self._head_layouts(), network.state_dict()
        for name, old in self.base.network.state_dict().items():
            if name == "scorer.name_words" or name not in weights:
                continue
            weight = weights[name]
            if (rows := next((rows for names, rows in by_row.items() if name.startswith(names)), None)) is not None:
                weight[rows >= 0] = old[rows[rows >= 0]]
            elif name in by_label:
                axis, (source, target) = by_label[name]
                # A new qualifier or publication type has no effect, and is not given until it is learned.
                weight.fill_(old.min() if name.endswith("bias") else 0)
                weight.transpose(0, axis)[target] = old.transpose(0, axis)[source]
            else:
                weight.copy_(old)

    def add_counts(self, fresh: Statistics) -> Statistics:
        """Counts add up. Where both have the same cue, the version's stands."""
        old, summed = self.base.featuriser.statistics, {}
        columns = self._qualifier_columns(0, 1, 1)
        for name, (source, target) in (
            ("heading_counts", self._labels),
            ("mention_counts", self._mentioned),
            ("term_counts", self._term_rows),
            ("qualifier_counts", [np.ix_(*side) for side in zip(self._descriptors, columns, strict=True)]),
        ):
            summed[name] = getattr(fresh, name).copy()
            np.add.at(summed[name], target, getattr(old, name)[source])
        summed["node_counts"] = fresh.node_counts + self._node_counts(summed["heading_counts"] - fresh.heading_counts)

        hashes, group = np.unique(np.concatenate((old.collocations, fresh.collocations)), return_inverse=True)
        summed |= {"collocations": hashes, "collocation_counts": np.zeros((len(hashes), 2), np.int32)}
        np.add.at(
            summed["collocation_counts"], group, np.concatenate((old.collocation_counts, fresh.collocation_counts))
        )

        kept = self._new_label[old.cue_labels] >= 0
        phrases = np.concatenate((old.cue_phrases[kept], fresh.cue_phrases))
        labels = np.concatenate((self._new_label[old.cue_labels[kept]], fresh.cue_labels))
        _, first = np.unique(phrases.astype(np.int64) << LABEL_BITS | labels, return_index=True)
        shares = np.concatenate((old.cue_shares[kept], fresh.cue_shares))
        return Statistics(
            **summed, cue_phrases=phrases[first], cue_labels=labels[first].astype(np.int32), cue_shares=shares[first]
        )

    def _node_counts(self, heading_counts: Array) -> Array:
        """A node keeps its count wherever it moves, scaled by what its subtree gained or lost."""
        old, tree = self.base.featuriser, self.new.tree
        symbol = self._old_symbol[tree.symbol]
        source = _rows(tree.numbers, old.tree.numbers)
        source = np.where((source >= 0) & (old.tree.symbol[source] == symbol), source, old.tree.shallowest[symbol])
        counts = old.statistics.node_counts
        below = _subtree_sums(old.tree, old.statistics.heading_counts)
        share = np.where(symbol >= 0, (counts[source] + 1) / (below[source] + 1), 1)
        moved = np.rint(share * (_subtree_sums(tree, heading_counts) + 1) - 1).clip(0, counts[ROOT])
        moved[ROOT] = counts[ROOT]
        return np.asarray(moved, np.int32)

    def _head_layouts(self) -> dict[str, tuple[int, Array]]:
        """The heads' weights that have a place for each publication type or qualifier: the axis, and its mapping."""
        meshes, config = (self.base.featuriser.mesh, self.new.mesh), self.base.network.config
        types = _shared(*([one.ui for one in mesh.publication_types] for mesh in meshes))
        once, states = self._qualifier_columns(0, 1, 0), config.scorer_width + 2 * config.width
        outputs = {
            "publication_types.classifier": types,
            "qualifiers.text_logits": once,
            "qualifiers.classifier": self._qualifier_columns(0, 2, 0),
            "qualifiers.correction": once,
        }
        inputs = {
            "qualifiers.from_descriptor": self._qualifier_columns(states, 1, 1),
            "qualifiers.from_others": self._qualifier_columns(0, 1, config.scorer_width),
            "qualifiers.from_first_pass": once,
        }
        rows = {f"heads.{name}.{part}": (0, pairs) for name, pairs in outputs.items() for part in ("weight", "bias")}
        return rows | {f"heads.{name}.weight": (1, pairs) for name, pairs in inputs.items()}

    def _qualifier_columns(self, before: int, times: int, after: int) -> Array:
        """The mapping of a table that has so many other columns, the qualifiers so many times, then so many others."""

        def keys(mesh: Thesaurus) -> list[Hashable]:
            qualifiers = ((time, one.ui) for time in range(times) for one in mesh.qualifiers)
            return [*range(before), *qualifiers, *range(before, before + after)]

        return _shared(keys(self.base.featuriser.mesh), keys(self.new.mesh))


def _subtree_sums(tree: Tree, heading_counts: Array) -> Array:
    """[node]: the counts of the headings at all positions at or below it."""
    nodes = np.flatnonzero(tree.symbol < tree.descriptor_count)
    above, source = tree.lineages(nodes)
    return np.bincount(above, heading_counts[tree.symbol[nodes]][source], len(tree))


def _rows(keys: Sequence[Hashable], among: Sequence[Hashable]) -> Array:
    """Each key's place among others, or -1."""
    place = {key: index for index, key in enumerate(among)}
    return np.array([place.get(key, -1) for key in keys], dtype=np.int64)


def _pairs(rows: Array) -> Array:
    return np.array([np.flatnonzero(rows >= 0), rows[rows >= 0]])


def _shared(old: Sequence[Hashable], new: Sequence[Hashable]) -> Array:
    return _pairs(_rows(old, new))


def _label_keys(featuriser: Featuriser) -> list[str]:
    return [*featuriser.mesh.index, *(one.ui for one in featuriser.mesh.concepts)]


def _term_keys(featuriser: Featuriser, new_label: Array) -> Array:
    """[term]: a hash of its words and of its label's number in the new model."""
    annotator = featuriser.annotator
    return np.concatenate(
        [
            terms.stems + terms.forms + (new_label[terms.labels + offset].astype(np.uint64) << np.uint64(32))
            for terms, offset in ((annotator.descriptor_terms, 0), (annotator.concept_terms, len(featuriser.mesh)))
        ]
    )
