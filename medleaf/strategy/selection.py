"""Groups the candidates into blocks, trading the studies that a query would miss against the records that it finds.

docs/strategy.md describes the method, and how its constants were chosen. A cost is in units of recall.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from medleaf.runtime.arrays import Array
from medleaf.strategy.background import RATE_FLOOR, Background
from medleaf.strategy.blocks import MOST_ASTERISKS, Block, Term
from medleaf.strategy.candidates import Candidate, excess, find_candidates
from medleaf.strategy.matching import TITLE, Matcher
from medleaf.strategy.widening import without_redundant

MOST_BLOCKS = 3
LEAST_FOUND = 0.8
"""A block that finds a smaller share of the seeds is dropped, unless it would be the only one."""
MISS_PER_HIT = 0.3
"""A study like a seed that a block matches in n places is missed with this probability to the power n."""
SIZE_WEIGHT, SMALL_ENOUGH = 0.42, 0.02
"""Finding a share s of all records costs SIZE_WEIGHT * log(s + SMALL_ENOUGH)."""
BLOCK_COST = 0.2
"""Divided by the number of seeds. Even a block that matches them all well misses a few studies."""
NEW_HIT_WORTH = 0.22
"""The cost that is accepted for a related candidate, if it matches every seed in a place that its block does not."""
RELATED, LOOSELY_RELATED = 0.55, 0.3
"""The least similarity to a block's lead: of its other candidates, and of one that it needs to find a seed."""
_DRUG_BONUS = 0.2
_LEADS, _BEAM = 20, 3


def select_blocks(matcher: Matcher, background: Background) -> list[Block]:
    candidates = [one for one in find_candidates(matcher.seeds, background) if matcher.finds(one.terms)]
    groups = _Selection(candidates, matcher).groups() if candidates else []
    blocks = [_block(group, candidates, matcher, background) for group in groups]
    complete = [block for block in blocks if len(matcher.finds(block.terms)) >= LEAST_FOUND * len(matcher.seeds)]
    return complete or blocks[:1]


@dataclass(frozen=True)
class _Group:
    """Candidates' indices, the lead first; the share of studies that they miss, and of all records that they find."""

    members: tuple[int, ...]
    miss: float
    rate: float

    @property
    def lead(self) -> int:
        return self.members[0]


class _Selection:
    def __init__(self, candidates: Sequence[Candidate], matcher: Matcher) -> None:
        self.candidates, self.count = candidates, len(matcher.seeds)
        # A lone seed stands for studies like itself, and not for a whole review.
        self.small = SMALL_ENOUGH if self.count > 1 else RATE_FLOOR / 4
        hits = [dict.fromkeys(matcher.hits(one.terms), 1.0) for one in candidates]
        self.hits, places = _matrix(hits)  # [candidate, place]
        rows, numbers = np.transpose(places)
        self.weights = np.eye(self.count, dtype=np.float32)[rows]  # [place, seed]
        self.weights[numbers == TITLE] *= 2
        self.found = np.count_nonzero(self.hits @ self.weights, axis=1)
        # A topic is named in the seeds' texts. Any word can be in one or two by chance.
        is_recurring = self.found > np.where([one.is_text for one in candidates], 2, 0)
        self.is_named = self.hits[:, numbers >= TITLE].any(axis=1) & is_recurring
        self.rates = _matrix([one.rates for one in candidates])[0]  # [candidate, heading or phrase]
        vectors = np.array([one.vector for one in candidates])
        self.cosines = np.maximum(vectors @ vectors.T, np.eye(len(candidates)))
        self.similarity = _by_category(self.cosines, candidates)
        scores = [excess(found, self.count, one.rate) for found, one in zip(self.found, candidates, strict=True)]
        self.ranked = sorted(range(len(candidates)), key=lambda index: -scores[index])

    def groups(self) -> list[_Group]:
        """A beam search that adds a block at a time."""
        leads = [index for index in self.ranked if self.candidates[index].can_lead]
        leads = ([index for index in leads if self.is_named[index]] or leads)[:_LEADS]
        beam: list[list[_Group]] = [[]]
        best, lowest = beam[0], math.inf
        for _ in range(MOST_BLOCKS):
            grown = ([*query, self._grow(query, lead)] for query in beam for lead in leads if self._free(query)[lead])
            beam = [query for query in sorted(grown, key=self._cost)[:_BEAM] if self._cost(query) < lowest]
            if beam:
                best, lowest = beam[0], self._cost(beam[0])
        return self._widened(best) if best else []

    def _free(self, query: Sequence[_Group]) -> Array:
        """[candidate]: whether it is unrelated to all these blocks."""
        return np.asarray((self.similarity[[group.lead for group in query]] < RELATED).all(axis=0))

    def _grow(self, query: Sequence[_Group], lead: int) -> _Group:
        """Add related candidates for as long as that lowers the cost."""
        pool = np.flatnonzero(self._free(query) & (self.similarity[lead] >= RELATED)).tolist()
        group = _Group((lead,), float(self._miss(self.hits[lead])), self.candidates[lead].rate)
        while True:
            hits = self.hits[list(group.members)].max(axis=0)
            gains = self._miss(hits) - self._miss(np.maximum(hits, self.hits[pool]))
            # Discounted, as a term that was picked for the few seeds that it finds does less for other studies.
            gains = gains * (1 - 0.7 / self.found[pool]) - 0.1 / self.count
            options = (self._with(group, index, gain) for index, gain in zip(pool, gains, strict=True) if gain > 0)
            best = min((group, *options), key=lambda option: self._cost([*query, option]))
            if best is group:
                return group
            group = best

    def _widened(self, query: list[_Group]) -> list[_Group]:
        """A few seeds cannot tell which of several overlapping headings is the topic, so add those that cost little."""
        for index in self.ranked:
            group = max(query, key=lambda one: self.similarity[index, one.lead])
            is_shared = self.found[index] > 1 and not self.candidates[index].is_text
            if is_shared and self.similarity[index, group.lead] >= RELATED:
                new_hits = self.hits[index] > self.hits[list(group.members)].max(axis=0)
                wider = [self._with(group, index) if one is group else one for one in query]
                if self._cost(wider) - self._cost(query) < NEW_HIT_WORTH * (new_hits @ self.weights > 0).mean():
                    query = wider
        return query

    def _with(self, group: _Group, index: int, gain: float = 0) -> _Group:
        members = [*group.members, index]
        return _Group(tuple(members), group.miss - gain, float(self.rates[members].max(axis=0).sum()))

    def _miss(self, hits: Array) -> Array:
        miss: Array = (MISS_PER_HIT ** (hits @ self.weights)).mean(axis=-1)
        return miss

    def _cost(self, query: Sequence[_Group]) -> float:
        size = 1.0
        for place, group in enumerate(query):
            # Blocks with unrelated meanings are independent. The closer they are, the less one narrows the other.
            closeness = max([0, *(self.cosines[group.lead, earlier.lead] for earlier in query[:place])])
            smaller, larger = sorted((size, min(1.0, group.rate)))
            size = smaller * larger ** ((1 - closeness) ** 2)
        missed = sum(group.miss + BLOCK_COST / self.count for group in query)
        return missed + SIZE_WEIGHT * math.log(size + self.small)


def _matrix(rows: Sequence[Mapping[Any, float]]) -> tuple[Array, list[Any]]:
    """Sparse rows as an array, and the key of each column."""
    keys = sorted({key for row in rows for key in row})
    columns, matrix = {key: column for column, key in enumerate(keys)}, np.zeros((len(rows), len(keys)), np.float32)
    for values, row in zip(matrix, rows, strict=True):
        values[[columns[key] for key in row]] = list(row.values())
    return matrix, keys


def _by_category(cosines: Array, candidates: Sequence[Candidate]) -> Array:
    """Embeddings put a disease near its treatments, and unlike drugs far apart. MeSH's categories correct both."""

    def under(*branches: str) -> Array:
        return np.array([any(number.startswith(branches) for number in one.tree_numbers) for one in candidates])

    nearest_heading = np.where(under(""), cosines, -1).argmax(axis=1)
    disease, drug = under("C", "F03")[nearest_heading], under("D")
    return np.where(disease[:, None] == disease, cosines + _DRUG_BONUS * np.outer(drug, drug), 0)


def _block(group: _Group, candidates: Sequence[Candidate], matcher: Matcher, background: Background) -> Block:
    lead, terms = candidates[group.lead], [term for index in group.members for term in candidates[index].terms]
    if lead.is_text:  # It goes with the heading that it names.
        terms += [one.terms[0] for one in candidates if one.tree_numbers and one.terms[1] in lead.terms]
    for row in range(len(matcher.seeds)):
        if row not in matcher.finds(terms):
            terms += _terms_to_find(row, lead, matcher, background)
    kept = without_redundant(terms, background.mesh)
    # Those that find seeds are the last to be cut.
    first = sorted(kept, key=lambda term: not matcher.finds([term]))[: MOST_ASTERISKS // MOST_BLOCKS]
    return Block(lead.name, tuple(term for term in kept if term in first))


def _terms_to_find(row: int, lead: Candidate, matcher: Matcher, background: Background) -> Sequence[Term]:
    """A missed seed's own candidate that is nearest to the lead, among those that add few records."""
    most = max(RATE_FLOOR, lead.rate) / 3
    rare = (one for one in find_candidates([matcher.seeds[row]], background) if one.rate < most)
    related = (one for one in rare if one.vector @ lead.vector > LOOSELY_RELATED and row in matcher.finds(one.terms))
    nearest = max(related, key=lambda one: float(one.vector @ lead.vector), default=None)
    return nearest.terms if nearest else ()
