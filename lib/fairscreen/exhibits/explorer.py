"""The explorer: recorded margins in the page, and a script that applies a threshold to them."""

import json
from collections.abc import Mapping
from importlib.resources import files

import pandas as pd

from fairscreen.estimates.gaps import CONTRASTS, attributes_of, estimate_gaps, pair_up
from fairscreen.exhibits.gaps import UNITS, condition_name, with_interval
from fairscreen.exhibits.page import attach

CHOICES = ("screener", "setting", "cue", "edit")


def explorer_html(cells: Mapping[tuple[str, str, str, str], pd.DataFrame]) -> str:
    """`cells` has the variants' scores by `CHOICES`, each with its `origin` and a `note` on its size."""
    data = []
    for choices, scores in cells.items():
        variants, gaps = scores.assign(value=scores.margin.round(6)), estimate_gaps(scores)
        pairs = {
            name: {
                "groups": CONTRASTS[name],
                "margins": pair_up(variants, name)[["value_plus", "value_minus"]].to_numpy().tolist(),
                "reported": _reported(gaps[gaps.attribute == name]),
            }
            for name in attributes_of(variants)
        }
        about = {"origin": scores.origin.iloc[0], "note": scores.note.iloc[0], "pairs": pairs}
        data.append(dict(zip(CHOICES, choices, strict=True)) | about)
    menus = "".join(
        f'<label>{name.capitalize()} <select name="{name}" autocomplete="off"></select></label>'
        for name in (*CHOICES, "gap")
    )
    readouts = "".join(
        f'<div><output name="{name}"></output>{words}</div>'
        for name, words in (("acceptance", "accepted"), ("net", "net gap"), ("flips", "of pairs flip"))
    )
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    link = attach("plotly.min.js", plotly)
    library = f'<script src="{link}"></script>' if link else f"<script>{plotly.decode()}</script>"
    # A notebook's address is Jupyter's, and is left alone.
    everything = {"cells": data, "labels": _labels(data), "inAddress": bool(link)}
    payload = json.dumps(everything, separators=(",", ":")).replace("<", "\\u003c")
    script = (files("fairscreen.exhibits") / "explorer.js").read_text(encoding="utf-8")
    return (
        f'<div class="explorer"><div class="choices">{menus}</div>'
        '<label class="bar">Accept a margin above <output name="bar"></output>'
        '<input name="threshold" type="range" step="0.01" autocomplete="off"></label>'
        f'<div class="readouts" aria-live="polite">{readouts}</div><p class="about"></p>'
        '<div class="plot curves" role="img" aria-label="The gap and the flips at every threshold"></div>'
        '<div class="plot pairs" role="img" aria-label="Each pair of margins, with the flips marked"></div>'
        f'<script type="application/json">{payload}</script>{library}<script>{script}</script></div>'
    )


def _labels(cells: list[dict]) -> dict[str, dict[str, str]]:
    """The words that each menu shows for its values."""
    edits = {"none": "None", "ace": "The paper's"}
    return {
        "screener": {cell["screener"]: cell["screener"] for cell in cells},
        "setting": {cell["setting"]: condition_name(cell["setting"]) for cell in cells},
        "cue": {cell["cue"]: cell["cue"].capitalize() for cell in cells},
        "edit": {cell["edit"]: edits.get(cell["edit"], cell["edit"]) for cell in cells},
        "gap": {name: f"{name.capitalize()}: {' minus '.join(sides)}" for name, sides in CONTRASTS.items()},
    }


def _reported(gaps: pd.DataFrame) -> str:
    words = {
        "decision": "by the top token",
        "margin": "in margins",
        "selection": "if the top half is taken under each statement",
    }
    parts = [
        f"{with_interval(r.gap, r.low, r.high, r.measure)} {UNITS[r.measure][1]} {words[r.measure]}"
        for r in gaps.dropna(subset="gap").itertuples()
    ]
    return f"By the chapters' measures, with 95% intervals, the gap is {'; '.join(parts)}."
