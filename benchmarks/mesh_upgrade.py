"""What an upgrade to a later MeSH does to the starter's tags: python -m benchmarks.mesh_upgrade DATA

DATA holds `mesh/desc2024.gz`, `mesh/changes.tsv` (year, change, ui, old_name, new_name) and `pubmed/valid/`. The table
gives no tree numbers, so the test editions choose the new headings' parents, and also move branches at random.
"""

import csv
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from medleaf.article import Article
from medleaf.checkpoints.registry import Registry
from medleaf.cli.tables import markdown
from medleaf.mesh.reading import Edition, read_edition
from medleaf.mesh.records import Descriptor
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.tagger.model import Model
from medleaf.tagger.nn.heads import DESCRIPTORS
from medleaf.tagger.pipeline import Pipeline
from medleaf.training.tagger.mesh_upgrade import upgrade_mesh, upgraded_model
from medleaf.training.tagger.sources import article_files, indexed_articles

YEARS = 2025, 2026
MOVED_BRANCHES = 150
RARE, HIDDEN_SHARE = 300, 0.15


def parent_of(name: str, mesh: Thesaurus, starter: Thesaurus, rng: random.Random) -> Descriptor:
    """The heading that a concept of this name maps to, or that the longest part of it names, or else any."""
    concept, words = starter.concepts.find(name), name.split()
    mapped = starter.concepts[concept].descriptors if concept is not None else ()
    parts = (" ".join(part) for cut in range(len(words)) for part in (words[cut:], words[: len(words) - cut]))
    found = [mesh.descriptors[index] for index in map(mesh.find, (*mapped, *parts)) if index is not None]
    return next(one for one in (*found, *rng.sample(mesh.descriptors, 3)) if one.tree_numbers)


def next_edition(mesh: Thesaurus, starter: Thesaurus, changes: list[dict[str, str]]) -> Thesaurus:
    year, records = mesh.year + 1, {one.ui: one for one in mesh.descriptors}
    rng, serials = random.Random(year), (f"{year}{number:04}" for number in count())
    for row in (row for row in changes if row["year"] == str(year)):
        ui, name = row["ui"], row["new_name"]
        if row["change"] == "removed":
            del records[ui]
        elif row["change"] == "renamed":
            terms = (term for term in (*records[ui].terms, row["old_name"]) if term != name)
            records[ui] = replace(records[ui], name=name, terms=tuple(terms))
        else:
            parent = parent_of(name, mesh, starter, rng)
            records[ui] = Descriptor(ui, name, (f"{parent.tree_numbers[0]}.{next(serials)}",), (), parent.qualifiers)
            if (holder := mesh.find(name)) is not None:  # An entry term becomes a heading of its own.
                old = records[mesh.descriptors[holder].ui]
                records[old.ui] = replace(old, terms=tuple(term for term in old.terms if term != name))
    return Thesaurus(
        [*_with_moves(list(records.values()), rng, serials), *mesh.publication_types], year, mesh.qualifiers
    )


def _with_moves(records: list[Descriptor], rng: random.Random, serials: Iterator[str]) -> Iterator[Descriptor]:
    """Each chosen branch, from the fourth level, goes under a sibling of its parent."""
    numbers = sorted(number for one in records for number in one.tree_numbers)
    third, fourth = ([number for number in numbers if number.count(".") == dots] for dots in (2, 3))
    moves = {}
    for root in rng.sample(fourth, MOVED_BRANCHES):
        siblings = [number for number in third if number.startswith(root.rsplit(".", 2)[0] + ".")]
        moves[root] = f"{rng.choice(siblings)}.{next(serials)}"

    def moved(number: str) -> str:
        root = ".".join(number.split(".")[:4])
        return moves.get(root, root) + number.removeprefix(root)

    return (replace(one, tree_numbers=tuple(sorted(map(moved, one.tree_numbers)))) for one in records)


def given(model: Model, articles: Sequence[Article]) -> list[set[str]]:
    uis, least = [ui.removesuffix("X") for ui in model.featuriser.mesh.index], model.calibration.thresholds[DESCRIPTORS]
    return [
        set() if isinstance(scored, str) else {uis[index] for index, score in scored if score >= least}
        for scored in Pipeline(model).score(articles, lambda _, scores: scores[DESCRIPTORS].by_text())
    ]


def f1(tags: list[set[str]], articles: Sequence[Article], uis: set[str]) -> float:
    pairs = [
        (some & uis, {one.ui for one in article.headings} & uis) for some, article in zip(tags, articles, strict=True)
    ]
    return round(2 * sum(len(ours & true) for ours, true in pairs) / sum(len(a) + len(b) for a, b in pairs), 4)


def hidden_headings(model: Model, valid: Sequence[Article]) -> list[dict[str, Any]]:
    """NLM's indexing has no new headings yet. So rare leaves get other UIs, and the upgrade takes them for new ones."""
    mesh, tree, rng = model.featuriser.mesh, model.featuriser.tree, random.Random(0)
    counts, typical = model.featuriser.statistics.heading_counts, int(median(d.frequency for d in mesh.descriptors))
    hidden = {
        one.ui: replace(one, ui=f"{one.ui}X", frequency=typical)
        for index, one in enumerate(mesh.descriptors)
        if counts[index] < RARE and not tree.child_count[tree.shallowest[index]] and rng.random() < HIDDEN_SHARE
    }
    records = [*(hidden.get(one.ui, one) for one in mesh.descriptors), *mesh.publication_types]
    upgraded = upgraded_model(model, Edition(Thesaurus(records, mesh.year, mesh.qualifiers, mesh.concepts)))
    named = [
        (number, one.ui)
        for number, article in enumerate(valid)
        for one in article.headings
        if one.ui in hidden and one.name.lower() in article.title.lower()
    ]
    return [
        {"hidden headings": name, "count": len(hidden), "F1": f1(tags, valid, set(hidden))}
        | {"named in a title": len(named), "of those, given": sum(ui in tags[number] for number, ui in named)}
        for name, tags in (("as trained", given(model, valid)), ("as new", given(upgraded, valid)))
    ]


def main(data: Path, home: Path) -> None:
    with (data / "mesh/changes.tsv").open(encoding="utf-8") as file:
        changes = list(csv.DictReader(file, dialect="excel-tab"))
    valid = list(indexed_articles(article_files([data / "pubmed/valid"])))
    registry = Registry(home)
    checkpoint = registry.open("tagger", "starter")
    starter, first = Model.load(checkpoint), read_edition([data / "mesh/desc2024.gz"]).mesh
    before, mesh = given(starter, valid), first
    for _ in YEARS:
        mesh = next_edition(mesh, starter.featuriser.mesh, changes)
    after = given(Model.load(upgrade_mesh(checkpoint, Edition(mesh), registry)[0]), valid)

    kept = [(old, mesh.descriptors[mesh.index[old.ui]]) for old in first.descriptors if old.ui in mesh.index]
    groups = {
        "unchanged": {old.ui for old, new in kept if old == new},
        "renamed": {old.ui for old, new in kept if old.name != new.name},
        "moved": {old.ui for old, new in kept if old.tree_numbers != new.tree_numbers},
    }
    rows = [
        {"headings": name, "count": len(uis), "F1 before": f1(before, valid, uis), "F1 after": f1(after, valid, uis)}
        for name, uis in groups.items()
    ]
    print(markdown(rows), markdown(hidden_headings(starter, valid)), sep="\n\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
