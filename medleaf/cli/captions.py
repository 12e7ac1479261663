"""`medleaf captions`: the caption model, with no server."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from medleaf.captions.results import DEFAULT_STEPS, DEFAULT_TEMPERATURE, MAX_CAPTIONS, MAX_STEPS, MAX_TEMPERATURE

if TYPE_CHECKING:
    from medleaf.captions.captioner import Captioner

app = typer.Typer(no_args_is_help=True, help="Generate, discriminate, encode and interpolate chest X-ray captions.")

Model = Annotated[str | None, typer.Option("--model", help="A version from `medleaf models list`. Default: current.")]
Label = Annotated[str | None, typer.Option(help="For the starter: normal, cardiomegaly or other.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print what the REST API would answer.")]


@app.command()
def generate(
    label: Label = None,
    n: Annotated[int, typer.Option("--n", "-n", help=f"How many, up to {MAX_CAPTIONS:,}.")] = 1,
    temperature: Annotated[float, typer.Option(help=f"From 0 to {MAX_TEMPERATURE:g}.")] = DEFAULT_TEMPERATURE,
    seed: Annotated[int | None, typer.Option(help="The same seed gives the same captions.")] = None,
    model: Model = None,
    as_json: AsJson = False,
) -> None:
    """Print new captions, one a line. They are synthetic, and not for clinical use."""
    generation = _load(model).generate(label, n, temperature=temperature, seed=seed)
    if as_json:
        print(json.dumps(asdict(generation)))
        return
    print(f"model {generation.model}, seed {generation.seed}", file=sys.stderr)
    for caption in generation.captions:
        print(caption.text)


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
