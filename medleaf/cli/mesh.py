"""`medleaf mesh`: the edition of MeSH that the tagger uses."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from medleaf.mesh.changes import Change

app = typer.Typer(no_args_is_help=True, help="Move the tagger to a newer edition of MeSH.")


@app.command()
def upgrade(
    files: Annotated[
        list[Path],
        typer.Argument(help="NLM's descYYYY (.xml, .gz or .zip) and, if you like, its qualYYYY and suppYYYY."),
    ],
    mesh_year: Annotated[
        int | None, typer.Option(min=1999, max=2099, help="The edition, if the file's name does not give it.")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version the current one.")] = False,
) -> None:
    """Publish the current tagger under a newer edition of MeSH, without training, and list what changed."""
    from medleaf.checkpoints.registry import Registry
    from medleaf.cli.published import announce
    from medleaf.mesh.reading import read_edition
    from medleaf.settings import load_settings

    settings = load_settings()
    edition = read_edition(files, mesh_year)

    from medleaf.training.tagger.mesh_upgrade import upgrade_mesh

    registry = Registry(settings.home)
    current = registry.current("tagger")
    checkpoint, changes = upgrade_mesh(registry.open("tagger", current), edition, registry)
    _print_report(changes)
    back, waiting = f"To go back: medleaf models promote {current}", f"Until it is promoted, {current} stays in use."
    print(f"\nThe new version uses MeSH {edition.mesh.year}. {back if promote else waiting}")
    announce(checkpoint, settings, promote=promote)


def _print_report(changes: Sequence["Change"]) -> None:
    """Every change, then their counts, which are what a terminal is left showing."""
    from collections import Counter

    from medleaf.cli.tables import markdown
    from medleaf.mesh.changes import ACTIONS
    from medleaf.mesh.records import KINDS

    for one in sorted(changes, key=lambda one: (KINDS.index(one.kind), ACTIONS.index(one.action))):
        print(f"{one.kind} {one.action}: {one.ui} {one.name}" + (f", {one.detail}" if one.detail else ""))
    counts = Counter((one.kind, one.action) for one in changes)
    print("\n" + markdown([{"records": f"{kind}s"} | {each: counts[kind, each] for each in ACTIONS} for kind in KINDS]))
