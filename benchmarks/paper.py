"""The table of the neural tree decoding paper, at its scale: its three baselines, its two decoders, and Medleaf."""

from collections.abc import Sequence
from functools import partial

from benchmarks.baselines.dml import Dml
from benchmarks.baselines.headings import Headings
from benchmarks.baselines.lssi import Lssi
from benchmarks.baselines.uiuc import Uiuc
from benchmarks.comparison import Data, Result, Work, command_line, medleaf_tags, shown
from medleaf.article import Article
from medleaf.cli.tables import markdown
from medleaf.training.tagger.recipe import PRESETS, Recipe

ABSTRACTS, HEADINGS = 20_000, 3_781
SYSTEMS = {"lssi": "LSSI", "uiuc": "UIUC", "dml": "DML", "ntd-d": "NTD-d", "ntd-s": "NTD-s", "medleaf": "Medleaf"}
PARTS = {"test": "All of the test split", "trials": "Its randomized controlled trials"}


def run(name: str, data: Data, work: Work) -> Result:
    train = data.articles("train", ABSTRACTS)
    headings = Headings(train, HEADINGS)
    train, valid, test = (headings.narrow(some) for some in (train, data.articles("valid"), data.articles("test")))
    if name in ("lssi", "uiuc", "dml"):
        baseline = {"lssi": Lssi, "uiuc": Uiuc, "dml": partial(Dml, mesh=data.mesh)}[name](train, valid, headings)
        tags, result = baseline.tag(test), {"valid_f1": baseline.valid_f1, "settings": baseline.settings}
    else:
        preset = {} if name == "medleaf" else PRESETS[name]
        recipe = Recipe.model_validate(preset | {"limit": ABSTRACTS, "headings": HEADINGS})
        tags, result = medleaf_tags(work.train_medleaf(data, recipe), test)
    return result | score_parts(data, test, tags)


def score_parts(data: Data, test: Sequence[Article], tags: Sequence[set[str]]) -> Result:
    trials = [at for at, article in enumerate(test) if "Randomized Controlled Trial" in article.publication_types]
    return {
        "test": data.score(test, tags),
        "trials": data.score([test[at] for at in trials], [tags[at] for at in trials]),
    }


def report(results: dict[str, Result]) -> None:
    columns = {"precision": "precision", "recall": "recall", "F1": "f1", "semantic distance": "semantic_distance"}
    for part, title in PARTS.items():
        print(f"{title}: {next(iter(results.values()))[part]['articles']:,} articles\n")
        rows = [
            {"system": system} | {column: f"{result[part][key]:.3f}" for column, key in columns.items()}
            for system, result in results.items()
        ]
        print(markdown(rows), end="\n\n")
    rows = [
        {"system": system, "F1 on valid": f"{result['valid_f1']:.3f}", "chosen there": shown(result["settings"])}
        for system, result in results.items()
    ]
    print(markdown(rows))


def main() -> None:
    args = command_line(__doc__, list(SYSTEMS)).parse_args()
    data, work = Data(args.data), Work(args.work)
    for name in args.only:
        work.keep(name, partial(run, name, data, work))
    if results := {system: result for name, system in SYSTEMS.items() if (result := work.result(name))}:
        report(results)
    if missing := [name for name in SYSTEMS if not work.result(name)]:
        print(f"\nNot run yet: {', '.join(missing)}")


if __name__ == "__main__":
    main()
