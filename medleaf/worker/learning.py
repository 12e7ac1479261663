"""Starts `medleaf learn` as a process of its own, so that no server or worker imports training or waits for it."""

import logging
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

from medleaf.settings import Settings

log = logging.getLogger(__name__)

_NICENESS = 10


class LearningProcess:
    """Its output joins this process's own."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._checked = datetime.now(UTC)

    def start(self) -> None:
        """Unless the last one is still running."""
        if self._process and self._process.poll() is None:
            return
        log.info("starting medleaf learn")
        self._process = subprocess.Popen([sys.executable, "-P", "-m", "medleaf", "learn"], stdin=subprocess.DEVNULL)
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self._process.pid, max(_NICENESS, os.nice(0)))
        threading.Thread(target=self._process.wait, daemon=True).start()  # So that it leaves no zombie.

    def start_if_due(self) -> bool:
        """Start it if `learn_hour` has begun since the last call. The result suits a `BackgroundTask`."""
        before, self._checked = self._checked, datetime.now(UTC)
        if (hour := self._settings.learn_hour) is not None:
            latest = (self._checked - timedelta(hours=hour)).replace(hour=hour, minute=0, second=0, microsecond=0)
            if latest > before:
                self.start()
        return False

    def stop(self) -> None:
        """The next run resumes its work."""
        if self._process:
            self._process.terminate()
            self._process.wait()
