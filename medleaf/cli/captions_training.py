"""`medleaf train captions` and `medleaf evaluate captions`."""

import json
import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from medleaf.cli.captions import Model
from medleaf.cli.tables import markdown
from medleaf.errors import InputError

Reports = Annotated[
    Path, typer.Argument(help="Open-i's NLMCXR_reports.tgz, its indiana_reports.csv, or a table of text and label.")
]
Encoding = Annotated[str | None, typer.Option(help="For a table that is not UTF-8, UTF-16 or cp1252.")]


def train(
    reports: Reports,
    preset: Annotated[Literal["default", "paper"], typer.Option(help="`paper` is the published method.")] = "default",
    conditional: Annotated[bool, typer.Option("--conditional/--unconditional", help="Whether to use labels.")] = True,
    epochs: Annotated[int | None, typer.Option(min=1, help="Default: 40.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    encoding: Encoding = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version the current one.")] = False,
) -> None:
    """Train a caption model and publish it as a new version. If it is stopped, the same command resumes it."""
    from medleaf.cli.published import announce
    from medleaf.runtime.device import prepare_device
    from medleaf.settings import load_settings
    from medleaf.training.captions.config import PRESETS
    from medleaf.training.captions.corpus import read_corpus
    from medleaf.training.captions.train import train_captions

    logging.basicConfig(format="%(message)s", level=logging.INFO)
    settings, config = load_settings(), PRESETS[preset]
    config = replace(config, conditional=conditional, seed=seed, epochs=epochs or config.epochs)
    checkpoint = train_captions(read_corpus(reports, encoding), config, settings.home, prepare_device(settings))
    announce(checkpoint, settings, promote=promote)


def evaluate(
    reports: Reports,
    model: Model = None,
    split: Annotated[Literal["test", "valid"], typer.Option(help="The reports to score on.")] = "test",
    compare: Annotated[
        bool, typer.Option("--compare", help="Add the comparisons, which train two more models.")
    ] = False,
    off_topic: Annotated[
        Path | None, typer.Option(help="A file of texts, one a line, that the discriminator should reject.")
    ] = None,
    encoding: Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not Markdown tables.")] = False,
) -> None:
    """Measure a caption model on held-out reports."""
    from pydantic import TypeAdapter

    from medleaf.captions.captioner import Captioner
    from medleaf.checkpoints.registry import Registry
    from medleaf.runtime.device import prepare_device
    from medleaf.settings import load_settings
    from medleaf.training.captions import comparison, evaluation
    from medleaf.training.captions.config import Config
    from medleaf.training.captions.corpus import read_corpus

    logging.basicConfig(format="%(message)s", level=logging.INFO)
    settings, corpus = load_settings(), read_corpus(reports, encoding)
    checkpoint = Registry(settings.home).open("captions", model)
    if checkpoint.manifest.data["fingerprint"] != corpus.fingerprint:
        if compare:
            raise InputError(f"--compare needs the reports that {checkpoint.version} was trained on, and these differ")
        print(f"{checkpoint.version} was trained on other reports than these", file=sys.stderr)
    captioner = Captioner(checkpoint, prepare_device(settings))
    lines = off_topic.read_text(encoding=encoding or "utf-8", errors="replace").splitlines() if off_topic else []
    tables = evaluation.evaluate(captioner, corpus, split, lines)
    if compare:
        config = TypeAdapter(Config).validate_python(checkpoint.manifest.settings)
        tables |= comparison.compare(captioner, config, corpus, split, settings.home)
    if as_json:
        print(json.dumps({"model": checkpoint.version, "split": split, "tables": tables}))
    else:
        print(f"# {checkpoint.version} on the {split} split of {corpus.name}")
        for title, table in tables.items():
            print(f"\n## {title}\n\n{markdown(table)}")
