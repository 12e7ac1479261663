from dataclasses import replace

import numpy as np

from medleaf.article import Heading
from medleaf.mesh.tree import ROOT, Tree
from medleaf.tagger.features.annotation import Annotator
from medleaf.text.tokens import word_hash
from medleaf.training.tagger.corpus import FOLDS, Corpus, write_corpus
from medleaf.training.tagger.counting import Counting
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.targets import Labeller
from medleaf.training.tagger.terms import build_vocabulary, concept_terms, descriptor_terms
from tests.support.corpus import BY_NAME, CONCEPTS, make_articles, make_mesh, make_records

MESH = make_mesh()


def count(folder, articles):
    write_corpus(folder, articles, Labeller(MESH))
    corpus = Corpus(folder)
    vocabulary = build_vocabulary(corpus.counts("words"), 1000)
    terms = descriptor_terms(MESH, vocabulary), concept_terms(CONCEPTS, MESH, vocabulary)
    return list(Counting(corpus, Annotator(vocabulary, *terms, MESH, True), MESH, Tree(MESH)).statistics(Recipe()))


def test_counts_are_of_articles(tmp_path):
    articles = make_articles(120)
    whole = count(tmp_path, articles)[-1]
    having = {name: sum(any(h.name == name for h in one.headings) for one in articles) for name in BY_NAME}
    assert whole.node_counts[ROOT] == 120
    assert whole.heading_counts[: len(MESH)].tolist() == [having[one.name] for one in MESH.descriptors]
    # "Lung cancer" mentions Neoplasms too, but is not indexed under it.
    mentioning = having["Neoplasms"] + having["Lung Neoplasms"] + having["Breast Neoplasms"]
    assert whole.mention_counts[MESH.index[BY_NAME["Neoplasms"].ui]].tolist() == [mentioning, having["Neoplasms"]]


def test_a_record_that_does_not_give_a_field_is_not_counted_against_it(tmp_path):
    records = make_records(60)
    unknown = [
        replace(one, supplementary=None, headings=tuple(replace(heading, qualifiers=()) for heading in one.headings))
        for one in make_records(60, seed=1)
    ]
    whole, with_zorbafen = count(tmp_path, records + unknown)[-1], sum("zorbafen" in one.abstract for one in records)
    assert whole.mention_counts[len(MESH)].tolist() == [with_zorbafen, with_zorbafen]
    assert whole.qualifier_counts[:, -1].sum() == sum(len(one.headings) for one in records)


def test_a_fold_never_meets_what_its_own_articles_taught(tmp_path):
    ui = BY_NAME["Ibuprofen"].ui
    others = make_articles(120)
    of_first_fold = [one for one in make_articles(60, seed=1) if word_hash(one.id) % FOLDS == 0]
    marked = [replace(one, pmid=one.id, title="Brufen and ibuprofen", headings=(Heading(ui),)) for one in of_first_fold]
    brufen = np.uint32(word_hash("brufen") % 2**32)
    for fold, statistics in enumerate(count(tmp_path, others + marked)):
        seen = len(marked) if fold else 0
        assert statistics.heading_counts[MESH.index[ui]] == seen
        assert statistics.mention_counts[MESH.index[ui]].tolist() == [seen, seen]
        assert statistics.cue_labels[statistics.cue_phrases == brufen].tolist() == [MESH.index[ui]] * bool(fold)
