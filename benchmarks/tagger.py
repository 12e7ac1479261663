"""Accuracy, speed, latency and memory of the current tagger, at default settings, through a real `medleaf serve`."""

import argparse
import json
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

from medleaf.settings import load_settings
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.metrics import Evaluation
from medleaf.training.tagger.sources import article_files, indexed_articles
from tests.support.server import serving

BATCH = 256
SINGLE_REQUESTS = 500


def post(link: HTTPConnection, path: str, body: dict) -> tuple[dict, float]:
    """The answer, and the seconds from sending the request to holding the answer's last byte."""
    content = json.dumps(body).encode()
    start = time.perf_counter()
    link.request("POST", path, content, {"Content-Type": "application/json"})
    reply = link.getresponse()
    answer = reply.read()
    seconds = time.perf_counter() - start
    if reply.status != 200:
        raise RuntimeError(f"{path} answered {reply.status}: {answer[:300]!r}")
    return json.loads(answer), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, nargs="+", help="PubMed XML with MeSH headings: files or folders")
    parser.add_argument("--limit", type=int, help="send only the first so many")
    args = parser.parse_args()
    articles = list(islice(indexed_articles(article_files(args.articles)), args.limit))
    texts = [{"title": article.title, "abstract": article.abstract} for article in articles]

    evaluation = Evaluation(Tagger.load().model.featuriser, threshold=0)

    # Empty values keep the server off the user's own key, database and broker.
    with (
        serving(load_settings().home, api_key="", database_url="", broker_url="") as server,
        closing(HTTPConnection(urlsplit(server.url).netloc)) as link,
    ):
        process, batch_seconds, memory = psutil.Process(server.process.pid), 0.0, 0
        for start in range(0, len(articles), BATCH):
            documents = [text | {"id": number} for number, text in enumerate(texts[start : start + BATCH], start)]
            answer, seconds = post(link, "/mesh/tag/batch", {"documents": documents})
            batch_seconds += seconds
            memory = max(memory, process.memory_info().rss)
            for result in answer["results"]:
                evaluation.add(articles[result["id"]], Prediction.from_dict(result))
        latencies = [post(link, "/mesh/tag", text)[1] * 1e3 for text in texts[:SINGLE_REQUESTS]]
        memory = max(memory, process.memory_info().rss)

    report, (median, slow) = evaluation.report(), np.percentile(latencies, [50, 99])
    print(f"{answer['model']} on {len(articles):,} articles")
    for part in ("micro", "qualifier_pairs", "publication_types", "supplementary", "trial_filter"):
        print(f"{part}: {report[part]}")
    print(f"{len(articles) / batch_seconds:.0f} abstracts a second, in batches of {BATCH}")
    print(f"one request: median {median:.1f} ms, 99th percentile {slow:.1f} ms, over {len(latencies)} requests")
    print(f"resident memory of the server: {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
