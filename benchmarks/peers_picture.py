"""The picture of accuracy against speed."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

_OURS, _OTHERS = "#1b7a4b", "#55606b"


def draw(points: dict[str, tuple[float, float]], path: Path) -> None:
    """`points` holds each system's abstracts a second and its F1."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(xscale="log", xlabel="Abstracts a second on one thread, text in to tags out", ylabel="Micro-F1 on test")
    for label, point in points.items():
        colour = _OURS if label == "Medleaf" else _OTHERS
        axes.scatter(*point, color=colour, s=55, zorder=2)
        lines = label.replace(", ", ",\n")
        axes.annotate(lines, point, (0, 7), textcoords="offset points", ha="center", color=colour, fontsize=9)
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
    )
    axes.margins(0.18)
    axes.grid(color="#e4e7ea")
    axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and the same points give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "medleaf"}):
        figure.savefig(path, metadata={"Date": None})
