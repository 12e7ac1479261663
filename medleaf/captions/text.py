"""Report text as sentences of tokens, and the rules that a served sentence must meet."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby, pairwise

Sentence = tuple[str, ...]
"""Words and inner punctuation, without the final stop."""

STOP = "."
UNK = "<unk>"
"""Stands for a rare word, and for the XXXX that de-identification leaves."""
PUNCTUATION = frozenset(",;:")

_TOKEN = re.compile(r"[^\W_]+(?:(?:[-'/]|(?<=\d)\.(?=\d))[^\W_]+)*|[,;:.!?]")
_ABBREVIATION = re.compile(r"\b(?:dr|vs|approx|e\.g|i\.e|a\.m|p\.m)\.", re.IGNORECASE)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_NEVER_LAST = frozenset(
    "a an the and or but no is are was were be been has have of in on at to for from with without by as than".split()  # noqa: SIM905
)
_TYPOGRAPHY = str.maketrans("’‐‑", "'--")


def split_as_written(text: str) -> list[Sentence]:
    """Sentences in their own letter case. List numbers and punctuation at a sentence's edges are dropped."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = _ABBREVIATION.sub(lambda match: match[0].replace(".", "") + " ", text)
    runs = (_trim(list(run)) for is_stop, run in groupby(_TOKEN.findall(text), key=".!?".__contains__) if not is_stop)
    return [run for run in runs if run and not (len(run) == 1 and run[0].isdecimal() and len(run[0]) < 3)]


def split_sentences(text: str) -> list[Sentence]:
    """Lower-case sentences, the same whether or not the text has capitals or a final stop."""
    return [
        tuple(UNK if "xxxx" in token else token for token in sentence) for sentence in split_as_written(text.lower())
    ]


def clip(sentences: Iterable[Sentence], max_tokens: int) -> list[Sentence]:
    """The first sentences that fit, stops counted. A first sentence that is too long by itself is cut."""
    kept: list[Sentence] = []
    budget = max_tokens
    for sentence in sentences:
        budget -= len(sentence) + 1
        if budget < 0:
            return kept or [sentence[: max_tokens - 1]]
        kept.append(sentence)
    return kept


def well_formed(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The distinct sentences that have no unknown token, repetition or stray punctuation."""
    kept: dict[Sentence, Sentence] = {}
    for sentence in sentences:
        if sentence and UNK not in sentence and sentence == _trim(list(sentence)) and not _has_repetition(sentence):
            kept.setdefault(words(sentence), sentence)
    return list(kept.values())


def garbled(sentence: Sentence) -> bool:
    """Whether a sentence breaks off, as in "Evaluation is", or pairs a word with itself, as in "scar and scar"."""
    tokens = words(sentence)
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return tokens[-1] in _NEVER_LAST or any(first == last and link in ("and", "or") for first, link, last in triples)


def words(sentence: Sentence) -> Sentence:
    return tuple(token for token in sentence if token not in PUNCTUATION)


def clauses(sentence: Sentence) -> list[Sentence]:
    """The runs of words between a sentence's commas, colons and semicolons."""
    return [tuple(run) for is_mark, run in groupby(sentence, key=PUNCTUATION.__contains__) if not is_mark]


def letters(text: str) -> str:
    """What is left of a text without case, spacing and punctuation. Two texts with the same letters are copies."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold())


def tidy_label(label: str) -> str:
    """A label without the spacing, full-width letters and final stop that typing adds. `T1+` and `T1-` stay apart."""
    return " ".join(unicodedata.normalize("NFKC", label).split()).rstrip(". ")


def _trim(tokens: list[str]) -> Sentence:
    """Drop punctuation that does not stand between two words."""
    kept = [
        token
        for before, token in zip([",", *tokens], tokens, strict=False)
        if not (token in PUNCTUATION and before in PUNCTUATION)
    ]
    return tuple(kept[:-1] if kept and kept[-1] in PUNCTUATION else kept)


def _has_repetition(sentence: Sentence) -> bool:
    """Whether a word occurs twice in a row, or a bigram occurs twice."""
    tokens = words(sentence)
    pairs = list(pairwise(tokens))
    phrases = [pair for pair in pairs if pair[1] != "the"]  # "of the ... of the" is ordinary English
    return any(first == second for first, second in pairs) or len(set(phrases)) < len(phrases)
