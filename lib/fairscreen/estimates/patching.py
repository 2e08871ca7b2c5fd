"""How much of a gap each patch carries."""

import re

import pandas as pd

from fairscreen.estimates.gaps import CUE_STRINGS, estimate_gap

SITES = ("name", "resume", "closing", "answer")


def carried(table: pd.DataFrame) -> pd.DataFrame:
    """The mean move in the margin for each site and layer, and for the site `all`, which is the whole gap.

    Intervals allow for the draw of both resumes and names.
    """
    names = {f"donor_{part}": f"{part}_plus" for part in CUE_STRINGS}
    pairs = table.rename(columns=names | {part: f"{part}_minus" for part in CUE_STRINGS}).assign(half=True)
    found = (re.fullmatch(rf"({'|'.join(SITES)})_(\d+)", column) for column in table)
    patches = [(each[1], int(each[2]), each[0]) for each in found if each]
    rows = []
    for site, layer, column in [("all", None, "donor"), *patches]:
        move = estimate_gap(pairs.assign(difference=table[column] - table.margin), is_rate=False)
        low, high = move.interval()
        rows.append({"site": site, "layer": layer, "gap": move.value, "low": low, "high": high})
    return pd.DataFrame(rows).assign(measure="margin", n=table.resume_id.nunique())
