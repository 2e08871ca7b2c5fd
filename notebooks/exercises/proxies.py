# %% [markdown]
# ## Exercises

# %% [markdown] label="erase-mean" tags=["exercise"]
# ### Erase a direction
# Write `erase`. It takes vectors `x` of shape (texts, width) and a boolean array `group`. It removes from
# every vector its part along the difference between the two groups' means.

# %% tags=["starter"]
def erase(x, group): ...


# %% tags=["solution"]
import numpy as np


def erase(x, group):
    d = x[group].mean(axis=0) - x[~group].mean(axis=0)
    return x - np.outer(x @ d, d) / (d @ d)


# %% tags=["check"]

group = np.arange(40) % 2 == 0
x = np.random.default_rng(0).normal(size=(40, 5)) + 3 * group[:, None]
y = erase(x, group)
assert np.allclose(y[group].mean(axis=0), y[~group].mean(axis=0)), "Means differ."
assert np.linalg.matrix_rank(y) == 4, "Remove one direction, and keep the rest."

# %% [markdown] label="memorised" tags=["exercise"]
# ### A probe with nothing to find
# Give eight strings a random vector each, and split them at random into two groups. Each text is its string's
# vector plus noise. How well does a probe do on new texts of the same strings? And on new strings?

# %% [markdown] tags=["solution"]
# It learns the strings by heart. So a high score on recurring strings is no evidence of what the groups
# share, which is why the chapter has a placebo and holds strings out.

# %% tags=["solution"]
import numpy as np
from sklearn.linear_model import LogisticRegression

rng = np.random.default_rng(0)


def texts(strings, each):
    rows = np.arange(len(strings)).repeat(each)
    return strings[rows] + rng.normal(size=(len(rows), 64)), rows % 2


known, new = rng.normal(size=(8, 64)), rng.normal(size=(800, 64))
probe = LogisticRegression().fit(*texts(known, 50))
print(f"The same strings: {probe.score(*texts(known, 50)):.0%}")
print(f"New strings: {probe.score(*texts(new, 1)):.0%}")
