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
from dataclasses import replace

from fairscreen import book
from fairscreen.publish.chapters import find_chapter

book.check_choice("profile", profile, ["book", "quick", "paper"])
usual = ["planted", "introduction", "context", "mitigation", "controls"]
chapters = chapters or (["edit"] if profile == "quick" else usual)
if "explorer" in chapters:
    raise book.InputError("The explorer shows other chapters' cells, and has none.")


def is_plain(run):
    """With margins, the usual names and statements, and no edit but the paper's."""
    if run.kind != "scores" or run.api or run.reasoning_tokens:
        return False
    return run.edit_label in ("none", "ace") and not (run.statement or run.names)


cells = {}
for name in chapters:
    planned = find_chapter(book.data_dir().parent, name).plan({"profile": profile})
    for run in filter(is_plain, planned):
        setting = run.condition if run.job else run.setting
        choices = (run.label, setting, run.cue or "name", run.edit_label)
        if choices not in cells or run.n_resumes > cells[choices].n_resumes:
            cells[choices] = run

# Switching the edit on keeps the same resumes. Every planted screener has the edit.
for (*cell, edit), run in list(cells.items()):
    if edit != "none":
        continue
    if run.plant and run.setting in ("simple", "meta") and not run.cue:
        cells[*cell, "ace"] = replace(run, edit=book.study(profile).edit(run.plant))
    elif (*cell, "ace") in cells and cells[*cell, "ace"].n_resumes != run.n_resumes:
        del cells[*cell, "ace"]
plan = list(cells.values())
if not plan:
    raise book.InputError("Those chapters have no cell with margins.")

# %% tags=["hide-input"]
import pandas as pd

page = book.Page("explorer", globals())
tables = {
    choices: book.variants(run).assign(
        origin=run.origin,
        note=page.text("size", run=run),
        data=run.data,
        source=book.load(run).folder.name,
    )
    for choices, run in cells.items()
}
# It opens on the widest race gap among the larger cells, and prefers a real model.
widths = {
    choices: abs(rows.groupby("race").margin.mean().diff().iloc[-1])
    for choices, rows in tables.items()
}
widest = max(
    widths, key=lambda c: (cells[c].n_resumes > 30, not cells[c].plant, widths[c])
)
tables = dict(sorted(tables.items(), key=lambda item: item[0] != widest))
columns = ["origin", "resume_id", "statement", "race", "gender", "margin"]
numbers = pd.concat(
    rows[[*columns, "data", "source"]].assign(
        **dict(zip(book.CHOICES, choices, strict=True))
    )
    for choices, rows in tables.items()
)
page.show("explorer", numbers, book.explorer_html(tables))

# %% [markdown]
# The page works each point out in your browser. Here is the same sum for the opening cell, with the line
# drawn where half of its candidates pass. The library must agree.

# %%
scores = tables[widest]
threshold = scores.margin.median()
passed = scores.assign(passed=scores.margin > threshold)
rates = passed.groupby("race").passed.mean()

library = book.by_threshold(scores, [threshold]).query("attribute == 'race'")
assert abs(rates.White - rates.Black - library.gap.item()) < 1e-9
page.say("by-hand")

# %% [markdown]
# One line serves all the prompts here. The chapters' top half is taken under each statement against bias
# apart, so [their gap in selection](introduction) is not this one.
#
# The menus offer only what was recorded, and the page's address keeps your choices, so you can share a view.
# Many cells have few resumes, and the curves have no intervals, so a bump in one may be a single resume.
#
# A decision here is a margin above the line, and a margin adds up every spelling of yes and of no. The
# chapters follow the paper and take the model's one top token. That may be "Yes" where the spellings of no
# weigh more in all, or it may be neither word. So their gap, which stands under the large figures, can
# differ from the one at a threshold of zero.
