"""A rule-based labeller in the manner of NegEx: which findings a sentence asserts, hedges or denies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from medleaf.captions.text import Sentence


@dataclass(frozen=True)
class Finding:
    """Patterns match lower-case tokens joined by spaces."""

    mesh: tuple[str, ...]
    """Open-i's codes for it: a heading, a qualifier or both."""
    terms: str
    hints: str = ""
    """Words that suggest it without asserting it."""
    normal: str = ""
    """Statements that deny it without naming it."""


_HEART = r"(?:heart|cardiac|cardio ?mediastinal)"
_LINK = r"(?: (?:size|silhouette|shadow|contours?|is|are|remains?|appears?|again|still|now|not|borderline|mild|\w+ly))*"
_CLEAR = r"clear(?: \w+){0,2} lungs?|lungs?.{0,60} clear"
_NOT_ACUTE = (
    r"(?:no|without|negative for)(?: \w+){0,3} (?:acute|active)(?: cardio\w*| pulmonary| intrathoracic| or \w+)*"
    r" (?:disease|process|findings?|abnormalit\w+)"
)
_AIRSPACE = rf"{_CLEAR}|{_NOT_ACUTE}"
_PLEURA = rf"(?:pleural spaces?|costophrenic \w+) (?:are|is) (?:clear|sharp|normal)|{_NOT_ACUTE}"
_INFLATION = r"(?:normally|well|adequately)[ -](?:inflated|expanded)|normal lung volumes?|lung volumes? \w+ normal"


def _is_normal(part: str) -> str:
    gap = r"(?:(?!enlarg|large|tortu|calcif|degenerat|with\b).)"
    return rf"{part}{gap}{{0,90}} (?:normal|unremarkable)|(?:normal|unremarkable) {gap}{{0,40}}{part}"


_BONES = _is_normal(r"(?:bones|bony|osseous|skeletal|spine)")
_AORTA = _is_normal("aort")

FINDINGS = {
    "airspace disease": Finding(("Airspace Disease",), r"air ?space disease", r"air ?space \w+", _AIRSPACE),
    "atelectasis": Finding(("Pulmonary Atelectasis",), "atelectas[ie]s", "atelectatic|collapsed?", _CLEAR),
    "atherosclerosis": Finding(
        ("Atherosclerosis",),
        r"atherosclero\w+",
        r"(?:aortic|vascular) calcif\w+|calcif\w+(?: \w+){0,3} aort\w+",
        _AORTA,
    ),
    "cardiomegaly": Finding(
        ("Cardiomegaly", "Cardiac Shadow/enlarged"),
        rf"cardiomegaly|(?:heart|cardiac){_LINK} (?:enlarged|enlargement|large)"
        r"|(?:enlarged|enlargement of(?: the)?) (?:heart|cardiac)",
        rf"{_HEART}.{{0,40}} (?:enlarge\w+|borderline|prominent)"
        rf"|(?:borderline|enlarge\w+|prominen\w+).{{0,20}} {_HEART}",
        _is_normal(_HEART),
    ),
    "catheter": Finding(("Catheters, Indwelling",), "catheters?|picc|central (?:venous )?line", "lines?|tip|port"),
    "consolidation": Finding(("Consolidation",), "consolidations?", "consolidat(?:ing|ive|ed)", _AIRSPACE),
    "degenerative change": Finding(
        ("degenerative",), r"degenerative(?: changes?| disease)?", r"spondylosis|osteophytes?|arthriti\w+", _BONES
    ),
    "elevated diaphragm": Finding(
        ("Diaphragm/elevated",),
        r"elevat\w+(?: \w+){0,4} (?:hemi)?diaphragms?|(?:hemi)?diaphragm(?: \w+){0,2} elevat\w+",
        "eventration|elevat(?:ed|ion)",
    ),
    "emphysema": Finding(
        ("Emphysema", "Pulmonary Emphysema"),
        "(?<!subcutaneous )emphysema(?:tous)?",
        "emphysema|copd|chronic obstructive|bull(?:ae|ous)",
    ),
    "fracture": Finding(
        ("Fractures, Bone",),
        "fractures?",
        "fractured|(?:wedge|compression) deformit(?:y|ies)",
        rf"{_BONES}|(?:bones|bony|osseous|skeletal).{{0,40}} intact|no acute(?: \w+)? (?:bony|bone|osseous)",
    ),
    "granuloma": Finding(("Calcified Granuloma", "Granuloma"), "granuloma(?:s|ta)?", "granulomatous"),
    "hiatal hernia": Finding(("Hernia, Hiatal",), "hiat(?:al|us) hernias?", "hernia"),
    "hyperinflation": Finding(
        ("Lung/hyperdistention",), r"hyper-?(?:inflat|expan|aerat)\w+", r"hyperlucent|flatten\w+", _INFLATION
    ),
    "infiltrate": Finding(("Infiltrate",), "infiltrates?", "infiltration", _AIRSPACE),
    "low lung volumes": Finding(
        ("Lung/hypoinflation",),
        r"(?:low|diminished|decreased) lung volumes?|lung volumes (?:are|remain)(?: \w+ly)? low|hypo-?inflat\w+",
        r"hypoventilat\w+|low volumes?|volumes (?:are )?(?:diminished|decreased)",
        _INFLATION,
    ),
    "nodule": Finding(("Nodule",), "(?:(?:lung|pulmonary) )?nodules?", "nodular(?:ity)?|mass(?:es)?", _CLEAR),
    "opacity": Finding(("Opacity",), "opacit(?:y|ies)|opacification", "densit(?:y|ies)", _CLEAR),
    "pleural effusion": Finding(
        ("Pleural Effusion",),
        "(?:pleural )?(?<!pericardial )(?<!joint )effusions?|pleural fluid",
        "effusions?|fluid|blunt(?:ed|ing)",
        rf"{_PLEURA}|{_CLEAR}",
    ),
    "pneumonia": Finding(("Pneumonia",), "pneumonias?", "infecti(?:on|ous)|pneumonitis", _AIRSPACE),
    "pneumothorax": Finding(("Pneumothorax",), "pneumothora(?:x|ces)", "pleural air", _PLEURA),
    "pulmonary congestion": Finding(
        ("Pulmonary Congestion",),
        "(?:(?:pulmonary|vascular) )*congestion",
        "engorge(?:d|ment)|vascular prominence|cephalization",
        rf"{_is_normal('vascula')}|{_NOT_ACUTE}",
    ),
    "pulmonary edema": Finding(("Pulmonary Edema",), "(?:pulmonary )?o?edema", "heart failure|chf", _AIRSPACE),
    "scarring": Finding(("Cicatrix",), "scar(?:s|ring)?", "fibro(?:sis|tic)", _CLEAR),
    "scoliosis": Finding(("Scoliosis",), "(?:dextro|levo)?scoliosis", r"\w*(?:scoliotic|curvature)", _BONES),
    "tortuous aorta": Finding(
        ("tortuous",),
        r"tortu\w+(?: [\w,]+){0,6} aorta|aort\w+(?: [\w,]+){0,5} tortu\w+",
        r"tortu\w+|unfold\w+|ecta(?:sia|tic)",
        _AORTA,
    ),
}

KINDS_OF = {
    "opacity": frozenset({"airspace disease", "consolidation", "infiltrate"}),
    "airspace disease": frozenset({"consolidation"}),
}
"""To exclude a finding is to exclude its kinds."""
OPPOSITES = frozenset({"hyperinflation", "low lung volumes"})
_AIRSPACE_FINDINGS = frozenset({"airspace disease", "consolidation", "infiltrate", "opacity", "pneumonia"})
"""Reports use these loosely for one another, so to deny one and assert another reads as a contradiction."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern or '(?!)'})\b")


_PATTERNS = {name: tuple(map(_words, (each.terms, each.hints, each.normal))) for name, each in FINDINGS.items()}
_CLAUSE_END = re.compile(
    r";|\b(?:but|however|(?:al)?though|except|aside from|other than|(?=there (?:is|are)\b))"
    r"|(?:,|\bwith) (?=(?:an? )?(?:mild|moderate|small|minimal|trace|tiny|stable|left|right|bi\w+)\b)(?!.* or )"
)
_NEGATION = _words(
    r"(?:no|not|without)(?!(?: \w+ly| significant| interval| be)* (?:changed?|increase|excluded?|ruled))"
    r"|nor|neither|negative for|(?:free|clear|absence) of"
)
_NEGATION_AFTER = _words(r"not(?: \w+ly| well)? (?:seen|identified|present|visualized|appreciated|evident)|absent")
_EITHER = "or|versus|vs"
_GONE = r"resol(?:ved|ving|ution)|remov(?:ed|al)|cleared|clearing|no longer"
_DOUBT = r"(?:exclude|suspect|favor|question|consider|detect)\w*|ruled? out|possible|differential"
_HEDGE = _words(
    rf"{_EITHER}|{_GONE}|{_DOUBT}|may|might|could|would|can|cannot|if|possibly|likely|borderline|equivocal|history"
    r"|(?:probabl|presum|suggest|suspicio|concern|represent|reflect|evaluat|correlat|recommend)\w*"
    r"|(?:consistent|compatible) with|apparent|previous(?:ly)?"
)
_HEDGE_AFTER = re.compile(rf"^(?: \w+)? (?:{_EITHER})\b|^(?:(?!, ).)*\b(?:{_GONE}|{_DOUBT})\b")
_NORMAL_STUDY = _words(r"(?:normal|negative|unremarkable) (?:chest|exam|study)")
_SIZES = frozenset("trace tiny minimal small mild moderate large severe marked borderline".split())  # noqa: SIM905
_NEEDS_CONTEXT = _words("this|these|it|which|otherwise|also|additional(?:ly)?|other|no|not|without|negative|normal|ct")


@dataclass(frozen=True, slots=True)
class Mentions:
    asserted: frozenset[str] = frozenset()
    possible: frozenset[str] = frozenset()
    """Asserted, hedged, hinted at or said to have resolved: mentioned, and not denied."""
    denied: frozenset[str] = frozenset()

    def __or__(self, other: "Mentions") -> "Mentions":
        return Mentions(self.asserted | other.asserted, self.possible | other.possible, self.denied | other.denied)

    @property
    def contradictory(self) -> bool:
        """Errs towards yes: it ignores side and size, so "No large effusion" contradicts "Small left effusion"."""
        denied = self.denied
        if not denied.isdisjoint(_AIRSPACE_FINDINGS):
            denied |= _AIRSPACE_FINDINGS
        return not denied.isdisjoint(self.possible) or self.possible >= OPPOSITES


def mentions(sentences: Iterable[Sentence]) -> Mentions:
    found = Mentions()
    for sentence in sentences:
        found |= sentence_mentions(sentence)
    return found


@lru_cache(maxsize=4096)
def sentence_mentions(sentence: Sentence) -> Mentions:
    asserted: set[str] = set()
    possible: set[str] = set()
    denied: set[str] = set()
    for clause in _CLAUSE_END.split(_text(sentence)):
        unqualified = "otherwise" not in clause
        for name, (terms, hints, normal) in _PATTERNS.items():
            if unqualified and normal.search(clause):
                denied.add(name)
            named = list(terms.finditer(clause))
            for match in named or hints.finditer(clause):
                before, after = clause[: match.end()], clause[match.end() :]
                if _NEGATION.search(before) or _NEGATION_AFTER.search(after):
                    denied.add(name)
                    continue
                possible.add(name)
                if named and not _HEDGE.search(before) and not _HEDGE_AFTER.search(after):
                    asserted.add(name)
        if unqualified and _NORMAL_STUDY.search(clause):
            denied.update(FINDINGS)
    return Mentions(frozenset(asserted), frozenset(possible), frozenset(denied))


@lru_cache(maxsize=4096)
def plainly_asserted(sentence: Sentence) -> frozenset[str]:
    """The findings of a sentence that stands alone and has no negation or hedge, so that no scope is in doubt."""
    text, found = _text(sentence), sentence_mentions(sentence)
    return frozenset() if found.denied or _HEDGE.search(text) or _NEEDS_CONTEXT.search(text) else found.asserted


def sizes(sentence: Sentence) -> frozenset[str]:
    return _SIZES.intersection(word.removesuffix("ly") for word in sentence)


def is_term_for(name: str, words: str) -> bool:
    return bool(_PATTERNS[name][0].fullmatch(words))


def _text(sentence: Sentence) -> str:
    return " ".join(sentence).replace("and/or", "or").replace("/", " or ").replace(" ,", ",")
