"""Titles and abstracts as the tagger should see them, without the markup and copyright notices that exports carry."""

import html
import re

_ENTITY = re.compile(r"&(?:\w{2,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_ATTRIBUTES = r"""(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""


def _tags(names: str) -> re.Pattern[str]:
    """Only known names count as tags, so that `p<0.05 and age>65` survives."""
    return re.compile(rf"</?(?:\w+:)?(?:{names}){_ATTRIBUTES}", re.IGNORECASE)


_MATH = r"math|m(?:[inos]|row|text|space|frac|sqrt|root|style|fenced|over|under|underover|sub|sup|subsup|multiscripts)"
_MATH += r"|mprescripts|none|mpadded|mtable|mtr|mtd|semantics"
_JATS = r"sc|italic|bold|underline|ext-link|inline-formula|tex-math|named-content|styled-content|xref"
_TABLE = r"table|thead|tbody|t[rdh]"
_INLINE = _tags(rf"[abiu]|em|strong|sub|sup|inf|span|font|small|scp|ovl|{_JATS}|{_MATH}")
_BLOCK = _tags(rf"p|br|div|h[1-6]|ul|ol|li|sec|title|list|list-item|abstract|AbstractText|DispFormula|{_TABLE}")
_LABEL_END = re.compile(r":?</(?:h[1-6]|(?:jats:)?title)>", re.IGNORECASE)
_EXPONENT = re.compile(r"(?<=\d)<(?:jats:)?sup>(?=[-+−–]?\d)", re.IGNORECASE)
_MATH_INDENT = re.compile(rf"(?<=>) (?=</?(?:mml:)?(?!math )(?!math>)(?:{_MATH})[ />]|</(?:mml:)?math>)")
_MATH_SOURCE = re.compile(r"<(?:mml:)?annotation\b[^<>]*>[^<]*</(?:mml:)?annotation>")

# Every notice holds one of these, and looking for them is far quicker than the pattern below.
_NOTICE_HINTS = ("©", "opyright", "(c) ", "(C) ", "(Psyc", "ABSTRACT", "All r", "All R", "Published ", "ccess article")
_YEAR = r"(?:19|20)\d\d\b"
_NOTICE_START = re.compile(
    # Anywhere. A bare © is not enough, as the names of questionnaires carry one.
    rf"(?:(?:Crown )?[Cc]opyright:? ?(?:©|\([cC]\))|[AÂ]?© ?(?:[A-Z]+,? )?{_YEAR}|\[copyright\]"
    r"|\(Psyc\w+ Database Record"
    r"|\[(?:ABSTRACT FROM \w+|PUBLICATION ABSTRACT)\]|\(ABSTRACT TRUNCATED|All [Rr]ights [Rr]eserved)"
    # At the start of a sentence.
    rf"|(?:^|(?<=[.?!\])])\s*)\(?(?:©|\([cC]\) (?:{_YEAR}|The Author|Author\(s\))|Published (?:{_YEAR}|by [A-Z])"
    rf"|(?:Crown )?Copyright:? (?:{_YEAR}|(?:The )?Author|Published|of .{{1,200}} is the property of)"
    r"|This article is protected by copyright|This is an [Oo]pen[- ][Aa]ccess article)"
)
_SECTION = r"(?i:background|introduction|objectives?|purpose|aims?|context|importance)\s?:"
# Scopus can join a notice to the abstract with no full stop or space.
_SENTENCE_END = re.compile(rf"[.\]]\)?\s*(?=[A-Z(\[©])|(?<=Ltd)\s*(?=[A-Z])|(?={_SECTION})|$")
_NOTICE_WORDS = re.compile(
    r"copyright|©|rights reserved|licen[cs]e[de]? (?:to|under|by)|licensee|creative ?commons|published by|on behalf of"
    r"|open.access|re-?use|public domain|may be abridged|no warranty|(?:users|readers) (?:may|should)|government work"
    r"|is the property of",
    re.IGNORECASE,
)
_PROSE_WORD = re.compile(r"\b(?!(?:and|the|for|part|trading|of|as|on|de|in)\b)[a-z]{2,}")
_SHORT_ENDING = 250


def without_notices(abstract: str) -> str:
    """The abstract without copyright notices and disclaimers. Every character that is kept keeps its offset."""
    if not any(hint in abstract for hint in _NOTICE_HINTS):
        return abstract
    kept, end = "", 0
    while notice := _NOTICE_START.search(abstract, end):
        kept += abstract[end : notice.start()]
        end = _notice_end(abstract, notice)
        kept = kept.ljust(end)
    return kept + abstract[end:] if end < len(abstract) else kept.rstrip()


def _notice_end(text: str, notice: re.Match[str]) -> int:
    """A notice runs on through the sentences that are legal wording or only names, such as `Karger AG, Basel.`"""
    if notice.start() and len(text) - notice.end() < _SHORT_ENDING:
        return len(text)
    ends = (match.end() for match in _SENTENCE_END.finditer(text, notice.end() - 1))
    end = max(next(ends), notice.end())
    for following in ends:
        sentence = text[end:following]
        if _PROSE_WORD.search(sentence) and not _NOTICE_WORDS.search(sentence):
            break
        end = following
    return end


def plain_text(text: str) -> str:
    """One line of text, as `medleaf.pubmed.xml` would give it for the same words and markup."""
    text = " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\0", " ").split())
    if "<" not in text:
        return text
    text = _MATH_INDENT.sub("", _MATH_SOURCE.sub("", text))
    text = _LABEL_END.sub(": ", _EXPONENT.sub("^", text))
    return " ".join(_BLOCK.sub(" ", _INLINE.sub("", text)).split())
