"""Which seeds a term finds, and where in them."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from medleaf.article import Article
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.strategy.blocks import Term, words

Hit = tuple[int, int]
"""A seed, and a place in it: the number of a sentence, or one of the two below."""
_INDEXING, _MAJOR_TOPIC = -1, -2
TITLE = 0
_MOST_SENTENCES = 30  # The rest of a long text counts as one.
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}[.?!]) +(?=[A-Z])")


class Matcher:
    """Seeds are named by their positions."""

    def __init__(self, seeds: Sequence[Article], mesh: Thesaurus) -> None:
        self.seeds, self._mesh = seeds, mesh
        self._indexing: dict[str, list[Hit]] = defaultdict(list)
        self._places: list[Hit] = []
        lines = []
        for row, seed in enumerate(seeds):
            for heading in seed.headings:
                self._indexing[heading.ui] += [(row, _INDEXING), (row, _MAJOR_TOPIC if heading.major else _INDEXING)]
            for concept in seed.supplementary or ():
                self._indexing[concept.name.lower()].append((row, _INDEXING))
            sentences = _SENTENCE_END.split(seed.abstract, _MOST_SENTENCES)
            for place, parts in enumerate([[seed.title], *zip(sentences), seed.keywords]):
                lines.append("".join(f" {' '.join(words(part))} \n" for part in parts))
                self._places.append((row, place))
        self._text, self._ends = "".join(lines), list(accumulate(map(len, lines)))
        self._hits: dict[Term, frozenset[Hit]] = {}

    def finds(self, terms: Iterable[Term]) -> set[int]:
        """The seeds that any of the terms finds."""
        return {row for row, _ in self.hits(terms)}

    def hits(self, terms: Iterable[Term]) -> set[Hit]:
        found: set[Hit] = set()
        for term in terms:
            if term not in self._hits:
                self._hits[term] = frozenset(self._in_text(term) if term.kind == "text" else self._in_indexing(term))
            found |= self._hits[term]
        return found

    def _in_text(self, term: Term) -> Iterator[Hit]:
        pattern = f" {term.name} "
        if pattern.partition("*")[0] in self._text:  # Most terms fail this test, which is far quicker.
            for match in re.finditer(pattern.replace("*", r"\w*"), self._text):
                yield self._places[bisect(self._ends, match.start())]

    def _in_indexing(self, term: Term) -> Iterator[Hit]:
        keys = self._mesh.descendants(term.ui) if term.explode else {term.ui or term.name.lower()}
        return (hit for key in keys & self._indexing.keys() for hit in self._indexing[key])
