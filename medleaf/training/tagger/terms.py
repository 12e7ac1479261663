"""Builds what the featuriser needs of MeSH and of the corpus's words: the vocabulary, term indexes and links."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from medleaf.errors import TrainingError
from medleaf.mesh.reading import Edition
from medleaf.mesh.records import ConceptRecord
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.features.annotation import Annotator
from medleaf.tagger.features.featuriser import Links
from medleaf.tagger.features.mentions import MOST_WORDS, TermIndex
from medleaf.tagger.features.vocabulary import RESERVED, Vocabulary
from medleaf.text import normalising
from medleaf.text.tokens import tokenize_all

_LEAST_WORD_COUNT = 3
# A word is ordinary if at least this share of its uses is in lower case.
_LEAST_LOWER_CASE_SHARE = 0.15
_MOST_LINKS = 3
_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_ROMAN = {"X" * (number // 10) + _UNITS[number % 10]: str(number) for number in range(1, 30)}
# Authors leave these out: "Clinical Trials as Topic", "Mpox (monkeypox)".
_ENDING = re.compile(r" as Topic$| \([^()]*\)$")
_GENE_WORD = re.compile(r"(?i),? ?\b(?:proteins?|genes?)\b,?")
_SYMBOL = re.compile(r"[A-Za-z][\w-]{2,}")


def build_vocabulary(spellings: Counter[str], size: int) -> Vocabulary:
    forms = {word: normalising.form(normalising.plain(word)) for word in spellings}
    total: Counter[str] = Counter()
    lower: Counter[str] = Counter()
    for word, count in spellings.items():
        total[forms[word]] += count
        lower[forms[word]] += count * (word.islower() and word.isascii() and word.isalpha())
    ordinary = {form for form, n in lower.items() if n >= max(_LEAST_WORD_COUNT, total[form] * _LEAST_LOWER_CASE_SHARE)}
    counts: Counter[str] = Counter()
    for word, count in spellings.items():
        is_acronym = forms[word] in ordinary and sum(map(str.isupper, word)) > 1
        counts[forms[word].upper() if is_acronym else forms[word]] += count
    words = [word for word, count in counts.most_common(size) if count >= _LEAST_WORD_COUNT]
    if not words:
        raise TrainingError(f"no word occurs {_LEAST_WORD_COUNT} times in the training articles")
    return Vocabulary(words, np.array([False] * RESERVED + [word in ordinary for word in words]))


def descriptor_terms(mesh: Thesaurus, vocabulary: Vocabulary) -> TermIndex:
    def spellings(term: str) -> Iterator[str]:
        yield (term := _ENDING.sub("", term))
        if " " in term:
            yield re.sub(r"\b[IVX]+\b(?!-)", lambda number: _ROMAN.get(number[0], number[0]), term)
        # "p53" for "Genes, p53", but not "Milk" for "Milk Proteins".
        if _SYMBOL.fullmatch(symbol := _GENE_WORD.sub("", term).strip()) and re.search(r"\d|[A-Z]{2}", symbol):
            yield symbol

    listed = enumerate(mesh.descriptors)
    terms = ((i, {text for term in (one.name, *one.terms) for text in spellings(term)}) for i, one in listed)
    return _index(terms, vocabulary, np.uint32)


def concept_terms(concepts: Sequence[ConceptRecord], mesh: Thesaurus, vocabulary: Vocabulary) -> TermIndex:
    def spellings(concept: ConceptRecord) -> Iterator[str]:
        has_species = _species(concept.name, mesh) >= 0
        for term in (concept.name, *concept.terms):
            yield (term := term.rsplit(", ", 1)[0] if has_species else term)
            # In capitals, so that the gene of "Clock protein, mouse" is not found in every clock.
            if _SYMBOL.fullmatch(symbol := _GENE_WORD.sub("", term).strip()) and symbol != term:
                yield symbol.upper()

    return _index(enumerate(set(spellings(concept)) for concept in concepts), vocabulary, np.uint16)


def edition_concept_terms(edition: Edition, vocabulary: Vocabulary, base: Annotator | None) -> TermIndex:
    """From the edition's file of concepts. Without one, the base's terms of the concepts that remain."""
    if edition.concepts or base is None:
        return concept_terms(edition.concepts, edition.mesh, vocabulary)
    place, old = {one.ui: index for index, one in enumerate(edition.mesh.concepts)}, base.concept_terms
    labels = np.array([place.get(one.ui, -1) for one in base.mesh.concepts], np.int32)[old.labels]
    return TermIndex(old.stems[labels >= 0], old.forms[labels >= 0], labels[labels >= 0])


def build_links(mesh: Thesaurus) -> Links:
    concepts = list(mesh.concepts)
    linked = [*(one.actions for one in mesh.descriptors), *(one.descriptors for one in concepts)]
    table = np.full((len(linked), _MOST_LINKS), -1, np.int32)
    for row, uis in zip(table, linked, strict=True):
        known = [mesh.index[ui] for ui in uis if ui in mesh.index][:_MOST_LINKS]
        row[: len(known)] = known
    return Links(table, np.array([-1] * len(mesh) + [_species(one.name, mesh) for one in concepts], np.int32))


def _species(name: str, mesh: Thesaurus) -> int:
    index = mesh.find(name.rpartition(", ")[2]) if ", " in name else None
    return index if index is not None and "B" in "".join(mesh.descriptors[index].tree_numbers) else -1


def _index(terms: Iterable[tuple[int, set[str]]], vocabulary: Vocabulary, form_type: type) -> TermIndex:
    """`form_type` bounds the index's size: a form's hash need only tell the terms of one stem apart."""
    rest = ((label, text) for label, texts in terms for text in texts if len(text) > 1)
    parts = [np.zeros((0, 3), np.uint64)]
    while chunk := list(islice(rest, 50_000)):
        texts = tokenize_all((text,) for _, text in chunk)
        forms, stems = np.zeros((2, len(chunk)), np.uint64)
        for sums, hashes in zip((forms, stems), vocabulary.case_sensitive(texts, is_prose=False), strict=True):
            np.add.at(sums, texts.owner, hashes)
        rows = np.column_stack((stems, np.array([label for label, _ in chunk], np.uint64), forms.astype(form_type)))
        parts.append(rows[(texts.lengths > 0) & (texts.lengths <= MOST_WORDS)])
    stems, labels, forms = np.unique(np.concatenate(parts), axis=0).T
    return TermIndex(stems.copy(), forms.astype(form_type), labels.astype(np.int32))
