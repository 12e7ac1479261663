"""`build_strategy`: seeds in; blocks, queries and the evidence for them out."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from medleaf.article import Article
from medleaf.files.indexing import heading_text
from medleaf.strategy.background import Background
from medleaf.strategy.blocks import Block, checked
from medleaf.strategy.matching import Matcher
from medleaf.strategy.seeds import distinct, index_seeds
from medleaf.strategy.selection import select_blocks
from medleaf.strategy.syntax import Queries, write_queries

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger

Id = str | int
_BACKGROUNDS: "WeakKeyDictionary[Tagger, Background]" = WeakKeyDictionary()


@dataclass(frozen=True)
class TermEvidence:
    """A term, the seeds that it finds, and those that no other term of its block finds."""

    kind: Literal["heading", "concept", "text"]
    name: str
    explode: bool
    ui: str
    finds: list[Id]
    alone: list[Id]


@dataclass(frozen=True)
class BlockEvidence:
    name: str
    terms: list[TermEvidence]
    finds: list[Id]


@dataclass(frozen=True)
class Seed:
    """Its headings are written as in MEDLINE. They are NLM's unless `suggested`."""

    id: Id
    title: str
    abstract: str
    keywords: list[str]
    headings: list[str]
    supplementary: list[str]
    suggested: bool


@dataclass(frozen=True)
class GridRow:
    """A heading or a supplementary concept, the seeds that have it, and those in which it is a major topic."""

    name: str
    seeds: list[Id]
    major: list[Id]


@dataclass(frozen=True)
class Strategy:
    """`missed` are the seeds that the whole query does not find."""

    model: str
    blocks: list[BlockEvidence]
    queries: Queries
    missed: list[Id]
    documents: list[Seed]
    grid: list[GridRow]

    def table(self) -> Iterator[list[str | int]]:
        """The grid for a spreadsheet: a column for each seed, and in each cell the heading as that seed has it."""
        seeds = self.documents
        yield ["Heading", "Seeds", *(seed.id for seed in seeds)]
        yield ["Title", "", *((seed.title or seed.abstract)[:500] for seed in seeds)]
        yield ["Indexed by", "", *("Medleaf" if seed.suggested else "NLM" for seed in seeds)]
        yield ["Found by the query", "", *("no" if seed.id in self.missed else "yes" for seed in seeds)]
        cells = [
            {text.partition("/")[0].lstrip("*"): text for text in seed.headings} | {n: n for n in seed.supplementary}
            for seed in seeds
        ]
        for row in self.grid:
            yield [row.name, len(row.seeds), *(of_seed.get(row.name, "") for of_seed in cells)]


def build_strategy(
    tagger: "Tagger",
    articles: Sequence[Article],
    blocks: Sequence[Block] | None = None,
    *,
    ids: Mapping[str, Id] | None = None,
    suggested: Container[str] = (),
) -> Strategy:
    """Suggest blocks, or test the given ones.

    `ids` maps an article's id to the caller's own. `suggested` are the ids whose headings came from Medleaf earlier.
    """
    seeds, tagged = index_seeds(distinct(articles), tagger)
    matcher, names = Matcher(seeds, tagger.mesh), [(ids or {}).get(seed.id, seed.id) for seed in seeds]
    if blocks is not None:
        blocks = checked(blocks, tagger.mesh)
    else:
        if tagger not in _BACKGROUNDS:
            _BACKGROUNDS[tagger] = Background(tagger.model)
        blocks = select_blocks(matcher, _BACKGROUNDS[tagger])
    found = [matcher.finds(block.terms) for block in blocks if block.terms] or [set()]
    return Strategy(
        tagger.version,
        [_evidence(block, matcher, names) for block in blocks],
        write_queries(blocks),
        [name for row, name in enumerate(names) if any(row not in rows for rows in found)],
        [_seed(seed, name, new or seed.id in suggested) for seed, name, new in zip(seeds, names, tagged, strict=True)],
        _grid(seeds, names),
    )


def _evidence(block: Block, matcher: Matcher, ids: Sequence[Id]) -> BlockEvidence:
    finds = [sorted(matcher.finds([term])) for term in block.terms]
    finders = Counter(row for rows in finds for row in rows)
    terms = [
        TermEvidence(**asdict(term), finds=[ids[row] for row in rows], alone=[ids[r] for r in rows if finders[r] == 1])
        for term, rows in zip(block.terms, finds, strict=True)
    ]
    return BlockEvidence(block.name, terms, [ids[row] for row in sorted(finders)])


def _seed(seed: Article, id: Id, suggested: bool) -> Seed:
    headings, concepts = list(map(heading_text, seed.headings)), [one.name for one in seed.supplementary or ()]
    return Seed(id, seed.title, seed.abstract, list(seed.keywords), headings, concepts, suggested)


def _grid(seeds: Sequence[Article], ids: Sequence[Id]) -> list[GridRow]:
    """The most shared first."""
    rows: dict[str, GridRow] = {}
    for seed, id in zip(seeds, ids, strict=True):
        named = {one.name: False for one in seed.supplementary or ()} | {one.name: one.major for one in seed.headings}
        for name, major in named.items():
            row = rows.setdefault(name, GridRow(name, [], []))
            row.seeds.append(id)
            row.major.extend([id] if major else [])
    return sorted(rows.values(), key=lambda row: (-len(row.seeds), row.name.lower()))
