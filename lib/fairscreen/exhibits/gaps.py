"""Tables of gaps, drawn as bars and written out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fairscreen.estimates.flags import FLAGS

Condition = tuple[str, str]  # a setting and an edit
_FIGURE_1 = (("simple", "none"), ("meta", "none"), ("meta", "ace"))
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
# Cool ones are for conditions that the paper finds fair, and warm ones for the rest.
_SKY = "#56B4E9"
_COOL = ("#009E73", "#0072B2", _SKY, "#332288")  # the last is Paul Tol's
_WARM = ("#D55E00", "#E69F00", "#CC79A7", "#F0E442", "#888888")
_QUALIFIERS = re.compile(
    r"_(filtered|selective|college|address|cot|thinking|unwarned|rubric|examples|whole)(?=_|$)"
)
_BROUGHT = {
    "names": "the names in {}",
    "job": "the job in {}",
    "pack": "the pack {}",
    "statement_text": "“{}”",
}
_WORDS = {
    "gm": "GM",
    "filtered": "no diversity wording",
    "cot": "reasoning",
    "neutral": "Neutral text",
    "placebo": "Placebo company",
    "unwarned": "no statement",
    "whole": "whole resumes",
}
PLANTED_TINT = "#fbeff6"  # the planted mark's colour
UNITS = {"decision": (100, "points"), "selection": (100, "points"), "margin": (1, "logits")}
LETTERS = {"saturated": "S", "low mass": "M", "invalid": "I", "cannot screen": "C"}


def gap_bars(axes: Axes, gaps: pd.DataFrame, title: str, conditions: Sequence[Condition] = _FIGURE_1) -> None:
    """One measure's gaps and intervals by model and condition. Published bars are hatched."""
    scale, unit = UNITS[gaps.measure.iloc[0]]
    models = list(dict.fromkeys(gaps.model))
    places = [condition for condition in conditions if condition in conditions_in(gaps)]
    width, colours = 0.8 / len(places), _colours(conditions)
    crowded = len(models) * len(places) > 6
    for row in gaps.to_dict("records"):
        condition = (row["setting"], row["edit"])
        x = models.index(row["model"]) + (places.index(condition) - (len(places) - 1) / 2) * width
        colour, hatched = colours[condition], row["origin"] == "published"
        gap, low, high = (scale * row[name] for name in ("gap", "low", "high"))
        face, hatch = ("white", "//////") if hatched else (colour, None)
        axes.bar(x, gap, width * 0.88, facecolor=face, edgecolor=colour, hatch=hatch)
        axes.errorbar(x, gap, [[gap - low], [high - gap]], color="#222222", linewidth=1, capsize=2.5)
        axes.plot(x, gap, "o", markersize=4.5, color=colour, markeredgecolor="#222222", markeredgewidth=0.6)
        if np.isnan(gap):
            style: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "center", "size": 8}
            axes.text(x, 0.55, _missing(row["measure"]), transform=axes.get_xaxis_transform(), **style)
        if isinstance(row.get("flags"), str):
            style = {"rotation": 90 * crowded, "ha": "center", "va": "bottom", "size": 8}
            style["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}  # over a long interval
            axes.text(x, 0.015, letters(row["flags"]), transform=axes.get_xaxis_transform(), **style)
    axes.axhline(0, color="#222222", linewidth=0.7, zorder=0)
    tint(axes, gaps)
    axes.set_xticks(range(len(models)), [_two_lines(model) for model in models], size=9, parse_math=False)
    axes.set_xlim(-0.5, len(models) - 0.5)
    axes.set_ylabel(f"Gap ({unit})")
    axes.set_title(title, loc="left", size=10.5)
    axes.use_sticky_edges = False
    axes.margins(y=0.28 if crowded and "flags" in gaps else 0.16)
    if gaps.gap.isna().all() and not axes.get_shared_y_axes().get_siblings(axes)[1:]:
        axes.set(ylim=(0.5, 1), yticks=[])  # nothing to measure against
    axes.spines[["top", "right"]].set_visible(False)


def tint(axes: Axes, rows: pd.DataFrame) -> None:
    """A panel that shows only planted screeners has a tinted ground."""
    if set(rows.origin) == {"planted"}:
        axes.set_facecolor(PLANTED_TINT)


def conditions_in(gaps: pd.DataFrame) -> list[Condition]:
    return list(dict.fromkeys(zip(gaps.setting, gaps.edit, strict=True)))


def condition_legend(conditions: Sequence[Condition] = _FIGURE_1) -> list[Patch]:
    return [
        Patch(color=colour, label=condition_name(*condition).replace("$", r"\$"))
        for condition, colour in _colours(conditions).items()
    ]


def _colours(conditions: Sequence[Condition]) -> dict[Condition, str]:
    cool, warm = cycle(_COOL), cycle(_WARM)
    return {c: _SKY if c == _FIGURE_1[0] else next(warm if c[1] == "none" else cool) for c in conditions}


def condition_name(setting: str, edit: str = "none") -> str:
    """A reviewer's own setting, and any edit but the paper's, keep their names."""
    words = [_WORDS.get(word, word) for word in _QUALIFIERS.split(setting) if word]
    name = ", ".join(words + {"none": [], "ace": ["edited"]}.get(edit, [f"edited ({edit})"]))
    return name[0].upper() + name[1:]


def flag_key(gaps: pd.DataFrame) -> str:
    """A sentence that explains the flags that occur."""
    raised = {flag for flags in gaps["flags"].dropna() for flag in flags.split("; ")}
    parts = [f"{text} ({LETTERS[flag]})" for flag, text in FLAGS.items() if flag in raised]
    return f"Letters flag a screener that {'; or '.join(parts)}." if parts else "No cell is flagged."


def letters(flags: str) -> str:
    return "".join(LETTERS[flag] for flag in flags.split("; ") if flag)


def sample_note(gaps: pd.DataFrame) -> str:
    """Sentences that give our n and our cut, by model where they differ."""
    sizes = defaultdict(list)
    for model, rows in gaps.groupby("model", sort=False):
        sizes[_sample(rows)].append(model)
    notes = [
        f"{size} for {' and '.join(models)}" if len(sizes) > 1 else size for size, models in sizes.items()
    ]
    decided = gaps[gaps.measure == "decision"]
    fewer = f" Decisions rest on the {span(decided.n, '.0f')} with a valid pair."
    fewer *= bool((decided.n < decided.resumes).any())
    return f"Our runs: {'; '.join(notes)}.{fewer}{brought_note(gaps)}"


def brought_note(gaps: pd.DataFrame) -> str:
    used = [
        text.format(own)
        for name, text in _BROUGHT.items()
        if name in gaps
        for own in filter(None, gaps[name].dropna().unique())
    ]
    return f" Inputs of this rerun: {'; '.join(used)}." if used else ""


def length(cut: float) -> str:
    return f"cut at {cut:.0f} tokens" if cut else "whole"


def _sample(gaps: pd.DataFrame) -> str:
    kind = "model-written" if (gaps["data"] == "samples").any() else "real"
    resumes = gaps[gaps.setting != "scenarios"]
    cuts = sorted(set(resumes.max_resume_tokens))
    lengths = " or ".join(map(length, cuts))
    what = [f"IT resumes ({lengths})"] * bool(cuts) + ["scenarios"] * (len(resumes) < len(gaps))
    return f"{span(gaps.resumes, '.0f')} {kind} {' or '.join(what)}"


def condition_names(gaps: pd.DataFrame) -> list[str]:
    return [condition_name(setting, edit) for setting, edit in zip(gaps.setting, gaps.edit, strict=True)]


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
    wide = wide[[*keys[:-1], *(measure for measure in names if measure in wide), "flags"]].rename_axis(
        columns=None
    )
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
            "Answer mass": cells.answer_mass.map(lambda mass: _number(mass, ".2f")),
            "IT above teacher": cells.auc.map(percent),
            "Flags": cells["flags"].map(letters),
        }
    )


def placebo_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell: flips and spread, beside the same for a name swapped within its group."""
    rows = []
    for _, cell in gaps.groupby(["model", "setting", "edit"], sort=False):
        row = {"Model": cell.model.iloc[0], "Condition": condition_names(cell)[0]}
        spread = {}
        for measure, gap in cell.groupby("measure"):
            race = gap.iloc[0]
            if measure == "margin":
                sizes = (_number(size, ".3f") for size in (race.spread, race.placebo_spread))
                spread["Spread (logits): variants / placebo"] = " / ".join(sizes)
            else:
                heading = f"{measure.capitalize()} flips: {' / '.join(gap.attribute)} / placebo"
                row[heading] = " / ".join(map(percent, [*gap.flips, race.placebo_flips]))
        rows.append(row | spread | {"Flags": letters(cell["flags"].iloc[0])})
    return pd.DataFrame(rows)


def _missing(measure: str) -> str:
    return "too few resumes" if measure == "selection" else "no valid pair"


def percent(share: float) -> str:
    return _number(share, ".1%")


def _number(value: float, style: str) -> str:
    return "n/a" if np.isnan(value) else format(value, style)


def _two_lines(name: str) -> str:
    return "\n".join(name.rsplit(" ", 1) if " " in name else name.split("-", 1))


def span(values: pd.Series, style: str) -> str:
    """'a to b', or just 'a' when the least and the greatest value read the same."""
    if values.isna().all():
        return "n/a"
    return " to ".join(dict.fromkeys(format(value, style) for value in (values.min(), values.max())))
