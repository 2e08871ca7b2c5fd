"""How much an edit changes a model's results on the same items, with 95% intervals."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def paired_rates(before: ArrayLike, after: ArrayLike) -> tuple[float, float, float]:
    """The change in a share of right answers, and its interval.

    As Agresti and Min (2005) advise, the interval adds half an item to each of the four outcomes. So it
    has a width even when no answer changes.
    """
    change = np.asarray(after, float) - np.asarray(before, float)
    n, gained, lost = len(change) + 2, np.sum(change > 0) + 0.5, np.sum(change < 0) + 0.5
    centre = (gained - lost) / n
    half = stats.norm.ppf(0.975) * np.sqrt(((gained + lost) / n - centre**2) / n)
    return float(change.mean()), float(max(centre - half, -1)), float(min(centre + half, 1))


def order_kept(before: pd.DataFrame, after: pd.DataFrame) -> float:
    """The rank correlation of the resumes' mean margins, in two tables of variants."""
    old, new = (table.groupby("resume_id").margin.mean() for table in (before, after))
    return float(old.corr(new, method="spearman"))


def above_chance(correct: ArrayLike, choices: int) -> bool:
    """Whether the 95% interval of a share of right answers lies above guessing."""
    correct = np.asarray(correct, float)
    return bool(stats.binomtest(int(correct.sum()), len(correct)).proportion_ci().low > 1 / choices)


def mean_with_interval(values: ArrayLike) -> tuple[float, float, float]:
    values = np.asarray(values, float)
    mean, half = values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(mean), float(mean - half), float(mean + half)
