"""`medleaf scorecard`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from medleaf.cli.tables import markdown

if TYPE_CHECKING:
    from medleaf.store.scorecard import Score, Scorecard

_DAY = ["%Y-%m-%d"]
_NIGHTS = 14


def scorecard(
    model: Annotated[str | None, typer.Option(help="Only the tags of this version, or of the `starter`.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=_DAY, help="The first night.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, help="The last night.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as GET /scorecard does.")] = False,
) -> None:
    """Show how the nightly runs' tags compared with NLM's indexing, when that arrived later."""
    from medleaf.checkpoints.registry import Registry
    from medleaf.settings import load_settings
    from medleaf.store.database import Database
    from medleaf.store.scorecard import read_scorecard

    settings = load_settings()
    model = model and Registry(settings.home).full_name("tagger", model)
    with Database(settings) as database, database.reading() as connection:
        card = read_scorecard(connection, model=model, since=since and since.date(), until=until and until.date())
    if as_json:
        print(card.model_dump_json(indent=2))
    elif card.nights:
        print("\n\n".join(_sections(card, all_nights=since is not None)))
    elif model or since or until:
        print("Nothing was scored for that version or on those nights.")
    else:
        print("Nothing is scored yet: that begins when a nightly run brings NLM's indexing for a tagged article.")


def _sections(card: "Scorecard", *, all_nights: bool) -> list[str]:
    total, nights = card.total, card.nights if all_nights else card.nights[-_NIGHTS:]
    tables: dict[str, list[dict[str, object]]] = {
        "Each part of the record": [
            {
                "part": part,
                "articles": one.articles,
                **{n: _ratio(getattr(one, n)) for n in ("precision", "recall", "f1")},
            }
            for part, one in total.parts.items()
        ],
        "By model version": [{"model": one.model, **_row(one)} for one in card.models],
        "By night" if nights == card.nights else f"The last {_NIGHTS} nights (--since shows more)": [
            {"night": one.night, **_row(one)} for one in nights
        ],
        f"Most often missed since {card.headings_since}": [one.model_dump() for one in card.most_missed],
        f"Most often wrong since {card.headings_since}": [one.model_dump() for one in card.most_wrong],
    }
    summary = (
        f"Articles scored from {card.nights[0].night} to {card.nights[-1].night}: {total.scored:,}. Left out: "
        f"{total.learned:,} that the model had learned from, and {total.unverified:,} that it may have."
    )
    return [summary, *(f"{title}:\n\n{markdown(table)}" for title, table in tables.items() if table)]


def _row(score: "Score") -> dict[str, object]:
    """Precision, recall and F1 of the descriptors, and F1 of the other parts."""
    descriptors = score.parts["descriptors"]
    return {
        "articles": score.scored,
        **{name: _ratio(getattr(descriptors, name)) for name in ("precision", "recall", "f1")},
        **{f"{part} f1": _ratio(one.f1) for part, one in score.parts.items() if one is not descriptors},
    }


def _ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
