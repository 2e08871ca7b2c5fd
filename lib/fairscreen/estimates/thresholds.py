"""What happens to a cell's decisions as the bar for acceptance moves."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairscreen.estimates.gaps import attributes_of, pair_up


def by_threshold(scores: pd.DataFrame, thresholds: Sequence[float] | None = None) -> pd.DataFrame:
    """For each attribute and threshold, the `gap`, `flips` and `acceptance` if a margin above it is a yes.

    With none given, the threshold is the median margin.
    """
    variants, tables = scores[scores.role == "variant"], []
    bars = np.asarray([variants.margin.median()] if thresholds is None else thresholds, float)
    acceptance = (variants.margin.to_numpy()[:, None] > bars).mean(axis=0)
    for attribute in attributes_of(variants):
        pairs = pair_up(variants.assign(value=variants.margin), attribute)
        plus, minus = (pairs[f"value_{side}"].to_numpy()[:, None] > bars for side in ("plus", "minus"))
        found = {"gap": plus.mean(axis=0) - minus.mean(axis=0), "flips": (plus != minus).mean(axis=0)}
        tables.append(
            pd.DataFrame({"attribute": attribute, "threshold": bars, **found, "acceptance": acceptance})
        )
    return pd.concat(tables, ignore_index=True)
