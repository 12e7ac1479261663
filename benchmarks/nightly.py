"""How fast `medleaf nightly` stores an update file of new records, beside the bare tagger, on one core and on two.

    python -m benchmarks.nightly [--database postgresql] PUBMED_XML...

The articles are given the authors, affiliations and references of real records: see update_files.py. Both sides are
processes with the current tagger, on the same cores, with the same settings. They take turns, and the figures are
medians of elapsed time. The bare side is `Tagger.predict` on a sample of the articles, with the model loaded and warm.
The other is the whole command, into an empty database. Its start is the time that it takes for a file of one record.
Last comes a file of revisions with unchanged text, as most of NLM's records are.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.nightly_search import database_url
from benchmarks.update_files import read_articles, write_update_file
from medleaf.article import Article
from medleaf.runtime.allocator import limit_kernel_caches, tune_for_chunks
from medleaf.settings import Settings
from medleaf.tagger.tagger import Tagger
from medleaf.worker.context import promoted_tagger

# A child's peak memory starts at its parent's size, so a small process stands in between.
_MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"
)


class Used(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float = 0


def run_command(folder: Path, url: str, expected: str) -> Used:
    given = {"MEDLEAF_PUBMED_URL": str(folder), "MEDLEAF_DATABASE_URL": url, "MEDLEAF_BROKER_URL": ""}
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "medleaf", "nightly"]
    done = subprocess.run(command, env=os.environ | given, capture_output=True, text=True)
    if done.returncode or f" {expected}," not in done.stdout:
        sys.exit(f"expected {expected}, but:\n{done.stdout}{done.stderr}")
    return Used(*map(float, done.stdout.splitlines()[-1].split()))


@cache
def warm_tagger() -> Tagger:
    limit_kernel_caches()
    tune_for_chunks()
    tagger = promoted_tagger(Settings())()
    tagger.predict([Article(title="Asthma in children", abstract="Inhaled steroids eased wheezing. " * 50)] * 256)
    return tagger


def run_bare(articles: list[Article]) -> Used:
    tagger, size = warm_tagger(), Settings().chunk_size
    start, cpu_start = time.perf_counter(), time.process_time()
    for first in range(0, len(articles), size):
        tagger.predict(articles[first : first + size])
    return Used(time.perf_counter() - start, time.process_time() - cpu_start)


def compare(scratch: Path, articles: list[Article], options: argparse.Namespace) -> None:
    count, sample = len(articles), articles[:: max(1, len(articles) // options.sample)][: options.sample]
    rounds = []
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        for repeat in range(options.repeats):
            bare = process.submit(run_bare, sample).result()  # First, as its untimed warm-up fills Numba's cache.
            with database_url(options.database) as url:
                start = run_command(scratch / "one", url, "1 new")
            with database_url(options.database) as url:
                rounds.append((bare, start, run_command(scratch / "new", url, f"{count:,} new")))
                if repeat == options.repeats - 1:
                    revised = run_command(scratch / "revised", url, f"{count // 2:,} unchanged")

    bare, start, whole = (Used(*map(median, zip(*side, strict=True))) for side in zip(*rounds, strict=True))
    running = Used(whole.seconds - start.seconds, whole.cpu_seconds - start.cpu_seconds)

    def show(name: str, used: Used, records: int) -> None:
        rate, cpu = records / used.seconds, 1000 * used.cpu_seconds / records
        share = rate * bare.seconds / len(sample)
        print(f"  {name:<26}{rate:7,.0f} a second, {share:4.0%} of bare; {cpu:.2f} ms of CPU each")

    show("bare tagger", bare, len(sample))
    show("the command", whole, count)
    show("the command less its start", running, count)
    show("unchanged revisions", revised, count // 2)
    each = ", ".join(f"{used.seconds:.1f}" for _, _, used in rounds)
    print(
        f"  runs of {each} s, of which the start is {start.seconds:.1f} s; peak {whole.megabytes:,.0f} MB", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="PubMed XML to take the articles from")
    parser.add_argument("--records", type=int, default=18_000, help="in the update file")
    parser.add_argument("--sample", type=int, default=4_000, help="articles for the bare rate")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--cores", type=int, nargs="+", default=[1, 2], help="one has MEDLEAF_THREADS=1; more, no limit"
    )
    parser.add_argument("--database", default="sqlite", choices=["sqlite", "postgresql"])
    options = parser.parse_args()

    articles, cores = read_articles(options.files, options.records), sorted(os.sched_getaffinity(0))
    if max(options.cores) > len(cores):
        parser.error(f"this process has only {len(cores)} cores")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sizes = write_update_file(scratch / "new", "pubmed26n1335", articles)
        write_update_file(scratch / "one", "pubmed26n1335", articles[:1])
        write_update_file(scratch / "revised", "pubmed26n1336", articles[: len(articles) // 2], revised=2)
        size, packed = (size / len(articles) / 1000 for size in sizes)
        print(f"{len(articles):,} records of {size:.1f} KB, {packed:.1f} KB packed, into {options.database}")
        for count in options.cores:
            os.sched_setaffinity(0, cores[:count])  # Every process that starts from now on inherits both.
            for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
                os.environ.pop(variable, None)
            os.environ["MEDLEAF_THREADS"] = "1" if count == 1 else ""
            print("one core" if count == 1 else f"{count} cores")
            compare(scratch, articles, options)


if __name__ == "__main__":
    main()
