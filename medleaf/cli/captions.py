"""`medleaf captions`: the caption model, with no server."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from medleaf.captions.results import (
    DEFAULT_STEPS,
    DEFAULT_TEMPERATURE,
    MAX_STEPS,
    MAX_STREAMED,
    MAX_TEMPERATURE,
    Generation,
)
from medleaf.errors import InputError

if TYPE_CHECKING:
    from medleaf.captions.captioner import Captioner

app = typer.Typer(no_args_is_help=True, help="Generate, discriminate, encode and interpolate chest X-ray captions.")

Model = Annotated[str | None, typer.Option("--model", help="A version from `medleaf models list`. Default: current.")]
Label = Annotated[str | None, typer.Option(help="For the starter: normal, cardiomegaly or other.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print what the REST API would answer.")]
_FORMATS: dict[str, Literal["txt", "csv", "jsonl"]] = {"": "txt", ".txt": "txt", ".csv": "csv", ".jsonl": "jsonl"}


@app.command()
def generate(
    label: Label = None,
    with_: Annotated[
        list[str] | None,
        typer.Option("--with", help="A finding to assert, from `medleaf captions labels`. Repeatable."),
    ] = None,
    without: Annotated[list[str] | None, typer.Option(help="A finding to leave out or deny. Repeatable.")] = None,
    n: Annotated[int, typer.Option("--n", "-n", help=f"How many, up to {MAX_STREAMED:,}.")] = 1,
    temperature: Annotated[float, typer.Option(help=f"From 0 to {MAX_TEMPERATURE:g}.")] = DEFAULT_TEMPERATURE,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same first captions.")] = None,
    format: Annotated[
        Literal["txt", "csv", "jsonl"] | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Default: by the output's suffix, or txt."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")] = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Write new captions, one a line or as a data set. They are synthetic, and not for clinical use."""
    from medleaf.captions.export import write_captions
    from medleaf.cli.output import destination

    output = None if output == Path("-") else output
    suffix = output.suffix.lower() if output else ""
    if as_json and format:
        raise InputError("give --json or --format, not both")
    if not (as_json or format or suffix in _FORMATS):
        raise InputError(f"cannot tell a format from the name {output}; add --format txt|csv|jsonl")
    captioner = _load(model)
    make = captioner.generate if as_json else captioner.stream
    made = make(label, n, with_=with_ or (), without=without or (), temperature=temperature, seed=seed)
    with destination(output) as out:
        if isinstance(made, Generation):
            out.write(json.dumps(asdict(made)).encode() + b"\n")
            return
        print(f"model {made.model}, seed {made.seed}", file=sys.stderr)
        if (format := format or _FORMATS[suffix]) == "txt":
            out.writelines(f"{caption.text}\n".encode() for caption in made.captions)
        else:
            write_captions(made, format, out)


@app.command()
def labels(model: Model = None) -> None:
    """Print the labels and the findings that captions can be ordered by."""
    captioner = _load(model)
    print(f"labels: {', '.join(captioner.labels) or 'none'}\nfindings: {', '.join(captioner.findings) or 'none'}")


@app.command()
def discriminate(
    caption: Annotated[str, typer.Argument(help="The text to classify, in quotes.")],
    label: Label = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Say whether a text reads like a real caption and, with a label, how well it fits that."""
    result = _load(model).discriminate(caption, label)
    if as_json:
        print(json.dumps(asdict(result)))
        return
    answer = "real" if result.real else "fake"
    print(f"{answer}: probability of being real {result.probability:.2f}, critic's score {result.critic_score:.2f}")
    for reason in result.reasons:
        print(f"against it: {reason}")
    if result.label:
        print(f"fit to {result.label}: {result.label_fit:.2f}; likeliest label: {result.likeliest_label}")


@app.command()
def encode(
    captions: Annotated[list[str], typer.Argument(help="Captions, each in quotes.")], model: Model = None
) -> None:
    """Print the captions' codes as JSON."""
    captioner = _load(model)
    print(json.dumps({"model": captioner.version, "codes": captioner.encode(captions)}))


@app.command()
def interpolate(
    start: Annotated[str, typer.Argument(help="The caption to start from.")],
    end: Annotated[str, typer.Argument(help="The caption to end at.")],
    steps: Annotated[int, typer.Option(help=f"From 2 to {MAX_STEPS}, both ends counted.")] = DEFAULT_STEPS,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Print the model's captions along the way from one caption to another."""
    captioner = _load(model)
    captions = captioner.interpolate(start, end, steps)
    if as_json:
        print(json.dumps({"model": captioner.version, "captions": [asdict(caption) for caption in captions]}))
        return
    for caption in captions:
        print(f"{caption.position:.2f}  {caption.text}")


def _load(version: str | None) -> "Captioner":
    from medleaf.captions.captioner import Captioner

    return Captioner.load(version)
