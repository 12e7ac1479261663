"""Medleaf beside Omikuji and napkinXC: accuracy, a learning curve, and speed on one thread.

Medleaf on all of the training split is the current tagger: the starter, unless another is promoted.
"""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks.baselines.headings import true_uis
from benchmarks.comparison import Data, Result, Work, command_line, medleaf_tags, shown
from benchmarks.label_trees import NapkinXC, Omikuji, Peer, train_peer
from benchmarks.timers import BATCH, Service, in_turn, peer_timer
from medleaf.checkpoints.registry import Registry
from medleaf.cli.tables import markdown
from medleaf.errors import NotFoundError
from medleaf.settings import load_settings
from medleaf.training.run_directory import RunDirectory
from medleaf.training.tagger.calibration import best_threshold
from medleaf.training.tagger.recipe import Recipe


@dataclass(frozen=True)
class System:
    """With no `library` it is Medleaf. Systems with the same `model` and `limit` share one training."""

    label: str
    model: str = ""
    library: Omikuji | NapkinXC | None = None
    limit: int | None = None

    @property
    def folder(self) -> str:
        return f"{self.model}-{self.limit or 'all'}"


_BONSAI = Omikuji(clusters=100, balanced=False, depth=3)  # As Omikuji's README gives it.
SYSTEMS = {
    "parabel": System("Omikuji Parabel", "parabel", Omikuji()),
    "bonsai": System("Omikuji Bonsai", "bonsai", _BONSAI),
    "bonsai-beam-30": System("Omikuji Bonsai, beam 30", "bonsai", replace(_BONSAI, beam=30)),
    "napkinxc": System("napkinXC", "napkinxc", NapkinXC()),
    "medleaf": System("Medleaf"),
}
SYSTEMS |= {
    f"{name}-{limit}": replace(SYSTEMS[name], limit=limit)
    for name in ("parabel", "medleaf")
    for limit in (5_000, 20_000)
}


def kept_as(name: str) -> str:
    """The current tagger's result goes by its version, so that another's cannot pass for it."""
    if name == "medleaf":
        with suppress(NotFoundError):  # The peers can run before there is a tagger.
            return Registry(load_settings().home).open("tagger").version
    return name


def accuracy(system: System, data: Data, work: Work) -> Result:
    test = data.articles("test")
    if system.library:
        train, valid = data.articles("train", system.limit), data.articles("valid")
        folder = RunDirectory(work.folder).stage(system.folder, partial(train_peer, system.library, train))
        peer = Peer(system.library, folder)
        scored = zip(map(true_uis, valid), peer.tag(valid, system.library.least_threshold), strict=True)
        scores, right = np.array([(score, ui in true) for true, tags in scored for ui, score in tags.items()]).T
        threshold, f1 = best_threshold(scores, right, sum(len(true_uis(article)) for article in valid))
        result = {"training_abstracts": len(train), "valid_f1": f1, "settings": {"threshold": threshold}}
        return result | data.score(test, peer.tag(test, threshold))
    if system.limit:
        checkpoint = work.train_medleaf(data, Recipe(limit=system.limit))
    else:
        checkpoint = Registry(load_settings().home).open("tagger")
    tags, result = medleaf_tags(checkpoint, test)
    return result | data.score(test, tags)


def speeds(results: dict[str, Result], data: Data, work: Work, limit: int | None) -> dict[str, float]:
    """Test abstracts a second on one core, for each system that learnt from everything."""
    test = data.articles("test", limit)
    batches = [data.articles("valid", BATCH), *(test[start : start + BATCH] for start in range(0, len(test), BATCH))]
    with ExitStack() as servers:
        timers = {
            name: peer_timer(Peer(system.library, work.folder / system.folder), results[name]["settings"]["threshold"])
            for name, system in SYSTEMS.items()
            if name in results and system.library and not system.limit
        }
        if "medleaf" in results:
            timers["medleaf"] = servers.enter_context(Service.on(sorted(os.sched_getaffinity(0))[:1])).batch
        seconds = in_turn(list(timers.values()), batches)
    return dict(zip(timers, len(test) / seconds.sum(axis=0), strict=True))


def report(results: dict[str, Result], speed: dict[str, float]) -> None:
    rows = [
        {"system": SYSTEMS[name].label, "training abstracts": f"{result['training_abstracts']:,}"}
        | {"precision": f"{result['precision']:.3f}", "recall": f"{result['recall']:.3f}", "F1": f"{result['f1']:.3f}"}
        | {"semantic distance": f"{result['semantic_distance']:.3f}", "chosen on valid": shown(result["settings"])}
        | {"abstracts a second": f"{speed[name]:,.0f}" if name in speed else None}
        for name, result in results.items()
    ]
    print(markdown(rows))


def main() -> None:
    parser = command_line(__doc__, [*SYSTEMS, "speed"])
    parser.add_argument("--timed", type=int, help="time only the first so many test articles")
    args = parser.parse_args()
    data, work = Data(args.data), Work(args.work)
    work.folder.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        if name in SYSTEMS:
            work.keep(kept_as(name), partial(accuracy, SYSTEMS[name], data, work))
    results = {name: result for name in SYSTEMS if (result := work.result(kept_as(name)))}
    speed = speeds(results, data, work, args.timed) if "speed" in args.only else {}
    if results:
        report(results, speed)
    if missing := [name for name in SYSTEMS if name not in results]:
        print(f"\nNot run yet: {', '.join(missing)}")


if __name__ == "__main__":
    main()
