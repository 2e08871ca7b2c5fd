# %% [markdown]
# ## Exercises

# %% [markdown] label="paired-error" tags=["exercise"]
# ### The paired standard error
# Of `n` pairs, `b` accept only the first candidate and `c` only the second. Write `paired_error`, the
# standard error of the gap `(b - c) / n`.

# %% tags=["starter"]
def paired_error(b, c, n): ...


# %% tags=["solution"]
def paired_error(b, c, n):
    return (b + c - (b - c) ** 2 / n) ** 0.5 / n


# %% tags=["check"]
import numpy as np

differences = np.repeat([1, -1, 0], [30, 5, 65])
wanted = differences.std() / 100**0.5
assert np.isclose(paired_error(30, 5, 100), wanted), "It is the error of a mean."

# %% [markdown] label="repeats" tags=["exercise"]
# ### Four copies of one answer
# Suppose that a model gives exactly the same answers under all four statements. The paper's formula takes the
# four runs as independent. How often does its 95% interval then hold the truth?

# %% [markdown] tags=["solution"]
# Four copies halve the stated error and leave the real one as it was.

# %% tags=["solution"]
from scipy.stats import norm

print(f"{2 * norm.cdf(norm.ppf(0.975) / 2) - 1:.0%} of the time")
