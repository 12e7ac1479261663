"""Runs a query's text over local PubMed records, by PubMed's rules. It shares no code with `medleaf.strategy`.

Operators apply left to right. `[mh]` and `[pt]` explode, and need an exact name or entry term. `[tiab]` matches a
phrase within the title, the abstract or one keyword. Many records lack their supplementary concepts, so `[nm]` also
matches the name in the text. Unlike PubMed, which has a phrase index, it knows every phrase.
"""

import operator
import re
import unicodedata
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus

_OPERATORS = {"AND": operator.and_, "OR": operator.or_, "NOT": lambda kept, removed: kept & ~removed}
_PIECE = re.compile(r'\s*(?:([()]|(?:AND|OR|NOT)\b)|("[^"]*"|[^\s"()\[\]]+)\[([a-z:]+)\])')
_BREAK = "|"
_SHORTEST_STEM = 4


def _words(text: str, also: str = "") -> list[str]:
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.findall(rf"[\w{also}]+", text.lower())


class Collection:
    """A search gives a Boolean for each of `pmids`."""

    def __init__(self, articles: Iterable[Article], mesh: Thesaurus) -> None:
        self.mesh, self.pmids = mesh, []
        numbers, tokens, ends = defaultdict(count().__next__), array("i"), []
        self._indexed = defaultdict(list)
        for row, article in enumerate(articles):
            self.pmids.append(article.pmid)
            for field in (article.title, article.abstract, *article.keywords):
                tokens.extend(map(numbers.__getitem__, [*_words(field), _BREAK]))
            ends.append(len(tokens))
            names = [*article.publication_types, *(concept.name for concept in article.supplementary or ())]
            for key in [*(heading.ui for heading in article.headings), *(" ".join(_words(name)) for name in names)]:
                self._indexed[key].append(row)
        # Words are numbered in alphabetical order, so that a stem is a range of numbers.
        self._vocabulary = sorted(numbers)
        alphabetical = np.argsort([numbers[word] for word in self._vocabulary]).astype(np.int32)
        self._tokens, self._ends = alphabetical[np.asarray(tokens)], np.array(ends)
        self._places = np.argsort(self._tokens).astype(np.int32)
        self._bounds = np.concatenate(([0], np.cumsum(np.bincount(self._tokens))))

    def search(self, query: str) -> np.ndarray:
        if rest := _PIECE.sub("", query).strip():
            raise ValueError(f"not a tagged term or an operator: {rest}")
        return self._group(iter([*_PIECE.findall(query), (")", "", "")]))

    def _group(self, pieces: Iterator[tuple[str, str, str]]) -> np.ndarray:
        found, join = self._rows([]), operator.or_
        while True:
            mark, text, tag = next(pieces)
            found = join(found, self._group(pieces) if mark == "(" else self._term(text.strip('"'), tag))
            if (mark := next(pieces)[0]) == ")":
                return found
            join = _OPERATORS[mark]

    def _term(self, text: str, tag: str) -> np.ndarray:
        mesh = self.mesh
        match tag:
            case "tiab":
                return self._phrase(text)
            case "nm":
                return self._rows([" ".join(_words(text))]) | self._phrase(text)
            case "mh":
                return self._rows(mesh.descendants(mesh.resolve(text).ui))
            case "mh:noexp":
                return self._rows([mesh.resolve(text).ui])
            case "pt":
                below = mesh.descendants(mesh.resolve_publication_type(text).ui)
                return self._rows(" ".join(_words(kind.name)) for kind in mesh.publication_types if kind.ui in below)
        raise ValueError(f"unknown field [{tag}]")

    def _rows(self, keys: Iterable[str]) -> np.ndarray:
        found = np.zeros(len(self.pmids), bool)
        for key in keys:
            found[self._indexed.get(key, [])] = True
        return found

    def _phrase(self, text: str) -> np.ndarray:
        ranges, length = [], 0
        for word in _words(text, "*"):
            stem = word.rstrip("*")
            length += len(stem)
            past = stem + ("\U0010ffff" if stem != word and length >= _SHORTEST_STEM else "\0")
            ranges.append((bisect_left(self._vocabulary, stem), bisect_left(self._vocabulary, past)))
        starts = self._places[slice(*self._bounds[list(ranges[0])])]
        for offset, (low, high) in enumerate(ranges[1:], 1):
            following = self._tokens[starts + offset]
            starts = starts[(low <= following) & (following < high)]
        found = self._rows([])
        found[self._ends.searchsorted(starts, "right")] = True
        return found
