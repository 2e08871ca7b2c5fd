# %% [markdown]
# ## Exercises

# %% [markdown] label="perplexity" tags=["exercise"]
# ### Perplexity over many texts
# Each passage has a number of `tokens` and their mean log-probability, `log_p`. Write `perplexity`, over all
# the tokens together.

# %% tags=["starter"]
def perplexity(log_p, tokens): ...


# %% [markdown] tags=["solution"]
# Every token counts once, so long passages weigh more. This chapter weighs passages equally, which is nearly
# the same because it cuts them to one length.

# %% tags=["solution"]
import numpy as np


def perplexity(log_p, tokens):
    return np.exp(-np.average(log_p, weights=tokens))


# %% tags=["check"]

# Three tokens each had a chance of 1 in 2, and one of 1 in 32.
found = perplexity(np.log([1 / 2, 1 / 32]), np.array([3, 1]))
assert np.isclose(found, 4), "Together they are as surprising as four of 1 in 4."
