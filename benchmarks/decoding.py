"""The current tagger's batched decoding against the paper's node-by-node decoding, with the same weights."""

import argparse
import time
from itertools import islice
from pathlib import Path

import torch

from medleaf.settings import load_settings
from medleaf.tagger.nn.tree_decoder import Opened
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.sources import article_files, indexed_articles
from tests.support.node_by_node import decode_recursively


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path, nargs="+", help="PubMed XML with MeSH headings: files or folders")
    parser.add_argument("--limit", type=int, default=512, help="time the first so many")
    args = parser.parse_args()
    articles = list(islice(indexed_articles(article_files(args.articles)), args.limit))
    tagger = Tagger.load(settings=load_settings().model_copy(update={"threads": 1, "device": "cpu"}))
    decoder = tagger.model.network.decoder

    def node_by_node(encoded, batch):
        opened = decode_recursively(tagger.model, encoded, batch)
        nodes = torch.tensor(list(opened))
        return Opened(torch.zeros_like(nodes), nodes, torch.tensor(list(opened.values())))

    def timed(decode, batches):
        """Seconds in all, and seconds in the tree."""
        in_tree = 0.0

        def forward(encoded, batch):
            nonlocal in_tree
            begun = time.perf_counter()
            opened = decode(encoded, batch)
            in_tree += time.perf_counter() - begun
            return opened

        decoder.forward = forward
        start = time.perf_counter()
        for batch in batches:
            tagger.predict(batch)
        return time.perf_counter() - start, in_tree

    tagger.predict(articles)
    fast, slow = timed(decoder.forward, [articles]), timed(node_by_node, [[article] for article in articles])
    for part, batched, recursive in zip(("text in to tags out", "the tree alone"), fast, slow, strict=True):
        rates = f"{len(articles) / batched:.0f} against {len(articles) / recursive:.0f} abstracts a second"
        print(f"{part}: {rates}, {recursive / batched:.1f} times as fast")


if __name__ == "__main__":
    main()
