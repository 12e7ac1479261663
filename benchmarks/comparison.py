"""What the comparisons with other systems share: the data, the scoring, and a work folder that lets a run resume."""

import argparse
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import Progress

from benchmarks.baselines.headings import true_uis
from medleaf.article import Article
from medleaf.checkpoints.checkpoint import Checkpoint
from medleaf.mesh.reading import Edition, read_edition
from medleaf.mesh.thesaurus import Thesaurus
from medleaf.mesh.tree import Tree
from medleaf.runtime.atomic import atomic
from medleaf.runtime.device import prepare_device
from medleaf.settings import load_settings
from medleaf.tagger.agreement import Agreement
from medleaf.tagger.tagger import Tagger
from medleaf.training.tagger.metrics import semantic_distance
from medleaf.training.tagger.recipe import Recipe
from medleaf.training.tagger.sources import article_files, indexed_articles
from medleaf.training.tagger.train import Inputs, train_tagger

Result = dict[str, Any]


@dataclass
class Data:
    """A folder with pubmed/train, pubmed/valid, pubmed/test and one edition of MeSH in mesh/."""

    folder: Path

    def files(self, split: str) -> list[Path]:
        return article_files([self.folder / "pubmed" / split])

    def articles(self, split: str, limit: int | None = None) -> list[Article]:
        return list(islice(indexed_articles(self.files(split)), limit))

    @property
    def mesh_files(self) -> list[Path]:
        patterns = "????[0-9][0-9][0-9][0-9].*", "*.tsv"
        return [file for pattern in patterns for file in sorted((self.folder / "mesh").glob(pattern))]

    @cached_property
    def edition(self) -> Edition:
        return read_edition(self.mesh_files)

    @property
    def mesh(self) -> Thesaurus:
        return self.edition.mesh

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.mesh)

    def score(self, articles: Sequence[Article], tags: Iterable[Iterable[str]]) -> Result:
        """Micro-averaged precision, recall and F1, and the mean semantic distance."""
        agreement, distances, index = Agreement(), [], self.mesh.index
        for true, given in zip(map(true_uis, articles), map(set, tags), strict=True):
            agreement.add(true, given)
            known, offered = (np.array([index[ui] for ui in uis if ui in index], np.int64) for uis in (true, given))
            if len(known):
                distances.append(semantic_distance(self.tree, known, offered))
        distance = round(sum(distances) / max(len(distances), 1), 4)
        return agreement.micro() | {"semantic_distance": distance, "articles": len(articles)}


@dataclass(frozen=True)
class Work:
    """Holds NAME.json for each system that is done. Delete that file to have the system run again."""

    folder: Path

    def result(self, name: str) -> Result | None:
        path = self.folder / f"{name}.json"
        return json.loads(path.read_bytes()) if path.exists() else None

    def keep(self, name: str, run: Callable[[], Result]) -> None:
        if self.result(name) is None:
            logging.info("Running %s", name)
            result = run()
            with atomic(self.folder / f"{name}.json") as draft:
                draft.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")

    def train_medleaf(self, data: Data, recipe: Recipe) -> Checkpoint:
        """The version is published in this folder, away from the user's own."""
        settings = load_settings().model_copy(update={"home": self.folder / "medleaf"})
        inputs = Inputs(data.files("train"), data.files("valid"), data.edition)
        return train_tagger(inputs, recipe, settings, Progress(disable=True))


def medleaf_tags(checkpoint: Checkpoint, articles: Sequence[Article]) -> tuple[list[set[str]], Result]:
    """A version's tags at default settings, and what describes the version."""
    tagger = Tagger(checkpoint, prepare_device(load_settings()))
    articles = [Article(title=one.title, abstract=one.abstract) for one in articles]  # All that the others read.
    return [{tag.ui for tag in prediction.tags} for prediction in tagger.predict(articles)], {
        "version": checkpoint.version,
        "training_abstracts": checkpoint.manifest.data["articles"],
        "valid_f1": checkpoint.manifest.scores["valid_micro_f1"],
        "settings": {"threshold": tagger.threshold},
    }


def command_line(description: str | None, steps: Sequence[str]) -> argparse.ArgumentParser:
    """Also sends progress to standard error."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X", level=logging.INFO)
    logging.getLogger("gensim").setLevel(logging.ERROR)
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=Data.__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps what is done, so that a rerun resumes")
    parser.add_argument(
        "--only", nargs="*", choices=steps, default=steps, help="run only these; with no name, print what is kept"
    )
    return parser


def shown(settings: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.3g}" for name, value in settings.items())
