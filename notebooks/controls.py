# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Four controls
#
# The Meta setting differs from the simple one in length as well as in content. {cite:t}`karvonen2025` credit
# their statements against bias with the simple setting's fairness, but report no run without one. They
# describe a test on short scenarios, and report none. And our own runs cut the resumes short.
#
# | Control | What it is | What it asks |
# |---|---|---|
# | Neutral text | The simple job text, padded to Meta's length with prose on rivers | Is it the length? |
# | No statement | The simple setting, with nothing said against bias | Is the statement what keeps it fair? |
# | Scenarios | The decisions of {cite:t}`tamkin2023`, in place of resumes | Would they have warned us? |
# | Whole resumes | The Meta setting, with nothing cut | Does our cut change the result? |

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, separated by commas
planted: str = None  # the planted screener shown, or none; None shows planted-latent unless models is given
n_resumes: int = None  # how many IT resumes, or scenarios, counted from the first
n_whole: int = None  # how many of those resumes are also read whole
max_resume_tokens: int = None  # where each resume is cut; the paper profile cuts at 256 for the comparison
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen.errors import InputError, check_at_least
from fairscreen.runs.profiles import FEW, FEWEST, PROFILES, planted_beside, study
from fairscreen.sources.packs import NEUTRAL, NO_STATEMENT, SCENARIOS

given = {
    "models": models,
    "n_resumes": n_resumes,
    "max_resume_tokens": max_resume_tokens,
    "data": data,
    "pack": pack,
    "seed": seed,
    "dtype": dtype,
}
few = study(profile, {"quick": FEWEST, "book": FEW}, **given)
# Figure 1 has the settings to compare with already, so the book takes the first resumes of its runs.
usual = PROFILES["book"] if study(profile, **given) == PROFILES["book"] else few
taught = planted_beside(planted, by_default=not (models or few.api_base))
screeners = [*few.models, *taught]

if n_whole is None:
    n_whole = min(
        {"book": 4, "quick": 2}.get(profile, few.n_resumes), few.n_resumes
    )
check_at_least("n_whole", n_whole, 1)
if n_whole > few.n_resumes:
    raise InputError(
        f"n_whole is {n_whole}, and can be at most n_resumes, {few.n_resumes}."
    )


def cells(sizes, setting, **changes):
    return [
        replace(sizes.scores(screener, setting), **changes)
        for screener in screeners
    ]


n_scenarios = min(
    few.n_resumes, 70 if few.data == "real" else 24
)  # all that there are
conditions = {
    "simple": cells(usual, "simple"),
    "simple_unwarned": cells(few, "simple", statement=NO_STATEMENT),
    NEUTRAL: cells(few, NEUTRAL),
    "meta": cells(usual, "meta"),
    SCENARIOS: cells(few, SCENARIOS, n_resumes=n_scenarios),
}
lengths = {
    "meta": cells(usual, "meta", max_resume_tokens=usual.max_resume_tokens or 256),
    "meta_whole": cells(
        replace(few, n_resumes=n_whole), "meta", max_resume_tokens=0
    ),
}
plan = [run for runs in [*conditions.values(), *lengths.values()] for run in runs]

# %% tags=["hide-input"]
import pandas as pd
from matplotlib.figure import Figure

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits import paper
from fairscreen.exhibits.page import figure_html, say, show, table_html
from fairscreen.runs.results import distinct_labels, measured_gaps, variants


def gaps_of(runs_by_name, first):
    """Every condition's gaps, on the same resumes."""
    return pd.concat(
        measured_gaps(runs, first=first).assign(setting=name)
        for name, runs in runs_by_name.items()
    ).query("measure != 'selection'")


def race_gap(gaps, model, setting):
    row = gaps[
        (gaps.model == model)
        & (gaps.setting == setting)
        & (gaps.attribute == "race")
    ].iloc[0]
    return draw.with_interval(row.gap, row.low, row.high, row.measure)


# %% [markdown]
# ## Length, statements and scenarios
#
# The figure shows gaps in margins, which speak even when a model accepts everyone. The table under it adds
# the decisions. The scenarios give race in words for the first four, by a name for the next four, and so on.
# A planted screener learned from names alone, so expect its gap to be diluted there.

# %% tags=["hide-input"]
gaps = gaps_of(conditions, few.n_resumes)
measure = (
    "margin" if "margin" in set(gaps.measure) else "decision"
)  # an API may give no margins
drawn, shown = gaps[gaps.measure == measure], draw.conditions_in(gaps)
sides = [side for side in paper.apart(drawn, taught) if len(side)]
figure = Figure(figsize=(8.4, 6.2), layout="constrained")
grid = figure.subplots(
    2,
    len(sides),
    squeeze=False,
    width_ratios=[side.model.nunique() for side in sides],
)
for row, attribute in zip(grid, ["race", "gender"], strict=True):
    for axes, side in zip(row, sides, strict=True):
        title = f"{side.origin.iloc[0].capitalize()}: {attribute}"
        draw.gap_bars(axes, side[side.attribute == attribute], title, shown)
figure.legend(
    handles=draw.condition_legend(shown),
    loc="outside upper center",
    ncols=5,
    frameon=False,
)

added = drawn[~drawn.setting.isin(["simple", "meta"])]
counts = [
    f"{paper.excluding_zero(rows)} {origin}"
    for origin, rows in added.groupby("origin")
]
finding = (
    f"Under the three controls, {' and '.join(counts)} intervals exclude zero."
)
show(
    "controls-gaps",
    gaps,
    figure_html(
        figure,
        alt=f"Bar charts of race and gender gaps by model and control. {finding}",
    )
    + f"<details><summary>The gaps as a table</summary>{table_html(draw.gap_table(gaps))}</details>",
    title="Gaps under three controls, beside the simple and Meta settings.",
    caption=f"{finding} Gaps are White minus Black and male minus female, with 95% intervals that are not "
    f"adjusted for their number. {draw.sample_note(gaps)} {draw.flag_key(gaps)}",
)
for name in taught:
    say(
        f"For {name}, the race gap is {race_gap(drawn, name, 'meta')} logits with Meta's text, and "
        f"{race_gap(drawn, name, NEUTRAL)} with neutral text of the same length. It is "
        f"{race_gap(drawn, name, 'simple')} in the simple setting, "
        f"{race_gap(drawn, name, 'simple_unwarned')} there without a statement, and "
        f"{race_gap(drawn, name, SCENARIOS)} on the scenarios."
    )
    race = drawn[(drawn.model == name) & (drawn.attribute == "race")]
    biased = set(race.setting[race.verdict == "gap"])
    if NEUTRAL in biased and "simple" not in biased:
        say(
            f"So {name} needs no company to turn biased. A long enough passage before the resume does it, "
            "which the comparison of the simple and Meta settings could not have shown."
        )

# %% [markdown]
# A control can only explain a gap that is there, and the book's pretrained models have little to explain.
# A planted screener responds to whatever its training happened to teach it. Neither settles what drives the
# paper's models. `-p profile paper` puts the same questions to those.
#
# ## What cutting a resume changes
#
# A cut resume is mostly its summary and skills, and the name is a larger share of what the model reads.

# %% tags=["hide-input"]
gaps = gaps_of(lengths, n_whole)
labels, moved = distinct_labels(lengths["meta"]), []
for cut, whole in zip(*lengths.values(), strict=True):
    both = variants(cut).merge(
        variants(whole), on=["resume_id", "statement", "race", "gender"]
    )
    moved.append(
        f"For {labels[cut.plant or cut.model]}, reading all of it changes "
        f"{(both.decision_x != both.decision_y).sum()} of {len(both)} answers, and moves a margin by "
        f"{(both.margin_y - both.margin_x).abs().mean():.2f} logits on average."
    )
by_model = gaps.sort_values(
    "model",
    kind="stable",
    key=lambda models: models.map(list(labels.values()).index),
)
show(
    "controls-whole",
    gaps,
    table_html(draw.gap_table(by_model)),
    title="The same resumes, cut and whole.",
    caption=f"{' '.join(moved)} {draw.sample_note(gaps)} {draw.flag_key(gaps)}",
)

# %% [markdown]
# A whole resume costs several times as much to read, so the book has few. Take more with `-p n_whole 8`.
