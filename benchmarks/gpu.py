"""Compare the starter tagger's tags on a GPU with those on the CPU, and print both rates. Fails if the tags differ."""

import argparse
import sys
from itertools import islice
from pathlib import Path
from random import Random
from time import perf_counter

import torch

from medleaf import Article, MedleafError, Tagger
from medleaf.settings import Settings
from medleaf.tagger.prediction import Prediction
from medleaf.training.tagger.sources import article_files, indexed_articles

MIN_AGREEMENT = 0.99
_SENTENCES = (
    "We studied the association between {} and {} in a prospective cohort of adults.",
    "Patients with {} were randomly assigned to {} or to placebo for twelve weeks.",
    "The expression of {} was measured in mice after exposure to {}.",
    "After adjustment for age and sex, {} was more frequent in the group with {}.",
)


def synthetic_articles(names: list[str], count: int) -> list[Article]:
    """Sentences about a few random headings each, about as long as real abstracts."""
    random, articles = Random(0), []
    for _ in range(count):
        topics = random.sample(names, 8)
        templates = random.choices(_SENTENCES, k=random.randint(8, 20))
        title, *rest = (template.format(*random.sample(topics, 2)) for template in templates)
        articles.append(Article(title=title, abstract=" ".join(rest)))
    return articles


def scores(predictions: list[Prediction]) -> dict[tuple[int, str], float]:
    """The score of every descriptor, qualifier, publication type and concept, by article number and UI."""
    found = {}
    for number, one in enumerate(predictions):
        found |= {(number, item.ui): item.score for item in (*one.tags, *one.publication_types, *one.supplementary)}
        found |= {(number, f"{tag.ui}/{item.ui}"): item.score for tag in one.tags for item in tag.qualifiers}
    return found


def timed_tags(tagger: Tagger, articles: list[Article]) -> tuple[set[tuple[int, str]], float]:
    """Everything suggested, and the articles tagged in a second, after a warm-up."""
    tagger.predict(articles[:256])
    start = perf_counter()
    predictions = tagger.predict(articles)
    rate = len(articles) / (perf_counter() - start)
    return set(scores(predictions)), rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, nargs="*", help="PubMed XML, files or folders. Default: synthetic texts")
    parser.add_argument("--limit", type=int, default=4000, help="how many abstracts to tag")
    args = parser.parse_args()
    try:
        on_gpu, on_cpu = (Tagger.load("starter", settings=Settings(device=device)) for device in ("cuda", "cpu"))
        if args.articles:
            articles = list(islice(indexed_articles(article_files(args.articles)), args.limit))
        else:
            articles = synthetic_articles([descriptor.name for descriptor in on_cpu.mesh.descriptors], args.limit)
    except MedleafError as error:
        sys.exit(str(error))

    (gpu_tags, gpu_rate), (cpu_tags, cpu_rate) = timed_tags(on_gpu, articles), timed_tags(on_cpu, articles)
    agreement = len(gpu_tags & cpu_tags) / max(1, len(gpu_tags | cpu_tags))
    print(f"{on_gpu.version} on {len(articles):,} {'real' if args.articles else 'synthetic'} abstracts")
    print(f"{torch.cuda.get_device_name()}: {gpu_rate:,.0f} abstracts a second")
    print(f"CPU, {torch.get_num_threads()} threads: {cpu_rate:,.0f} abstracts a second")
    print(f"{agreement:.2%} of {len(gpu_tags | cpu_tags):,} tags were given on both devices")
    if agreement < MIN_AGREEMENT:
        sys.exit(f"the devices must agree on {MIN_AGREEMENT:.0%} of the tags")


if __name__ == "__main__":
    main()
