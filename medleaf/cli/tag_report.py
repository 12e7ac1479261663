"""What `medleaf tag` shows people: a progress bar, a table and a summary."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from medleaf.files.indexing import heading_text
from medleaf.files.results import Result
from medleaf.tagger.prediction import Prediction

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Report:
    """Counts records as they pass. All but the table goes to stderr, so that a pipe gets only data."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._total = 0
        self._untagged: dict[str, list[str]] = {}
        columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        self._progress = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._progress.add_task("Reading", total=None)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.hide_progress()

    def hide_progress(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def count_read(self) -> None:
        self._total += 1
        self._progress.advance(self._task)

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        self._progress.reset(self._task, total=self._total, description="Tagging")
        for result in results:
            if problem := result.prediction.problem:
                self._untagged.setdefault(problem, []).append(result.record.article.id)
            self._progress.advance(self._task)
            yield result

    def print_table(self, results: Iterable[Result]) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every terminal can show Greek
        # Through the bar's own console, which keeps the bar below what it prints.
        console = self._progress.console if sys.stderr.isatty() else Console()
        for record, prediction in results:
            article = record.article
            heading = Text.assemble(
                (_safe(article.id), "cyan"), "  ", (_safe(article.title or article.abstract), "bold")
            )
            console.print(heading, no_wrap=True, overflow="ellipsis")
            problem = prediction.problem
            console.print(Text(f"  not tagged: {_safe(problem)}", "yellow") if problem else _table(prediction))
            console.print()

    def print_summary(self, model: str, output: Path | None) -> None:
        tagged = self._total - sum(map(len, self._untagged.values()))
        written = f"; wrote {output}" if output else ""
        lines = [f"Tagged {tagged:,} of {self._total:,} record{'s' * (self._total != 1)} with {model}{written}."]
        lines += [f"{len(ids):,} not tagged, as {reason}: {', '.join(ids)}" for reason, ids in self._untagged.items()]
        for line in (*lines, *self.notes):
            print(_safe(line), file=sys.stderr)


def _table(prediction: Prediction) -> Table:
    table = Table(
        "Score", "Heading (* main topic)", "UI", "Tree number", box=None, header_style="dim", padding=(0, 0, 0, 2)
    )
    for tag in prediction.tags:
        name = Text(heading_text(tag), "bold" if tag.major else "")
        table.add_row(f"{tag.score:.2f}", name, tag.ui, tag.path[-1].tree_number or "")
    for label, others in (("publication type", prediction.publication_types), ("concept", prediction.supplementary)):
        for other in others:
            table.add_row(f"{other.score:.2f}", Text.assemble(other.name, (f" [{label}]", "dim")), other.ui)
    return table


def _safe(text: str) -> str:
    """A file's text must not be able to send commands to the terminal."""
    return _CONTROL.sub(" ", text)
