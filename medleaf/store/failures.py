"""The ways in which a database fails, whichever kind it is."""

from enum import Enum

from medleaf.errors import MedleafError, OutageError, QueryError, UnavailableError

LOCK_WAIT_SECONDS = 60


class Failure(Enum):
    OUTAGE = OutageError, "the database is unavailable: {}"
    BUSY = UnavailableError, f"the database is busy: another writer has held it for {LOCK_WAIT_SECONDS} seconds"
    SLOW = UnavailableError, "the database took too long over a query"
    DISK_FULL = UnavailableError, "the database's disk is full"
    QUERY = QueryError, "a database query failed: {}"

    def error(self, cause: BaseException) -> MedleafError:
        kind, message = self.value
        error: MedleafError = kind(message.format(str(cause).strip().partition("\n")[0]))
        return error
