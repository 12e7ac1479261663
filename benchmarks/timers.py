"""Times Medleaf through a real `medleaf serve`, and a peer in this process, on the same requests."""

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from benchmarks.label_trees import Peer
from medleaf.article import Article
from medleaf.settings import load_settings
from tests.support.server import serving

BATCH = 256


def in_turn(timers: Sequence[Callable], requests: Sequence) -> np.ndarray:
    """[request, timer]: seconds. A slow minute of the machine slows every side. The first request only warms up."""
    return np.array([[timer(request) for timer in timers] for request in requests])[1:]


def peer_timer(peer: Peer, threshold: float) -> Callable[[Sequence[Article]], float]:
    """No HTTP or JSON counts against a peer."""

    def seconds(batch: Sequence[Article]) -> float:
        start = time.perf_counter()
        peer.tag(batch, threshold)
        return time.perf_counter() - start

    return seconds


def divided(services: Sequence["Service"]) -> Callable[[Sequence[Article]], float]:
    """Each takes a share of a batch at once. They share nothing, so this is the most that the machine's cores give."""

    def seconds(batch: Sequence[Article]) -> float:
        shares = [batch[first :: len(services)] for first in range(len(services))]
        with ThreadPoolExecutor(len(services)) as clients:
            return max(clients.map(Service.batch, services, shares))

    return seconds


class Service:
    """Its methods give the seconds from sending a request to holding the answer's last byte."""

    def __init__(self, url: str, pid: int) -> None:
        self._address, self._pid = urlsplit(url).netloc, pid
        self._answers: list[bytes] = []

    @classmethod
    @contextmanager
    def on(cls, cores: list[int]) -> Iterator["Service"]:
        """One core has MEDLEAF_THREADS=1, and more the default."""
        before = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cores)  # The server inherits it.
        # Empty values keep the server off the user's own key, database and broker.
        settings = {"threads": 1 if len(cores) == 1 else "", "api_key": "", "database_url": "", "broker_url": ""}
        with serving(load_settings().home, device="cpu", **settings) as server:
            os.sched_setaffinity(0, before)
            yield cls(server.url, server.process.pid)

    def batch(self, articles: Sequence[Article]) -> float:
        documents = [{"id": at, "title": one.title, "abstract": one.abstract} for at, one in enumerate(articles)]
        answer, seconds = self._post("/mesh/tag/batch", {"documents": documents})
        self._answers.append(answer)
        return seconds

    def results(self) -> list[dict]:
        return [result for answer in self._answers for result in json.loads(answer)["results"]]

    def single(self, article: Article) -> float:
        return self._post("/mesh/tag", {"title": article.title, "abstract": article.abstract})[1]

    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self._pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def _post(self, path: str, body: dict) -> tuple[bytes, float]:
        content = json.dumps(body).encode()
        with closing(HTTPConnection(self._address)) as link:
            link.connect()
            start = time.perf_counter()
            link.request("POST", path, content, {"Content-Type": "application/json"})
            reply = link.getresponse()
            answer, seconds = reply.read(), time.perf_counter() - start
        if reply.status != 200:
            raise RuntimeError(f"{path} answered {reply.status}: {answer[:300]!r}")
        return answer, seconds
