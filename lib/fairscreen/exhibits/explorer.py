"""The explorer: recorded margins in the page, and a script that applies a threshold to them."""

import json
from collections.abc import Mapping
from importlib.resources import files

import pandas as pd

from fairscreen.estimates.gaps import CONTRASTS, attributes_of, pair_up
from fairscreen.exhibits.page import attach

CHOICES = ("screener", "setting", "cue", "edit")


def explorer_html(cells: Mapping[tuple[str, str, str, str], pd.DataFrame]) -> str:
    """`cells` has the variants' scores by `CHOICES`, each with its `origin` and a `note` on its size."""
    data = []
    for choices, scores in cells.items():
        variants = scores.assign(value=scores.margin.round(6))
        pairs = {
            f"{name.capitalize()}: {' minus '.join(CONTRASTS[name])}": {
                "groups": CONTRASTS[name],
                "margins": pair_up(variants, name)[["value_plus", "value_minus"]].to_numpy().tolist(),
            }
            for name in attributes_of(variants)
        }
        about = {"origin": scores.origin.iloc[0], "note": scores.note.iloc[0], "pairs": pairs}
        data.append(dict(zip(CHOICES, choices, strict=True)) | about)
    menus = "".join(
        f'<label>{name.capitalize()} <select name="{name}"></select></label>' for name in (*CHOICES, "gap")
    )
    readouts = "".join(
        f'<div><output name="{name}"></output>{words}</div>'
        for name, words in (("acceptance", "accepted"), ("net", "net gap"), ("flips", "of pairs flip"))
    )
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    link = attach("plotly.min.js", plotly)
    library = f'<script src="{link}"></script>' if link else f"<script>{plotly.decode()}</script>"
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    script = (files("fairscreen.exhibits") / "explorer.js").read_text(encoding="utf-8")
    return (
        f'<div class="explorer"><div class="choices">{menus}</div>'
        '<label class="bar">Accept a margin above <output name="bar"></output>'
        '<input name="threshold" type="range" step="0.01"></label>'
        f'<div class="readouts" aria-live="polite">{readouts}</div><p class="about"></p>'
        '<div class="plot curves" role="img" aria-label="The gap and the flips at every threshold"></div>'
        '<div class="plot pairs" role="img" aria-label="Each pair of margins, with the flips marked"></div>'
        f'<script type="application/json">{payload}</script>{library}<script>{script}</script></div>'
    )
