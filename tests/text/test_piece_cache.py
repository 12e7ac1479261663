from hypothesis import given
from hypothesis import strategies as st

from medleaf.text.piece_cache import PieceCache
from medleaf.text.scanner import Pieces


def encode(piece):
    return len(piece), ord(piece[0]), 2**64 - ord(piece[-1])


@given(st.lists(st.text("abc1 (", max_size=20), max_size=5), st.sampled_from([1, 4, 1024]))
def test_a_cache_of_any_size_gives_what_it_caches(texts, slots):
    cache = PieceCache(encode, slots)
    for pieces in (Pieces([text]) for text in texts * 2):
        assert list(map(tuple, cache.encode(pieces).tolist())) == list(map(encode, pieces.strings(...)))


def test_a_piece_is_encoded_once():
    calls = []
    cache, pieces = PieceCache(lambda piece: calls.append(piece) or encode(piece), 1), Pieces(["gout gout"])
    cache.encode(pieces), cache.encode(pieces)
    assert calls == ["gout"]
