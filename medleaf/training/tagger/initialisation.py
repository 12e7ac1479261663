"""Where training starts: from word vectors alone, or from an existing version."""

from dataclasses import replace

import numpy as np
import torch

from medleaf.runtime.arrays import Array
from medleaf.tagger.features.featuriser import Featuriser
from medleaf.tagger.features.statistics import MATCH_KINDS, Statistics
from medleaf.tagger.model import Model
from medleaf.tagger.nn.config import NetworkConfig
from medleaf.tagger.nn.network import Network


@torch.no_grad()
def new_network(
    config: NetworkConfig, featuriser: Featuriser, word_vectors: Array, node_vectors: Array | None = None
) -> Network:
    """By default nodes begin as their names, so that even a heading that training never shows has a meaning."""
    network = Network(config, featuriser.tree, len(featuriser.vocabulary))
    vectors, names = torch.from_numpy(word_vectors), torch.from_numpy(featuriser.name_words())
    network.encoder.words.weight.copy_(vectors * 0.6 * config.width**0.5)
    network.scorer.name_words.copy_(names)
    decoder = network.decoder
    decoder.to_memory.weight.copy_(torch.eye(config.decoder_width, config.width))
    meanings = (
        vectors[names].sum(dim=1) @ decoder.to_memory.weight.T if node_vectors is None else torch.tensor(node_vectors)
    )
    meanings = torch.nn.functional.normalize(meanings) * config.decoder_width**0.5
    decoder.nodes.weight.normal_(0, 0.5)
    decoder.nodes.weight[: len(meanings)] = 0.8 * meanings
    decoder.outputs.weight[: len(meanings)] = 0.3 * meanings
    return network


class WarmStart:
    """Carries a version's weights and counts over to a featuriser, which may be of another MeSH edition."""

    def __init__(self, base: Model, featuriser: Featuriser) -> None:
        self.base = base
        old = base.featuriser
        self._descriptors = _matches(list(old.mesh.index), list(featuriser.mesh.index))
        self._symbols = _matches(_symbol_keys(old), _symbol_keys(featuriser))
        self._nodes = _matches(old.tree.numbers, featuriser.tree.numbers)
        terms = _matches(_term_keys(old), _term_keys(featuriser))
        self._term_rows = (terms[:, :, None] * MATCH_KINDS + np.arange(MATCH_KINDS)).reshape(2, -1)

    def word_vectors(self) -> Array:
        return torch.nn.functional.normalize(self.base.network.encoder.words.weight.detach().cpu()).numpy()

    def copy_weights(self, network: Network) -> None:
        """Fill a `new_network`. Descriptors that the version lacks keep their fresh start."""
        weights = network.state_dict()
        for name, old in self.base.network.state_dict().items():
            if name.startswith(("decoder.nodes", "decoder.outputs", "decoder.cell.attention.own")):
                weights[name][self._symbols[1]] = old.cpu()[self._symbols[0]]
            elif name.startswith(("scorer.queries", "scorer.outputs")):
                weights[name][self._descriptors[1]] = old.cpu()[self._descriptors[0]]
            elif name != "scorer.name_words":
                weights[name].copy_(old)

    def add_counts(self, fresh: Statistics) -> Statistics:
        """Counts add up. Where both have the same cue, the version's stands."""
        old, summed = self.base.featuriser.statistics, {}
        for name, (source, target) in (
            ("heading_counts", self._descriptors),
            ("mention_counts", self._descriptors),
            ("node_counts", self._nodes),
            ("term_counts", self._term_rows),
        ):
            summed[name] = getattr(fresh, name).copy()
            summed[name][target] += getattr(old, name)[source]
        renumbered = np.full(len(old.heading_counts), -1)
        renumbered[self._descriptors[0]] = self._descriptors[1]
        kept = renumbered[old.cue_descriptors] >= 0
        phrases = np.concatenate((old.cue_phrases[kept], fresh.cue_phrases))
        descriptors = np.concatenate((renumbered[old.cue_descriptors[kept]], fresh.cue_descriptors))
        _, first = np.unique(phrases.astype(np.int64) << 20 | descriptors, return_index=True)
        shares = np.concatenate((old.cue_shares[kept], fresh.cue_shares))
        cues = {"cue_phrases": phrases[first], "cue_descriptors": descriptors[first].astype(np.int32)}
        return replace(fresh, **summed, **cues, cue_shares=shares[first])


def _matches(old: list[str], new: list[str]) -> Array:
    """[2, key]: where each key that both lists hold is in the old, and where in the new."""
    place = {key: index for index, key in enumerate(new)}
    pairs = [(index, place[key]) for index, key in enumerate(old) if key in place]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2).T.copy()


def _symbol_keys(featuriser: Featuriser) -> list[str]:
    categories = featuriser.tree.shallowest[len(featuriser.mesh) :]
    return [*featuriser.mesh.index, *(featuriser.tree.numbers[node] for node in categories)]


def _term_keys(featuriser: Featuriser) -> list[str]:
    terms = featuriser.terms
    rows = zip(terms.stems.tolist(), terms.forms.tolist(), terms.descriptors.tolist(), strict=True)
    return [f"{stem} {form} {featuriser.mesh.descriptors[index].ui}" for stem, form, index in rows]
