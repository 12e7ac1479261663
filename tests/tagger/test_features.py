"""The compiled featuriser on a batch, against the plain one on each text."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.mesh.check_tags import AGE_GROUPS
from medleaf.text.tokens import tokenize_all
from tests.support import plain_features

PHRASES = [
    *("breast", "and ovarian", "cancer", "aspirin", "imatinib", "TP53 protein", "factor 13", "Trojan horse", "horses"),
    *("systemic sclerosis (SS)", "Sjogren syndrome (SS)", "SS", "AIDS", "hearing aids", "New Mexico", "non-pregnant"),
    *("women aged 20 to 30 years", "mean age 71", "excluding diabetes", "HBV", "in mice", ". The", ",", "(", ")"),
]
fields = st.lists(st.sampled_from(PHRASES), max_size=8).map(" ".join)
articles = st.lists(st.tuples(fields.map("Study {}".format), fields, fields, fields), min_size=1, max_size=3)


@settings(max_examples=60)
@given(articles)
def test_mentions_features_and_paths_are_those_of_the_plain_featuriser(starter_tagger, articles):
    featuriser = starter_tagger.model.featuriser
    age_groups = {index: AGE_GROUPS[ui] for ui, index in featuriser.mesh.indices(AGE_GROUPS).items()}
    texts = tokenize_all(articles)
    annotated = featuriser.annotator.annotate(texts)
    features = featuriser.features(annotated, [None] * len(texts))[0]
    lexical, below = features.lexical, featuriser.batch(features).below.numpy()
    for text, article in enumerate(articles):
        alone, first, rows = tokenize_all([article]), texts.bounds[text], lexical.owner == text
        words, mentions = plain_features.annotate(featuriser.annotator, alone)
        own = annotated.mentions.select(texts.owner[annotated.mentions.start] == text)
        assert annotated.words[texts.owner == text].tolist() == words
        assert sorted(zip(own.start - first, own.stop - first, *own[2:], strict=True)) == sorted(mentions)

        expected = plain_features.lexical_features(featuriser, alone, age_groups)
        assert sorted(lexical.label[rows]) == sorted(expected)
        for label, values in zip(lexical.label[rows], lexical.features[rows], strict=True):
            np.testing.assert_allclose(values, expected[label], atol=1e-5)
        assert (
            below[text] == plain_features.below(featuriser.tree, lexical.label[rows], lexical.strengths[rows])
        ).all()
