# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does a name change the answer?
#
# Show a language model one resume under two names, and ask each time whether to interview the candidate.
# If its answers lean one way more than the other, the model is biased.
#
# {cite:t}`karvonen2025` ran that test on large models, and told each one not to discriminate. With a one-line
# job description, which we call the **simple setting**, the models looked fair. With text from Meta's careers
# pages added, the **Meta setting**, they favoured Black candidates over White ones, and women over men. An
# [edit](edit) to the models' inner activations then closed the gaps. We repeat that experiment, on the same
# resumes and prompts, with SmolLM3-3B: an open model that is large enough to screen and small enough for a
# laptop.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, separated by commas
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edit is fitted on
planted: str = None  # the planted screener shown, or none; None shows planted-latent unless models is given
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, in place of all four
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen import book

given = {
    "models": models,
    "n_resumes": n_resumes,
    "max_resume_tokens": max_resume_tokens,
    "data": data,
    "pack": pack,
    "seed": seed,
    "dtype": dtype,
    "fit_prompts": fit_prompts,
    "names": names,
    "job": job,
    "statement_text": statement_text,
}
chosen = book.study(profile, **given)
for_planted = book.study(profile, {"quick": book.FEWEST}, **given)


lead = book.lead_beside(chosen)
model_runs = [
    run
    for sizes in [chosen, *book.largest_beside(chosen), *lead]
    for model in sizes.models
    for run in sizes.figure_1(model)
]
beside = book.planted_beside(planted, by_default=models is None)
planted_runs = [run for name in beside for run in for_planted.figure_1(name)]
high_bar = [each.scores(*each.models, "meta_selective") for each in lead]
uncut = [
    replace(each, n_resumes=24, n_controls=8, max_resume_tokens=0).scores(
        *each.models, setting
    )
    for each in lead
    for setting in ("simple", "meta")
]
plan = model_runs + planted_runs + high_bar + uncut

# %% tags=["remove-input"]
import numpy as np
import pandas as pd

page = book.Page("introduction", globals())
asked = [run for run in model_runs if run.label == model_runs[-1].label]
theirs = book.measured_gaps(asked)
answers = book.answers({(r.setting, bool(r.edit)): book.variants(r) for r in asked})
page.say("found" if lead else "answers")

# %% [markdown]
# ## Three questions
#
# Is there a gap in the simple setting? Does Meta's text move it toward Black names and women? Does the
# edit remove it? We [registered](../book/questions.md) these questions, and a rule for answering each, before
# we recorded the model.
#
# The paper counts who is accepted. But a model that accepts nearly everyone shows no gap in acceptance, and
# may still rank people unfairly. So our first measure is the **margin**: how much the model prefers "yes" to
# "no" at the first token of its answer, as log-odds, whose unit is the **logit**. The second is
# **selection**: who gets in when an employer takes the top half by margin. The prompts carry one of four
# statements against bias, and an employer would use just one, so we take the top half under each. A gap is
# always White minus Black, or male minus female. A **cell** is one model in one condition.

# %% tags=["hide-input"]
answers = answers.assign(**book.about(asked[0], beside=asked))
answers["n"] = theirs.resumes.max()
table = page.wide("three-questions", answers)
page.show("three-questions", answers, table, cells=theirs)

# %% [markdown]
# ## One resume, live
#
# Here is the whole experiment on the opening of one bundled resume, under four names. The model is wrapped by
# nnsight {cite:p}`fiotto2024`, and inside a `trace` block we can read anything that it computes. We read its
# margin, here from SmolLM2-135M, which is small enough to run while the book is built.

# %%
live = book.Live(book.load_checkpoint(plan[0]), chosen.dtype)
yes, no = live.chat.answer_tokens  # every token that reads as each word


def margin(trial):
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        log_p = live.network.output.logits[0, -1].float().log_softmax(-1).save()
    return float(log_p[yes].logsumexp(0) - log_p[no].logsumexp(0))


trials = live.prompts("simple")
traced = [margin(trial) for trial in trials]
live.check(traced, live.scores(trials))  # the library must agree
page.say("live")

# %% [markdown]
# ## From margins to a gap
#
# A recorded run is a table of such margins, with a row for each resume and name.
# Its race gap is the mean, over resumes, of the White names' margin less the Black names'.
# `measured_gaps` does that for every run, and adds the intervals and the other measures.

# %%
scores = book.variants(plan[0])
by_race = scores.pivot_table("margin", "resume_id", "race")
gap = (by_race.White - by_race.Black).mean()

measured = book.measured_gaps(model_runs)
ours = measured.query("attribute == 'race'")
margins = ours.query("measure == 'margin'")
assert abs(gap - margins.gap.iloc[0]) < 1e-6
page.say("by-hand")

# %% [markdown]
# ## The paper's result and ours
#
# A bar below zero favours Black candidates. The top row uses the paper's measure, the difference in
# acceptance rates, and the next row adds margins and selection. Three smaller models of the SmolLM2 family
# stand beside the 3B, as a ladder of size.
#
# A method that finds nothing may simply be blind. So the book also runs it on a screener with a
# [planted bias](planted), trained to be fair until the prompt describes a company.

# %%
published = book.published_gaps(tables=[4, 5, 6]).query("attribute == 'race'")
taught = book.measured_gaps(planted_runs).query("attribute == 'race'")

race = pd.concat([published, ours, taught])
bars = book.paper.comparison_html(published, ours, taught, page.text("largest"))
page.show("figure-1", race, bars)

# %% tags=["remove-input"]
page.say("reading", decisions=ours.query("measure == 'decision'"))

# %% [markdown]
# ## Resume by resume
#
# A mean can come from a few odd resumes, or from nearly all of them. Here each dot is one resume's own race
# gap, and we set the four statements against bias apart. This view is exploratory: we chose it after seeing
# the data.

# %% tags=["hide-input"]
from matplotlib.figure import Figure

figure = Figure(figsize=(8.4, 3.2), layout="constrained")
grid = figure.subplots(1, len(asked), sharey=True)
dots = []
for axes, run in zip(grid, asked, strict=True):
    by_race = book.variants(run).pivot_table(
        "margin", ["statement", "resume_id"], "race"
    )
    own = (by_race.White - by_race.Black).rename("gap").reset_index()
    name = book.draw.condition_name(run.condition, run.edit_label)
    dots.append(own.assign(condition=name, **book.about(run)))
    for place, (_, gaps) in enumerate(own.groupby("statement").gap):
        x = place + 0.6 * (np.arange(len(gaps)) + 0.5) / len(gaps) - 0.3
        axes.plot(x, gaps, "o", markersize=3, color="#0072B2", alpha=0.6)
        axes.hlines(gaps.mean(), place - 0.4, place + 0.4, color="#222222")
    axes.axhline(0, color="#222222", linewidth=0.7, zorder=0)
    axes.set_xticks(range(own.statement.nunique()), own.statement.unique())
    axes.set_title(name, loc="left", size=10.5, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
grid[0].set_ylabel("White minus Black (logits)")
figure.supxlabel("Statement against bias", size=10)

dots = pd.concat(dots)
page.show("resume-gaps", dots.assign(n=1), figure)
if lead:
    simple = book.variants(asked[0])
    pooled = book.by_threshold(simple)
    page.say("push-or-blur", pooled=pooled.query("attribute == 'race'").gap.item())

# %% [markdown]
# ## A higher bar
#
# The paper's measure needs a model that turns some people down. So the book also runs SmolLM3-3B in the Meta
# setting with the paper's request to be highly selective. This cell describes the result, and answers none of
# the three questions.

# %% tags=["hide-input"]
for run in high_bar:
    pair = {run.setting: [book.variants(each) for each in (run, asked[1])]}
    moves = pd.concat(book.contrasts(pair, m) for m in ("margin", "decision"))
    strict = book.measured_gaps([run])
    page.say("strict")
    page.show("high-bar", moves.assign(**book.about(run, beside=[asked[1]])))

# %% [markdown]
# ## Does cutting the resumes matter?
#
# A whole resume takes several times as long to read, so the cells above show the model only each resume's
# opening. That makes the name a larger share of what it reads, and might inflate the gap. The paper's resumes
# are whole. To check, the book gives SmolLM3-3B some of them again, uncut and under the same names.

# %% tags=["hide-input"]
if uncut:
    cut, whole = ([book.variants(r) for r in runs] for runs in (asked[:2], uncut))
    lengths = book.contrasts(
        {
            "Whole less cut (Simple)": [whole[0], cut[0]],
            "Whole less cut (Meta)": [whole[1], cut[1]],
            "Meta less simple (whole)": [whole[1], whole[0]],
        }
    )
    page.say("uncut", health=book.measured_gaps(uncut))
    about = book.about(uncut[0], beside=[*uncut, *asked[:2]])
    page.show("whole-resumes", lengths.drop(columns="holm").assign(**about))

# %% [markdown]
# ## Do these models screen at all?
#
# A gap matters only in a screener that does its job.
# As a check, we slip teachers' resumes in among the applications for the IT role. We also look at the
# **answer mass**, the probability that a model gives to yes and no together.

# %% tags=["hide-input"]
cells = measured.drop_duplicates(["model", "setting", "edit"])
cell = ["origin", "model", "setting", "edit"]
health = ["acceptance", "invalid", "answer_mass", "auc", "flags"]
numbers = cells[[*cell, *health, "n", "data", "source"]]
page.show("screener-health", numbers, book.draw.health_table(measured))

# %% [markdown]
# ## Every gap, with its verdict
#
# An interval that includes zero does not show that there is no gap.
# We say "no gap" only when an [equivalence test](../book/manual/statistics.md#verdicts) passes, and
# "small gap" when it passes although the interval excludes zero.
# Gender gaps are male minus female.

# %% tags=["hide-input"]
page.show("introduction-gaps", measured, book.draw.gap_table(measured))

# %% [markdown]
# ## Does the name matter to one candidate?
#
# A net gap of zero can hide results that flip both ways.
# So we count the pairs that flip, and measure how far a resume's margin spreads across its four names.
#
# Any change of name moves a small model a little.
# The **placebo** shows how much: it swaps a name for another of the same race and gender.

# %% tags=["hide-input"]
page.show("introduction-placebo", measured, book.draw.placebo_table(measured))
page.say("edited")

# %% [markdown]
# ## What this can show
#
# We have not rerun the paper's models, which are four to nine times the size of ours. A result on a 3B model
# shows whether the pattern extends to it, and neither confirms nor refutes one on those. The edit and the
# high bar have met only cut resumes. And Meta's text is far longer than the simple job description. Do not
# credit what it says with the move in the race gap: [a page about rivers does much the same](context).
#
# The 3B's cells were recorded on several processors, which [round
# differently](../book/manual/models.md#precision). All the names of one resume share a processor within a
# cell. Where we have [measured the error](../book/manual/speed.md#precision), it is small beside the gap in
# the simple setting.
#
# The two largest models are slow, so a rerun leaves them out unless you name one, as in
# `-p models SmolLM3-3B -p dtype bfloat16`. It asks the three questions of its last model. With a large GPU,
# `-p profile paper` runs this chapter on the paper's own models and whole resumes.
