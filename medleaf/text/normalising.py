"""Normalises one word, so that an abstract's spelling matches MeSH's.

Checkpoints hold hashes of what these functions return: a change here is a change of checkpoint format.
"""

import re
import threading
import unicodedata

import Stemmer
from xxhash import xxh3_64_hexdigest

STOP_WORDS = frozenset(
    "a also an and are as at be been by for from had has have in is it its of on or than that the their these this to "  # noqa: SIM905
    "was were which with".split()
)

_GREEK = {
    code: f" {unicodedata.name(chr(code)).split()[-1].lower().replace('lamda', 'lambda')} "
    for code in range(ord("α"), ord("ω") + 1)
}
_BRITISH = [
    (re.compile(pattern), american)
    for pattern, american in (("[ao]e(?=..)", "e"), ("(?<=..)our", "or"), (r"(?<=...)is(?=ed$|ing$|ation)", "iz"))
]
_ANY_BRITISH = re.compile("[ao]e|our|is[eia]")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_PLURAL = re.compile(r"(?<=..)ies$|(?<=ss|sh|ch)es$|(?<=..[^sui])s$")
_PARTS = re.compile(r"\d+|[^\W\d]+")

# MeSH names organs by noun and every tumour a neoplasm. Authors do neither.
_SAME_CONCEPT = {
    "cancer": "neoplasm", "tumor": "neoplasm", "malignancy": "neoplasm",
    "renal": "kidney", "hepatic": "liver", "cardiac": "heart", "pulmonary": "lung", "cerebral": "brain",
    "gastric": "stomach", "cutaneous": "skin", "ocular": "eye", "nasal": "nose", "pancreatic": "pancreas",
    "ovarian": "ovary", "uterine": "uterus", "esophageal": "esophagus", "aortic": "aorta", "bacterial": "bacteria",
    "viral": "virus", "fetal": "fetus", "dietary": "diet", "mouse": "mice", "murine": "mice", "children": "child",
    "ii": "2", "iii": "3", "iv": "4",
}  # fmt: skip

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()  # PyStemmer's objects are not thread-safe.


def plain(word: str) -> str:
    """Lower case, without accents or soft hyphens, and with Greek letters spelt out between spaces."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.replace("\xad", "")).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(_GREEK)


def form(word: str) -> str:
    """What the encoder sees of a `plain` word: singular and American, or the range that a number falls in."""
    if word.endswith("%"):
        return "#%"
    if word[:1].isdigit() and _NUMBER.fullmatch(word):
        return _number_range(float(word))
    word = word.replace(" ", "")
    if _ANY_BRITISH.search(word):
        for british, american in _BRITISH:
            word = british.sub(american, word)
    if not word.endswith("s"):
        return word
    plural = _PLURAL.search(word, max(0, len(word) - 3))
    return word[: plural.start()] + "y" * (plural[0] == "ies") if plural else word


def stems(word: str, its_form: str = "") -> list[str]:
    """What term matching sees of a `plain` word. Letters and digits part, so IL6 meets IL-6, and TGFβ TGF-beta."""
    if word.isalpha():
        parts = [its_form or form(word)]
    else:
        parts = [one if one.isdigit() else form(one) for one in _PARTS.findall(word)]
    with _stemmer_lock:
        return [part if part.isdigit() else _stemmer.stemWord(_SAME_CONCEPT.get(part, part)) for part in parts]


def stemmer_digest(words: list[str]) -> str:
    """Changes if another release of PyStemmer stems any of these words differently."""
    with _stemmer_lock:
        return xxh3_64_hexdigest("\n".join(_stemmer.stemWords(words)).encode())


def _number_range(value: float) -> str:
    """Fine enough to tell MeSH's age groups apart."""
    if value < 10 and not value.is_integer():
        return "#0.x" if value < 1 else "#x.x"
    if value < 20:
        return f"#{int(value)}"
    if value < 100:
        return f"#{int(value) // 5 * 5}s"
    if 1800 <= value < 2050:
        return f"#{int(value) // 10 * 10}s"
    return "#100s" if value < 1000 else "#1000s"
