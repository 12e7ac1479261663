"""The record that every reader of reports gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from medleaf.captions.findings import FINDINGS
from medleaf.captions.text import split_sentences

Split = Literal["train", "valid", "test"]
SPLITS: tuple[Split, ...] = ("train", "valid", "test")


@dataclass(frozen=True, slots=True)
class Report:
    """`caption` is the findings or, failing those, the impression. `impression` is set only if there are both."""

    caption: str
    impression: str
    label: str
    split: Split
    mesh: tuple[str, ...] = ()
    """Open-i's major terms, such as `Cardiomegaly/mild`. Only evaluation reads them."""

    @classmethod
    def of(cls, findings: str, impression: str, label: str, number: int, mesh: Iterable[str] = ()) -> "Report":
        """The number's last digit decides the split: 0 is for testing and 1 for validation."""
        texts = [" ".join(text.split()) for text in (findings, impression) if split_sentences(text)]
        caption, rest = [*texts, "", ""][:2]
        split: Split = "test" if number % 10 == 0 else "valid" if number % 10 == 1 else "train"
        return cls(caption, rest, label, split, tuple(filter(None, map(str.strip, mesh))))

    def is_coded(self, finding: str) -> bool:
        """Whether the report's own MeSH codes name a finding."""
        terms = [{part.strip() for part in term.split("/")} for term in self.mesh]
        return any(term.issuperset(code.split("/")) for code in FINDINGS[finding].mesh for term in terms)

    @property
    def text(self) -> str:
        return f"{self.caption} . {self.impression}"
