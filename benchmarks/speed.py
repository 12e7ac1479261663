"""The service's speed on one core beside Omikuji Parabel's, and on two cores beside one. Linux only.

It trains Parabel in the work folder, unless `benchmarks.peers` has. Each side is pinned to its cores, the sides take
each request in turn, and a figure is the median over the requests.
"""

import argparse
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.arithmetic import limit
from benchmarks.comparison import Data, Work
from benchmarks.label_trees import Peer
from benchmarks.peers import SYSTEMS, accuracy
from benchmarks.timers import BATCH, Service, divided, in_turn, peer_timer
from medleaf.article import Article
from medleaf.settings import Settings
from medleaf.tagger.inference import TorchNetwork
from medleaf.tagger.prediction import Prediction
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.metrics import Evaluation

SINGLE_REQUESTS = 500


def scores(tagger: Tagger, articles: list[Article], predictions: list[Prediction]) -> dict[str, float]:
    evaluation = Evaluation(tagger.model.featuriser, threshold=0)
    for article, prediction in zip(articles, predictions, strict=True):
        evaluation.add(article, prediction)
    return {name: part["f1"] for name, part in evaluation.report().items() if isinstance(part, dict) and "f1" in part}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=Data.__doc__)
    parser.add_argument("--work", type=Path, required=True, help="where Parabel is kept")
    args = parser.parse_args()
    data, work, parabel = Data(args.data), Work(args.work), SYSTEMS["parabel"]
    work.folder.mkdir(parents=True, exist_ok=True)
    work.keep("parabel", partial(accuracy, parabel, data, work))
    test, cores = data.articles("test"), sorted(os.sched_getaffinity(0))[:2]
    batches = [data.articles("valid", BATCH), *(test[start : start + BATCH] for start in range(0, len(test), BATCH))]

    with ExitStack() as servers:
        one, both, *separate = (
            servers.enter_context(Service.on(some)) for some in (cores[:1], cores, cores[:1], cores[1:])
        )
        os.sched_setaffinity(0, cores[:1])
        threshold = work.result("parabel")["settings"]["threshold"]
        peer = peer_timer(Peer(parabel.library, work.folder / parabel.folder), threshold)
        seconds = in_turn([peer, one.batch, both.batch, divided(separate)], batches)
        served = [Prediction.from_dict(result) for result in both.results()[BATCH:]]
        single = in_turn([one.single, both.single], data.articles("valid")[-SINGLE_REQUESTS - 1 :]) * 1e3
        peaks = one.peak_megabytes(), both.peak_megabytes()

    rates = np.median(np.array([[len(batch)] for batch in batches[1:]]) / seconds, axis=0)
    print(f"{served[0].model} on {len(test):,} abstracts; {torch.backends.cpu.get_cpu_capability()}")
    print(f"abstracts a second: Parabel {rates[0]:,.0f}, one core {rates[1]:,.0f}, two cores {rates[2]:,.0f}")
    ratios = {"one core over Parabel": (0, 1), "two cores over one": (1, 2), "two separate services over one": (1, 3)}
    for name, (slower, faster) in ratios.items():
        low, middle, high = np.percentile(seconds[:, slower] / seconds[:, faster], [25, 50, 75])
        print(f"{name}: {middle:.2f} (quartiles {low:.2f} and {high:.2f})")
    for name, peak, times in zip(("one core", "two cores"), peaks, single.T, strict=True):
        middle, slow = np.percentile(times, [50, 99])
        print(f"{name}: one request {middle:.2f} ms, 99th percentile {slow:.1f} ms; peak {peak:,.0f} MB")

    tagger = Tagger.load(settings=Settings(threads=1, device="cpu"))
    print(limit(tagger.model, test[:BATCH], rates[1]))
    tagger.pipeline.network = TorchNetwork(tagger.model.network, tagger.model.featuriser)
    plain = scores(tagger, test, tagger.predict([Article(title=one.title, abstract=one.abstract) for one in test]))
    for name, f1 in scores(tagger, test, served).items():
        print(f"F1, {name}: {f1:.4f} served, {plain[name]:.4f} through torch")


if __name__ == "__main__":
    main()
