"""Ages that a text states, such as "aged 13 to 17 years", "a 62-year-old" or "mean age 54.3"."""

import math
import re
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

_NUMBER = r"[0-9]{1,3}(?:\.[0-9]+)?(?![0-9]|\.[0-9]| ?%)"
_UNIT = r"(?:years?|yrs?|y|months?|mo|weeks?|days?)\b"
_AGE = re.compile(
    r"(?:(?P<over>[≥>⩾]=?|over|above|at least|older than)|(?P<under>[≤<⩽]=?|under|below|up to|younger than))?\s?"
    rf"(?<![0-9.])(?P<low>{_NUMBER})(?:[- ]?(?P<low_unit>{_UNIT}))?"
    rf"(?:[- ]?(?:[-–—]|to|and)[- ]?(?P<high>{_NUMBER}))?(?:[- ]?(?P<unit>{_UNIT}))?(?P<old>[- ]olds?\b| of age)?"
    r"(?:(?P<upwards>\+(?!/)| (?:or|and) (?:older|over|above))|(?P<downwards> (?:or|and) (?:younger|under)))?"
)
_DIGIT = re.compile("[0-9]")
_LEAD = re.compile(
    r"(?<!gestational )(?<!postmenstrual )\bage[ds]?\b"
    r"(?:[ ,:=(\[]|range[ds]?|ranging|from|between|of|the|patients|participants|subjects|was|were|groups?|±|sd\)?)*\Z"
)
_RANGE_LEAD = re.compile(r"\bage\b.{0,50}[(\[,;] ?range[ ,:=]*\Z")
_AVERAGE = re.compile(r"\b(?:mean|median|average)\b.{0,12}\bage\b[^0-9]*\Z")
_LOWER_CASE = str.maketrans(ascii_uppercase, ascii_lowercase)  # `str.lower` can change a length, and so offsets.
_YEARS_IN = {"y": 1.0, "m": 1 / 12, "w": 1 / 52, "d": 1 / 365}


class Ages(NamedTuple):
    """In years, both ends included. An average says nothing of the youngest and the oldest."""

    low: float
    high: float
    average: bool
    offset: int


def stated_ages(passage: str) -> list[Ages]:
    if not (digit := _DIGIT.search(passage)):
        return []
    passage, found = passage.translate(_LOWER_CASE), []
    for age in _AGE.finditer(passage, max(0, digit.start() - len("younger than "))):
        before, unit = passage[: age.start()], age["unit"] or age["low_unit"]
        # Without such words, a number of years is more likely a duration.
        marked = age["old"] or age["upwards"] or age["downwards"] or "er than" in age[0]
        if not ((unit and marked) or _LEAD.search(before) or (age["high"] and _RANGE_LEAD.search(before))):
            continue
        low = float(age["low"]) * _YEARS_IN[(age["low_unit"] or unit or "y")[0]]
        high = float(age["high"]) * _YEARS_IN[(unit or "y")[0]] if age["high"] else low
        if age["over"] or age["upwards"]:
            high = math.inf
        elif age["under"] or age["downwards"]:
            low, high = 0, high if age["downwards"] else high * 0.99
        if low <= min(high, 120):
            found.append(Ages(low, high, bool(_AVERAGE.search(before)), age.start("low")))
    return found
