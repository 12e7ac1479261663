"""Chooses each label's cue phrases: the words and word pairs that best predict it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from medleaf.mesh.tree import ROOT
from medleaf.runtime.arrays import Array, HashIndex, distinct, run_starts
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.statistics import Statistics, cue_phrases
from medleaf.tagger.features.vocabulary import UNKNOWN, Vocabulary
from medleaf.text.tokens import Texts
from medleaf.training.tagger.corpus import Corpus

_LEAST_ARTICLES = 1.5  # Two, but an earlier version's counts are rounded.
_LEAST_PRECISION = 0.12
_LEAST_LIFT = 3
# Added to the count of every phrase, so that two out of two is not a precision of 1.
_SMOOTHING = 4
# By Zipf's law, the word of rank r is a share 0.1 / r of all words. Neighbours are some five times likelier than that.
_ZIPF, _PAIR_LIFT, _WORDS_PER_ARTICLE = 0.1, 5, 200


class _Earlier(NamedTuple):
    """The counts behind an earlier version's cues. The cues are ordered by label."""

    seen: Array
    """[phrase]: articles that held it."""
    label_counts: Array
    bounds: Array
    """[label + 1]: where its cues begin."""
    phrases: Array
    together: Array
    """[cue]: articles that held the phrase and had the label."""
    articles: int


@dataclass(frozen=True)
class Incidence:
    """Which articles of a sample hold which phrases, and which have which labels."""

    hashes: Array
    bounds: Array
    """[article + 1]: where its phrases begin."""
    phrases: Array
    partial: Array
    """[article]: whether it is known only for the labels that it lists."""
    labels: Array
    """[3, row]: an article, a label and whether it applies, ordered by label."""
    earlier: _Earlier

    @classmethod
    def of(
        cls, corpus: Corpus, sample: Array, vocabulary: Vocabulary, labels: Array, size: int, prior: Statistics | None
    ) -> "Incidence":
        """`size` is the number of labels. `prior` is the statistics of a version that these articles add to."""
        seen = np.sort(np.concatenate([phrase_shares(chunk.texts, vocabulary)[1] for chunk in corpus.chunks(sample)]))
        hashes = seen[1:][seen[1:] == seen[:-1]]  # Those in two articles or more.
        hashes = distinct(np.concatenate((hashes, prior.cue_phrases)) if prior else hashes)
        index, usual = HashIndex(hashes), np.zeros(len(hashes))
        lengths, phrases = [np.zeros(1, np.int64)], []
        for chunk in corpus.chunks(sample):
            owner, held, share = phrase_shares(chunk.texts, vocabulary)
            column, found = index.find(held)
            usual[column] = share[found]
            lengths.append(np.bincount(owner[found], minlength=len(chunk.texts)))
            phrases.append(column.astype(np.int32))
        nothing = np.zeros(len(hashes)), np.zeros(size), np.zeros(size + 1, np.int64), np.zeros(0, np.int64)
        earlier = _recover(prior, hashes, usual) if prior else _Earlier(*nothing, np.zeros(0), 0)
        bounds, labels = np.concatenate(lengths).cumsum(), labels[:, np.argsort(labels[1], kind="stable")]
        return cls(hashes, bounds, np.concatenate(phrases), corpus.partial[sample], labels, earlier)

    def cues(self, chosen: Array, most: int) -> tuple[Array, Array, Array]:
        """The cue arrays of `Statistics`, from the chosen articles and the earlier version's."""
        owner, label, applies = np.ascontiguousarray(self.labels[:, chosen[self.labels[0]]])
        label_bounds = np.searchsorted(label, np.arange(len(self.earlier.bounds)))
        rows, articles = (label_bounds, owner, applies), max(1, self.earlier.articles + int(chosen.sum()))
        found = _best(self.bounds, self.phrases, chosen & ~self.partial, rows, self.earlier, articles, most)
        found = found[np.argsort(found[:, 0], kind="stable")]
        phrase, label = found[:, :2].T.astype(np.int32)
        return self.hashes[phrase], label, np.rint(found[:, 2:].clip(max=1) * 255).astype(np.uint8)


def phrase_shares(texts: Texts, vocabulary: Vocabulary) -> tuple[Array, Array, Array]:
    """Each text's distinct phrases, and the share of all articles that Zipf's law expects to hold each."""
    # Acronyms are not expanded here, so that they become cues for texts that do not define them.
    words = vocabulary.case_sensitive(texts)[0]
    phrases, token = cue_phrases(texts, words)
    ids = vocabulary.ids(words)
    rate = _ZIPF / ids * (ids != UNKNOWN)
    rate = rate[token] * np.where(phrases == words[token].astype(np.uint32), 1, rate[token - 1] * _PAIR_LIFT)
    keys, first = np.unique(texts.owner[token] << 32 | phrases, return_index=True)
    return keys >> 32, keys.astype(np.uint32), -np.expm1(-_WORDS_PER_ARTICLE * rate[first])


def _recover(prior: Statistics, hashes: Array, usual: Array) -> _Earlier:
    """A cue's precision and recall give back its counts. Of a phrase that was no cue, only `usual` is known."""
    articles, labels = int(prior.node_counts[ROOT]), prior.cue_labels
    phrases, (precision, recall) = np.searchsorted(hashes, prior.cue_phrases), prior.cue_shares.T / 255
    # Of a phrase's cues, the one with the highest recall has lost least to rounding.
    order = np.lexsort((-recall, phrases))
    best = order[run_starts(phrases[order])]
    seen = usual * articles
    seen[phrases[best]] = (recall * prior.heading_counts[labels] / precision - _SMOOTHING)[best].clip(min=2)
    order = np.argsort(labels, kind="stable")
    bounds = np.searchsorted(labels[order], np.arange(len(prior.heading_counts) + 1))
    together = precision * (seen[phrases] + _SMOOTHING)
    return _Earlier(seen, prior.heading_counts.astype(float), bounds, phrases[order], together[order], articles)


@compiled
def _best(
    bounds: Array,
    phrases: Array,
    complete: Array,
    rows: tuple[Array, Array, Array],
    earlier: _Earlier,
    articles: int,
    most: int,
) -> Array:
    """[cue, 4]: the phrase, the label, the precision and the recall of at most `most` cues for each label."""
    (label_bounds, owner, applies), seen = rows, earlier.seen.copy()
    for article in np.flatnonzero(complete):
        for phrase in phrases[bounds[article] : bounds[article + 1]]:
            seen[phrase] += 1
    # A partly labelled article counts only towards the labels that it lists.
    together, listing, touched = np.zeros(len(seen)), np.zeros(len(seen)), np.empty(len(seen), np.int64)
    found = [(0.0, 0.0, 0.0, 0.0)]  # Numba cannot make an array of an empty list of tuples.
    for label in range(len(label_bounds) - 1):
        count, label_count = 0, earlier.label_counts[label]
        for cue in range(earlier.bounds[label], earlier.bounds[label + 1]):
            touched[count], together[earlier.phrases[cue]] = earlier.phrases[cue], earlier.together[cue]
            count += 1
        for row in range(label_bounds[label], label_bounds[label + 1]):
            label_count += applies[row]
            for phrase in phrases[bounds[owner[row]] : bounds[owner[row] + 1]]:
                if not together[phrase] and not listing[phrase]:
                    touched[count] = phrase
                    count += 1
                together[phrase] += applies[row]
                listing[phrase] += not complete[owner[row]]
        least = max(_LEAST_PRECISION, _LEAST_LIFT * label_count / articles)
        good = [(0.0, 0, 0.0, 0.0)][:0]
        for phrase in touched[:count]:
            precision = together[phrase] / (seen[phrase] + listing[phrase] + _SMOOTHING)
            if together[phrase] >= _LEAST_ARTICLES and precision >= least:
                recall = together[phrase] / label_count
                good.append((-(precision**2) * recall, phrase, precision, recall))
            together[phrase] = listing[phrase] = 0
        good.sort()
        for _, phrase, precision, recall in good[:most]:
            found.append((float(phrase), float(label), precision, recall))
    return np.array(found)[1:]
