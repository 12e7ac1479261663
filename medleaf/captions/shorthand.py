"""Reads what users type: abbreviations, British spellings, lists and line breaks."""

import re
import unicodedata
from importlib.resources import files

from medleaf.captions.text import Sentence, garbled, split_sentences

_LINES = (files(__package__) / "abbreviations.txt").read_text(encoding="utf-8").splitlines()
_EXPANSIONS = {short: long for line in _LINES for shorts, long in [line.split(" = ")] for short in shorts.split("|")}
"""A model-written list of the abbreviations of chest radiology, each with the words that reports use for it."""

_SHORTHAND = re.compile(
    rf"(?<![\w'-])(?:{'|'.join(map(re.escape, sorted(_EXPANSIONS, key=len, reverse=True)))})(?![\w'-])"
)
_SYMBOLS = (
    (r"(?m)^\s*(?:\d{1,2}[.)](?!\d)|[-*•])", "."),
    (r"(?m)(?:^|(?<=[.,;:] ))(?:findings|impression|imp|conclusion|cxr)\s*:(?= *\w+ \w|\s*$)", "."),
    (r"\b([lr])\s*>\s*([lr])\b", r"\1 greater than \2"),
    (r"(?<=\d)(?=[cm]m\b)", " "),
    (r"(?<![\w?])\?(?= ?\w)", " possible "),
    (r"\+/-", " or "),
    (r" [&+] ", " and "),
    (r" [-–—] ", " : "),
    ("↑", " increased "),
    ("↓", " decreased "),
)
_WRAPPED_CHARS = 50


def read_note(text: str) -> list[Sentence]:
    """Sentences as a report would spell them. Letter case and a final stop make no difference."""
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, replacement in _SYMBOLS:
        text = re.sub(pattern, replacement, text)
    text = "".join(line + (" " if _runs_on(line) else " . ") for line in text.splitlines())
    text = _SHORTHAND.sub(lambda match: _EXPANSIONS[match[0]], text)
    return split_sentences(re.sub(r"(?<=[a-z]{2})/(?=[a-z]{2})(?!or\b)", " or ", text))


def _runs_on(line: str) -> bool:
    """Whether a line was wrapped in mid-sentence. Otherwise its end is a full stop."""
    last = split_sentences(line)[-1:]
    return len(line) >= _WRAPPED_CHARS or line.rstrip().endswith((",", ":")) or any(map(garbled, last))
