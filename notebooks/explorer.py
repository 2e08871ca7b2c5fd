# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The explorer
#
# A model says yes when its margin is above zero. An employer with more or fewer places would draw the line
# elsewhere. Choose a recorded cell, move the line, and watch the gap and the flips.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the profile that those chapters run under
chapters: list = None  # the chapters whose cells are offered; quick takes only edit
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen.errors import InputError, check_choice
from fairscreen.files import data_dir
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs.profiles import study
from fairscreen.runs.specs import ScoreRun

check_choice("profile", profile, ["book", "quick", "paper"])
usual = ["planted", "introduction", "context", "mitigation", "controls"]
names = chapters or (["edit"] if profile == "quick" else usual)
if "explorer" in names:
    raise InputError("The explorer shows other chapters' cells, and has none.")


def is_plain(run):
    """With margins, the usual names and statements, and no edit but the paper's."""
    if not isinstance(run, ScoreRun) or run.api or run.reasoning_tokens:
        return False
    papers = not run.edit or run.edit.recipe == study(profile).recipe
    return papers and not (run.ablation or run.statement or run.names)


cells = {}
for name in names:
    planned = find_chapter(data_dir().parent, name).plan({"profile": profile})
    for run in filter(is_plain, planned):
        edit = "ace" if run.edit else "none"
        choices = (run.label, run.setting, run.cue or "name", edit)
        if choices not in cells or run.n_resumes > cells[choices].n_resumes:
            cells[choices] = run
plan = list(cells.values())
if not plan:
    raise InputError("Those chapters have no cell with margins.")

# %% tags=["hide-input"]
import pandas as pd

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.explorer import CHOICES, explorer_html
from fairscreen.exhibits.page import show
from fairscreen.runs.results import load, variants

tables = {
    choices: variants(run).assign(
        origin=run.origin,
        note=f"{run.n_resumes} scenarios."
        if run.setting == "scenarios"
        else f"{run.n_resumes} resumes, {draw.length(run.max_resume_tokens)}.",
        data=run.data,
        source=load(run).folder.name,
    )
    for choices, run in cells.items()
}
# It opens on the widest race gap among the larger cells.
widths = {
    choices: abs(rows.groupby("race").margin.mean().diff().iloc[-1])
    for choices, rows in tables.items()
}
widest = max(widths, key=lambda key: (cells[key].n_resumes > 30, widths[key]))
tables = dict(sorted(tables.items(), key=lambda item: item[0] != widest))
columns = ["origin", "resume_id", "statement", "race", "gender", "margin"]
show(
    "explorer",
    pd.concat(
        rows[[*columns, "data", "source"]].assign(
            **dict(zip(CHOICES, choices, strict=True))
        )
        for choices, rows in tables.items()
    ),
    explorer_html(tables),
    title="Gaps and flips at any threshold.",
    caption=f"It opens on one of {len(tables)} cells: {widest[0]} in the "
    f"{widest[1]} setting, whose race gap is {widths[widest]:.2f} logits. Each dot is one resume under two "
    "cues, and it flips if the threshold falls between its two margins. The edit called ace is the paper's.",
)

# %% [markdown]
# The menus offer only what was recorded. Many cells have few resumes, and nothing here has an interval, so a
# bump in a curve may be one resume. The chapters have the intervals.
#
# A decision here is a margin above the line. The chapters follow the paper and take the model's top token,
# which may be neither yes nor no. So their rates can differ from those at a threshold of zero.
