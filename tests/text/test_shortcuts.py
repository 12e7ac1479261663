"""Each shortcut past a slow regular expression changes no result."""

import re
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.text import ages, layout, normalising

EVERYWHERE = re.compile("")


def joined(*parts):
    return st.lists(st.sampled_from(parts), max_size=10).map("".join)


@settings(max_examples=300)
@given(joined("aged ", "younger than ", "at least ", "≥", " ", "65", "2.5", " to ", " years", "-old", "mean age "))
def test_ages_are_found_from_just_before_the_first_digit(passage):
    with patch.object(ages, "_DIGIT", EVERYWHERE):
        expected = ages.stated_ages(passage)
    assert ages.stated_ages(passage) == expected


@given(joined("dia", "betes", "-", "‐", "\xad", " ", "\n", "\u2009"))
def test_hyphens_are_joined_wherever_the_whole_pattern_matches(text):
    with patch.object(layout, "_SPACED_HYPHEN", EVERYWHERE):
        expected = layout._join_hyphenated(text, lambda word: 0)
    assert layout._join_hyphenated(text, lambda word: 0) == expected


@settings(max_examples=300)
@given(joined("b", "c", "h", "s", "es", "ies", "u"))
def test_a_plural_ending_is_within_the_last_three_letters(word):
    assert normalising.form(word) == normalising._PLURAL.sub(lambda ending: "y" * (ending[0] == "ies"), word)
