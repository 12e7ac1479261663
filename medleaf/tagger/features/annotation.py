"""Resolves what a text's words mean, and finds its mentions and stated ages.

A label is a descriptor's index, or the number of descriptors plus a supplementary concept's index.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medleaf.mesh.thesaurus import Thesaurus
from medleaf.runtime.arrays import Array, first_equal
from medleaf.runtime.compiled import compiled, compiled_part
from medleaf.tagger.features.mentions import UNBROKEN, WITH_GAPS, Mentions, TermIndex, mention_rows
from medleaf.tagger.features.vocabulary import UNKNOWN, Vocabulary
from medleaf.text.tokens import ACRONYM, JOURNAL, NEGATED, Texts, word_hash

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
    ui_hashes: Array
    """[descriptor]: unlike an index, the same in every edition."""

    @cached_property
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
        tokens, (forms, stems) = texts.records, self.vocabulary.case_sensitive(texts)
        words, ids, negation = forms.copy(), self.vocabulary.ids(forms), NEGATED * self.context_rules
        # Genes and drugs are listed under their symbols, so concepts are matched before acronyms are expanded.
        concepts = self.concept_terms.find(forms, stems, tokens, UNBROKEN)
        if self.context_rules:
            _apply_context(texts.bounds, tokens, ids, forms, stems, words)
        found = self.descriptor_terms.find(forms, stems, tokens, WITH_GAPS), concepts
        mentions = _join(found, len(self.descriptor_terms), len(self.mesh), tokens, negation | JOURNAL)
        return Annotated(texts, words, ids != UNKNOWN, mentions, nested(mentions, len(words)), self._ui_hashes)

    @cached_property
    def _ui_hashes(self) -> Array:
        return np.array(list(map(word_hash, self.mesh.index)), dtype=np.uint64)


@compiled
def _join(found: tuple[Mentions, Mentions], terms: int, labels: int, tokens: Array, skipped: int) -> Mentions:
    """Those whose first token has no `skipped` flag. The second's terms and labels are numbered after the first's."""
    most, count = len(found[0].start) + len(found[1].start), 0
    indices, marks = np.empty((4, most), np.int64), np.empty((2, most), np.bool_)
    for kind in range(2):
        start, stop, term, label, exact, gapped = found[kind]
        for one in range(len(start)):
            indices[0, count], indices[1, count] = start[one], stop[one]
            indices[2, count], indices[3, count] = term[one] + kind * terms, label[one] + kind * labels
            marks[0, count], marks[1, count] = exact[one], gapped[one]
            count += not tokens[start[one]]["flags"] & skipped
    return mention_rows(indices, marks, count)


@compiled
def nested(mentions: Mentions, token_count: int) -> Array:
    """[mention]: whether a longer one of these mentions covers it."""
    start, stop, gapped = mentions.start, mentions.stop, mentions.gapped
    widest, covered = np.zeros(token_count, np.int64), np.empty(len(start), np.bool_)
    for one in range(len(start)):
        for token in range(start[one], start[one] if gapped[one] else stop[one]):
            widest[token] = max(widest[token], stop[one] - start[one])
    for one in range(len(start)):
        covered[one] = min(widest[start[one]], widest[stop[one] - 1]) + gapped[one] > stop[one] - start[one]
    return covered


@compiled
def _apply_context(bounds: Array, tokens: Array, ids: Array, forms: Array, stems: Array, words: Array) -> None:
    """Hide negated words. Give each use of a defined acronym its long form's hash sums, and its rarest known word."""
    for text in range(len(bounds) - 1):
        uses, group = acronyms(tokens, forms, bounds[text], bounds[text + 1])
        defined, meanings = np.zeros(len(uses), np.bool_), np.zeros((len(uses), 3), np.uint64)
        for one, token in enumerate(uses):
            if tokens[token]["long_form"] and not defined[group[one]]:
                first = max(bounds[text], token - tokens[token]["long_form"])
                meaning, rarest, defined[group[one]] = meanings[group[one]], first, True
                for part in range(first, token):
                    meaning[0], meaning[1] = meaning[0] + forms[part], meaning[1] + stems[part]
                    rarest = part if ids[part] > ids[rarest] else rarest
                meaning[2] = words[rarest]
        for one, token in enumerate(uses):
            if defined[group[one]]:
                meaning = meanings[group[one]]
                forms[token], stems[token], words[token] = meaning[0], meaning[1], meaning[2]
    for token in range(len(words)):
        if tokens[token]["flags"] & NEGATED:
            words[token] = 0


@compiled_part
def acronyms(tokens: Array, forms: Array, first: int, stop: int) -> tuple[Array, Array]:
    """The tokens in this range that are acronyms, and for each the number of the first of them with its form."""
    uses, spelt, count = np.empty(stop - first, np.int64), np.empty(stop - first, np.uint64), 0
    for token in range(first, stop):
        uses[count], spelt[count] = token, forms[token]
        count += tokens[token]["flags"] & ACRONYM != 0
    return uses[:count], first_equal(spelt[:count])
