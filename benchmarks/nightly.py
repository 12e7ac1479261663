"""How fast `medleaf nightly` stores an update file, beside the bare tagger, and its memory over ten files.

    python -m benchmarks.nightly [--database postgresql] PUBMED_XML...

The command runs as a process with the current tagger, and its CPU time includes its start and the model's loading.
Set MEDLEAF_THREADS=1 for rates of one thread.
The bare rate is `Tagger.predict` alone, on a sample of the same articles, half before the run and half after it.

The first run stores one file in which every record is new. The second stores ten more of that size, which are, like
NLM's, mostly revisions with unchanged text; `--new` of each file's records are new.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from benchmarks.nightly_search import DATABASE_HELP, database_url, read_citations
from medleaf.article import Article
from medleaf.settings import Settings
from medleaf.tagger.tagger import Tagger
from tests.support.nlm import citation, write_update_file

# A child's peak memory starts at its parent's size, so a small process stands in between.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime); print(used.ru_maxrss)"
)


def publish(folder: Path, night: int, articles: list[Article], new: int) -> None:
    """The first `new` articles come under PMIDs of their own; the others revise the first night's records."""
    first_day = date(2026, 1, 1)
    records = (
        citation(night * len(articles) + n, article, entered=first_day + timedelta(night))
        if n < new
        else citation(n, replace(article, journal=f"{article.journal} {night}"), entered=first_day)
        for n, article in enumerate(articles)
    )
    write_update_file(folder, f"pubmed26n{1335 + night}", records)


def run_command(environment: dict[str, str]) -> tuple[float, float, str]:
    """CPU seconds, peak resident megabytes, and the command's summary."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "medleaf", "nightly"]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    summary, seconds, kibibytes = output.splitlines()
    return float(seconds), int(kibibytes) * 1024 / 1e6, summary


def bare_seconds(tagger: Tagger, articles: list[Article]) -> float:
    size = Settings().chunk_size
    tagger.predict(articles[:64])  # warms up
    start = time.process_time()
    for first in range(0, len(articles), size):
        tagger.predict(articles[first : first + size])
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="PubMed XML to take the articles from")
    parser.add_argument("--records", type=int, default=30_000, help="in each update file")
    parser.add_argument("--sample", type=int, default=8_000, help="articles for the bare rate")
    parser.add_argument("--more-files", type=int, default=10)
    parser.add_argument("--new", type=float, default=0.1, help="the share of new records in the later files")
    parser.add_argument("--database", default="sqlite", help=DATABASE_HELP)
    options = parser.parse_args()

    articles = [record.article for record in read_citations(options.files)][: options.records]
    if len(articles) < options.records:
        parser.error(f"the files hold only {len(articles):,} articles")
    tagger, sample = Tagger.load(), articles[: options.sample]
    with tempfile.TemporaryDirectory() as scratch, database_url(options.database) as url:
        folder = Path(scratch, "updatefiles")
        environment = os.environ | {
            "MEDLEAF_PUBMED_URL": str(folder),
            "MEDLEAF_DATABASE_URL": url,
            "MEDLEAF_BROKER_URL": "",
        }
        publish(folder, 0, articles, len(articles))
        bare = bare_seconds(tagger, sample[::2])
        seconds, megabytes, summary = run_command(environment)
        bare_rate, rate = len(sample) / (bare + bare_seconds(tagger, sample[1::2])), len(articles) / seconds
        print(f"bare tagger ({tagger.version}): {bare_rate:,.0f} articles a second\n{summary}")
        print(f"  {seconds:.0f} CPU s, {rate:,.0f} a second, {rate / bare_rate:.0%} of bare; peak {megabytes:,.0f} MB")

        if options.more_files:
            for night in range(1, options.more_files + 1):
                publish(folder, night, articles, round(options.new * len(articles)))
            seconds, megabytes, summary = run_command(environment)
            print(f"{summary}\n  {seconds:.0f} CPU s; peak {megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
