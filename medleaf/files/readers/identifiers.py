"""PMIDs and DOIs, wherever exports put them."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from medleaf.files.fields import Fields

_NUMBER = r"0*([1-9]\d{0,8})\b"
# Cochrane writes PUBMED 12345, Ovid adds a link, and pandas writes 12345.0 in a column that has gaps.
_PMID_PREFIX = r"PUBMED|PMID:?|MEDLINE:|NLM|http\S{,40}pubmed\S{,40}/"
_PMID = re.compile(rf"(?:{_PMID_PREFIX})?\s*{_NUMBER}(?:\.0+|/|\s+\[http.*)?", re.IGNORECASE)
# A spreadsheet's number formats, where they keep every digit and cannot mean anything else.
_FORMATTED = re.compile(r"\d{1,3}([,.'\s])\d{3}\1\d{3}|\d[.,](?:\d{6}E\+0?6|\d{7}E\+0?7)", re.IGNORECASE)
_LABELLED = re.compile(rf"\b(?:PUBMED |PMID:? ?|MEDLINE:){_NUMBER}")
# Zotero's note, or EBSCO's. Within other sentences, a PMID is that of a comment or an erratum.
_IN_NOTE = re.compile(rf"(?:^(?:<p>)?PMID: ?|\bPMID: NLM|^Accession Number:.* PMID: ){_NUMBER}", re.MULTILINE)
_IN_LINK = re.compile(
    r"(?:pubmed\.ncbi\.nlm\.nih\.gov/|ncbi\.nlm\.nih\.gov/pubmed/|\bid=pmid:|_id=info:pmid/"
    # The codes of MEDLINE at Ovid, and at EBSCO.
    rf"|[?&](?:D=(?:med\w*|prem\w*|mesx|pmnm\d*|ppez\w*)|db=(?:cmedm|mnh|md[cl]))&\S{{0,80}}?\bAN=){_NUMBER}"
)
_MEDLINE = re.compile(r"pubmed(?!.?(?:central|not))|medline|\bnlm\b|cmedm|\bmnh\b|\bmd[cl]\b")
_DOI = re.compile(r"\b10\.[\d.]{1,20}/\S+")


def parse_pmid(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)  # full-width digits
    if _FORMATTED.fullmatch(text):
        return re.sub(r"[Ee].*|\D", "", text)
    return match[1] if (match := _PMID.fullmatch(text)) else ""


def parse_doi(text: str) -> str:
    return match[0] if (match := _DOI.search(text)) else ""


def is_from_medline(fields: Fields) -> bool:
    """Embase also names MEDLINE, but gives its own numbers and terms."""
    database = " ".join(fields.peek("database")).lower()
    return "embase" not in database and bool(_MEDLINE.search(database))


def find_pmid(fields: Fields) -> str:
    """A bare accession number is a PMID only where the record's database makes it one. Proxies escape links."""
    return (
        fields.one("pmid", parse_pmid)
        or _search(_LABELLED, fields.peek("accession"))
        or (fields.one("accession", parse_pmid) if is_from_medline(fields) else "")
        or _search(_IN_NOTE, fields.peek("notes"))
        or _search(_IN_LINK, (unquote(link).replace("&amp;", "&") for link in fields.peek("url", "link")))
    )


def _search(pattern: re.Pattern[str], texts: Iterable[str]) -> str:
    return next((match[1] for match in map(pattern.search, texts) if match), "")
