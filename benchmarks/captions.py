"""How fast the current caption model serves, rejection sampling included: `python -m benchmarks.captions`."""

import argparse
from collections.abc import Callable
from statistics import median
from time import process_time

import torch

from medleaf import Captioner
from medleaf.captions.results import MAX_CAPTIONS

START = "The heart is normal in size and both lungs are clear."
END = "Moderate cardiomegaly with a small right pleural effusion."


def timed(call: Callable[[int], object], repeats: int) -> list[float]:
    """CPU seconds for each call, in rising order, after one call to warm up. Each call gets its own seed."""
    seconds = []
    for seed in range(repeats + 1):
        start = process_time()
        call(seed)
        seconds.append(process_time() - start)
    return sorted(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bulk", type=int, default=5, help="requests of 1,000 captions for each label")
    parser.add_argument("--single", type=int, default=200, help="small requests of each kind")
    arguments = parser.parse_args()
    captioner = Captioner.load()
    print(f"{captioner.version} on {captioner.model.arae.device}, {torch.get_num_threads()} threads")

    for label in (None, *captioner.labels):
        seconds = timed(lambda seed, label=label: captioner.generate(label, MAX_CAPTIONS, seed=seed), arguments.bulk)
        print(f"generate {MAX_CAPTIONS:,}, {label or 'no label'}: {MAX_CAPTIONS / median(seconds):,.0f} a second")

    for wanted in (["nodule"], ["nodule", "pleural effusion", "atelectasis"]) if captioner.findings else ():
        seconds = timed(lambda seed, w=wanted: captioner.generate(n=MAX_CAPTIONS, with_=w, seed=seed), arguments.bulk)
        print(f"generate {MAX_CAPTIONS:,}, with {', '.join(wanted)}: {MAX_CAPTIONS / median(seconds):,.0f} a second")

    small: dict[str, Callable[[int], object]] = {
        "generate one": lambda seed: captioner.generate(seed=seed),
        "discriminate": lambda _: captioner.discriminate(END),
        "encode": lambda _: captioner.encode(END),
        "interpolate, 7 steps": lambda _: captioner.interpolate(START, END),
    }
    for name, call in small.items():
        ms = [1000 * seconds for seconds in timed(call, arguments.single)]
        print(f"{name}: median {median(ms):.1f} ms, 95th percentile {ms[int(0.95 * len(ms))]:.1f} ms")


if __name__ == "__main__":
    main()
