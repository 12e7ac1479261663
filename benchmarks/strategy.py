"""Search strategies against real reviews: python -m benchmarks.strategy DATA

DATA holds reviews.csv (review, pmid, included), the PubMed XML to search in pubmed/*/, and mesh/.
"""

import csv
import gzip
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from benchmarks.strategy_evaluator import Collection
from medleaf.article import Article
from medleaf.mesh.reading import read_edition
from medleaf.pubmed.xml import Citation, read_pubmed_xml
from medleaf.strategy.strategy import build_strategy
from medleaf.tagger.tagger import Tagger

SEEDS = 10
FIRST_DRAW = 200
"""The method's constants were chosen on earlier draws."""
SINGLE_SEEDS = 250


def main(data: Path, draws: int = 20, model: str | None = None) -> None:
    screened = defaultdict(dict)
    for row in csv.DictReader((data / "reviews.csv").read_text(encoding="utf-8").splitlines()):
        screened[row["review"]][row["pmid"]] = row["included"] == "1"
    texts, held_out = {}, []

    def articles() -> Iterator[Article]:
        for path in sorted(data.glob("pubmed/*/*.xml.gz")):
            with gzip.open(path) as stream:
                for one in (record.article for record in read_pubmed_xml(stream) if isinstance(record, Citation)):
                    texts[one.pmid] = Article(id=one.pmid, title=one.title, abstract=one.abstract)
                    held_out.extend([one.pmid] * (path.parent.name == "test"))
                    yield one

    collection = Collection(articles(), read_edition([*data.glob("mesh/desc*.gz"), data / "mesh/changes.tsv"]).mesh)
    place, tagger = {pmid: row for row, pmid in enumerate(collection.pmids)}, Tagger.load(model)

    def query(seeds: list[str]) -> str:
        return build_strategy(tagger, [texts[pmid] for pmid in seeds]).queries.pubmed

    # Timed first, so that the time includes what a model prepares once.
    started = time.process_time()
    query([pmid for decisions in screened.values() for pmid, included in decisions.items() if included][-20:])
    seconds = time.process_time() - started

    print(f"{tagger.version}, {len(place):,} records, {draws} draws of {SEEDS} seeds\n")
    print("| review | included | its own search | recall | size |\n| --- | --- | --- | --- | --- |")
    means = []
    for review, decisions in sorted(screened.items()):
        included, results = [pmid for pmid, chosen in decisions.items() if chosen], []
        for draw in range(FIRST_DRAW, FIRST_DRAW + draws):
            seeds = random.Random(f"{review} {draw}").sample(included, SEEDS)
            found = collection.search(query(seeds))
            others = [place[pmid] for pmid in included if pmid not in seeds]
            results.append((found[others].mean(), found.sum() / len(decisions)))
        recall, size = np.mean(results, axis=0)
        means.append((recall, size))
        print(f"| {review} | {len(included)} | {len(decisions):,} | {recall:.3f} | {size:.2f} |", flush=True)
    recalls, sizes = np.transpose(means)
    print(f"| **mean recall, median size** | | | **{recalls.mean():.3f}** | **{np.median(sizes):.2f}** |\n")
    print(f"20 seeds, with tagging, as a model's first strategy: {seconds:.2f} s of CPU time")

    searches = {pmid: collection.search(query([pmid])) for pmid in random.Random(0).sample(held_out, SINGLE_SEEDS)}
    itself = sum(found[place[pmid]] for pmid, found in searches.items())
    size = np.median([found.sum() for found in searches.values()])
    print(f"One seed: {itself} of {SINGLE_SEEDS} test articles find themselves, among a median of {size:.0f} records")


if __name__ == "__main__":
    typer.run(main)
