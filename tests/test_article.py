import json

from hypothesis import given
from hypothesis import strategies as st

from medleaf.article import Article, Concept, Heading, Qualifier


def some(items):
    return st.lists(items, max_size=2).map(tuple)


headings = st.builds(Heading, major=st.none() | st.booleans(), qualifiers=some(st.builds(Qualifier, name=st.text())))


@given(
    st.builds(
        Article,
        title=st.text(),
        year=st.none() | st.integers(),
        authors=some(st.text()),
        headings=some(headings),
        supplementary=st.none() | some(st.builds(Concept)),
        other_fields=some(st.tuples(st.text(), st.text())),
    )
)
def test_an_article_survives_being_stored(article):
    assert Article.from_dict(json.loads(json.dumps(article.as_dict()))) == article
