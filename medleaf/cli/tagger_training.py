"""`medleaf train tagger` and `medleaf evaluate tagger`."""

import json
import logging
import os
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from medleaf.errors import InputError

if TYPE_CHECKING:
    from medleaf.training.tagger.recipe import Recipe

Files = Annotated[list[Path], typer.Argument(help="Citations with MeSH headings: files or folders.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Use only the first so many articles.")]


def train(
    files: Files,
    mesh: Annotated[
        list[Path] | None,
        typer.Option(help="NLM's descriptor XML; repeat it for its other files. Default: the MeSH of --init."),
    ] = None,
    mesh_year: Annotated[int | None, typer.Option(help="The edition, if the file's name does not give it.")] = None,
    valid: Annotated[
        list[Path] | None, typer.Option(help="Articles to choose the threshold on. Default: hold some out.")
    ] = None,
    init: Annotated[str | None, typer.Option(help="A version to start from, such as `starter`.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the articles.")] = None,
    limit: Limit = None,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same model.")] = None,
    preset: Annotated[
        Literal["ntd-d", "ntd-s"] | None, typer.Option(help="The decoder as published, for comparison.")
    ] = None,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any setting, such as network.width=256.")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version the current one.")] = False,
) -> None:
    """Train a MeSH tagger and publish it as a new version. If it is stopped, the same command resumes it."""
    from rich.console import Console
    from rich.logging import RichHandler
    from rich.progress import Progress

    from medleaf.checkpoints.registry import Registry
    from medleaf.cli.published import announce
    from medleaf.mesh.reading import read_edition
    from medleaf.settings import load_settings
    from medleaf.training.tagger.recipe import FINE_TUNING, PRESETS
    from medleaf.training.tagger.sources import article_files
    from medleaf.training.tagger.train import Inputs, train_tagger

    settings, train_files, valid_files = load_settings(), article_files(files), article_files(valid or [])
    given = {name: value for name, value in (("epochs", epochs), ("limit", limit), ("seed", seed)) if value is not None}
    recipe = _recipe((FINE_TUNING if init else {}) | (PRESETS[preset] if preset else {}) | given, set_ or [])
    if init and "network" in recipe.model_fields_set:
        raise InputError("--init keeps that version's network, so --set and --preset cannot change it")
    base = Registry(settings.home).open("tagger", init) if init else None
    edition = read_edition(mesh, mesh_year) if mesh else None

    console = Console(stderr=True)
    log = logging.getLogger("medleaf.training")
    log.setLevel(logging.INFO)
    log.addHandler(RichHandler(console=console, show_level=False, show_path=False, log_time_format="%X"))
    with Progress(console=console, disable=not console.is_terminal or os.environ.get("RANK", "0") != "0") as progress:
        checkpoint = train_tagger(Inputs(train_files, valid_files, edition, base), recipe, settings, progress)
    if checkpoint:
        announce(checkpoint, settings, promote=promote)


def evaluate(
    files: Files,
    model: Annotated[str | None, typer.Option(help="A version. Default: the current one.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="Default: the model's own.")] = None,
    text_only: Annotated[bool, typer.Option("--text-only", help="Hide the journal, year and keywords.")] = False,
    titles_only: Annotated[bool, typer.Option("--titles-only", help="Hide all but the title.")] = False,
    publication_type: Annotated[str | None, typer.Option(help="Score only articles of this type.")] = None,
    limit: Limit = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
) -> None:
    """Score a tagger against NLM's indexing."""
    from medleaf.tagger.tagger import Tagger
    from medleaf.training.tagger import evaluation
    from medleaf.training.tagger.sources import article_files, indexed_articles

    articles = indexed_articles(article_files(files))
    if publication_type:
        wanted = publication_type.casefold()
        articles = (one for one in articles if wanted in map(str.casefold, one.publication_types))
    if text_only or titles_only:
        articles = (replace(one, journal="", year=None, keywords=()) for one in articles)
    if titles_only:
        articles = (replace(one, abstract="") for one in articles)
    tagger = Tagger.load(model)
    report = {"model": tagger.version} | evaluation.evaluate(tagger, islice(articles, limit), threshold)
    if as_json:
        json.dump(report, sys.stdout, indent=2)
        print()
    else:
        _print_report(report)


def _recipe(values: dict[str, Any], assignments: list[str]) -> "Recipe":
    from pydantic import ValidationError

    from medleaf.training.tagger.recipe import Recipe

    network = dict(values.get("network", {}))
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}")
        if name.startswith("network."):
            network[name.removeprefix("network.")] = value
        else:
            values[name] = value
    try:
        return Recipe.model_validate(values | ({"network": network} if network else {}))
    except ValidationError as error:
        faults = [fault for fault in error.errors() if fault["type"] != "default_factory_not_called"]
        raise InputError("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in faults)) from None


def _print_report(report: dict[str, Any]) -> None:
    from medleaf.cli.tables import markdown
    from medleaf.mesh.tree import CATEGORIES

    print(f"# {report['model']} on {report['articles']:,} articles, at threshold {report['threshold']}\n")
    print(f"Macro F1 {report['macro_f1']}. Semantic distance {report['semantic_distance']}.")
    groups = {
        "all (micro)": report["micro"],
        "check tags": report["check_tags"],
        "all but check tags": report["without_check_tags"],
        "major topics": report["major"],
        "descriptor/qualifier pairs": report["qualifier_pairs"],
        "five publication types": report["publication_types"],
        "supplementary concepts": report["supplementary"],
    }
    categories = {f"{letter} {CATEGORIES.get(letter, '')}": row for letter, row in report["by_category"].items()}
    tables = {
        "group": groups,
        "check tag": report["by_check_tag"],
        "publication type": report["by_publication_type"],
        "filter": {"randomized trials": report["trial_filter"]},
        "times in training": report["by_frequency"],
        "category": categories,
    }
    for heading, rows in tables.items():
        if rows:
            print(f"\n{markdown([{heading: name} | row for name, row in rows.items()])}")
    if report["calibration"]:
        print(f"\n{markdown(report['calibration'])}")
