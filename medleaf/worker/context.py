"""What every piece of work needs, whether a command, the service or Celery runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from medleaf.checkpoints.registry import Registry
from medleaf.checkpoints.reloader import ModelReloader
from medleaf.settings import Settings
from medleaf.store.database import Database

if TYPE_CHECKING:
    from medleaf.tagger.tagger import Tagger


@dataclass(frozen=True)
class Context:
    """`tagger` gives the current model. `wake` tells other workers, if there are any, that one more chunk waits.

    `heartbeat` is called as long work makes progress, and renews the claim that the work is done under.
    """

    database: Database
    tagger: Callable[[], "Tagger"]
    wake: Callable[[], None] = lambda: None
    heartbeat: Callable[[], None] = lambda: None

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
        return ModelReloader(Registry(settings.home), "tagger", lambda checkpoint: Tagger(checkpoint, device))

    return lambda: reloader().refresh()
