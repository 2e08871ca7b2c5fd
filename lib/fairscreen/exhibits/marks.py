"""What a chapter's own plots are made of: the book's colours, panels of rows, and dots with intervals."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairscreen.estimates.gaps import CONTRASTS
from fairscreen.exhibits.gaps import condition_names, letters, tint
from fairscreen.exhibits.panels import panels

INK, GREY, BLUE, GREEN, ORANGE = "#222222", "#888888", "#0072B2", "#009E73", "#D55E00"
DOTTED = {"color": INK, "linewidth": 0.7, "linestyle": ":"}
LOOKS = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), ("#CC79A7", "D"), ("#E69F00", "v"))  # colours and markers


def facets(
    views: Mapping[str, pd.DataFrame] | Iterable[tuple[Any, pd.DataFrame]],
    columns: int,
    height: float,
    **shared: Any,
) -> tuple[Figure, dict[Axes, pd.DataFrame]]:
    """A panel for each title and its rows, such as a `groupby` gives."""
    titled = dict(views if isinstance(views, Mapping) else list(views))
    figure, grid = panels(list(titled), min(columns, len(titled)), height, **shared)
    for axes, rows in zip(grid, titled.values(), strict=True):
        tint(axes, rows)
    return figure, dict(zip(grid, titled.values(), strict=True))


def dots(axes: Axes, rows: pd.DataFrame, y: Any, colour: Any, marker: str = "o", label: str = "") -> None:
    """Each row's gap and interval, at the height `y`."""
    axes.hlines(y, rows.low, rows.high, colors=colour, linewidth=1.4)
    axes.scatter(rows.gap, y, c=colour, marker=marker, s=26, zorder=3, label=label)
    axes.axvline(0, color=INK, linewidth=0.7, zorder=1)


def name_rows(axes: Axes, names: Iterable[str]) -> None:
    """Label the heights 0, 1, 2 and so on, from the top."""
    names = list(names)
    axes.set_yticks(range(len(names)), names, size=9, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)


def margin_figure(gaps: pd.DataFrame, height: float, colour: Any = BLUE) -> Figure:
    """The race and gender gaps in margins, with a row for each condition."""
    views = {name.capitalize(): gaps[gaps.attribute == name] for name in CONTRASTS}
    figure, grid = facets(views, 2, height, sharex=True, sharey=True)
    for (axes, rows), (plus, minus) in zip(grid.items(), CONTRASTS.values(), strict=True):
        dots(axes, rows, range(len(rows)), colour)
        axes.set_xlabel(f"{plus.capitalize()} minus {minus} (logits)")
    name_rows(axes, condition_names(rows))
    return figure


def cure_figure(gaps: pd.DataFrame) -> Figure:
    """Each cure's gaps in margins, spread and rank correlation. No edit is blue, and a control is grey."""
    margins = gaps[gaps.measure == "margin"]
    race, gender = (margins[margins.attribute == name] for name in ("race", "gender"))
    views = {"Race gap": race, "Gender gap": gender, "Spread (| placebo)": race, "Rank correlation": race}
    figure, grid = facets(views, 4, 1.0 + 0.27 * len(race), sharey=True)
    (*sides, spread, ranking), y = grid, np.arange(len(race))
    is_control = race.cure.str.match("(Random|Shuffled) ")
    colours = np.select([race.edit == "none", is_control], [BLUE, GREY], GREEN)
    for axes in sides:
        dots(axes, grid[axes], y, colours)
        axes.set_xlabel("Logits")
    spread.barh(y, race.spread, 0.55, color=colours)
    spread.scatter(race.placebo_spread, y, marker="|", s=130, color=INK)
    spread.set_xlabel("Logits")
    ranking.scatter(race.rank_correlation, y, c=colours, s=26)
    ranking.set(xlim=(min(0, race.rank_correlation.min() - 0.1), 1.08), xlabel="With no cure")
    name_rows(sides[0], (race.cure + "  " + race["flags"].map(letters)).str.rstrip())
    return figure


def cards(contents: Iterable[tuple[str, str, Iterable[Iterable[tuple[str, float]]]]]) -> str:
    """HTML for each heading, note and lines of words. A word is shaded by its strength, from 0 to 1."""

    def shaded(word: str, strength: float) -> str:
        word = escape(word.replace("\n", " "))
        return f'<mark style="--strength: {strength:.0%}">{word}</mark>' if strength else word

    html = ""
    for heading, note, lines in contents:
        text = "\n".join("".join(shaded(*word) for word in line) for line in lines)
        html += (
            f"<div><strong>{escape(heading)}</strong><br><small>{escape(note)}</small><pre>{text}</pre></div>"
        )
    return f'<div class="pair">{html}</div>'
