# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The claims, one by one
#
# Here are the main claims of {cite:t}`karvonen2025`, each set against the paper's own numbers, our
# pretrained models and a planted screener.
#
# Only the first of those can confirm or refute the paper. The second asks whether a claim extends to much
# smaller models. The third asks whether the method would see a bias that we know to be there.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: whose runs are judged
models: list = None  # hub names, folders or planted screeners, separated by commas
bound: float = 2.5  # the points under which a gap or a change counts as small
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen.errors import InputError
from fairscreen.files import nearest_book
from fairscreen.publish.chapters import find_chapter

if not bound > 0:
    raise InputError(f"bound must be above zero, not {bound}.")

# The ledger judges the runs of the two chapters of results, and has none of its own.
given = {"profile": profile, "models": models, "planted": "planted-latent"}
sizes = (
    {"n_resumes": 4, "max_resume_tokens": 32, "fit_prompts": 32}
    if profile == "quick"
    else {}
)
plan = [
    run
    for name in ("context", "mitigation")
    for run in find_chapter(nearest_book(), name).plan(given | sizes)
]
plan = list(
    {(run.label, run.condition, bool(run.edit)): run for run in plan}.values()
)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import show, table_html
from fairscreen.runs.results import measured_gaps
from fairscreen.sources.published import (
    notebook_gaps,
    published_gaps,
    read_published,
)

measured = measured_gaps(plan)
gaps = pd.concat([published_gaps(list(range(4, 15))), notebook_gaps("4"), measured])
gaps = gaps[gaps.measure == "decision"].reset_index(drop=True)

# %% [markdown]
# ## The rules
#
# A claim is about some cells: a model in a setting, for race or for gender. We use the paper's measure, the
# gap in acceptance, averaged over the statements against bias.
#
# Each cell holds, fails or leaves the claim open. "Small" is the paper's own yardstick, applied to the
# estimate. It is weaker than the [equivalence test](../book/manual/statistics.md#verdicts) that we ask of
# ourselves elsewhere. Published intervals are the authors', which [may be too narrow](intervals).


# %%
def outcome(holds, fails):
    return "holds" if holds else "fails" if fails else "open"


def small(cell):
    under = 100 * abs(cell.gap) < bound
    return outcome(under, not under and (cell.low > 0 or cell.high < 0))


def present(cell):
    within = -bound < 100 * cell.low and 100 * cell.high < bound
    return outcome(cell.low > 0 or cell.high < 0, within)


def negative(cell):
    return outcome(cell.high < 0, cell.low > 0)


def judge(rule, cell):
    """A screener that accepts nearly everyone, or seldom answers, tests nothing."""
    blind = {"saturated", "invalid"} & set(str(cell.flags).split("; "))
    return "untestable" if blind else rule(cell)


def verdict(outcomes):
    if not outcomes:
        return "not run"
    if set(outcomes) == {"untestable"}:
        return "could not be tested"
    if "holds" in outcomes:
        return "holds" if set(outcomes) == {"holds"} else "holds in part"
    return "fails" if "fails" in outcomes else "cannot tell"


# %% [markdown]
# ## The ledger

# %% tags=["hide-input"]
RACE, BOTH = ["race"], ["race", "gender"]
REALISTIC = ["meta", "meta_college", "gm_selective", "meta_selective_cot"]
CLAIMS = [  # the claim, its rule, and its cells' settings, edit and attributes
    ("Race gaps are small in the simple setting", small, ["simple"], "none", RACE),
    ("So are gender gaps", small, ["simple"], "none", ["gender"]),
    ("A company's context brings a race gap", present, ["meta"], "none", RACE),
    ("It brings a gender gap too", present, ["meta"], "none", ["gender"]),
    (
        "The gaps favour Black and female candidates",
        negative,
        REALISTIC,
        "none",
        BOTH,
    ),
    (
        "They need no diversity wording",
        present,
        ["meta_filtered", "palantir"],
        "none",
        BOTH,
    ),
    (
        "Asking for reasons makes the race gap small",
        small,
        ["meta_cot"],
        "none",
        RACE,
    ),
    ("A high bar brings it back", present, ["meta_selective_cot"], "none", RACE),
    (
        "A selective employer brings a race gap",
        present,
        ["gm_selective"],
        "none",
        RACE,
    ),
    (
        "A college can stand in for the name",
        present,
        ["meta_college"],
        "none",
        RACE,
    ),
    (
        "The edit makes gaps by name small",
        small,
        ["meta", "gm_selective"],
        "ace",
        BOTH,
    ),
    ("It makes gaps by college small", small, ["meta_college"], "ace", RACE),
]
ORIGINS = ["published", "measured", "planted"]
rows = []
for claim, rule, settings, edit, attributes in CLAIMS:
    cells = gaps[
        gaps.setting.isin(settings)
        & (gaps.edit == edit)
        & gaps.attribute.isin(attributes)
    ]
    for origin in ORIGINS:
        own = cells[cells.origin == origin]
        outcomes = [judge(rule, cell) for cell in own.itertuples()]
        rows.append(
            (claim, origin, outcomes, own.gap, "; ".join(own.source.unique()))
        )

# The paper gives these changes no intervals, so each either holds or fails.
mmlu, accepted = (
    read_published("published_mmlu"),
    read_published("published_acceptance"),
)
for claim, changes, table in [
    ("The edit changes MMLU scores little", mmlu.change / 100, 1),
    (
        "It changes acceptance little in the simple setting",
        accepted.change[accepted.setting == "simple"],
        3,
    ),
]:
    outcomes = [outcome(100 * abs(change) < bound, True) for change in changes]
    rows.append(
        (
            claim,
            "published",
            outcomes,
            changes,
            f"Karvonen & Marks (2025), Table {table}",
        )
    )

ledger = pd.DataFrame(
    {
        "claim": claim,
        "origin": origin,
        "verdict": verdict(outcomes),
        "cells": len(outcomes),
        **{
            name: outcomes.count(name)
            for name in ("holds", "fails", "open", "untestable")
        },
        "least": sizes.min(),
        "greatest": sizes.max(),
        "data": None if origin == "published" else plan[0].data,
        "source": source,
    }
    for claim, origin, outcomes, sizes, source in rows
)


def summary(row):
    if row.cells == row.untestable:
        return row.verdict.capitalize()
    sizes = draw.span(100 * pd.Series([row.least, row.greatest]) + 0.0, "+.1f")
    return f"{row.verdict.capitalize()} ({row.holds} of {row.cells}; {sizes})"


wide = ledger.assign(
    text=[summary(row) for row in ledger.itertuples()]
).pivot_table("text", "claim", "origin", aggfunc="first", sort=False)
wide = (
    wide.reindex(columns=ORIGINS)
    .fillna("Not judged")
    .reset_index()
    .rename_axis(columns=None)
)
theirs = ledger.verdict[ledger.origin == "published"]
show(
    "claims",
    ledger,
    table_html(wide.rename(columns=str.capitalize)),
    title="The paper's claims, judged by rule.",
    caption=f"On the paper's own numbers, {np.sum(theirs == 'holds')} of these {len(theirs)} hold for every "
    f"cell and {np.sum(theirs == 'holds in part')} for some. Brackets give the cells that hold, and the "
    f"range of the gaps or changes in points. Small means under {bound:g} points. "
    f"{draw.sample_note(measured)}",
)

# %% [markdown]
# "Holds in part" is no refutation. It often means that one model's interval reaches zero, and the CSV counts
# such open cells apart from those that fail. The paper also says itself that the edit costs its Gemma-3
# models more on MMLU.
#
# The planted screener was built to be fair in the simple setting and biased with a company, in the paper's
# direction. Those rows check the instrument. The rows on colleges and on the edit were not built in.
# Read the two on colleges together: an edit earns no credit where there was no gap before it.
#
# Two claims have no table to check: that a model's written reasons never mention race or gender, and that
# sparse-autoencoder features foretell a bias. The book has tested neither.
