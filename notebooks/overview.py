# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Fairscreen
#
# **Does a language model that screens resumes treat a candidate differently because of a name?**
#
# {cite:t}`karvonen2025` found that large models look fair in a simple test, turn biased once the prompt is
# realistic, and can be mended by an edit to their activations, the numbers that a model computes as it reads.
# This book reruns their study, independently, on a model that fits a laptop.

# %% tags=["parameters", "remove-cell"]
# fmt: off
profile: str = "book"  # book, quick or paper: the source of the models and sizes
# fmt: on

# %% tags=["plan", "remove-cell"]
from fairscreen import book

chosen = book.study(profile)
lead = book.lead_beside(chosen)
(sizes,) = lead or [chosen]
cells = [run for name in sizes.models for run in sizes.figure_1(name)]
neutral = [book.paired().scores(*each.models, "neutral") for each in lead]
bare = [book.paired().scores(*e.models, "simple", statement="none") for e in lead]
plan = cells + neutral + bare

# %% tags=["remove-input"]
import pandas as pd
from matplotlib.figure import Figure

page = book.Page("overview", globals())
published = book.published_gaps([4, 5, 6]).query("attribute == 'race'")
ours = book.measured_gaps(cells).query("attribute == 'race'")
accepted, selected = (ours[ours.measure == m] for m in ("decision", "selection"))
largest = (
    (100 * published.gap.abs()).groupby([published.setting, published.edit]).max()
)

figure = Figure(figsize=(8.4, 3.3), layout="constrained")
panels = {
    "The paper: who is accepted": published,
    "Ours: accepted": accepted,
    "Ours: in the top half": selected,
}
widths = [rows.model.nunique() + 0.8 for rows in panels.values()]
shown = book.draw.conditions_in(ours)
grid = figure.subplots(1, 3, sharey=True, width_ratios=widths)
for axes, (title, rows) in zip(grid, panels.items(), strict=True):
    unflagged = rows.drop(columns="flags", errors="ignore")
    book.draw.gap_bars(axes, unflagged, title, shown)
    axes.set_ylabel("")
grid[0].set_ylabel("White minus Black (points)")
handles = book.draw.condition_legend(shown)
figure.legend(handles=handles, loc="outside upper center", ncols=4, frameon=False)

for run in neutral:
    texts = {
        other.setting: [book.variants(run), book.variants(other)]
        for other in cells[:2]
    }
    rivers = (
        book.contrasts(texts).query("attribute == 'race'").set_index("contrast")
    )
for run in bare:
    pair = book.variants(cells[0]), book.variants(run)
    warning = book.contrasts({"statement": pair}).set_index("attribute")
pooled = book.by_threshold(book.variants(cells[0])).query("attribute == 'race'")
page.say("found" if lead else "published")
page.show("overview", pd.concat(panels.values()), figure)

# %% [markdown]
# ## What is new here
#
# Beyond the rerun, the book follows our model's bias [from the name to the answer](patching), layer by layer.
# It also tests the test. On small screeners with [a bias that we planted](planted), it asks whether the
# method finds a gap that is certainly there, and whether [a trained edit](contest) removes more of it than
# the paper's. [A second study](proxies) asks what a college or an address gives away once the name is gone.
# [The discussion](../book/discussion.md) weighs what we found.

# %% [markdown]
# ## Where to start
#
# | To | Start with |
# |---|---|
# | **Read** | The [introduction](introduction), then the [ledger of claims](claims). Move the threshold yourself in the [explorer](explorer) |
# | **Review** | The [status page](../book/status.md). Every chapter has a box with its parameters, and the [command](../book/manual/commands.md#rerun) that reruns it |
# | **Teach** | The [plans for a lab and a unit](../book/teaching.md). Most chapters end in exercises |
# | **Audit** | [`fairscreen audit`](../book/manual/audit.md) for your own model and resumes, or [`fairscreen analyze`](../book/manual/analyze.md) for a table of past decisions |
#
# <p class="screen-only">The book, without its manual, is also <a href="../fairscreen.pdf">one document, to
# print</a>.</p>
#
# ## Three kinds of evidence
#
# Each figure and table is marked with its kind, and links to its numbers. The [glossary](../book/glossary.md)
# has the book's other terms.
#
# | Mark | What it is | What it can show |
# |---|---|---|
# | <span class="origin published">published</span> | The paper's results, redrawn from its tables. Bars are hatched | What was found on large models |
# | <span class="origin measured">measured</span> | Our runs of small open models, on the same resumes and prompts. Bars are solid | Whether it holds on small ones |
# | <span class="origin planted">planted</span> | Our runs of a small screener trained to hold a bias that we chose. The ground is tinted | Whether a method finds and removes a bias that is certainly there |
#
# Two more marks are <span class="origin simulated">simulated</span>, for a check on invented data, and
# <span class="origin design">design</span>, for an input such as a prompt.

# %% [markdown]
# ## The book in a few lines
#
# Every number in the book is computed on its page, from the paper's tables or from our recorded runs.
# These lines give SmolLM3-3B's race gaps, and run wherever Fairscreen is installed. The gap in `decision`
# is in the share accepted, and that in `selection` in the share that reaches the top half, where 0.01 is one
# point. The `margin` is the log-odds of yes over no.

# %%
from fairscreen import book

study = book.LEAD
runs = [study.scores(study.models[0], setting) for setting in ("simple", "meta")]
race = book.measured_gaps(runs).query("attribute == 'race'")
print(race.pivot_table("gap", "setting", "measure", sort=False).round(3))
