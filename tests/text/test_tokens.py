import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.text.tokens import SENTENCE_START, TITLE, token_spans, tokenize, tokenize_all, word_forms, word_hash

texts = st.text(max_size=60) | st.text("aAB1.:,( é%'s<>\nβ", max_size=60)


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
    assert tokenize("", saved).tobytes() == tokenize("", "Asthma is common. We gave 2 drugs.").tobytes()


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
