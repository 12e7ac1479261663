import pytest
from hypothesis import given
from hypothesis import strategies as st

from medleaf.captions.text import UNK, clip, letters, split_sentences, well_formed
from medleaf.captions.vocabulary import UNKNOWN, Vocabulary


def sentences(*texts):
    return [tuple(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lungs clear. No effusion.", ["lungs clear", "no effusion"]),
        ("  LUNGS\n CLEAR", ["lungs clear"]),
        ("Scar at the apex.No mass!", ["scar at the apex", "no mass"]),
        ("1. A 1.5 cm ill-defined mass. 2. Old scar", ["a 1.5 cm ill-defined mass", "old scar"]),
        ("Scar vs. mass, e.g. at the base", ["scar vs mass , eg at the base"]),
        ("Prior x-XXXX shows XXXX.", [f"prior {UNK} shows {UNK}"]),
        (", Heart: , normal; .", ["heart : normal"]),
        ("... (?) —", []),
    ],
)
def test_sentences_are_split_as_a_reader_would(text, expected):
    assert split_sentences(text) == sentences(*expected)


def test_clipping_keeps_whole_sentences():
    text = sentences("one two three", "four five", "six")
    assert clip(text, 9) == text
    assert clip(text, 8) == clip(text, 7) == text[:2]
    assert clip(text, 6) == text[:1]
    assert clip(text, 3) == sentences("one two")


@pytest.mark.parametrize(
    "malformed",
    [
        f"no {UNK} is seen",
        "lungs , clear",
        "no no effusion",
        "no pleural effusion or pleural effusion",
        "heart normal ,",
        "",
    ],
)
def test_a_malformed_or_repeated_sentence_is_dropped(malformed):
    sound = sentences("lungs clear", "scar of the apex of the lung")
    assert well_formed([sound[0], *sentences(malformed), sound[1]]) == sound


def test_letters_ignore_case_spacing_and_punctuation():
    assert letters("Well-expanded  LUNGS.") == letters("well expanded lungs") != letters("well expanded lung")


def test_a_vocabulary_writes_ordinary_text_and_leaves_out_an_unfinished_sentence():
    vocabulary = Vocabulary([",", "COPD", "mild", "no", "stable"])
    ids = vocabulary.encode(split_sentences("mild copd , stable. NO COPD. no mystery"))
    assert ids[-2] == UNKNOWN
    assert vocabulary.write(vocabulary.decode(ids[:-1])) == "Mild COPD, stable. No COPD."


@given(st.text(alphabet="abX1 .,;:-'!\né", max_size=60))
def test_written_text_reads_back_as_the_same_sentences(text):
    read = well_formed(split_sentences(text))
    vocabulary = Vocabulary(sorted({token for sentence in read for token in sentence}))
    assert split_sentences(vocabulary.write(read)) == read
