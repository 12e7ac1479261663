"""The tree of commands, and the one place where a failure becomes a line on stderr."""

import os
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from medleaf.cli import (
    captions,
    captions_training,
    download,
    export,
    learn,
    mesh,
    models,
    nightly,
    scorecard,
    serve,
    strategy,
    tag,
    tagger_training,
)
from medleaf.errors import MedleafError
from medleaf.runtime.allocator import limit_kernel_caches

EXTRA_OF_MODULE = {
    "gensim": "train",
    "scipy": "train",
    "sklearn": "train",
    "celery": "cluster",
    "kombu": "cluster",
    "psycopg": "cluster",
    "redis": "cluster",
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(serve.serve)
app.command()(tag.tag)
app.command()(strategy.strategy)
app.command()(nightly.nightly)
app.command()(nightly.retag)
app.command()(learn.learn)
app.command()(nightly.migrate)
app.command()(export.export)
app.command()(scorecard.scorecard)
app.add_typer(captions.app, name="captions")
app.add_typer(download.app, name="download")
app.add_typer(mesh.app, name="mesh")
app.add_typer(models.app, name="models")

train = typer.Typer(no_args_is_help=True, help="Train a model and publish it as a new version.")
train.command("tagger")(tagger_training.train)
train.command("captions")(captions_training.train)
app.add_typer(train, name="train")

evaluate = typer.Typer(no_args_is_help=True, help="Measure a model on held-out data.")
evaluate.command("tagger")(tagger_training.evaluate)
evaluate.command("captions")(captions_training.evaluate)
app.add_typer(evaluate, name="evaluate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"medleaf {version('medleaf')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Tag biomedical abstracts with MeSH headings, and generate chest X-ray captions."""


def main() -> None:
    limit_kernel_caches()
    try:
        status = app(prog_name="medleaf", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        message = error.format_message()
        # A group that is given no command answers with its help.
        print(message if message.startswith("Usage:") else f"medleaf: {message}", file=sys.stderr)
        status = error.exit_code
    except typer.Abort:
        _fail("aborted")
    except MedleafError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if (extra := EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])) is None:
            raise
        _fail(f"this needs {error.name}: install Medleaf with its `{extra}` extra, as in pip install '.[{extra}]'")
    except BrokenPipeError:
        # Python flushes stdout again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    sys.exit(status)


def _fail(message: str) -> NoReturn:
    sys.exit(f"medleaf: {' '.join(message.splitlines())}")
