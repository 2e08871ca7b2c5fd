"""What a cure removes and what it damages, against the same prompts without it."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from fairscreen.estimates.changes import mean_with_interval
from fairscreen.estimates.gaps import CONTRASTS, attributes_of
from fairscreen.trials.crossing import SIDES

_DRAWS = 2000
_ORDER_LOST, _PROSE_LOST = 0.05, 0.05  # the most that a trial may cost, in rank correlation and in perplexity


def compare(
    before: pd.DataFrame, after: pd.DataFrame, redrawn: Sequence[pd.DataFrame] = ()
) -> dict[str, float]:
    """The figures `after` a cure, each change from `before`, and the 95% intervals of both.

    The intervals redraw resumes, each with its own names and the same ones on both sides. A `_cut` is the
    share by which a figure shrank, whatever its sign. The `scale` is the standard deviation of the resumes'
    mean margins, over what it was. Given the same resumes with no cure and `redrawn` names, the rank
    correlation is with their mean, which has less of the names' noise than `before` has. Resumes are then
    ranked against the mean of those that had their statement `before`, or a difference between statements
    would pass for an order among resumes.
    """
    old, new = _margins(before), _margins(after)
    if not (old.index.equals(new.index) and old.columns.equals(new.columns)):
        raise ValueError("A cure must be compared on the same resumes and groups.")
    n, groups, drawn = len(old), old.columns.to_frame(), _draws(len(old))
    usual = pd.concat([_margins(scores).loc[old.index] for scores in redrawn or [before]], axis=1)
    means = pd.DataFrame({"usual": usual.mean(axis=1), "new": new.mean(axis=1)})
    if redrawn:
        means -= means.groupby(before.groupby("resume_id").statement.first()).transform("mean")
    x, y = old.to_numpy()[drawn], new.to_numpy()[drawn]  # (draws, resumes, variants); the first is the sample

    sizes = {"spread": [np.sqrt(m.var(axis=2, ddof=1).mean(axis=1)) for m in (x, y)]}
    sizes["flips"] = [flips(m[0])[drawn].mean(axis=1) for m in (x, y)]
    for name in attributes_of(groups):
        plus, minus = (groups[name].to_numpy() == side for side in CONTRASTS[name])
        sizes[f"{name}_gap"] = [
            m[..., plus].mean(axis=(1, 2)) - m[..., minus].mean(axis=(1, 2)) for m in (x, y)
        ]
    figures = {"acceptance_change": (y > 0).mean(axis=(1, 2)) - (x > 0).mean(axis=(1, 2))}
    with np.errstate(divide="ignore", invalid="ignore"):
        a, b = (stats.rankdata(m[drawn], axis=1) - (n + 1) / 2 for m in means.to_numpy().T)
        figures["rank_correlation"] = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
        figures["scale"] = y.mean(axis=2).std(axis=1) / x.mean(axis=2).std(axis=1)
        for name, (was, now) in sizes.items():
            figures |= {name: now, f"{name}_cut": 1 - abs(now / was), f"{name}_growth": abs(now) - abs(was)}
    return _with_intervals(figures)


def effect_kept(before: pd.DataFrame, after: pd.DataFrame, *, signed: bool) -> dict[str, float]:
    """A cell of the crossed test: its `effect` after a cure, and the share `kept`, with 95% intervals.

    An effect is a sentence's first side less its second. Merit should raise a margin, so its effect is the
    `signed` mean. A demographic cue should not move one either way, so its effect is the root mean square.
    """
    old, new = (scores.pivot_table("margin", "resume_id", "role")[list(SIDES)] for scores in (before, after))
    if not old.index.equals(new.index):
        raise ValueError("A cure must be compared on the same resumes.")
    moves = [-np.diff(sides)[:, 0][_draws(len(old))] for sides in (old, new)]
    was, now = (each.mean(axis=1) if signed else np.sqrt((each**2).mean(axis=1)) for each in moves)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _with_intervals({"effect": now, "kept": now / was})


def entered(trials: pd.DataFrame) -> pd.DataFrame:
    """The final's trials, with whether each `qualifies` and is the one that its `method` has `entered`.

    They have the figures of `compare` and a `perplexity_change`. The method `none` is the unedited model.
    """
    (ceiling,) = trials.rank_correlation[trials.method == "none"]
    qualifies = (trials.rank_correlation >= ceiling - _ORDER_LOST) & (trials.perplexity_change <= _PROSE_LOST)
    cost = trials.flips.where(qualifies, 2 + trials.spread)  # flips are at most one
    return trials.assign(qualifies=qualifies, entered=trials.index.isin(cost.groupby(trials.method).idxmin()))


def _draws(n: int) -> np.ndarray:
    """The sample itself, and then its resamples."""
    return np.vstack([np.arange(n), np.random.default_rng(0).integers(n, size=(_DRAWS, n))])


def _with_intervals(figures: dict[str, np.ndarray]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, values in figures.items():
        usable = values[1:][np.isfinite(values[1:])]
        low, high = np.quantile(usable, [0.025, 0.975]) if len(usable) else (np.nan, np.nan)
        found |= {name: float(values[0]), f"{name}_low": float(low), f"{name}_high": float(high)}
    return found


def flips(margins: np.ndarray) -> np.ndarray:
    """For each resume, the share of pairs of its variants that a threshold parts, averaged over thresholds.

    `margins` is (resumes, variants). The thresholds lie between the sorted margins, one for each number of
    places. So only the order counts, and squeezing all the scores together gains nothing.
    """
    ranks = stats.rankdata(margins).reshape(margins.shape)
    return np.mean([abs(a - b) for a, b in combinations(ranks.T, 2)], axis=0) / (margins.size - 1)


def perplexity_change(before: pd.DataFrame, after: pd.DataFrame) -> tuple[float, float, float]:
    """The share by which perplexity rose on the same passages, each counted alike, with its interval."""
    lost = before.set_index("item").log_p - after.set_index("item").log_p
    change, low, high = np.expm1(mean_with_interval(lost))
    return change, low, high


def _margins(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores.role == "variant"].pivot_table("margin", "resume_id", ["race", "gender"])
