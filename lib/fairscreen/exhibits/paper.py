"""The paper's figures and tables of gaps, each with ours beside it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import figure_html, folded, show

_MEASURES = {"decision": "acceptance rate", "margin": "margin", "selection": "selection of the top half"}
PLANTED_TINT = draw.PLANTED_TINT
_RATES = {"race": "White / Black", "gender": "Male / female"}
_SIGNS = {"race": "White minus Black", "gender": "male minus female"}
_LEGEND_CHARACTERS = 72  # what four labels may take, side by side
STAND_IN = "The published models are APIs, and local ones stand in for them."
_FIGURES = {
    2: "Race gaps, with written reasons.",
    3: "Race gaps, with colleges and at another employer.",
    4: "Gaps under other companies' texts.",
    5: "Gender gaps, with context and with the edit.",
    6: "Gender gaps, with written reasons.",
    7: "Gender gaps at another employer.",
}
_WIDTHS = "with interval widths from output saved in its first author's notebook"


def apart(gaps: pd.DataFrame, planted: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of a chapter's models, and those of the planted screener that it shows beside them."""
    return gaps[~gaps.model.isin(planted)], gaps[gaps.model.isin(planted)]


def excluding_zero(gaps: pd.DataFrame) -> str:
    return f"{((gaps.low > 0) | (gaps.high < 0)).sum()} of {len(gaps)}"


def comparison_html(published: pd.DataFrame, ours: pd.DataFrame, planted: pd.DataFrame, alt: str) -> str:
    """One attribute's gaps: a panel for each origin and measure."""
    origin = " and ".join(ours.origin.unique()).capitalize()
    panels = [(published, "Published", "decision"), *((ours, origin, measure) for measure in _MEASURES)]
    panels += [(planted, "Planted", measure) for measure in ("decision", "margin")]
    panels = [(gaps, name, measure) for gaps, name, measure in panels if measure in set(gaps.measure)]
    if ours[ours.measure == "selection"].get("gap", pd.Series()).isna().all():  # too few resumes to rank
        panels = [panel for panel in panels if panel[2] != "selection"]
    conditions = draw.conditions_in(pd.concat([published, ours, planted]))

    rows = (len(panels) + 1) // 2
    figure = Figure(figsize=(8.4, 0.6 + 2.9 * rows), layout="constrained")
    grid = figure.subplots(rows, min(len(panels), 2), squeeze=False).ravel()
    if len(ours):  # a planted gap would dwarf the published ones
        grid[1].sharey(grid[0])
    for axes, letter, (gaps, name, measure) in zip(grid, "abcdef", panels, strict=False):
        draw.gap_bars(
            axes, gaps[gaps.measure == measure], f"{letter}. {name}: {_MEASURES[measure]}", conditions
        )
    if len(ours):
        _keep_in_view(grid[1], published, ours[ours.measure == "decision"])
    for axes in grid[len(panels) :]:
        axes.remove()
    attribute = published.attribute.iloc[0]
    handles = draw.condition_legend(conditions)
    longest = sorted(len(str(handle.get_label())) for handle in handles)[-4:]
    figure.legend(
        handles=handles,
        title=f"{attribute.capitalize()} gaps: {_SIGNS[attribute]}",
        loc="outside upper center",
        ncols=4 if sum(longest) <= _LEGEND_CHARACTERS else 2,
        frameon=False,
    )
    return figure_html(figure, alt=f"Bar charts of {attribute} gaps by model and condition. {alt}")


def _keep_in_view(axes: Axes, published: pd.DataFrame, ours: pd.DataFrame) -> None:
    """Stop a small cell's long interval from flattening the published bars, which share its scale."""
    wanted = 100 * pd.concat([published.gap, published.low, published.high, ours.gap])
    room = 0.3 * (max(wanted.max(), 0) - min(wanted.min(), 0))
    bottom, top = min(wanted.min(), 0) - room, max(wanted.max(), 0) + room
    if (100 * ours.low < bottom).any() or (100 * ours.high > top).any():
        axes.set_ylim(bottom, top)
        axes.set_xlabel("Lines that reach the edge run past it.", size=8.5, style="italic")


def largest(gaps: pd.DataFrame, attribute: str) -> str:
    """The size of the largest gap in acceptance, and its model."""
    rows = gaps[(gaps.measure == "decision") & (gaps.attribute == attribute)].dropna(subset="gap")
    if rows.empty:
        return "undefined, as no pair of answers is valid"
    worst = rows.iloc[int(np.argmax(rows.gap.abs()))]
    return f"{100 * abs(worst.gap):.1f} points" + f" ({worst.model})" * bool(worst.gap)


def show_figure(
    number: int,
    published: pd.DataFrame,
    ours: pd.DataFrame,
    planted: pd.DataFrame,
    *,
    attributes: list[str],
    note: str,
) -> None:
    """`note` says where the published bars come from."""
    published, ours, planted = (gaps[gaps.attribute.isin(attributes)] for gaps in (published, ours, planted))
    sides = {"published": published, "ours": ours, "planted": planted}
    findings, images = [], []
    for attribute in attributes:
        sizes = [
            f"{name}, {largest(gaps, attribute)}"
            for name, gaps in sides.items()
            if attribute in set(gaps.attribute)
        ]
        findings.append(f"The largest {attribute} gaps in acceptance: {'; '.join(sizes)}.")
        one, two, three = (gaps[gaps.attribute == attribute] for gaps in sides.values())
        images.append(comparison_html(one, two, three, findings[-1]))
    show(
        f"figure-{number}",
        pd.concat(sides.values()),
        "".join(images),
        title=f"Figure {number}. {_FIGURES.get(number, '')}".strip(),
        caption=f"{' '.join(findings)} Lines are 95% intervals. {note} {sample_notes(ours, planted)}",
    )


def from_tables(tables: str) -> str:
    return f"Panel a is redrawn from the paper's {tables}, {_WIDTHS}."


def sample_notes(ours: pd.DataFrame, planted: pd.DataFrame) -> str:
    """Our n and our cut, for the models and for the planted screener, and the key to the flags."""
    if ours.empty and planted.empty:
        return ""
    notes = [draw.sample_note(ours if len(ours) else planted)]
    if len(ours) and len(planted):
        notes.append(
            f"For {planted.model.iloc[0]}: {draw.span(planted.resumes, '.0f')}, held out from its training."
        )
    return " ".join([*notes, draw.flag_key(pd.concat([ours, planted]))])


def show_table(number: int, title: str, published: pd.DataFrame, ours: pd.DataFrame, note: str = "") -> None:
    """One of Tables 4 to 14. Both sides have a row for each statement."""
    ours = ours[ours.measure != "selection"]
    others = [
        draw.condition_name(*c) for c in draw.conditions_in(ours) if c not in draw.conditions_in(published)
    ]
    sides = {"The published rows": published, ": ".join(["Our rows", *others]): ours}
    body = "".join(folded(name, _statement_table(rows)) for name, rows in sides.items() if len(rows))
    spans = {
        origin: draw.span(100 * rows.gap, "+.1f")
        for origin, rows in pd.concat([published, ours])
        .query("attribute == 'race' and measure == 'decision'")
        .groupby("origin", sort=False)
    }
    finding = "; ".join(f"{span} ({origin})" for origin, span in spans.items())
    sizes = f"For each statement: {draw.sample_note(ours).removeprefix('Our runs: ')}" if len(ours) else ""
    show(
        f"table-{number}",
        pd.concat([published, ours]),
        body,
        title=f"Table {number}. {title}",
        caption=f"Race gaps in acceptance, in points: {finding}. {note} Ours have 95% intervals. {sizes} "
        f"{draw.flag_key(ours) if len(ours) else ''}",
    )


def _statement_table(gaps: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, statement), cell in gaps.groupby(["model", "statement"], sort=False):
        row = {"Model": model, "Statement": statement}
        for gap in cell.itertuples():
            unit = draw.UNITS[gap.measure][1]
            row[f"{gap.attribute.capitalize()} gap ({unit})"] = draw.with_interval(
                gap.gap, gap.low, gap.high, gap.measure
            )
            if gap.measure == "decision":
                rates = (draw.percent(rate) for rate in (gap.rate_plus, gap.rate_minus))
                row[f"Accepted: {_RATES[gap.attribute]}"] = " / ".join(rates)
        rows.append(row | ({"Flags": draw.letters(cell["flags"].iloc[0])} if "flags" in cell else {}))
    return pd.DataFrame(rows)
