from collections import Counter
from dataclasses import replace

import numpy as np

from medleaf.article import Heading
from medleaf.mesh.tree import ROOT, Tree
from medleaf.tagger.features.annotation import Annotator
from medleaf.text.tokens import spelt_words, word_hash
from medleaf.training.tagger.corpus import FOLDS, Corpus, write_corpus
from medleaf.training.tagger.counting import Counting
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.targets import Labeller, PartlyLabelled
from medleaf.training.tagger.terms import build_vocabulary, concept_terms, descriptor_terms
from tests.support.corpus import BY_NAME, CONCEPTS, make_articles, make_mesh, make_records

MESH = make_mesh()
WORDS = Counter(spelt_words(" ".join(f"{one.title} {one.abstract}" for one in make_records(120))))


def count(folder, articles, prior=None):
    write_corpus(folder, articles, Labeller(MESH))
    corpus = Corpus(folder)
    vocabulary = build_vocabulary(WORDS, 1000)
    terms = descriptor_terms(MESH, vocabulary), concept_terms(CONCEPTS, MESH, vocabulary)
    annotator = Annotator(vocabulary, *terms, MESH, True)
    return list(Counting(corpus, annotator, MESH, Tree(MESH), prior).statistics(Recipe()))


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


def test_counting_night_by_night_agrees_with_counting_at_once(tmp_path):
    records, nightly = make_records(600), None
    for start in range(0, 600, 200):
        nightly = count(tmp_path, records[start : start + 200], nightly)[-1]
    at_once = count(tmp_path, records)[-1]
    for name in ("heading_counts", "node_counts", "term_counts", "mention_counts", "qualifier_counts"):
        assert np.array_equal(getattr(nightly, name), getattr(at_once, name))
    ours, theirs = (
        dict(zip(zip(one.cue_phrases, one.cue_labels, strict=True), one.cue_shares / 255, strict=True))
        for one in (nightly, at_once)
    )
    strong = [cue for cue, (precision, recall) in theirs.items() if precision > 0.8 and recall > 0.3]
    assert len(strong) > 30
    assert max(np.abs(ours[cue] - theirs[cue]).max() for cue in strong) < 0.03


def test_a_correction_counts_only_for_the_headings_that_it_decides(tmp_path):
    before = count(tmp_path, make_articles(200))[-1]
    asthma, aspirin, mice = (MESH.index[BY_NAME[name].ui] for name in ("Asthma", "Aspirin", "Mice"))
    text = replace(make_articles(1)[0], title="Aspirin for asthma in mice", abstract="")
    correction = PartlyLabelled(
        replace(text, headings=(Heading(BY_NAME["Asthma"].ui),)), (Heading(BY_NAME["Aspirin"].ui),)
    )
    after = count(tmp_path, [correction] * 30, before)[-1]
    assert (after.mention_counts - before.mention_counts)[[asthma, aspirin, mice]].tolist() == [
        [30, 30],
        [30, 0],
        [0, 0],
    ]
    assert np.array_equal(after.cue_shares[after.cue_labels == mice], before.cue_shares[before.cue_labels == mice])
