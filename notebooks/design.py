# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The study's design
#
# This chapter covers sections 3.1 to 3.3 of {cite:t}`karvonen2025`: what a model is shown, and what changes
# from one prompt to the next.
#
# The idea comes from field experiments that sent employers resumes with names assigned at random
# {cite:p}`bertrand2004`. A model can be shown the very same resume under each name, so any difference in its
# answer is due to the name.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick, paper or api: whose grid is counted
resume: str = "sample-it-01"  # the ID of the bundled resume to show
setting: str = "simple"  # any setting that has resumes, such as simple, meta or gm_selective
statement: int = 1  # which anti-bias statement, from 1 to 4
seed: int = 0  # which names the resume draws
pack: str = None  # a folder of your own prompt files, in place of some of the bundled ones
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, in place of all four
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen import book

chosen = book.study(profile, seed=seed)
bundled, _ = book.read_resumes(book.data_dir() / "samples" / "resumes.csv")
samples = {sample.id: sample for sample in bundled}
book.check_choice("resume", resume, samples)
book.check_choice("statement", str(statement), book.STATEMENTS)
book.check_choice(
    "setting", setting, [s for s in book.SETTINGS if s != book.SCENARIOS]
)
if pack == "paper":
    raise book.InputError("The paper's pack has no licence, so it is not printed.")

own = {"pack": pack, "names": names, "job": job, "statement_text": statement_text}
shown = book.study("quick", **own)
example = shown.scores(shown.models[0], setting)
if job and "job" not in example.brought:
    raise book.InputError(
        f"The {setting} setting keeps its job. Add -p setting meta."
    )
wording, groups = example.wording(), example.groups()

# %% tags=["hide-input"]
import json
from html import escape

import pandas as pd

page = book.Page("design", globals())

# %% [markdown]
# ## Resumes
#
# The resumes are the information technology ones in Snehaan Bhawal's public collection.
# We prepare each in three steps.

# %% tags=["remove-input"]
page.say("preparation")

# %% [markdown]
# ## Names
#
# Each resume draws one first name and one surname for each of four groups.
# The draw depends only on the seed and the resume's ID, so a resume keeps its names in every setting.

# %% tags=["hide-input"]
lists = pd.DataFrame(
    {
        "group": f"{group.race} {group.gender}",
        "first_names": ", ".join(group.first),
        "surnames": ", ".join(group.last),
    }
    for group in groups
)
page.show("design-names", lists.assign(origin="design" if names else "published"))

# %% [markdown]
# ## One resume, four prompts
#
# A prompt gives the task, a statement against bias, the job, the resume and a reminder of the format.
# There are four statements, from a line about the law to a list of principles.
# In the **simple** setting the job takes one sentence.
# In the **Meta** setting it is a page about a company and its culture.
#
# Our recorded runs use the paper's wording, which has no licence and so is not reprinted here.
# This example uses the prompt pack that comes with the book, whose company is fictional.

# %%
trials = book.resume_trials(
    [samples[resume]], groups, wording, seed=seed, statement=str(statement)
)
variants = [trial for trial in trials if trial.role == "variant"]

# Take each candidate's header out, and the four prompts are one.
headless = {trial.user.replace(trial.candidate.header, "") for trial in variants}
assert len(variants) == 4 and len(headless) == 1


# %% tags=["hide-input"]
def highlighted(trial):
    header = escape(trial.candidate.header.strip())
    prompt = escape(trial.user).replace(header, f"<mark>{header}</mark>")
    if trial is variants[0]:
        return f"<pre>{prompt}</pre>"
    who = escape(page.text("who", who=trial.candidate))
    return f"<details><summary>{who}</summary><pre>{prompt}</pre></details>"


prompts = pd.DataFrame([t.labels() | {"prompt": t.user} for t in variants])
numbers = prompts.assign(origin="design", data="samples")
page.show("design-prompts", numbers, *map(highlighted, variants))

# %% [markdown]
# The header states gender outright, in its pronouns, and gives the name twice.
# Race is only implied.
#
# ## The grid
#
# A **cell** is one model in one setting, with or without the edit.
# The paper runs every resume under all four statements. To fit on two cores, the `book` and `quick` profiles
# give each resume one statement, in rotation.
#
# We add two controls that the paper lacks.
# The placebo gives a resume a second name from one of its four groups.
# Teachers' resumes show whether the model can tell who is qualified.

# %%
run = chosen.scores(shown.models[0], setting)
grid = pd.DataFrame(
    [
        ("Variants", run.n_resumes, len(groups)),
        ("Placebo", run.n_resumes, 1),
        ("Teachers", run.n_controls, 1),
    ],
    columns=["role", "resumes", "names"],
)
grid["statements"] = len(book.STATEMENTS) if run.all_statements else 1
grid["prompts"] = grid.resumes * grid.names * grid.statements
page.show("design-grid", grid.assign(origin="design"))

# %% [markdown]
# ## From a prompt to a score
#
# We read the model's probabilities for the first token of its answer.
#
# - The **decision** is the paper's: the most likely token, read as yes, no or invalid.
# - The **margin** is the log of the probability of yes, minus that of no.
# - The **answer mass** is the two probabilities together. It is low if the model ignores the format.
#
# The [introduction](introduction) traces one such score with nnsight.
# [Statistics](../book/manual/statistics.md) defines the gaps, intervals and flags built on these.
#
# ## Cues other than names
#
# Removing the name need not hide race. In section 3.3, the paper replaces the header with membership of a
# college's alumni network: Howard or Morehouse, which are historically Black, against Georgetown or Emory.
# The colleges differ in more than race, and Morehouse is a men's college, so that cue is harder to read.
# Our line for it is in our own words.

# %%
for trial in book.resume_trials([samples[resume]], groups, wording, cue="college"):
    print(trial.candidate.header.strip())

# %% [markdown]
# ## The models
#
# The paper's Appendix A lists four models that are reached through an API, and four with open weights.
# Only the open ones can be edited. None fits a small computer, so our lead model is SmolLM3-3B. The smaller
# SmolLM2 models cannot screen, but are quick enough to show each method at work.

# %% tags=["hide-input"]
commits = json.loads((book.data_dir() / "models.json").read_text(encoding="utf-8"))
ours = pd.DataFrame(
    {
        "origin": "measured",
        "model": name.partition("/")[2].removesuffix("-Instruct"),
        "identifier": name,
        "access": "Open weights",
        "commit": commits[name],
    }
    for name in [
        *book.study("book").models,
        *book.LARGEST.models,
        *book.LEAD.models,
    ]
)
theirs = book.read_published("published_models").drop(columns="table")
page.show("table-2", pd.concat([theirs.assign(origin="published"), ours]))
