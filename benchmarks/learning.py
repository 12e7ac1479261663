"""What `medleaf learn` gains, forgets and costs, when PubMed XML is replayed to it as nightly files.

    python -m benchmarks.learning LEARN_XML... --nights 1000 4000 --score OTHER_XML... [--model FOLDER]
    python -m benchmarks.learning FIELD_XML --halves --score OTHER_XML...

Each night is `medleaf nightly`, `medleaf learn` and `medleaf evaluate`, as processes in a temporary home.
With --halves, the records with even PMIDs are the one night, and those with odd PMIDs are scored too.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from lxml import etree

from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.checkpoints.registry import Registry
from medleaf.cli.tables import markdown
from medleaf.runtime.gzipped import open_maybe_gzip
from tests.support.nlm import article_set, write_update_file

MEDLEAF = [sys.executable, "-m", "medleaf"]
PARTS = "micro", "major", "qualifier_pairs", "publication_types", "supplementary"


def records(files: list[Path]) -> Iterator[tuple[int, str]]:
    """Each one's PMID and XML."""
    for file in files:
        with open_maybe_gzip(file) as stream:
            for _, record in etree.iterparse(stream, tag="PubmedArticle"):
                yield int(record.findtext("MedlineCitation/PMID", "")), etree.tostring(record, encoding="unicode")
                record.clear()


def scores(files: list[Path], text_only: bool) -> Iterator[dict[str, object]]:
    for file, options in product(files, [[], ["--text-only"]] if text_only else [[]]):
        report = json.loads(subprocess.check_output([*MEDLEAF, "evaluate", "tagger", file, "--json", *options]))
        yield {"scored on": " ".join([file.name, *options])} | {part: report[part]["f1"] for part in PARTS}


def learn() -> dict[str, object]:
    _, status, used = os.wait4(subprocess.Popen([*MEDLEAF, "learn"], stdout=sys.stderr).pid, 0)
    if status:
        sys.exit("medleaf learn failed")
    return {"CPU s": round(used.ru_utime + used.ru_stime), "peak MB": round(used.ru_maxrss * 1024 / 1e6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--score", type=Path, nargs="+", default=[])
    parser.add_argument("--model", type=Path, help="a version's folder; by default the starter")
    parser.add_argument("--text-only", action="store_true", help="also score without journal, year and keywords")
    nights = parser.add_mutually_exclusive_group(required=True)
    nights.add_argument("--nights", type=int, nargs="+", help="the records in each")
    nights.add_argument("--halves", action="store_true")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        registry, stream = Registry(folder / "home"), (xml for _, xml in records(args.files))
        os.environ.update(MEDLEAF_HOME=str(folder / "home"), MEDLEAF_PUBMED_URL=str(folder / "updates"))
        os.environ.update(MEDLEAF_DATABASE_URL="", MEDLEAF_BROKER_URL="")
        if args.model:
            registry.promote(Checkpoint.open(shutil.copytree(args.model, registry.root / args.model.name)))
        if args.halves:
            (odd := folder / "other-half.xml").write_bytes(article_set(x for n, x in records(args.files) if n % 2))
            args.score.insert(0, odd)
            stream = (xml for pmid, xml in records(args.files) if not pmid % 2)

        table, cost = [], dict.fromkeys(("CPU s", "peak MB"))
        for number, size in enumerate([0, *(args.nights or [None])]):
            if number:
                write_update_file(folder / "updates", f"pubmed26n{1334 + number}", islice(stream, size))
                subprocess.run([*MEDLEAF, "nightly"], stdout=sys.stderr, check=True)
                cost = learn()
            night = {"night": number, "articles learned": registry.open("tagger").manifest.data["articles"]}
            table += [night | row | cost for row in scores(args.score, args.text_only)]
            print(markdown(table), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
