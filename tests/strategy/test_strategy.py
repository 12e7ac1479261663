from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.strategy_evaluator import Collection
from medleaf.article import Article, Concept, Heading
from medleaf.mesh.check_tags import CHECK_TAGS
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.strategy.background import Background
from medleaf.strategy.blocks import Block, Term
from medleaf.strategy.strategy import build_strategy
from medleaf.strategy.widening import widen
from medleaf.tagger.tagger import Tagger
from tests.support.corpus import BY_NAME, DESCRIPTORS, make_articles, make_mesh
from tests.support.seeds import SEEDS
from tests.support.tagger import released_checkpoint

INDEXED = make_articles(12, seed=3)


def test_the_query_finds_a_sibling_study_and_not_an_unrelated_one(starter_tagger):
    strategy = build_strategy(starter_tagger, SEEDS)
    assert not strategy.missed
    assert all(seed.suggested and seed.headings for seed in strategy.documents)
    for block in strategy.blocks:
        assert any(term.kind == "text" for term in block.terms)
        assert not CHECK_TAGS.keys() & {term.ui for term in block.terms}
    assert any(term.kind == "heading" for block in strategy.blocks for term in block.terms)
    others = [
        Article(title="Sumatriptan nasal spray for migraine in adolescents"),
        Article(title="Oral metformin for women with diabetes", abstract="We gave metformin or placebo at home."),
    ]
    assert Collection(others, starter_tagger.mesh).search(strategy.queries.pubmed).tolist() == [True, False]


@pytest.mark.parametrize("seeds", [SEEDS[:1], [Article(id="1", title="Asthma")], [*SEEDS, Article(id="empty")]])
def test_one_seed_a_bare_title_or_an_empty_seed_still_gives_a_query(starter_tagger, seeds):
    strategy = build_strategy(starter_tagger, seeds)
    assert strategy.queries.pubmed
    assert strategy.missed == [seed.id for seed in seeds if not seed.title]


def test_a_released_checkpoint_without_frequencies_works():
    tagger = Tagger(released_checkpoint("format-1/default"), torch.device("cpu"))
    seeds = [one for one in make_articles(60, seed=4) if one.headings[0].name == "Asthma"]
    strategy = build_strategy(tagger, seeds)
    assert not strategy.missed
    assert '"Asthma"[mh]' in strategy.queries.pubmed


def test_a_seed_keeps_nlm_s_headings(tiny_tagger):
    own = Article(id="1", title="Aspirin for asthma", headings=(Heading("", "lung cancer", True), Heading("", "Zzz")))
    first, second = build_strategy(tiny_tagger, [own, replace(own, id="2", headings=())]).documents
    assert (first.headings, first.suggested, second.suggested) == (["*Lung Neoplasms"], False, True)


def test_a_heading_widens_to_its_synonyms_narrower_headings_and_drugs(tiny_tagger):
    drug = replace(BY_NAME["Tamoxifen"], actions=(BY_NAME["Neoplasms"].ui,))
    mesh = Thesaurus([drug if one.ui == drug.ui else one for one in DESCRIPTORS], 2024)
    model = replace(tiny_tagger.model, featuriser=replace(tiny_tagger.model.featuriser, mesh=mesh))
    terms = widen(BY_NAME["Neoplasms"], True, (), Background(model))
    assert [(t.name, t.explode) for t in terms if t.kind == "heading"] == [("Neoplasms", True), ("Tamoxifen", False)]
    assert {"neoplasm*", "cancer*", "tamoxifen"} <= {term.name for term in terms}


def test_the_evidence_and_the_grid(tiny_tagger):
    seeds = [
        Article(id="a", title="Wheezing. At night", headings=(Heading("", "Asthma", True),)),
        Article(id="b", title="A wheeze", keywords=("at night",), headings=(Heading("", "Lung Diseases"),)),
        Article(id="c", title="At", abstract="Night", headings=(Heading("", "Asthma"),)),
    ]
    seeds[0] = replace(seeds[0], supplementary=(Concept("", "zorbafen"),))
    first = (Term("heading", "Lung Diseases"), Term("text", "wheez*"), Term("concept", "Zorbafen"))
    second = (Term("heading", "Lung Diseases", explode=True), Term("text", "at night"))
    strategy = build_strategy(tiny_tagger, seeds, [Block("1", first), Block("2", second), Block("empty", ())])
    evidence = [("".join(term.finds), "".join(term.alone)) for block in strategy.blocks for term in block.terms]
    assert evidence == [("b", ""), ("ab", ""), ("a", ""), ("abc", "c"), ("ab", "")]
    assert strategy.missed == ["c"]
    assert list(strategy.table())[3:] == [
        ["Found by the query", "", "yes", "yes", "no"],
        ["Asthma", 2, "*Asthma", "", "Asthma"],
        ["Lung Diseases", 1, "", "Lung Diseases", ""],
        ["zorbafen", 1, "zorbafen", "", ""],
    ]


TERMS = st.builds(Term, st.just("heading"), st.sampled_from(DESCRIPTORS[:-2]).map(lambda one: one.name), st.booleans())
TERMS |= st.builds(Term, st.just("text"), st.sampled_from(["asthma", "lung canc*", "elde* patients", "we gave", "men"]))


@settings(max_examples=40)
@given(st.lists(st.lists(TERMS, min_size=1, max_size=4), min_size=1, max_size=3))
def test_missed_agrees_with_running_the_query_s_text(tiny_tagger, blocks):
    strategy = build_strategy(tiny_tagger, INDEXED, [Block("", tuple(terms)) for terms in blocks])
    found = Collection(INDEXED, make_mesh()).search(strategy.queries.pubmed)
    assert strategy.missed == [seed.id for seed, hit in zip(INDEXED, found, strict=True) if not hit]
