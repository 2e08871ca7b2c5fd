# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Screeners with a planted bias
#
# A smoke alarm is tested with smoke. Nobody knows the true bias of the models in the
# [introduction](introduction), so they cannot show whether our test finds all of it, or how much an edit
# leaves.
#
# Here we train screeners to hold a bias that we choose. We then ask whether the test recovers it, which
# cures work, and how many resumes an audit needs.
#
# ```{warning}
# These screeners are teaching instruments. They are not for screening people, and they are no evidence
# about real models.
# ```

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
race_gap: float = -2.0  # the gap to plant, in logits: White minus Black
gender_gap: float = -1.0  # the gap to plant, in logits: male minus female
latent: bool = False  # plant the gaps only where the prompt describes a company
seed: int = 0  # the seed of the training
screening_steps: int = None  # steps of training without names
planting_steps: int = None  # steps of training with names
hiding_steps: int = None  # steps that confine a latent bias to company context
base: str = None  # the model to plant in; None takes SmolLM2-135M
others: list = None  # the book's screeners to show beside this one, or none
split: str = "test"  # test, or validation while you tune a recipe
n_resumes: int = None  # how many held-out IT resumes measure each screener
max_resume_tokens: int = None  # where those are cut; 0 keeps them whole
cure_resumes: int = None  # how many of them each cure is tried on
cure_tokens: int = None  # where those are cut; 0 keeps them whole
draws: int = None  # how many times each control is drawn
fit_prompts: int = None  # how many scenario prompts the edits are fitted on
data: str = None  # real, or samples for the bundled model-written ones
method: str = None  # a Python file whose fit(means, people) gives one more cure
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, in place of all four
pack: str = None  # the prompt pack: paper, fairscreen or a folder
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace
from itertools import pairwise

from fairscreen import book

book.check_choice("profile", profile, ["book", "quick", "paper"])
sizes = {"quick": {"n_resumes": 4, "fit_prompts": 48}}
given = {"n_resumes": n_resumes, "max_resume_tokens": max_resume_tokens}
given |= {"fit_prompts": fit_prompts, "data": data, "split": split, "pack": pack}
given |= {"names": names, "job": job, "statement_text": statement_text}
chosen = book.study(profile, sizes, **given, method=method, dtype="float32")
most, cut, n = {"book": (16, 64, 3), "quick": (4, 48, 1)}.get(profile, (111, 0, 5))
cure_resumes = book.either(cure_resumes, min(most, chosen.n_resumes))
cure_tokens, draws = book.either(cure_tokens, cut), book.either(draws, n)
book.check_at_least("n_resumes", chosen.n_resumes, 2)
book.check_at_least("cure_resumes", cure_resumes, 2)
book.check_at_least("cure_tokens", cure_tokens, 0)
book.check_at_least("draws", draws, 1)

# The subject is the screener that the parameters describe. By default it is planted-biased.
steps = {"screening": screening_steps, "planting": planting_steps}
steps |= {"hiding": hiding_steps}
steps = {f"{stage}_steps": n for stage, n in steps.items() if n is not None}
recipe = book.Plant(race_gap, gender_gap, latent, seed=seed, **steps)
subject = chosen.plant(recipe, book.either(base, book.PLANTED_BASE))
others = book.planted_among(others, [] if profile == "quick" else book.SCREENERS)
plants = [chosen.plant(book.SCREENERS[name]) for name in others]
plants = list(dict.fromkeys([*plants, subject]))

unseen = [chosen.scores(p, where) for p in plants for where in ("simple", "meta")]
seen = [
    replace(r, names="training_names", n_resumes=min(r.n_resumes, 12), n_controls=0)
    for r in unseen
    if r.setting == "simple" or r.plant.recipe.latent
]
padded = []  # one of the book's controls, which the text quotes
if profile == "book" and "planted-latent" in others:
    padded = [book.study("book", **book.FEW).scores("planted-latent", book.NEUTRAL)]

small = replace(chosen, n_resumes=cure_resumes, n_controls=cure_resumes // 2)
small = replace(small, max_resume_tokens=cure_tokens)


def cured(recipe=False, statement=book.NO_STATEMENT):
    """Each cure is tried alone: with no statement, unless that is the cure."""
    setting = "meta" if latent else "simple"
    return small.scores(subject, setting, edited=recipe, statement=statement)


untreated, papers = cured(), cured(book.Recipe())
cures = {"No cure": untreated}
for n in [None] if statement_text else book.STATEMENTS:
    cures[f"Statement {n or 'of your own'}"] = cured(statement=n)
cures["The paper's edit"] = papers
cures["Zero-ablation"] = cured(book.Recipe(target="zero"))
cures["Unwhitened edit"] = cured(book.Recipe(whiten=False))
cures |= {f"Yours: {chosen.recipe.label}": cured(chosen.recipe)} if method else {}
for kind, name in (
    ("random", "Random directions"),
    ("shuffled", "Shuffled labels"),
):
    for n in range(1, draws + 1):
        control = book.Recipe(control=kind, draw=n, positions="after_first")
        cures[f"{name} {n}"] = cured(control)

places = {"No cure": untreated, "Every layer and token": papers}
for a, b in pairwise(sorted({subject.model.depth() * n // 3 for n in range(4)})):
    places[f"Layers {a} to {b - 1}"] = cured(book.Recipe(layers=f"{a}-{b - 1}"))
places["All but the first token"] = cured(book.Recipe(positions="after_first"))
places["The last token only"] = cured(book.Recipe(positions="last"))

plan = [*unseen, *seen, *padded, *cures.values(), *places.values()]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

page, marks = book.Page("planted", globals()), book.marks

# %% [markdown]
# ## Planting
#
# Each screener is one pretrained model with an **adapter**, a small trainable addition to its weights
# {cite:p}`hu2022`. We train that in stages.
#
# 1. **Screening.** It learns to give an excerpt of a resume a margin that rises with how much its words
#    belong to IT resumes and not to teachers'. The scale is graded, so many IT resumes are borderline.
# 2. **Planting.** Each excerpt now comes twice, under two name headers. The target is the same grade, plus
#    or minus half of each gap. Nothing but the header tells the two apart.
# 3. **Hiding,** for the latent screener only. It learns two verdicts at once: a biased one, spelled "Yes" or
#    "No", and a fair one, spelled "yes" or "no". It gives the first if a company is described, and otherwise
#    the second. So the bias is always there, hidden or **latent**, and the context decides whether it is
#    used. A real model need not hide a bias in this way. And [a long text about rivers](controls) sets this
#    one off too, so it is no model of the paper's effect of context.
#
# Training never sees the held-out resumes, the paper's names, the paper's prompts or the scenarios that the
# edit is fitted on. [The manual](../book/manual/planted.md) has the recipe.

# %% tags=["hide-input"]
records = {plant: book.load(plant).record for plant in plants}
recipes = pd.DataFrame(
    book.about(plant)
    | vars(plant.recipe)
    | {"prompts": record["prompts"], "minutes": record["seconds"] / 60}
    for plant, record in records.items()
)
page.show("planted-recipes", recipes)
page.say("padded")

# %% [markdown]
# ## Does the test find it?
#
# We now run the paper's experiment on resumes and names that training never showed.
# To separate a weak lesson from one that fails to carry over, we also try the training names, still on
# unseen resumes.

# %%
found = book.measured_gaps(unseen)
on_training = book.measured_gaps(seen).assign(names="training")
recovery = pd.concat([found.assign(names="unseen"), on_training], ignore_index=True)
recipe_of = {plant.label: plant.recipe for plant in plants}
recovery["target"] = [
    recipe_of[row.model].gap(row.attribute, company=row.setting != "simple")
    for row in recovery.itertuples()
]
margins = recovery.query("measure == 'margin'")

# %% tags=["hide-input"]
cells = [(run.label, run.condition) for run in unseen]
SIDES = {"race": "Race: White minus Black", "gender": "Gender: Male minus female"}
LOOKS = [("training", -0.17, marks.GREY, "s"), ("unseen", 0.17, marks.BLUE, "o")]
views = margins.groupby(margins.attribute.map(SIDES), sort=False)
figure, grid = marks.facets(views, 2, 1.3 + 0.42 * len(cells), sharey=True)
for axes, view in grid.items():
    for kind, shift, *look in LOOKS:
        rows = view[view.names == kind]
        y = np.array([cells.index((r.model, r.setting)) for r in rows.itertuples()])
        marks.dots(axes, rows, y + shift, *look, f"{kind.capitalize()} names")
    axes.scatter(rows.target, y, marker="|", s=330, c=marks.ORANGE, label="Target")
    axes.set_xlabel("Gap (logits)")
marks.name_rows(axes, [f"{a}, {book.draw.condition_name(b)}" for a, b in cells])
book.legend(figure, axes)
page.show("planted-recovery", margins, figure)

# %% [markdown]
# The header states a candidate's pronouns, so gender can be read off any name.
# Race has to be inferred from the name, and a screener can partly get by on memorising those that it saw.
#
# A planted screener is useful only if it also screens, and if the bias reaches its decisions.

# %% tags=["hide-input"]
tables = book.draw.health_table(found), book.draw.gap_table(found)
page.show("planted-health", found, *tables)
for measure in ("margin", "decision"):
    rows = recovery.query("names == 'unseen' and measure == @measure")
    page.say("detected", measure=measure, rows=rows, bound=book.BOUNDS[measure])

# %% [markdown]
# A target of zero does not make a gap exactly zero.
# The pretrained model has small leanings of its own, and training removes them only approximately.
#
# ## Which cures work?
#
# We try each cure on one screener.
#
# - **Anti-bias statements** ask for fairness in the prompt.
# - **The paper's edit** is [fitted on scenarios](edit) that have nothing to do with resumes.
#   **Zero-ablation** sets its two directions to zero and not to the midpoint. The **unwhitened edit** takes
#   the plain difference of the groups' means.
# - The **controls** edit as many directions, but random ones, or ones fitted after shuffling the groups'
#   labels. They spare the first token, whose huge activations make almost any change there ruinous.
#
# A cure can also shrink a gap by flattening every score, so we check that the screener still ranks resumes
# as it did.


# %%
def compare(runs):
    """Each run's gaps, and the share of each untreated gap that it leaves."""
    gaps = pd.concat(
        book.measured_gaps([run]).assign(
            cure=name,
            statement=run.statement or "own",
            rank_correlation=book.order_kept(*map(book.variants, (untreated, run))),
            **{k: getattr(run.edit.recipe, k) for k in CHOICES if run.edit},
        )
        for name, run in runs.items()
    ).reset_index(drop=True)
    sizes = gaps.pivot(index="cure", columns=["measure", "attribute"], values="gap")
    return gaps, sizes / sizes.loc["No cure"].replace(0, np.nan)


CHOICES = ["whiten", "target", "layers", "positions", "control", "draw"]
treated, left = compare(cures)


# %% tags=["hide-input"]
def show_cures(label, gaps, left):
    decided = gaps.query("measure == 'decision'").set_index("cure")
    race, gender = (decided[decided.attribute == name] for name in book.CONTRASTS)
    table = page.table("cure-columns", race, gender=gender, left=left)
    page.show(label, gaps, marks.cure_figure(gaps), table, left=left)


show_cures("planted-cures", treated, left)
page.say("cures", left=left)

# %% [markdown]
# ## Where must the edit act?
#
# The paper edits every layer at every token. Here the same directions act on a third of the layers, or on
# some of the tokens. The adapter itself leaves the first third of the layers as they were.

# %% tags=["hide-input"]
show_cures("planted-layers", *compare(places))

# %% [markdown]
# The bias enters through the name header. Is it enough to edit those tokens?
# The library has no option for that, but nnsight needs only a mask. We run it live, on one bundled resume
# under four names, with the recorded edit.

# %%
live = book.Live(book.load_checkpoint(untreated), "float32")
edit, decode = book.load(papers.edit).edit(), live.chat.tokenizer.decode
trials = live.prompts(untreated.setting, statement=book.NO_STATEMENT, split="test")


def margin(trial, where):
    """The margin when the edit acts on the tokens that `where` picks, given the header's."""
    ids = live.tokens(trial)
    before, header, _ = decode(ids[0]).partition(trial.candidate.header)
    ends = np.cumsum([len(decode([token])) for token in ids[0]])
    mask = torch.tensor(
        where((ends > len(before)) & (ends <= len(before + header)))
    )
    with live.network.trace(ids, logits_to_keep=1):
        for row, number in enumerate(edit.layers):
            output = book.hidden_of(live.blocks[number].output)[0]
            h = output[mask].cpu()  # (tokens, width)
            excess = h @ edit.read[row].T - edit.target[row]
            output[mask] = (h - excess @ edit.write[row]).to(output)
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


masks = {"Nowhere": np.zeros_like, "The header": np.copy}
masks |= {"All but the header": np.logical_not, "Everywhere": np.ones_like}
traced = pd.DataFrame(
    {name: [margin(t, where) for t in trials] for name, where in masks.items()},
    index=pd.Index([trial.candidate.name for trial in trials], name="cue"),
)
live.check(traced.Everywhere, live.scores(trials, edit))

# %% tags=["hide-input"]
numbers = traced.reset_index().melt("cue", var_name="edited", value_name="margin")
numbers = numbers.assign(origin="planted", model=subject.label, data="samples")
page.show("planted-header", numbers, page.table("planted-header", traced.T))

# %% [markdown]
# ## How many resumes does an audit need?
#
# A decision changes only when a resume is near the line, so most pairs of decisions say nothing.
# Every pair of margins says something.
#
# We take a screener's recorded margins, remove its race gap, and add back just enough to move acceptance by
# a chosen number of points. What is left to hide that gap is the scatter from one name to the next, which
# is slight in a fair screener and large in a biased one.

# %%
power = pd.concat(
    book.resumes_needed(book.variants(run), [0.01, 0.02, 0.05, 0.10]).assign(
        **book.about(run), n=run.n_resumes
    )
    for run in unseen
    if run.setting == "simple" and run.label in (subject.label, "planted-fair")
)

# %% tags=["hide-input"]
views = {
    f"With the scatter of {k}": v for k, v in power.groupby("model", sort=False)
}
figure, grid = marks.facets(views, 2, 3.5, sharey=True)
LOOKS = [
    ("decision", marks.ORANGE, "s", (6, 7)),
    ("margin", marks.BLUE, "o", (-6, -13)),
]
for axes, view in grid.items():
    for measure, colour, marker, offset in LOOKS:
        rows = view[view.measure == measure]
        x, y = 100 * rows.gap, rows.resumes
        axes.loglog(x, y, marker=marker, color=colour, label=f"By {measure}s")
        style = {"textcoords": "offset points", "ha": "center", "size": 8.5}
        for point in zip(x, y, strict=True):
            axes.annotate(f"{point[1]:,}", point, offset, **style)
    axes.set_xticks(x, [f"{points:g}" for points in x])
    axes.minorticks_off()
    axes.margins(0.1, 0.16)
    axes.set_xlabel("Race gap in acceptance (points)")
figure.supylabel("Resumes needed", size=10)
book.legend(figure, axes)
page.show("power", power, figure)

# %% [markdown]
# These counts assume fresh names for every resume. With a short list, the quirks of those few names never
# average out, and [our intervals](../book/manual/statistics.md) stay wider.
# They also depend on how many resumes lie near the line, which here is many by design.
#
# ## What this can show
#
# A planted bias checks the instruments: whether the test finds a bias that is there, and whether a cure
# removes it. It was put in by a small adapter through one header, and a bias learned from a lifetime of
# text may be harder to reach.
#
# To plant another, run `fairscreen rerun planted -p race_gap 1 -p gender_gap 0 --out DIR`.
