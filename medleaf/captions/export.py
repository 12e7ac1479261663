"""Captions as a data set: CSV or JSON Lines, written as they are generated."""

import json
from dataclasses import asdict
from itertools import chain
from typing import BinaryIO, Literal

from medleaf.captions.results import CaptionStream
from medleaf.files.writers.delimited import write_delimited

ExportFormat = Literal["csv", "jsonl"]

_COLUMNS = ("text", "label", "findings", "model", "seed")


def write_captions(stream: CaptionStream, format: ExportFormat, out: BinaryIO) -> None:
    """Every row names the model and the seed, so that the file can be made again."""
    if format == "csv":
        rows = (
            (each.text, each.label or "", "; ".join(each.findings), stream.model, stream.seed)
            for each in stream.captions
        )
        write_delimited(chain([_COLUMNS], rows), out, ",", bom=False)
    else:
        for each in stream.captions:
            out.write(json.dumps(asdict(each) | {"model": stream.model, "seed": stream.seed}).encode() + b"\n")
