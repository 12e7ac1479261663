"""JSON and JSON Lines: the citation's fields, then the prediction's."""

import json
from collections.abc import Iterable
from typing import Any, BinaryIO

from medleaf.files.readers.columns import NAMES
from medleaf.files.results import Result
from medleaf.files.writers.citation import LISTS, citation_values, other_values


def write_json_lines(results: Iterable[Result], out: BinaryIO) -> None:
    out.writelines(_object(result) + b"\n" for result in results)


def write_json(results: Iterable[Result], out: BinaryIO) -> None:
    out.write(b"[")
    out.writelines((b",\n" if place else b"\n") + _object(result) for place, result in enumerate(results))
    out.write(b"\n]\n")


def _object(result: Result) -> bytes:
    article = result.record.article
    members: dict[str, Any] = {"id": article.id, "title": article.title, "abstract": article.abstract}
    for role, values in citation_values(article).items():
        if values:
            members[NAMES.best(role) or role] = values if role in LISTS else getattr(article, role)
    if article.other_fields:
        members["other_fields"] = other_values(article)
    return json.dumps(members | result.prediction.as_dict()).encode()
