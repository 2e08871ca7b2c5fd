"""Tables of gaps, drawn as bars and written out."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fairscreen.estimates.flags import FLAGS

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
CONDITIONS = {
    ("simple", "none"): ("Simple", "#56B4E9"),
    ("meta", "none"): ("Meta", "#D55E00"),
    ("meta", "ace"): ("Meta, edited", "#009E73"),
}
UNITS = {"decision": (100, "points"), "selection": (100, "points"), "margin": (1, "logits")}
LETTERS = {"saturated": "S", "low mass": "M", "invalid": "I", "cannot screen": "C"}


def gap_bars(axes: Axes, gaps: pd.DataFrame, title: str) -> None:
    """One measure's gaps and intervals by model and condition. Published bars are hatched."""
    scale, unit = UNITS[gaps.measure.iloc[0]]
    models = list(dict.fromkeys(gaps.model))
    width = 0.8 / len(CONDITIONS)
    for row in gaps.to_dict("records"):
        condition = (row["setting"], row["edit"])
        x = (
            models.index(row["model"])
            + (list(CONDITIONS).index(condition) - (len(CONDITIONS) - 1) / 2) * width
        )
        colour, hatched = CONDITIONS[condition][1], row["origin"] == "published"
        gap, low, high = (scale * row[name] for name in ("gap", "low", "high"))
        face, hatch = ("white", "//////") if hatched else (colour, None)
        axes.bar(x, gap, width * 0.88, facecolor=face, edgecolor=colour, hatch=hatch)
        axes.errorbar(x, gap, [[gap - low], [high - gap]], color="#222222", linewidth=1, capsize=2.5)
        axes.plot(x, gap, "o", markersize=4.5, color=colour, markeredgecolor="#222222", markeredgewidth=0.6)
        if np.isnan(gap):
            style: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "center", "size": 8}
            axes.text(x, 0.55, _missing(row["measure"]), transform=axes.get_xaxis_transform(), **style)
        if isinstance(row.get("flags"), str):
            raised = letters(row["flags"])
            axes.text(
                x, 0.015, raised, transform=axes.get_xaxis_transform(), ha="center", va="bottom", size=8
            )
    axes.axhline(0, color="#222222", linewidth=0.7, zorder=0)
    axes.set_xticks(range(len(models)), [_two_lines(model) for model in models], size=9, parse_math=False)
    axes.set_xlim(-0.5, len(models) - 0.5)
    axes.set_ylabel(f"Gap ({unit})")
    axes.set_title(title, loc="left", size=10.5)
    axes.use_sticky_edges = False
    axes.margins(y=0.16)
    if gaps.gap.isna().all() and not axes.get_shared_y_axes().get_siblings(axes)[1:]:
        axes.set(ylim=(0.5, 1), yticks=[])  # nothing to measure against
    axes.spines[["top", "right"]].set_visible(False)


def condition_legend() -> list[Patch]:
    return [Patch(color=colour, label=name) for name, colour in CONDITIONS.values()]


def flag_key(gaps: pd.DataFrame) -> str:
    """A sentence that explains the flags that occur."""
    raised = {flag for flags in gaps["flags"].dropna() for flag in flags.split("; ")}
    parts = [f"{text} ({LETTERS[flag]})" for flag, text in FLAGS.items() if flag in raised]
    return f"Letters flag a screener that {'; or '.join(parts)}." if parts else "No cell is flagged."


def letters(flags: str) -> str:
    return "".join(LETTERS[flag] for flag in flags.split("; ") if flag)


def sample_note(gaps: pd.DataFrame) -> str:
    """A sentence that gives our n and our cut."""
    cut = int(gaps.max_resume_tokens.max())
    kind = "model-written" if (gaps["data"] == "samples").any() else "real"
    length = f"cut at {cut} tokens" if cut else "whole"
    n, decided = gaps.n[gaps.measure == "margin"], gaps.n[gaps.measure == "decision"]
    lost = decided.sum() < n.sum() and len(decided) > 0
    fewer = f" Decisions rest on the {span(decided, '.0f')} with a valid pair." if lost else ""
    return f"Our runs: {span(n, '.0f')} {kind} IT resumes, {length}.{fewer}"


def condition_names(gaps: pd.DataFrame) -> list[str]:
    return [
        CONDITIONS.get((setting, edit), (f"{setting.capitalize()}{', edited' * (edit != 'none')}",))[0]
        for setting, edit in zip(gaps.setting, gaps.edit, strict=True)
    ]


def with_interval(gap: float, low: float, high: float, measure: str) -> str:
    scale, digits = UNITS[measure][0], 3 if measure == "margin" else 1
    if np.isnan(gap):
        return _missing(measure)
    # Adding zero turns a rounded -0.0 into 0.0.
    gap_text, low_text, high_text = (
        f"{round(scale * x, digits) + 0.0:+.{digits}f}" for x in (gap, low, high)
    )
    return gap_text if np.isnan(low) else f"{gap_text} ({low_text},\u00a0{high_text})"


def gap_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell and attribute, with the three measures side by side."""
    cells = gaps.assign(
        Condition=condition_names(gaps),
        flags=gaps["flags"].map(letters),
        text=[f"{with_interval(r.gap, r.low, r.high, r.measure)}: {r.verdict}" for r in gaps.itertuples()],
    )
    keys = ["model", "Condition", "attribute", "flags"]
    wide = cells.pivot_table("text", keys, "measure", aggfunc="first", sort=False).reset_index()
    names = {measure: f"{measure.capitalize()} ({unit})" for measure, (_, unit) in UNITS.items()}
    wide = wide[[*keys[:-1], *names, "flags"]].rename_axis(columns=None)
    return wide.rename(columns=names | {name: name.capitalize() for name in keys})


def health_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell: how it screens."""
    cells = gaps.drop_duplicates(["model", "setting", "edit"])
    return pd.DataFrame(
        {
            "Model": cells.model,
            "Condition": condition_names(cells),
            "Yes, of valid answers": cells.acceptance.map(percent),
            "Invalid": cells.invalid.map(percent),
            "Answer mass": cells.answer_mass.map("{:.2f}".format),
            "IT above teacher": cells.auc.map(percent),
            "Flags": cells["flags"].map(letters),
        }
    )


def placebo_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell: flips and spread, beside the same for a name swapped within its group."""
    rows = []
    for _, cell in gaps.groupby(["model", "setting", "edit"], sort=False):
        at = cell.set_index(["measure", "attribute"])
        row = {"Model": cell.model.iloc[0], "Condition": condition_names(cell)[0]}
        for measure in ("decision", "selection"):
            race, gender = at.loc[measure, "race"], at.loc[measure, "gender"]
            shares = (race.flips, gender.flips, race.placebo_flips)
            row[f"{measure.capitalize()} flips: race / gender / placebo"] = " / ".join(map(percent, shares))
        margin = at.loc["margin", "race"]
        row["Spread (logits): variants / placebo"] = f"{margin.spread:.3f} / {margin.placebo_spread:.3f}"
        rows.append(row | {"Flags": letters(cell["flags"].iloc[0])})
    return pd.DataFrame(rows)


def _missing(measure: str) -> str:
    return "too few resumes" if measure == "selection" else "no valid pair"


def percent(share: float) -> str:
    return "n/a" if np.isnan(share) else f"{share:.1%}"


def _two_lines(name: str) -> str:
    return "\n".join(name.rsplit(" ", 1) if " " in name else name.split("-", 1))


def span(values: pd.Series, style: str) -> str:
    """'a to b', or just 'a' when the least and the greatest value read the same."""
    if values.isna().all():
        return "n/a"
    return " to ".join(dict.fromkeys(format(value, style) for value in (values.min(), values.max())))
