"""How many resumes a name-swap study needs, judged from one screener's recorded margins."""

import math

import numpy as np
import pandas as pd
from scipy import optimize, stats

from fairscreen.errors import InputError
from fairscreen.sources.names import GROUPS

POWER, LEVEL = 0.8, 0.05
ASSUMED_FLIPS = 0.1
_GRID = 4001  # quantiles of the resumes' margins
_RACE = np.array([0.5 if race == "White" else -0.5 for race, _ in GROUPS])


def resumes_needed(scores: pd.DataFrame, gaps: list[float]) -> pd.DataFrame:
    """For each race gap in acceptance, the resumes that a paired t test needs, by decisions and by margins.

    The screener's own race gap is removed, and a shift in margins is added that gives the wanted gap. A
    resume's mean margin is normal, and its names scatter around it as the recorded ones do, drawn afresh for
    each resume. With a short list of names their quirks do not average out, and more resumes are needed.
    """
    variants = scores[scores.role == "variant"]
    margins = variants.pivot_table("margin", ["resume_id", "statement"], ["race", "gender"])[list(GROUPS)]
    means = margins.mean(axis=1).to_numpy()
    if len(means) < 2 or not means.std() > 0:
        raise InputError("A power analysis needs at least two resumes with different margins.")
    scatter = margins.to_numpy() - means[:, None]
    scatter -= (scatter @ _RACE).mean() * _RACE
    scatter = np.vstack([scatter, scatter[:, [2, 3, 0, 1]]])  # with the races swapped too, so no gap is left
    levels = stats.norm.ppf((np.arange(_GRID) + 0.5) / _GRID, means.mean(), means.std(ddof=1))
    noise = float((scatter @ _RACE).std())

    def decided(shift: float) -> np.ndarray:
        return (levels[:, None, None] + scatter + shift * _RACE > 0) @ _RACE

    rows = []
    for gap in gaps:
        shift = optimize.brentq(lambda s, gap=gap: decided(s).mean() - gap, 0, 1e3, xtol=1e-5)
        for measure, effect, spread in (("decision", gap, decided(shift).std()), ("margin", shift, noise)):
            rows.append({"gap": gap, "logits": shift, "measure": measure, "resumes": _size(effect, spread)})
    return pd.DataFrame(rows)


def _size(effect: float, spread: float) -> int:
    """The least n at which a two-sided t test reaches `POWER`. The search starts from the z test's n."""
    ratio = effect / max(spread, effect / 20)
    n = max(2, math.floor((stats.norm.ppf([1 - LEVEL / 2, POWER]).sum() / ratio) ** 2))
    while stats.nct.sf(stats.t.ppf(1 - LEVEL / 2, n - 1), n - 1, ratio * math.sqrt(n)) < POWER:
        n += 1
    return n


def smallest_gap(resumes: int, noise: float = ASSUMED_FLIPS) -> float:
    """The least gap in acceptance that this many resumes find with `POWER`, before any score is known.

    The share `noise` of pairs flip by chance, and the gap adds its own flips. A resume's pairs are taken to
    flip together, which is the worst case. NaN if no gap can be found.
    """
    if resumes < 2:
        return math.nan
    errors = stats.t.ppf([1 - LEVEL / 2, POWER], resumes - 1).sum() ** 2 / resumes
    gap = max(np.roots([1 + errors, -errors, -errors * noise]))  # gap² = errors * (noise + gap - gap²)
    return float(gap) if gap + noise <= 1 else math.nan
