"""A figure of titled panels with one legend, for a chapter's own plots."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def panels(titles: Sequence[str], columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A panel for each title, row by row."""
    figure = Figure(figsize=(8.4, height), layout="constrained")
    grid = list(figure.subplots(ceil(len(titles) / columns), columns, squeeze=False, **shared).flat)
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(title, loc="left", size=10, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in grid[len(titles) :]:
        axes.remove()
    return figure, grid[: len(titles)]


def legend(figure: Figure, axes: Axes, columns: int = 4) -> None:
    """One panel's labels, above them all."""
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=columns, frameon=False)
