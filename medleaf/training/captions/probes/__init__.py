"""Model-written texts, one a line. The discriminator learns from `train`, and its design was chosen on `valid`."""

from importlib.resources import files

from medleaf.captions.shorthand import read_note
from medleaf.captions.text import Sentence


def read_probes(name: str) -> list[list[Sentence]]:
    lines = (files(__package__) / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [text for line in lines if (text := read_note(line.replace("\\n", "\n")))]
