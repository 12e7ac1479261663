"""Resolves what a text's words mean, and finds its mentions and stated ages.

A label is a descriptor's index, or the number of descriptors plus a supplementary concept's index.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, expand_ranges
from medleaf.runtime.compiled import compiled
from medleaf.tagger.features.mentions import UNBROKEN, WITH_GAPS, Mentions, TermIndex
from medleaf.tagger.features.vocabulary import UNKNOWN, Vocabulary
from medleaf.text.tokens import ACRONYM, JOURNAL, NEGATED, SENTENCE_START, Texts, word_hash

LABEL_BITS = 20
"""`text << LABEL_BITS | label` is one key for both."""


@dataclass(frozen=True)
class Annotated:
    texts: Texts
    words: Array
    """[token]: the hash of the word that the encoder and the cue phrases see."""
    known: Array
    """[token]: whether the word as written is in the vocabulary."""
    mentions: Mentions
    nested: Array
    """[mention]: a longer mention covers it."""
    negated: Array
    """[token]"""
    ui_hashes: Array
    """[descriptor]: unlike an index, the same in every edition."""

    @property
    def mention_keys(self) -> Array:
        keys: Array = self.texts.owner[self.mentions.start] << LABEL_BITS | self.mentions.label
        return keys


@dataclass(frozen=True)
class Annotator:
    vocabulary: Vocabulary
    descriptor_terms: TermIndex
    concept_terms: TermIndex
    mesh: Thesaurus
    context_rules: bool
    """An acronym stands for the long form that its text defines, and a negated word for nothing."""

    @property
    def term_count(self) -> int:
        return len(self.descriptor_terms) + len(self.concept_terms)

    def annotate(self, texts: Texts) -> Annotated:
        forms, stems = self.vocabulary.case_sensitive(texts)
        words, ids, opens_sentence = forms.copy(), self.vocabulary.ids(forms), texts.flagged(SENTENCE_START)
        # Genes and drugs are listed under their symbols, so concepts are matched before acronyms are expanded.
        concepts = self.concept_terms.find(forms, stems, opens_sentence, UNBROKEN)
        concepts = replace(
            concepts, term=concepts.term + len(self.descriptor_terms), label=concepts.label + len(self.mesh)
        )
        if self.context_rules:
            bounds = np.concatenate(([0], np.cumsum(texts.lengths)))
            long_forms = texts.tokens["long_form"].copy()
            _expand_acronyms(bounds, long_forms, texts.flagged(ACRONYM), ids, forms, stems, words)
        negated = texts.flagged(NEGATED * self.context_rules)
        words[negated] = 0
        mentions = Mentions.join([self.descriptor_terms.find(forms, stems, opens_sentence, WITH_GAPS), concepts])
        mentions = mentions.select(~(negated | texts.flagged(JOURNAL))[mentions.start])
        return Annotated(texts, words, ids != UNKNOWN, mentions, nested(mentions, len(words)), negated, self._ui_hashes)

    @cached_property
    def _ui_hashes(self) -> Array:
        return np.array(list(map(word_hash, self.mesh.index)), dtype=np.uint64)


def nested(mentions: Mentions, token_count: int) -> Array:
    """[mention]: whether a longer one of these mentions covers it."""
    start, stop, gapped = mentions.start, mentions.stop, mentions.gapped
    widest, widths = np.zeros(token_count, dtype=np.int64), (stop - start)[~gapped]
    covered, source = expand_ranges(start[~gapped], widths)
    np.maximum.at(widest, covered, widths[source])
    return np.asarray(np.minimum(widest[start], widest[stop - 1]) + gapped > stop - start)


@compiled
def _expand_acronyms(
    bounds: Array, long_forms: Array, is_acronym: Array, ids: Array, forms: Array, stems: Array, words: Array
) -> None:
    """Give each use of a defined acronym the hash sums of its long form, and that form's rarest known word."""
    for text in range(len(bounds) - 1):
        meanings = {np.uint64(0): (np.uint64(0), np.uint64(0), np.uint64(0))}  # One entry, for Numba to infer the type.
        for token in range(bounds[text], bounds[text + 1]):
            if long_forms[token] and forms[token] not in meanings:
                first = max(bounds[text], token - long_forms[token])
                form, stem, rarest = np.uint64(0), np.uint64(0), first
                for part in range(first, token):
                    form, stem = form + forms[part], stem + stems[part]
                    rarest = part if ids[part] > ids[rarest] else rarest
                meanings[forms[token]] = form, stem, words[rarest]
        for token in range(bounds[text], bounds[text + 1]):
            if is_acronym[token] and forms[token] in meanings:
                forms[token], stems[token], words[token] = meanings[forms[token]]
