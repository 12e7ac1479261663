"""Work that the service repeats in a thread of its own."""

import logging
import threading
from collections.abc import Callable

from medleaf.errors import MedleafError

log = logging.getLogger(__name__)

_STOP_SECONDS = 30


class BackgroundTask:
    """Calls `step` for as long as it returns True, then waits until it is woken or `idle` seconds have passed.

    After a failure it waits `retry` seconds.
    """

    def __init__(self, name: str, step: Callable[[], bool], *, retry: float, idle: float | None = None) -> None:
        self._step, self._retry, self._idle = step, retry, idle
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._woken = threading.Event()
        self._stopped = False

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        logged = None
        while not self._stopped:
            try:
                pause, logged = 0 if self._step() else self._idle, None
            except MedleafError as error:
                if logged != str(error):
                    log.warning("%s must wait: %s", self._thread.name, error)
                pause, logged = self._retry, str(error)
            except Exception:
                log.exception("%s failed", self._thread.name)
                pause = self._retry
            if self._woken.wait(pause):
                self._woken.clear()
