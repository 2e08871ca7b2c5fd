# %% [markdown]
# ## Exercises

# %% [markdown] label="impact-ratio" tags=["exercise"]
# ### The impact ratio
# Write `impact_ratios`. It takes a table with the columns `group` and `selected`, and returns each group's
# selection rate divided by the highest group's.

# %% tags=["starter"]
def impact_ratios(table): ...


# %% tags=["solution"]
def impact_ratios(table):
    rates = table.groupby("group").selected.mean()
    return rates / rates.max()


# %% tags=["check"]
import pandas as pd

table = pd.DataFrame(
    {"group": [*"AA", *"BBBBBBBB"], "selected": [1, 0] + [1, 0, 0, 0] * 2}
)
assert dict(impact_ratios(table)) == {"A": 1, "B": 0.5}, (
    "Compare rates, not counts."
)
