"""The headings, concepts and phrases that are more common in the seeds than in PubMed at large."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from medleaf.article import Article
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.runtime.arrays import Array
from medleaf.strategy.background import RATE_FLOOR, Background
from medleaf.strategy.blocks import Term, words
from medleaf.strategy.widening import spellings, synonyms, widen
from medleaf.text.normalising import STOP_WORDS, form

SHORTLIST = 50
"""Of each kind: headings, concepts and phrases."""
_CHECK_WORDS = {form(word) for word in words(" ".join(CHECK_TAGS.values()))} | {"women", "men", "children", "mouse"}
_Key = TypeVar("_Key", str, tuple[str, bool])


@dataclass(frozen=True)
class Candidate:
    """Terms that join a block together."""

    name: str
    terms: Sequence[Term]
    rates: dict[str, float]
    """Of each heading and phrase that the terms search for, so that overlapping candidates count it once."""
    vector: Array
    tree_numbers: Sequence[str] = ()
    can_lead: bool = True
    """Whether it can begin a block. An unexploded heading, a parent that no seed has or a check tag's word cannot."""

    @property
    def is_text(self) -> bool:
        return self.terms[0].kind == "text"

    @property
    def rate(self) -> float:
        return sum(self.rates.values())


def find_candidates(seeds: Sequence[Article], background: Background) -> Iterator[Candidate]:
    def shortlist(each_seed: Iterable[Iterable[_Key]], rate: Callable[[_Key], float]) -> list[_Key]:
        counts = Counter(key for keys in each_seed for key in keys)
        return sorted(counts, key=lambda key: (-excess(counts[key], len(seeds), rate(key)), key))[:SHORTLIST]

    def searched(ui: str, explode: bool) -> set[str]:
        return background.below(ui) if explode else {ui}

    used = {heading.ui for seed in seeds for heading in seed.headings}
    actions = {action for ui in used for action in background.descriptor(ui).actions}
    for ui, explode in shortlist(_headings(seeds, background), lambda key: background.heading_rate(searched(*key))):
        heading = background.descriptor(ui)
        # Doubled, as its text words find about as many records again.
        rates = {one: 2 * background.heading_rate([one]) for one in searched(ui, explode)}
        commonest = max(synonyms(heading, background), key=background.text_rate)
        rates[commonest] = background.text_rate(commonest)
        terms = widen(heading, explode, used, background)
        vector = background.vector(term.name for term in terms if term.kind == "text")
        yield Candidate(terms[0].name, terms, rates, vector, heading.tree_numbers, explode and ui in used | actions)

    for name in shortlist(({one.name for one in seed.supplementary or ()} for seed in seeds), lambda name: 0):
        text = " ".join(words(re.sub(r"( protein)?, [A-Za-z ]+$", "", name)))  # "TP53 protein, human"
        if text:
            terms = [Term("concept", name), Term("text", text)]
            yield Candidate(name, terms, {text: background.text_rate(text)}, background.vector([text]))

    for text in shortlist(_phrases(seeds, background), background.text_rate):
        can_lead = not _CHECK_WORDS.issuperset(map(form, words(text)))
        rates, vector = {text: background.text_rate(text)}, background.vector([text])
        yield Candidate(text, spellings(text, background), rates, vector, can_lead=can_lead)


def excess(found: int, seeds: int, rate: float) -> float:
    """The log-likelihood ratio of a term's rate in the seeds to its rate at large."""
    return found * math.log(found / seeds / (rate + RATE_FLOOR))


def _headings(seeds: Sequence[Article], background: Background) -> Iterator[set[tuple[str, bool]]]:
    """Each seed's headings, exploded and not, and those broader ones that cover several of the seeds' headings."""
    own = [{heading.ui for heading in seed.headings if heading.ui not in CHECK_TAGS} for seed in seeds]
    covered: dict[str, set[str]] = defaultdict(set)
    for ui in set().union(*own):
        for broader in background.above(ui) | {ui}:
            covered[broader].add(ui)
    useful = [(ui, below) for ui, below in covered.items() if (len(below) > 1 or ui in below) and ui not in CHECK_TAGS]
    for uis in own:
        exploded = {(ui, True) for ui, below in useful if below & uis}
        yield exploded | {(ui, False) for ui in uis if len(background.below(ui)) > 1}


def _phrases(seeds: Sequence[Article], background: Background) -> Iterator[set[str]]:
    """Each seed's words, and its set phrases: pairs that recur, and that hold most uses of one of their words."""
    each_seed = []
    for seed in seeds:
        # Punctuation becomes a stop word, so that no pair crosses it.
        text = re.sub(r"[^\w\s-]", " a ", ".".join((seed.title, seed.abstract, *seed.keywords)))
        kept = [word * (len(word) > 2 and word[0].isalpha() and word not in STOP_WORDS) for word in words(text)]
        each_seed.append((list(filter(None, kept)), list(filter(all, pairwise(kept)))))
    uses = Counter(item for singles, pairs in each_seed for item in (*singles, *pairs))
    for singles, pairs in each_seed:
        fixed = (pair for pair in pairs if uses[pair] > max(1, min(uses[word] for word in pair) / 2))
        yield {*map(background.root, singles), *(f"{first} {background.root(last)}" for first, last in fixed)}
