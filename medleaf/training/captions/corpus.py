"""Labelled reports, split for training, from whichever kind of file holds them."""

import hashlib
import json
import tarfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from medleaf.errors import InputError, TooLargeError, TrainingError
from medleaf.files.source import Source, open_source
from medleaf.training.captions.openi import OPENI_LABELS, read_archive
from medleaf.training.captions.report import SPLITS, Report, Split
from medleaf.training.captions.table import read_table

MAX_REPORTS = 1_000_000
MAX_REPORT_CHARS = 100_000
MAX_LABELS = 100
_FEWEST_TO_TRAIN = 100
_FEWEST_TO_VALIDATE = 10
_FEWEST_PER_LABEL = 5


@dataclass(frozen=True)
class Corpus:
    """`empty` counts the records that were left out for having no text."""

    name: str
    reports: list[Report]
    empty: int = 0

    def part(self, split: Split) -> list[Report]:
        return [report for report in self.reports if report.split == split]

    @cached_property
    def train(self) -> list[Report]:
        return self.part("train")

    @cached_property
    def valid(self) -> list[Report]:
        return self.part("valid")

    @cached_property
    def labels(self) -> tuple[str, ...]:
        found = {report.label for report in self.reports} - {""}
        return OPENI_LABELS if found == set(OPENI_LABELS) else tuple(sorted(found, key=str.casefold))

    @cached_property
    def fingerprint(self) -> str:
        learnt = [(report.caption, report.impression, report.label, report.split) for report in self.reports]
        return hashlib.sha256(json.dumps(learnt).encode()).hexdigest()

    def summary(self) -> dict[str, Any]:
        """For the manifest: counts, and no text."""
        return {
            "source": self.name,
            "fingerprint": self.fingerprint,
            "reports": {split: len(self.part(split)) for split in SPLITS},
            "labels": dict(Counter(report.label for report in self.train if report.label)),
        }

    def require_trainable(self, *, by_label: bool) -> None:
        if len(self.train) < _FEWEST_TO_TRAIN or len(self.valid) < _FEWEST_TO_VALIDATE:
            raise TrainingError(
                f"{self.name} gives {len(self.train)} reports to train on and {len(self.valid)} to validate on; "
                f"at least {_FEWEST_TO_TRAIN} and {_FEWEST_TO_VALIDATE} are needed"
            )
        if by_label:
            self._require_labels()

    def _require_labels(self) -> None:
        if not 2 <= len(self.labels) <= MAX_LABELS:
            raise TrainingError(
                f"{self.name} has {len(self.labels):,} different labels, and a conditional model needs from 2 to "
                f"{MAX_LABELS}: check the `label` column, or train with --unconditional"
            )
        if unlabelled := [report.caption for report in self.reports if not report.label]:
            raise TrainingError(
                f"{len(unlabelled):,} of the reports in {self.name} have no label, the first {unlabelled[0][:40]!r}: "
                "label them, or train with --unconditional"
            )
        counts = Counter(report.label for report in self.train)
        if rare := [
            f"{label[:40]!r} has {counts[label]}" for label in self.labels if counts[label] < _FEWEST_PER_LABEL
        ]:
            raise TrainingError(
                f"each label needs {_FEWEST_PER_LABEL} reports in the training split, but {', '.join(rare[:10])}: "
                "correct, merge or remove such labels"
            )


def read_corpus(path: Path, encoding: str | None = None) -> Corpus:
    """Read Open-i's archive, the common CSV of it, or a table of text and label."""
    reports, empty = [], 0
    with open_source(path, encoding=encoding) as source:
        for report in _read(source):
            if report.caption:
                reports.append(report)
            else:
                empty += 1
            if len(reports) > MAX_REPORTS:
                raise TooLargeError(f"it holds more than {MAX_REPORTS:,} reports")
            if len(report.text) > MAX_REPORT_CHARS:
                raise TooLargeError(f"the report {report.caption[:40]!r} is over {MAX_REPORT_CHARS:,} characters")
    return Corpus(path.name, reports, empty)


def _read(source: Source) -> Iterator[Report]:
    try:
        return read_archive(source) if source.read(262).endswith(b"ustar") else read_table(source)
    except tarfile.TarError as error:
        raise InputError(f"the archive is damaged or cut short: {error}") from None
