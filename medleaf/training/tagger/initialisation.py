"""The network's first weights: from word vectors alone, or from an existing version."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from medleaf.mesh.thesaurus import Thesaurus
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


def completed_from(base: Thesaurus, mesh: Thesaurus) -> Thesaurus:
    """An edition, with the base version's frequencies, qualifier records and concepts where it has none."""
    frequencies = {one.ui: one.frequency for one in base.descriptors}
    qualifiers = {one.ui: one for one in base.qualifiers}
    completed = [one if one.abbreviation else qualifiers.get(one.ui, one) for one in mesh.qualifiers]
    descriptors = [replace(one, frequency=one.frequency or frequencies.get(one.ui, 0)) for one in mesh.descriptors]
    return Thesaurus([*descriptors, *mesh.publication_types], mesh.year, completed, mesh.concepts or base.concepts)


class WarmStart:
    """Carries a version's weights and counts over to a featuriser, which may be of another MeSH edition.

    Each mapping is [2, shared]: the rows in the version, and the same things' rows in the new model.
    """

    def __init__(self, base: Model, new: Featuriser) -> None:
        self.base, old = base, base.featuriser
        self._labels, self._descriptors, self._qualifiers, self._types, self._symbols, self._nodes = (
            _shared(*keys) for keys in zip(_keys(old), _keys(new), strict=True)
        )
        self._same_qualifiers = _keys(old)[2] == _keys(new)[2]
        self._new_label = np.full(len(old.links.species), -1)
        self._new_label[self._labels[0]] = self._labels[1]
        term_keys = _term_keys(old, self._new_label), _term_keys(new, np.arange(len(new.links.species)))
        terms = np.array(np.intersect1d(*term_keys, return_indices=True)[1:])
        self._term_rows = (terms[:, :, None] * MATCH_KINDS + np.arange(MATCH_KINDS)).reshape(2, -1)

    def word_vectors(self) -> Array:
        return torch.nn.functional.normalize(self.base.network.encoder.words.weight.detach()).numpy()

    def copy_weights(self, network: Network) -> None:
        """Fill a `new_network`. Descriptors and heads that the version lacks keep their first weights."""
        by_row = {
            ("decoder.nodes", "decoder.outputs", "decoder.cell.attention.own"): self._symbols,
            ("scorer.queries", "scorer.outputs"): self._descriptors,
            ("heads.publication_types.classifier",): self._types,
        }
        weights = network.state_dict()
        for name, old in self.base.network.state_dict().items():
            if name == "scorer.name_words" or (name.startswith("heads.qualifiers") and not self._same_qualifiers):
                continue
            source, target = next((rows for names, rows in by_row.items() if name.startswith(names)), (..., ...))
            if name in weights:
                weights[name][target] = old[source]

    def add_counts(self, fresh: Statistics) -> Statistics:
        """Counts add up. Where both have the same cue, the version's stands."""
        old, summed = self.base.featuriser.statistics, {}
        columns = np.column_stack((self._qualifiers, (-1, -1)))
        for name, (source, target) in (
            ("heading_counts", self._labels),
            ("mention_counts", self._labels),
            ("node_counts", self._nodes),
            ("term_counts", self._term_rows),
            ("qualifier_counts", [np.ix_(*side) for side in zip(self._descriptors, columns, strict=True)]),
        ):
            summed[name] = getattr(fresh, name).copy()
            summed[name][target] += getattr(old, name)[source]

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


def _shared(old: Sequence[str], new: Sequence[str]) -> Array:
    place = {key: index for index, key in enumerate(new)}
    pairs = [(index, place[key]) for index, key in enumerate(old) if key in place]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2).T.copy()


def _keys(featuriser: Featuriser) -> list[list[str]]:
    """What identifies each label, descriptor, qualifier, publication type, symbol and node across editions."""
    mesh, tree = featuriser.mesh, featuriser.tree
    return [
        [*mesh.index, *(mesh.concepts[index].ui for index in range(len(mesh.concepts)))],
        list(mesh.index),
        [one.ui for one in mesh.qualifiers],
        [one.ui for one in mesh.publication_types],
        [*mesh.index, *(tree.numbers[node] for node in tree.shallowest[len(mesh) :])],
        tree.numbers,
    ]


def _term_keys(featuriser: Featuriser, new_label: Array) -> Array:
    """[term]: a hash of its words and of its label's number in the new model."""
    annotator = featuriser.annotator
    return np.concatenate(
        [
            terms.stems + terms.forms + (new_label[terms.labels + offset].astype(np.uint64) << np.uint64(32))
            for terms, offset in ((annotator.descriptor_terms, 0), (annotator.concept_terms, len(featuriser.mesh)))
        ]
    )
