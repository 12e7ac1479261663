"""Removes what depends on how a text was exported, not on its subject. Every character keeps its offset."""

import re
from collections.abc import Callable

from medleaf.article import Article
from medleaf.text.cleaning import without_notices, without_placeholder

SOFT_HYPHEN = "\xad"
_MOST_METADATA_CHARS = 1000

_LABEL = re.compile(
    r"(?:^|(?<=[.?!)\]%\d]\s)|(?<=\s\s)|(?<=\n))(?:[A-Z][A-Z ,/&()-]{3,60}|AIM"
    r"|(?:Background|Introduction|Objective|Aim|Purpose|Method|Materials and [Mm]ethod|Result|Conclusion)s?)\Z"
)
# Capitals before a colon are acronyms, as in "PTSD: a review", unless they are a longer phrase or name a section.
_SECTION = re.compile(
    r"\w{6}.* | .*\w{6}"
    r"|\b(?:abstract|aims?\b|analys|approach|backgr|cases?\b|conclu|context|data\b|design|diagnos|discuss|evidence"
    r"|expos|finding|funding|goal|highlight|hypothes|impact|implicat|importance|interpret|intervent|introduct|lesson"
    r"|limitat|material|measure|method|motivat|object|observat|outcome|participant|patient|perspective|populat|problem"
    r"|procedure|purpose|question|rationale|recommend|registrat|relevance|result|sample|setting|significan|subject"
    r"|summary|unlabel)",
    re.IGNORECASE,
)
_LINE_END_HYPHEN = re.compile(r"[-‐\xad]\s{1,8}(?=([a-z]{2,30}))")
_SPACED_HYPHEN = re.compile(r"-\s")
_LAST_WORD = re.compile(r"[^\W\d_]{2,30}\Z")

WordRank = Callable[[str], int]
"""A word's place among the known words, most frequent first; past them all if it is unknown."""


def fields_to_read(article: Article, word_rank: WordRank | None = None) -> tuple[str, str, str, str]:
    """The title, abstract, keywords and journal, as `tokenize_all` takes them."""
    title, abstract = without_placeholder(article.title), without_placeholder(article.abstract)
    abstract = _without_labels(without_notices(abstract))
    if word_rank:
        title, abstract = _join_hyphenated(title, word_rank), _join_hyphenated(abstract, word_rank)
    # Each keyword is a sentence, so that no term is matched across two.
    keywords = ". ".join(word[:1].upper() + word[1:] for word in article.keywords)
    return title, abstract, keywords[:_MOST_METADATA_CHARS], article.journal[:_MOST_METADATA_CHARS]


def _without_labels(abstract: str) -> str:
    parts = abstract.split(":")
    for index, part in enumerate(parts[:-1]):
        if (label := _LABEL.search(part, max(0, len(part) - 64))) and _SECTION.search(label[0]):
            parts[index] = part[: label.start()].ljust(len(part))
    return ":".join(parts)


def _join_hyphenated(text: str, word_rank: WordRank) -> str:
    """Replace a line-end hyphen and its line break with soft hyphens, which the tokeniser reads through.

    The halves are joined if that gives a word more frequent than one of them, or if none of the three is known. So the
    hyphen stays in "double- blind".
    """

    def join(hyphen: re.Match[str]) -> str:
        first = _LAST_WORD.search(text, max(0, hyphen.start() - 30), hyphen.start())
        if first and hyphen[0][0] != SOFT_HYPHEN:
            halves, joined = (word_rank(first[0]), word_rank(hyphen[1])), word_rank(first[0] + hyphen[1])
            if not (joined < max(halves) or joined == min(halves)) or hyphen[1] in ("and", "or", "to", "versus"):
                return hyphen[0]
        return SOFT_HYPHEN * len(hyphen[0]) if first else hyphen[0]

    # A pattern that begins with one literal character is searched for ten times as fast.
    return (
        _LINE_END_HYPHEN.sub(join, text) if _SPACED_HYPHEN.search(text) or "‐" in text or SOFT_HYPHEN in text else text
    )
