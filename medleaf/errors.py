"""Failures that users can act on. Each message is one line that names the cause."""

import traceback


class MedleafError(Exception):
    """The base of every expected failure."""


class InputError(MedleafError):
    """A text, file or option is malformed."""


class TooLargeError(InputError):
    """Input is past a stated limit."""


class ColumnsError(InputError):
    """A table lacks a column that is needed. `columns` are those that it has, for the user to choose from."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


class NotFoundError(MedleafError):
    """The thing asked for does not exist."""


class CheckpointError(MedleafError):
    """A model version is damaged, or of a format that this release cannot read."""


class TrainingError(MedleafError):
    """Training cannot start, or ended in a model that is not fit to publish."""


class UpstreamError(MedleafError):
    """One of NLM's servers failed or sent something unusable."""


class QueryError(MedleafError):
    """The database is up but refused a statement, as when a table is missing. Trying again will not help."""


class UnavailableError(MedleafError):
    """A queue or a disk is full, or a server is busy or down. Trying again later can succeed."""


class OutageError(UnavailableError):
    """The database or the broker cannot be reached."""


def without_message(error: BaseException) -> str:
    """For a log: an unexpected error's frames and type. Its message may quote the text that was being processed."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__
