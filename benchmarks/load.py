"""Load a real `medleaf serve` from many clients, promote a model halfway, and check every answer.

It serves a copy of the current tagger from a temporary home, and exits with 1 unless all answers were right or 503,
memory stayed flat and /health stayed quick.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import median
from urllib.parse import urlsplit

import psutil

import medleaf
from medleaf.article import Article
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.runtime.gzipped import open_maybe_gzip
from medleaf.settings import Settings, load_settings
from tests.support.server import serving

HEALTH_LIMIT_MS = 100
MEMORY_GROWTH_LIMIT = 1.1
SCORE_TOLERANCE = 1e-3
"""Sums run in another order in another batch, so a score's last digit may differ."""
BATCH_CLIENT_EVERY = 4


@dataclass
class Expected:
    """What one version gives for each article, with no server."""

    threshold: float
    scores: list[dict[str, float]]

    def agrees(self, index: int, tags: list[dict]) -> bool:
        wanted, given = self.scores[index], {tag["ui"]: tag["score"] for tag in tags}
        # A heading that only one side has must lie at the threshold.
        return all(
            round(abs(wanted.get(ui, self.threshold) - given.get(ui, self.threshold)), 6) <= SCORE_TOLERANCE
            for ui in wanted | given
        )


@dataclass
class Outcome:
    verdict: str
    model: str = ""
    articles: int = 0


def expect(version: str, home: Path, articles: list[Article]) -> Expected:
    tagger = medleaf.Tagger.load(version, settings=Settings(home=home))
    texts = [Article(title=one.title, abstract=one.abstract) for one in articles]  # All that the clients send.
    return Expected(tagger.threshold, [{tag.ui: tag.score for tag in tags} for tags in tagger.tag(texts)])


def ask(link: HTTPConnection, picks: list[int], articles: list[Article], expected: dict[str, Expected]) -> Outcome:
    texts = [{"title": articles[i].title, "abstract": articles[i].abstract} for i in picks]
    documents = [text | {"id": i} for i, text in zip(picks, texts, strict=True)]
    path, body = ("/mesh/tag", texts[0]) if len(picks) == 1 else ("/mesh/tag/batch", {"documents": documents})
    try:
        link.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        reply = link.getresponse()
        content = reply.read()
    except (OSError, HTTPException):
        link.close()
        return Outcome("dropped")
    if reply.status == 503 and (pause := reply.getheader("Retry-After")):
        time.sleep(int(pause))
        return Outcome("503")
    if reply.status != 200:
        return Outcome(f"status {reply.status}")
    answer = json.loads(content)
    results = answer.get("results") or [{"id": picks[0], "tags": answer["tags"]}]
    right = [result["id"] for result in results] == picks and all(
        expected[answer["model"]].agrees(result["id"], result["tags"]) for result in results
    )
    return Outcome("correct" if right else "wrong", answer["model"], len(picks))


def run_client(number: int, address: str, end: float, articles: list[Article], expected: dict) -> list[Outcome]:
    random, outcomes = Random(number), []
    with closing(HTTPConnection(address, timeout=120)) as link:
        while time.time() < end:
            count = random.randint(2, 256) if number % BATCH_CLIENT_EVERY == 0 else 1
            outcomes.append(ask(link, random.choices(range(len(articles)), k=count), articles, expected))
    return outcomes


def watch(address: str, pid: int, seconds: float) -> list[tuple[float, float, float]]:
    """(share of the run gone, /health's ms, the server's MB). In a process of its own, apart from the clients' GIL."""
    server, samples, start = psutil.Process(pid), [], time.perf_counter()
    with closing(HTTPConnection(address, timeout=120)) as link:
        while (asked := time.perf_counter()) < start + seconds:
            link.request("GET", "/health")
            if json.load(link.getresponse()) != {"status": "ok"}:
                raise RuntimeError("/health failed")
            samples.append(
                ((asked - start) / seconds, (time.perf_counter() - asked) * 1e3, server.memory_info().rss / 1e6)
            )
            time.sleep(0.02)
    return samples


def report(outcomes: list[Outcome], samples: list[tuple[float, float, float]], seconds: float) -> bool:
    verdicts, by_model = Counter(outcome.verdict for outcome in outcomes), defaultdict(int)
    for outcome in outcomes:
        if outcome.model:
            by_model[outcome.model] += outcome.articles
    health = sorted(ms for _, ms, _ in samples)
    before, after = (median(mb for at, _, mb in samples if low <= at < low + 0.2) for low in (0.3, 0.8))
    print(f"requests: {dict(verdicts)}")
    print(f"articles by model: {dict(by_model)}; {sum(by_model.values()) / seconds:.0f} a second")
    print(
        f"/health, {len(health)} probes: median {median(health):.1f} ms, "
        f"99th percentile {health[len(health) * 99 // 100]:.1f} ms, slowest {health[-1]:.1f} ms "
        f"({max(samples, key=lambda sample: sample[1])[0]:.0%} into the run)"
    )
    print(
        f"resident memory: {before:.0f} MB before the promotion, {after:.0f} MB at the end, "
        f"peak {max(mb for *_, mb in samples):.0f} MB"
    )
    checks = {
        "only correct answers or 503s": set(verdicts) <= {"correct", "503"},
        "both versions answered": len(by_model) == 2,
        f"memory grew by under {MEMORY_GROWTH_LIMIT - 1:.0%}": after < before * MEMORY_GROWTH_LIMIT,
        f"every /health under {HEALTH_LIMIT_MS} ms": health[-1] < HEALTH_LIMIT_MS,
    }
    for check, passed in checks.items():
        print("pass" if passed else "FAIL", check)
    return all(checks.values())


def republish(source: Checkpoint, registry: Registry, role: str) -> Checkpoint:
    """The same files as a new version."""

    def write(folder: Path) -> None:
        for name in source.manifest.files:
            shutil.copy(source.folder / name, folder)

    manifest = source.manifest
    settings = manifest.settings | {"role": role}
    return registry.publish("tagger", write, seed=manifest.seed, settings=settings, data={}, scores=manifest.scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, help="PubMed XML")
    parser.add_argument("--count", type=int, default=512, help="how many of its records are used")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--clients", type=int, default=64, help="one in four sends batches, the others single texts")
    parser.add_argument("--promote", metavar="VERSION", help="default: the current one again, under another name")
    args = parser.parse_args()
    with open_maybe_gzip(args.articles) as stream:
        citations = (record for record in read_pubmed_xml(stream) if isinstance(record, Citation))
        articles = list(islice((each.article for each in citations if each.article.title), args.count))

    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as aside:
        home, installed = Path(folder), Registry(load_settings().home)
        registry = Registry(home)
        first = republish(installed.open("tagger"), registry, "first")
        second = republish(installed.open("tagger", args.promote), registry, "second")
        registry.promote(first)
        expected = {each.version: expect(each.version, home, articles) for each in (first, second)}
        aside.submit(int).result()  # Started before the clock is.
        # Empty values keep the server off the user's own key, database and broker.
        with (
            serving(home, api_key="", database_url="", broker_url="") as server,
            ThreadPoolExecutor(args.clients) as pool,
        ):
            address, end = urlsplit(server.url).netloc, time.time() + args.seconds
            watching = aside.submit(watch, address, server.process.pid, args.seconds)
            clients = [pool.submit(run_client, i, address, end, articles, expected) for i in range(args.clients)]
            time.sleep(args.seconds / 2)
            registry.promote(second)
            outcomes = [outcome for client in clients for outcome in client.result()]
            passed = report(outcomes, watching.result(), time.time() - end + args.seconds)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
