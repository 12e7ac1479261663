import re

from hypothesis import given, settings
from hypothesis import strategies as st

from medleaf.text.scanner import Pieces

PIECE = re.compile(
    r"\d{1,20}(?:\.\d{1,20})?(?: ?%|\b)|\w[\w\u0300-\u036f\xad]{0,59}|[(,;]|[.?!](?=[\s:]+[A-Z])|['’]s\b|</?[a-z]{1,6}>"
    r"|&(?:amp|lt|gt|quot|apos|nbsp|#\w{1,6});"
)
PARTS = [*"aAs1٣².?:,;(%'’</>&#_é\xad\u0301\n\0\ud800", " ", " ", "amp", "nbsp", "&lt;", "<sup>", "x" * 30, "9" * 10]
fields = st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join) | st.text(max_size=12), max_size=6)


@settings(max_examples=1000)
@given(fields)
def test_the_pieces_are_those_of_a_regular_expression(fields):
    pieces = Pieces(fields)
    field = pieces.field_starts.searchsorted(pieces.spans[:, 0], "right") - 1
    found = [pieces.strings(field == at) for at in range(len(fields))]
    assert found == [PIECE.findall(field) for field in fields]
    hashed = set(zip(pieces.strings(...), pieces.hash.tolist(), strict=True))
    assert len(hashed) == len(set(pieces.strings(...))) == len(set(pieces.hash))


def test_every_character_has_the_class_that_python_gives_it():
    text = "".join(f"{chr(code)}.5 a{chr(code)} .{chr(code)}A " for code in range(0x20000))
    assert Pieces([text]).strings(...) == PIECE.findall(text)
