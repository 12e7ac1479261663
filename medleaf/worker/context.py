"""What every piece of work needs, whether a command, the service or Celery runs it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from medleaf.checkpoints.registry import Registry
from medleaf.checkpoints.reloader import ModelReloader
from medleaf.errors import UnavailableError
from medleaf.runtime.allocator import long_lived
from medleaf.settings import Settings
from medleaf.store.database import Database

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger


MAX_SET_ASIDE_IN_A_ROW = 4


@dataclass
class FailureStreak:
    """Counts records set aside with no success between them. Many point to a fault that is not theirs."""

    length: int = 0

    def extend(self) -> None:
        self.length += 1
        if self.length > MAX_SET_ASIDE_IN_A_ROW:
            self.end()  # The next try goes on, in case the records are at fault after all.
            raise UnavailableError("several records in a row could not be tagged or stored; the log has the cause")

    def end(self) -> None:
        self.length = 0


@dataclass(frozen=True)
class Context:
    """`tagger` gives the current model. `wake` tells other workers, if there are any, that one more chunk waits.

    `heartbeat` is called as long work makes progress, and renews the claim that the work is done under.
    """

    database: Database
    tagger: Callable[[], "Tagger"]
    wake: Callable[[], None] = lambda: None
    heartbeat: Callable[[], None] = lambda: None
    failures: FailureStreak = field(default_factory=FailureStreak)

    @property
    def settings(self) -> Settings:
        return self.database.settings


def promoted_tagger(settings: Settings) -> Callable[[], "Tagger"]:
    """Reloads on a promotion. The first call imports torch: CUDA cannot cross a fork, and idle nights need none."""

    @cache
    def reloader() -> ModelReloader["Tagger"]:
        from medleaf.runtime.device import prepare_device
        from medleaf.tagger.tagger import Tagger

        device = prepare_device(settings)
        return ModelReloader(Registry(settings.home), "tagger", long_lived()(lambda c: Tagger(c, device)))

    return lambda: reloader().refresh()
