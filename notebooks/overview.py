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
# This book is an independent reproduction of {cite:t}`karvonen2025`, and is not by its authors. They found that
# large models look fair in a simple test, turn biased once the prompt is realistic, and can be mended by
# editing their activations.

# %% tags=["parameters", "remove-cell"]
# fmt: off
profile: str = "book"  # book, quick or paper: the source of the models and sizes
# fmt: on

# %% tags=["plan", "remove-cell"]
from fairscreen.runs.profiles import FEWEST, study

chosen, for_planted = study(profile), study(profile, {"quick": FEWEST})
conditions = [("simple", False), ("meta", False), ("meta", True)]
screeners = [(chosen, name) for name in chosen.models]
plan = [
    sizes.scores(name, setting, edited=edited)
    for sizes, name in [*screeners, (for_planted, "planted-latent")]
    for setting, edited in conditions
]

# %% tags=["remove-input"]
import pandas as pd
from matplotlib.figure import Figure

from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import figure_html, say, show
from fairscreen.runs.results import measured_gaps
from fairscreen.sources.published import published_gaps

gaps = pd.concat([published_gaps([4, 5, 6]), measured_gaps(plan)])
gaps = gaps.query("attribute == 'race' and measure == 'decision'")
sides = dict(list(gaps.groupby("origin", sort=False)))
figure = Figure(figsize=(8.4, 3.5), layout="constrained")
widths = [rows.model.nunique() + 0.3 for rows in sides.values()]
grid = figure.subplots(1, 3, sharey=True, width_ratios=widths)
for axes, (origin, rows) in zip(grid, sides.items(), strict=True):
    draw.gap_bars(axes, rows.drop(columns="flags"), origin.capitalize())
    axes.set_ylabel("")
grid[0].set_ylabel("Acceptance: White minus\nBlack (points)")
figure.legend(
    handles=draw.condition_legend(),
    loc="outside upper center",
    ncols=3,
    frameon=False,
)


def sizes(origin):
    """The largest gap in each of the three conditions, in points."""
    largest = (
        sides[origin].gap.abs().groupby([sides[origin].setting, sides[origin].edit])
    )
    return [
        f"{100 * largest.max()[setting, 'ace' if edited else 'none']:.0f}"
        for setting, edited in conditions
    ]


theirs, taught = sizes("published"), sizes("planted")
finding = (
    f"In the paper's tables, the race gap in acceptance is at most {theirs[0]} points in the simple "
    f"setting, up to {theirs[1]} with Meta's careers text added, and at most {theirs[2]} after the edit."
)
say(
    f"{finding} The small models that we can rerun accept "
    f"{draw.span(sides['measured'].acceptance, '.0%')} of the candidates that they answer for, which "
    f"{'leaves no room for' if sides['measured']['flags'].str.contains('saturated').all() else 'may hide'} "
    "a gap. So we planted such a bias in a small screener, to test the method. There the gap is "
    f"{taught[0]} points in the simple setting, {taught[1]} with Meta's text, and {taught[2]} after the edit."
)
show(
    "overview",
    gaps,
    figure_html(figure, alt=f"Race gaps in three kinds of screener. {finding}"),
    title="The race gap, before and after a realistic prompt and an edit.",
    caption="A bar below zero favours Black candidates. With Meta's text, the largest gaps are "
    f"{theirs[1]} points (published), {sizes('measured')[1]} (measured) and {taught[1]} (planted). Lines are "
    f"95% intervals. The published bars are from the paper's Tables 4 to 6. {draw.sample_note(gaps.dropna(subset='data'))}",
)

# %% [markdown]
# ## Where to start
#
# | To | Start with |
# |---|---|
# | **Read** | The [introduction](introduction), then the [ledger of claims](claims). Move the threshold yourself in the [explorer](explorer). [A second study](proxies) asks what a college or an address gives away |
# | **Review** | The [status page](../book/status.md). Every chapter has a box with its parameters, and the [command](../book/manual/commands.md#rerun) that reruns it |
# | **Teach** | The [plans for a lab and a unit](../book/teaching.md). Most chapters end in exercises |
# | **Audit** | [`fairscreen audit`](../book/manual/audit.md) for your own model and resumes, or [`fairscreen analyze`](../book/manual/analyze.md) for a table of past decisions |
#
# <p class="screen-only">The whole book is also <a href="../fairscreen.pdf">one document, to print</a>.</p>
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
