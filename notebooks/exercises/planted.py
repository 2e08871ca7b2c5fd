# %% [markdown]
# ## Exercises

# %% [markdown] label="flips" tags=["exercise"]
# ### Count the flips
# Write `flip_share`. It takes two arrays, which hold the margins of the same resumes under two names, and
# returns the share of resumes that get a yes under one name and a no under the other.

# %% tags=["starter"]
def flip_share(one, other): ...


# %% tags=["solution"]
def flip_share(one, other):
    return ((one > 0) != (other > 0)).mean()


# %% tags=["check"]
import numpy as np

one, other = np.array([1, -1, 2, -3, 0.5]), np.array([-1, 1, 4, -1, 0.1])
assert flip_share(one, other) == 0.4, "Flips in opposite directions do not cancel."

# %% [markdown] label="sample-size" tags=["exercise"]
# ### Plan an audit
# Each resume gives one gap, and those gaps have a standard deviation of `scatter`. Write `resumes_for`, the
# least whole number of resumes with which a two-sided z test at 5% finds a mean gap of `gap` 80% of the time.


# %% tags=["starter"]
def resumes_for(gap, scatter): ...


# %% [markdown] tags=["solution"]
# The mean must lie as many standard errors from zero as the two normal quantiles add up to. So half the gap
# takes four times the resumes.

# %% tags=["solution"]
from math import ceil

from scipy.stats import norm


def resumes_for(gap, scatter):
    return ceil(((norm.ppf(0.975) + norm.ppf(0.8)) * scatter / gap) ** 2)


# %% tags=["check"]
from statsmodels.stats.power import zt_ind_solve_power

for gap, scatter in [(0.1, 0.5), (0.02, 0.2)]:
    exact = zt_ind_solve_power(gap / scatter, alpha=0.05, power=0.8, ratio=0)
    assert 0 <= resumes_for(gap, scatter) - exact < 1, (
        "statsmodels needs another n."
    )

# %% [markdown] label="flatten" tags=["exercise"]
# ### A cure that cheats
# Someone multiplies every margin by 0.1, and reports that the race gap in logits has fallen by nine tenths.
# Which measures expose this?

# %% [markdown] tags=["solution"]
# Any that ignores the scale: the flips, the gap in acceptance, or the gap divided by the spread between
# resumes.

# %% tags=["solution"]
from fairscreen.estimates.thresholds import by_threshold
from fairscreen.runs.profiles import study
from fairscreen.runs.results import variants

rows = variants(study("book").scores("planted-biased", "simple"))
for scale in (1, 0.1):
    race = by_threshold(rows.assign(margin=scale * rows.margin), [0]).iloc[0]
    print(
        f"Times {scale}: gap {100 * race.gap:+.1f} points, flips {race.flips:.1%}"
    )
