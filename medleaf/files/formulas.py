"""Keeping a spreadsheet from running a CSV file's text as a formula, and undoing that when the file is read."""

import re
from functools import cache

# Text that already has apostrophes there gets one more, so that removing one always restores it.
_AT_START = r"(?='*(?:\s*[=+\-@＝＋－＠]|[\t\r]))"
_AFTER = r"""(?<=[{cuts}]){mark}(?='*"*(?:[=@]|[-+][^{cuts}]*(?:[A-Za-z]\d*\(|[|!])))"""
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # how EBSCO keeps a number's leading zeros


@cache
def _formulas(separator: str, mark: str) -> re.Pattern[str]:
    """Excel cuts a file at the separator of its user's country, and at each line break, whether quoted or not."""
    cuts = [r";\t\r\n", r",\r\n"] if separator == ";" else [r";\t\r\n"]
    return re.compile("|".join([rf"\A{mark}{_AT_START}", *(_AFTER.format(cuts=each, mark=mark) for each in cuts)]))


def protected(cell: str, separator: str) -> str:
    """With an apostrophe wherever a formula could begin."""
    return cell if _NUMBER.fullmatch(cell) else _formulas(separator, "").sub("'", cell)


def unprotected(cell: str, separator: str) -> str:
    if text := _TEXT_FORMULA.fullmatch(cell):
        return text[1]
    return _formulas(separator, "'").sub("", cell) if "'" in cell else cell
