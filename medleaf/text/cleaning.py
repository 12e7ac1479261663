"""Titles and abstracts as the tagger should see them, without the markup and copyright notices that exports carry."""

import html
import re

_NO_ABSTRACT = {"no abstract", "no abstract available", "abstract not available", "n/a", "#n/a", "na", "nan", "null"}
_ENTITY = re.compile(r"&(?:\w{2,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_ATTRIBUTES = r"""(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""


def without_placeholder(text: str) -> str:
    """Empty if it only says that there is no abstract."""
    return "" if len(text) < 30 and text.strip("[]. ").lower() in _NO_ABSTRACT else text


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
_NOTICE_HINTS = (
    *("©", "opyright", "OPYRIGHT", "(c) ", "(C) ", "Database Record", "ABSTRACT", "All r", "All R", "Published "),
    *("ccess article", "ed under", "permission", "overnment work", "source document", "Thieme"),
)
_YEAR = r"(?:19|20)\d\d\b"
_NOTICE_START = re.compile(
    # Anywhere, unless the sentence goes on: the names of questionnaires carry a ©, and sometimes a year.
    rf"(?:(?:Crown )?(?i:copyright):? ?(?:[©ⓒ]|\([cC]\))|[AÂ]?© ?(?:[A-Z]+,? )?{_YEAR})"
    r"(?! (?:was|were|is|and|to|in|for) |[^().]{0,40}\)[ ,]+[a-z])"
    r"|\[[Cc]opyright(?:\]| &)|(?:\(|Copyright )?Psyc\w+ Database Record|\[The dissertation citations.{0,400}?\]"
    r"|\[(?:ABSTRACT FROM \w+|PUBLICATION ABSTRACT)\]|\(ABSTRACT TRUNCATED|All [Rr]ights [Rr]eserved"
    rf"|\([cC]\) {_YEAR},? (?:Elsevier|Wiley|Published|The Author)"
    # At the start of a sentence.
    rf"|(?:^|(?<=[.?!\])\"”])\s*)\(?(?:©|\([cC]\) (?:The Author|Author\(s\))"
    rf"|(?:Crown )?Copyright:? (?:{_YEAR}|(?:The )?Author|Published|of .{{1,200}} is the property of)"
    r"|This (?:article|work) is (?:protected by copyright|(?:licensed|distributed|published) under)"
    r"|This (?:article )?is (?:an [Oo]pen[- ][Aa]ccess article|a U\.?S\.? [Gg]overnment work)"
    r"|Rep(?:rinted|roduced) (?:by|with) permission|Adapted from the source document|(?:Georg )?Thieme(?:\.| Verlag)"
    # These can also begin an ordinary sentence, such as "Published by WHO, the guideline advises rest."
    rf"|(?P<ambiguous>(?:\([cC]\)|Published) {_YEAR}|(?:Published by|C(?i:opyright):?(?: by)?(?: the)?) [A-Z\d]))"
)
_SECTION = r"(?i:background|introduction|objectives?|purpose|aims?|context|importance)\s?:"
# Scopus can join a notice to the abstract with no full stop or space.
_SENTENCE_END = re.compile(
    rf"[.\]]\)?\s*(?=[A-Z(\[©])|(?:(?<=Ltd)|(?<=Authors)|(?<=Author\(s\)))\s*(?=[A-Z])|(?={_SECTION})|$"
)
_NOTICE_WORDS = re.compile(
    r"copyright|©|rights reserved|licen[cs]e[de]? (?:to|under|by)|licensee|creative ?commons|published by|on behalf of"
    r"|open.access|commercial re-?use|re-?use permitted|public domain|may be abridged|no warranty|government work"
    r"|(?:users|readers) (?:may|should)|is the property of|(?:for|without|rights and) permission|under the terms"
    r"|terms of the licen",
    re.IGNORECASE,
)
_PROSE_WORD = re.compile(r"\b(?!(?:and|the|for|part|trading|of|as|on|de|in)\b)[a-z]{2,}")
_CLAUSE_WORD = re.compile(r"\b(?:is|are|was|were|has|have|[Ww]e|to|that|with|can|may|study)\b")
_FIRST_WORD = re.compile(rf"\b(?:The |An? )?[A-Z][\w-]{{0,40}} (?:\(\w+\) )?(?:{_PROSE_WORD.pattern}|[a-z]+ [a-z\d])")
_SHORT_ENDING = 250


def without_notices(abstract: str) -> str:
    """The abstract without copyright notices and disclaimers. Every character that is kept keeps its offset."""
    if not any(map(abstract.__contains__, _NOTICE_HINTS)):
        return abstract
    kept, end = "", 0
    for notice in _NOTICE_START.finditer(abstract):
        if notice.end() > end and (stop := _notice_end(abstract, notice)):
            kept, end = (kept + abstract[end : notice.start()]).ljust(stop), stop
    return kept + abstract[end:] if end < len(abstract) else kept.rstrip()


def _notice_end(text: str, notice: re.Match[str]) -> int:
    """A notice runs on through the sentences that are legal wording or only names, such as `Karger AG, Basel.`

    The end is 0 if the match is not a notice after all.
    """
    ends = (match.end() for match in _SENTENCE_END.finditer(text, notice.end() - 1))
    end = max(next(ends), notice.end())
    if not _NOTICE_WORDS.search(rest := text[notice.end() : end]):
        if notice["ambiguous"] and len(_PROSE_WORD.findall(rest)) > 2:
            return 0
        if not notice.start() and _CLAUSE_WORD.search(rest) and (first := _FIRST_WORD.search(rest)):
            return notice.end() + first.start()  # it runs into the abstract's first sentence
    if notice.start() and len(text) - notice.end() < _SHORT_ENDING:
        return len(text)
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
