"""The options that choose among an article's tags. Importing this does not import torch."""

from collections.abc import Iterable
from dataclasses import dataclass

from medleaf.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class TagOptions:
    limit: int | None = None
    threshold: float | None = None
    """By default, the model's own."""
    branches: tuple[str, ...] = ()
    """Only headings at or below these tree numbers, such as `C` or `C04.588`."""
    exclude: tuple[str, ...] = ()
    """Headings to leave out, each a UI, a name, or a tree number that stands for all at or below it."""
    check_tags: bool = True
    explain: bool = False

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise InputError("limit must be 1 or more")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError("threshold must be between 0 and 1")
        object.__setattr__(self, "branches", _strings(self.branches))
        object.__setattr__(self, "exclude", _strings(self.exclude))


def _strings(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
