import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.article import Article
from medleaf.text import normalising
from medleaf.text.layout import fields_to_read
from medleaf.text.tokens import (
    AGE_AVERAGE,
    AGE_RANGE,
    SENTENCE_START,
    TITLE,
    spelt_words,
    tokenize,
    tokenize_all,
    word_hash,
)

PARTS = [*"aAB1.:,() é%'s<>\nβ\xad", "aged ", "(AB)", " years old", "non-", " were excluded", "İİ", ". "]
texts = st.text(max_size=60) | st.lists(st.sampled_from(PARTS), max_size=40).map("".join)
RANKS = {"double": 1, "blind": 2, "hypertension": 3, "tension": 4, "doubleblind": 5, "pre": 6, "postoperative": 7}


def word_forms(text):
    return [normalising.form(normalising.plain(word)) for word in spelt_words(text)]


def token_spans(title, abstract):
    return [(start, start + length) for start, length in tokenize(title, abstract)[["start", "length"]].tolist()]


def read(abstract):
    """What is left of an abstract's tokens, but for their offsets."""
    fields = fields_to_read(Article(abstract=abstract), lambda word: RANKS.get(word, 99))
    assert len(fields[1]) <= len(abstract)
    return tokenize_all([fields]).tokens[["form", "stem", "flags"]].tolist()


def test_forms_are_folded():
    assert word_forms("Randomised Tumours, Anaemia; Sjögren's therapies") == word_forms(
        "randomized tumor anemia sjogren therapy"
    )


def test_ages_fall_into_ranges():
    assert word_forms("7 17 45 47.5 65 12% 1998") == ["#7", "#17", "#45s", "#45s", "#65s", "#%", "#1990s"]


@pytest.mark.parametrize(
    "saved",
    [
        "BACKGROUND: Asthma is common. MATERIALS AND METHODS: We gave 2 drugs.",
        "Background: Asthma is common.\nMethods: We gave 2 drugs.",
        "Asthma  is\r\ncommon.\n\nWe gave 2 drugs",
        "<b>Asthma</b> is common. We gave 2 drugs.",
    ],
)
def test_labels_line_breaks_and_markup_leave_no_trace(saved):
    assert read(saved) == read("Asthma is common. We gave 2 drugs.")


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("hyper-\ntension", "hypertension"),
        ("hyper- tension", "hypertension"),
        ("hyper\xadtension", "hypertension"),
        ("hyper\xad\r\ntension", "hypertension"),
        ("double-\nblind", "double-blind"),
        ("pre- and postoperative", "pre and postoperative"),
        ("quorlimab-\nblind", "quorlimab-blind"),
        ("quorli-\nmab", "quorlimab"),
        ("CAR T: a review", "CAR T a review"),
        ("PTSD: a review", "PTSD a review"),
        ("HIV/AIDS: a review", "HIV AIDS a review"),
    ],
)
def test_hyphenation_is_undone_and_an_acronym_is_no_label(pasted, meant):
    assert read(pasted) == read(meant)


@pytest.mark.parametrize(
    ("text", "ages"),
    [
        ("120 patients aged 13 to 17 years", [(13, 17, AGE_RANGE)]),
        ("A 62-year-old man", [(62, 62, AGE_RANGE)]),
        ("infants 6-18 months of age", [(0.5, 1.5, AGE_RANGE)]),
        ("aged 6 months to 5 years", [(0.5, 5, AGE_RANGE)]),
        ("adults 65 years or older", [(65, float("inf"), AGE_RANGE)]),
        ("Mean age was 54.5 years (range 31-77).", [(54.5, 54.5, AGE_AVERAGE), (31, 77, AGE_RANGE)]),
        ("Older age (OR 1.05) predicted death within 5 years", []),
        (
            "Older people often fall at home and are hurt. We saw nearly 2000 men aged 65 to 90 years",
            [(65, 90, AGE_RANGE)],
        ),
        ("In İzmir, İstanbul, İnönü and İznik, aged 13", [(13, 13, AGE_RANGE)]),
        ("gestational age 32 weeks", []),
        ("Age: 45% were older", []),
    ],
)
def test_stated_ages_are_parsed(text, ages):
    tokens = tokenize(text)
    flags = tokens["flags"] & (AGE_RANGE | AGE_AVERAGE)
    assert [(*pair, flag) for pair, flag in zip(tokens["ages"].tolist(), flags.tolist(), strict=True) if flag] == ages


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("in systemic sclerosis (SS)", 2),
        ("poor quality of life (QOL)", 2),
        ("gave methotrexate (MTX)", 1),
        ("in Ohio (USA)", 0),
    ],
)
def test_an_acronyms_long_form_is_found(text, words):
    assert tokenize(text)["long_form"][-1] == words


def test_a_is_a_word_only_within_a_sentence():
    title = "A trial of vitamin A in a child"
    assert [title[start:end] for start, end in token_spans(title, "")] == ["trial", "vitamin", "A", "child"]


@given(texts, texts)
def test_each_span_holds_its_token(title, abstract):
    tokens, spans = tokenize(title, abstract), token_spans(title, abstract)
    assert len(tokens) == len(spans)
    for token, (start, end) in zip(tokens, spans, strict=True):
        field = title if token["flags"] & TITLE else abstract
        assert token["form"] == word_hash(word_forms(field[start:end])[0])


@given(st.lists(st.tuples(texts, texts), max_size=4))
def test_a_text_has_the_same_tokens_among_others(articles):
    together = [tokens.tobytes() for tokens in tokenize_all(articles).split()]
    assert together == [tokenize(*article).tobytes() for article in articles]


@given(texts, texts)
def test_each_field_begins_a_sentence(title, abstract):
    flags = tokenize(title, abstract)["flags"]
    for field in (flags[flags & TITLE != 0], flags[flags & TITLE == 0]):
        assert all(field[:1] & SENTENCE_START)
