"""Which of NLM's files a run has to apply."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from medleaf.errors import InputError, UpstreamError
from medleaf.pubmed.updates import Source, UpdateFile
from medleaf.store.cursor import KnownFile, State

RECHECKED_FILES = 30
_REMEDY = "`medleaf nightly --since baseline` brings in what was missed"


@dataclass(frozen=True)
class Plan:
    """Files to add as pending, known files' new states, and what the operator should know."""

    new: list[UpdateFile]
    states: dict[UpdateFile, State]
    notes: list[str]


def make_plan(source: Source, known: list[KnownFile], since: str | None = None, skip: Collection[str] = ()) -> Plan:
    """`since` is a file's name, `all` for every update file, or `baseline`. `skip` holds names, or `baseline`."""
    updates = source.list_files()
    listed = set(updates)
    baseline_left = [p.file for p in known if p.file.baseline and p.state == "pending"]
    if since == "baseline" or (baseline_left and "baseline" not in skip):
        listed |= set(source.list_files(baseline=True))
    asked = _start(since, updates, listed)
    start = min(asked, known[0].file) if known else asked
    new = sorted(file for file in listed - {p.file for p in known} if file >= start)
    states: dict[UpdateFile, State] = {}
    notes = list(_gaps([p.file for p in known], new, listed))

    for file in _republished(source, [p for p in known if p.state == "applied" and p.file in listed]):
        states[file] = "pending"
        notes.append(f"{file.name} was published again with another checksum")
    for entry in known:
        file = entry.file
        asked_again = (entry.state == "skipped" or entry.partly_stored) and since and file >= asked
        if file in listed and (entry.state == "withdrawn" or asked_again):
            states[file] = "pending"
        elif entry.state == "pending" and file not in listed and file.year < updates[-1].year:
            states[file] = "withdrawn"
            notes.append(f"{file.name} went with its year before it was applied: {_REMEDY}")
    if "baseline" in skip:
        if since == "baseline" or not baseline_left:
            raise InputError("--skip baseline: it ends a load of the baseline that an earlier run left unfinished")
        states |= dict.fromkeys(baseline_left, "skipped")
        notes.append(f"the rest of the baseline, from {baseline_left[0].name} on, was skipped on request")
    for file in (UpdateFile.named(name) for name in skip if name != "baseline"):
        if file not in new and not any(p.file == file and p.state != "applied" for p in known):
            raise InputError(f"--skip: {file.name} is not waiting to be applied")
        states[file] = "skipped"
        notes.append(f"{file.name} was skipped on request")
    return Plan(new, states, notes)


def _start(since: str | None, updates: list[UpdateFile], listed: set[UpdateFile]) -> UpdateFile:
    if since is None:
        return updates[-1]
    if since == "all":
        return updates[0]
    if since == "baseline":
        return min((file for file in listed if file.baseline), default=updates[0])
    if (file := UpdateFile.named(since)) not in listed:
        raise InputError(f"--since: {file.name} is not listed; the files are {updates[0].name} to {updates[-1].name}")
    return file


def _republished(source: Source, applied: list[KnownFile]) -> Iterator[UpdateFile]:
    for entry in applied[-RECHECKED_FILES:]:
        # Trouble with a file that is already applied is no reason to hold up the new ones.
        with suppress(UpstreamError):
            if source.checksum(entry.file) != entry.checksum:
                yield entry.file


def _gaps(known: list[UpdateFile], new: list[UpdateFile], listed: set[UpdateFile]) -> Iterator[str]:
    added = set(new)
    for before, file in pairwise(sorted([*known, *new])):
        if file not in added or file.baseline:
            continue
        if before.year == file.year and before.number + 1 < file.number:
            yield f"no file is listed between {before.name} and {file.name}; a later run applies any that appears"
        elif before.year < file.year and before not in listed:
            yield f"last year's files are no longer listed; if any came after {before.name}, {_REMEDY}"
