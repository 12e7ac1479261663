"""The models that the service holds, kept current in the background."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from medleaf.captions.captioner import Captioner
from medleaf.checkpoints.checkpoint import Kind
from medleaf.checkpoints.registry import Registry
from medleaf.checkpoints.reloader import Model, ModelReloader
from medleaf.errors import CheckpointError, UnavailableError
from medleaf.runtime.allocator import long_lived, return_free_memory
from medleaf.runtime.device import prepare_device
from medleaf.settings import Settings
from medleaf.tagger.tagger import Tagger

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
# Free memory is given back seldom, since the next batch faults it in again, but soon after a model is replaced.
_SECONDS_BETWEEN_TRIMS, _SECONDS_TO_DROP_A_MODEL = 60, 2
RETRY_SECONDS = 30
"""How long a refused version waits before it is tried again, since each try reads all its files."""


class Models:
    def __init__(self, settings: Settings) -> None:
        device = prepare_device(settings)
        self.registry = Registry(settings.home)
        self.tagger = ModelReloader(self.registry, "tagger", long_lived()(lambda c: Tagger(c, device)))
        self.captioner = ModelReloader(self.registry, "captions", long_lived()(lambda c: Captioner(c, device)))
        self.reloaders: tuple[ModelReloader[Any], ...] = (self.tagger, self.captioner)
        self._last_try: dict[Kind, tuple[str, float]] = {}
        self._next_trim = 0.0

    @contextmanager
    def reloading(self) -> Iterator[None]:
        """Load both models, then reload them on each promotion until the block ends."""
        stop = threading.Event()

        def poll() -> None:
            while not stop.wait(POLL_SECONDS):
                if time.monotonic() >= self._next_trim:
                    return_free_memory()
                    self._next_trim = time.monotonic() + _SECONDS_BETWEEN_TRIMS
                self.refresh()

        self.refresh()
        thread = threading.Thread(target=poll, name="reload-models", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def refresh(self) -> None:
        for reloader in self.reloaders:
            try:
                self._refresh(reloader)
            except Exception:
                log.exception("the current %s model could not be loaded", reloader.kind)

    def _refresh(self, reloader: ModelReloader[Any]) -> None:
        name = self.registry.current(reloader.kind)
        tried, when = self._last_try.get(reloader.kind, (None, 0.0))
        if name == tried and time.monotonic() < when + RETRY_SECONDS:
            return
        self._last_try[reloader.kind] = (name, time.monotonic())
        before = reloader.model
        with suppress(CheckpointError):  # The reloader logs a refusal and keeps its reason.
            if (model := reloader.refresh()) is not before:
                log.info("serving %s", model.version)
                self._next_trim = time.monotonic() + _SECONDS_TO_DROP_A_MODEL


def in_use(reloader: ModelReloader[Model]) -> Model:
    """The loaded model. Unlike `ModelReloader.get`, this never loads one, so it is safe on the event loop."""
    if reloader.model is None:
        raise UnavailableError(f"no {reloader.kind} model is loaded: {reloader.refusal or 'the log says why'}")
    return reloader.model
