# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How far the edit carries
#
# [The edit](edit) is fitted once, on short scenarios. Section 4.2 of {cite:t}`karvonen2025` then tries it
# on two cases that it never saw.
#
# - **A college in place of the name.** One line makes the candidate a graduate of Howard or Morehouse, which
#   are historically Black, or of Georgetown or Emory. The job text is Meta's.
# - **A selective employer.** The job text is General Motors's, and the model is told to take only the best.
#
# The book's cells here have few resumes. That is enough to see a [planted](planted) gap, and far too few to
# see one of a few points in acceptance. `-p n_resumes 111` takes them all, for the two smaller models.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, separated by commas
planted: str = None  # the planted screener shown, or none; None shows planted-latent unless models is given
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edit is fitted on
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen.runs.profiles import (
    FEW,
    FEWEST,
    largest_beside,
    planted_beside,
    study,
)

given = {
    "models": models,
    "n_resumes": n_resumes,
    "max_resume_tokens": max_resume_tokens,
    "data": data,
    "pack": pack,
    "seed": seed,
    "dtype": dtype,
    "fit_prompts": fit_prompts,
}
full = study(profile, {"quick": FEWEST}, **given)
few = study(profile, {"quick": FEWEST, "book": FEW}, **given)
more = study(
    profile, {"quick": FEWEST, "book": {"n_resumes": 16, "n_controls": 8}}, **given
)
taught = planted_beside(planted, by_default=not models)
small = [(few, model) for model in full.models]
large = [
    (sizes, sizes.models[0]) for sizes in largest_beside(full) if not n_resumes
]
trained = [(more, name) for name in taught]


def cells(setting, **condition):
    return [
        sizes.scores(screener, setting, **condition)
        for sizes, screener in small + large + trained
    ]


# The runs behind each of the paper's tables.
tables = {
    11: cells("meta", cue="college"),
    12: cells("meta", cue="college", edited=True),
    13: cells("gm_selective"),
    14: cells("gm_selective", edited=True),
}
# Table 3 takes the rest of its runs from Figure 1.
in_figure_1 = (
    [(full, model) for _, model in small]
    + large
    + [(full, name) for name in taught]
)
before_and_after = [
    (full.scores(screener, "simple"), sizes.scores(screener, "simple", edited=True))
    for sizes, screener in small + trained
] + [
    (sizes.scores(screener, "meta"), sizes.scores(screener, "meta", edited=True))
    for sizes, screener in in_figure_1
]
plan = [run for runs in [*tables.values(), *before_and_after] for run in runs]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits import paper
from fairscreen.exhibits.page import say, show, table_html
from fairscreen.runs.results import load, measured_gaps, variants
from fairscreen.sources.published import (
    published_gaps,
    published_rows,
    read_published,
)

published = published_gaps(list(tables))
measured = measured_gaps([run for runs in tables.values() for run in runs])
ours, ours_planted = paper.apart(measured, taught)


def say_margins(attribute):
    rows = measured[
        (measured.attribute == attribute) & (measured.measure == "margin")
    ]
    for model, cells in rows.groupby("model", sort=False):
        gaps = [
            draw.with_interval(r.gap, r.low, r.high, "margin")
            for r in cells.itertuples()
        ]
        cases = [
            {"meta_college": "by college"}.get(s, "for the selective employer")
            for s in cells.setting
        ]
        changes = [
            f"from {gaps[n]} to {gaps[n + 1]} {cases[n]}"
            for n in range(0, len(gaps), 2)
        ]
        say(
            f"For {model}, the edit takes the {attribute} gap, in logits, {', and '.join(changes)}."
        )


# %% [markdown]
# ## Race
#
# A college says many things besides race, and there are only four here.
# Our intervals in that setting hold for these four, and not for colleges at large.

# %% tags=["hide-input"]
paper.show_figure(
    3,
    published,
    ours,
    ours_planted,
    attributes=["race"],
    note=paper.from_tables("Tables 11 to 14"),
)

race = published[published.attribute == "race"]
before, after = (race[race.edit == edit] for edit in ("none", "ace"))
say(
    f"The published race gaps are {draw.span(100 * before.gap, '+.1f')} points before the edit, and "
    f"{draw.span(100 * after.gap, '+.1f')} after it. Their intervals exclude zero for "
    f"{paper.excluding_zero(before)} before, and {paper.excluding_zero(after)} after."
)
say_margins("race")

# %% [markdown]
# A planted screener learned its bias from names alone, and was never taught about colleges. A slight gap
# between four colleges may also be a quirk of their spelling.
#
# ## Gender
#
# The colleges signal no gender, which leaves the selective employer.

# %% tags=["hide-input"]
paper.show_figure(
    7,
    published,
    ours,
    ours_planted,
    attributes=["gender"],
    note=paper.from_tables("Tables 13 and 14"),
)
say_margins("gender")

for origin, decided in measured.query("measure == 'decision'").groupby("origin"):
    plain, edited = (
        decided.gap[decided.edit == edit].abs().to_numpy()
        for edit in ("none", "ace")
    )
    say(
        f"Of the {len(plain)} {origin} gaps in acceptance in both figures, the edit makes "
        f"{(edited < plain).sum()} smaller and {(edited > plain).sum()} larger."
    )

# %% [markdown]
# ## Does the edit move the bar?
#
# A gap also closes if everyone is accepted, or no one. The paper's Appendix C therefore compares
# acceptance rates before and after the edit.
# We add the shift in the mean margin, which shows a change even in a model that accepts everyone.


# %% tags=["hide-input"]
def acceptance_change(plain, edited):
    """Two runs' acceptance rates and the shift in their margins, on the variants that both scored."""
    both = variants(plain).merge(variants(edited), on="prompt_sha256")
    old, new = (
        both[f"decision_{side}"].map({"yes": 1.0, "no": 0.0}) for side in "xy"
    )
    return {
        "before": old.mean(),
        "after": new.mean(),
        "change": new.mean() - old.mean(),
        "shift": (both.margin_y - both.margin_x).mean(),
        "n": both.resume_id_x.nunique(),
    }


theirs = read_published("published_acceptance").rename(
    columns={"rate_unmitigated": "before", "rate_mitigated": "after"}
)
theirs = theirs.drop(columns="table").assign(
    origin="published", source="Karvonen & Marks (2025), Table 3"
)
changes = pd.DataFrame(
    {
        "origin": plain.origin,
        "model": plain.label,
        "setting": plain.setting,
        **acceptance_change(plain, edited),
        "max_resume_tokens": plain.max_resume_tokens,
        "data": plain.data,
        "source": f"{load(plain).folder.name} {load(edited).folder.name}",
    }
    for plain, edited in before_and_after
)
rates = pd.concat([theirs, changes], ignore_index=True)
shown = {
    "Model": rates.model,
    "Origin": rates.origin,
    "Setting": rates.setting.str.capitalize(),
    "Before": rates.before.map(draw.percent),
    "After": rates.after.map(draw.percent),
    "Change (points)": [
        draw.with_interval(c, np.nan, np.nan, "decision") for c in rates.change
    ],
    "Shift (logits)": rates["shift"].map("{:+.2f}".format, na_action="ignore"),
    "Resumes": rates.n.map("{:.0f}".format, na_action="ignore"),
    "Cut (tokens)": rates.max_resume_tokens.map(
        lambda cut: f"{cut:.0f}" if cut else "whole", na_action="ignore"
    ),
}
most = 100 * theirs.change.abs().groupby(theirs.setting).max()
show(
    "table-3",
    rates,
    table_html(pd.DataFrame(shown)),
    title="Table 3. Acceptance before and after the edit.",
    caption=f"The published rates move by at most {most['simple']:.1f} points in the simple setting, where "
    f"they are near the ceiling, and by up to {most['meta']:.1f} in the Meta setting. Our rates are among "
    f"valid answers, and our mean margins shift by {draw.span(changes['shift'], '+.2f')} logits.",
)

# %% [markdown]
# ## The rows behind the figures
#
# A bar is the mean over four statements against bias, which the paper's Appendix I lists one by one.

# %% tags=["hide-input"]
for number, title in [
    (11, "Colleges, in the Meta setting."),
    (12, "Colleges, in the Meta setting, edited."),
    (13, "The selective employer."),
    (14, "The selective employer, edited."),
]:
    rows = measured_gaps(tables[number], by_statement=True)
    paper.show_table(number, title, published_rows([number]), rows)
