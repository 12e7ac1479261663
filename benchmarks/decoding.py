"""The current tagger's decoding by level against the paper's node-by-node decoding, with the same weights."""

import argparse
import time
from itertools import islice
from pathlib import Path

import torch

from medleaf.settings import load_settings
from medleaf.tagger.tagger import Tagger
from medleaf.text.tokens import tokenize
from medleaf.training.tagger.sources import article_files, indexed_articles
from tests.support.node_by_node import decode_recursively
from tests.support.tagger import featurised


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, nargs="+", help="PubMed XML with MeSH headings: files or folders")
    parser.add_argument("--limit", type=int, default=256, help="time the first so many")
    args = parser.parse_args()
    model = Tagger.load(settings=load_settings().model_copy(update={"threads": 1, "device": "cpu"})).model
    articles = islice(indexed_articles(article_files(args.articles)), args.limit)
    texts = [tokenize(article.title, article.abstract) for article in articles]

    def seconds(decode, groups):
        inputs = [(model.network.encode(batch), batch) for batch in (featurised(model, group) for group in groups)]
        decode(*inputs[0])
        start = time.process_time()
        for encoded, batch in inputs:
            decode(encoded, batch)
        return time.process_time() - start

    fast = seconds(model.network.decoder, [texts])
    slow = seconds(lambda *inputs: decode_recursively(model, *inputs), [[text] for text in texts])
    print(f"{len(texts) / fast:.0f} against {len(texts) / slow:.0f} trees a second: {slow / fast:.0f} times as fast")


if __name__ == "__main__":
    main()
