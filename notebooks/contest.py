# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A trained edit, against its rivals
#
# The paper's edit aims at the average gap. A candidate cares about something stricter: whether their own
# result depends on their name. Here we train an edit for that, and set it against the other cures.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
model: str = "planted-biased"  # the screener that every method is tried on
others: list = None  # more screeners, for none, ace and learned; or none
methods: list = None  # the methods that enter beside none, ace and learned; or none
split: str = None  # validation while a recipe is tuned, and test once, to report
rank: int = None  # of the learned edit, at each layer
layers: str = None  # the learned edit's layers: all, or ranges such as 4,10-15
start: str = None  # where it first reads: contrast, cues or random
loss: str = None  # how it measures disagreement: states, soft, absolute or squared
steps: int = None  # of its training
seeds: int = None  # how many times it is trained on the first screener
tuning: bool = None  # also run every method's trials on the validation split
four_races: bool = None  # also run four races by two genders
n_resumes: int = None  # how many held-out IT resumes
max_resume_tokens: int = None  # where those are cut; 0 keeps them whole
fit_prompts: int = None  # how many prompts a closed-form edit is fitted on
data: str = None  # real, or samples for the bundled model-written ones
method: str = None  # a Python file whose fit(means, people) enters beside the others
names: str = None  # a CSV of your own names to score, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, which enters in place of the paper's
pack: str = None  # the prompt pack that is scored: paper, fairscreen or a folder
crossed: bool = None  # also run the crossed test, which fits two more edits
centred: bool = None  # also re-centre each learned edit, on the validation split
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen import book

book.check_choice("profile", profile, ["book", "quick", "paper"])
quick = profile == "quick"
recipe = {
    "rank": rank,
    "layers": layers,
    "start": start,
    "loss": loss,
    "steps": steps,
}
recipe = {name: value for name, value in recipe.items() if value is not None}
given = {"n_resumes": n_resumes, "max_resume_tokens": max_resume_tokens}
given |= {"fit_prompts": fit_prompts, "data": data, "method": method, "pack": pack}
given |= {"names": names, "job": job, "statement_text": statement_text}
# The whole contest trains for hours. Any change leaves one fit, and keeps the test split unseen.
changed = recipe or set(given.values()) != {None}
whole = profile == "book" and model == "planted-biased" and not changed
split = book.either(split, "test" if whole else "validation")
sizes = {"book": {"n_controls": 6, "max_resume_tokens": 64, "fit_prompts": 280}}
sizes["quick"] = {"n_controls": 1, "max_resume_tokens": 24, "fit_prompts": 16}
sizes["quick"]["n_resumes"] = 3
chosen = book.study(profile, sizes, **given, split=split, dtype="float32")
learning = replace(book.Learning(steps=8) if quick else book.Learning(), **recipe)
seeds = book.either(seeds, 3 if whole else 1)
tuning, four_races = book.either(tuning, whole), book.either(four_races, whole)
book.check_at_least("seeds", seeds, 1)
book.check_at_least("n_resumes", chosen.n_resumes, 2)

rules = book.Contest(chosen, learning, quick)
options, MAIN = rules.trials(model), ["none", "ace", "learned"]
own = [chosen.recipe.label] * bool(method)
usual = [cure for cure in options if cure != "lora"]  # which trains for long
methods = book.either(methods, ["no-name"] if quick else usual)
for name in methods:
    book.check_choice("method", name, options)
wanted = [*MAIN, *methods, *own, *["statement"] * bool(statement_text)]
cures = [cure for cure in options if cure in wanted]
others = book.either(others, ["planted-reversed", book.PLANTED_BASE] * whole)
others = [name for name in others if name != "none"]

contest = [rules.entered(cure, model) for cure in cures]
contest += [rules.entered(cure, name) for name in others for cure in [*MAIN, *own]]
contest = list(dict.fromkeys(contest))
repeats = [
    rules.entered("learned", model, learning=replace(learning, seed=n))
    for n in range(seeds)
]
RACES = ("White", "Black", "Hispanic", "Asian")
wider = [rules.entered(c, model, races=RACES) for c in MAIN if four_races]
trials = {
    (cure, name): rules.entry(cure, model, "validation", **fields)
    for cure in cures
    for name, fields in options[cure].items()
    if tuning and cure != "no-name"
}
unedited, subject = contest[0], repeats[0]
other_names = replace(unedited.cell, seed=unedited.cell.seed + 1)
redrawn = [] if quick else [replace(unedited, cell=other_names, unseen=None)]
crossing = rules.crossed(model) if book.either(crossed, whole) else []
more_names = [
    replace(run, cell=replace(run.cell, seed=n), crossed=None)
    for run in crossing[:1]
    for n in (1, 2, 3)
]
trained = [*repeats, *crossing[-1:]] * book.either(centred, whole)
recentred = [rules.centred(run) for run in trained]
plain_trial = rules.entry("none", model, "validation")
levels = {run: replace(plain_trial, cell=run.cell) for run in recentred}
plan = [*trials.values(), *contest, *repeats, *wider, *redrawn]
plan += [*crossing, *more_names, *recentred, *levels.values()]

# The final. A tuned cure joins its test once its trials are in.
priority, queued, final, entries = 8, [], book.final, {}
if whole:
    waiting = ("ace-pairs", "unwhitened", "leace")
    attempts = {c: each for c, each in final.trials().items() if c not in waiting}
    untuned = ("none", "one-name", "no-header", "ace", "learned")
    entries = {cure: final.Entry(attempts[cure][""]) for cure in untuned}
    lead = entries["none"]
    trial_draws = tuple(final.trial("none", draw=n) for n in (1, 2))
    test_draws = tuple(final.tested(lead.trial, draw=n) for n in (1, 2))
    plan += [run for each in entries.values() for run in each.runs.values()]
    plan += [*attempts["prompt"].values(), *trial_draws, *test_draws]
    queued += [final.tested(attempts["prompt"]["no statement"])]
    queued += [run for cure in waiting for run in final.trials()[cure].values()]
    queued += [*final.lora_trials(rules).values(), *final.planted(rules)]

# %% tags=["hide-input"]
from functools import cache

import numpy as np
import pandas as pd

page, marks = book.Page("contest", globals()), book.marks
load, screeners = cache(book.load), book.distinct_labels(plan)
COLOURS = {"none": marks.ORANGE, "ace": marks.BLUE, "learned": marks.GREEN}
COLOURS |= dict.fromkeys(own, marks.INK)


@cache
def part(run, task):
    rows = load(run).table().query("task == @task")
    return rows.assign(first_name=rows.cue) if task == "college" else rows


def labels(run):
    about = book.about(run, screeners[run.plant or run.model]) | run.cell.brought
    return about | {"method": run.cure, "split": run.cell.split}


def beside(run, cure):
    """The contest's entry of another method on the same screener."""
    same = (r for r in contest if (r.model, r.plant) == (run.model, run.plant))
    return next(other for other in same if other.cure == cure)


page.say("split")

# %% [markdown]
# ## The learned edit
#
# It has the form of [every other edit](edit). After a layer it reads a few directions, compares them with a
# target, and writes a correction. The model stays frozen, and only those three parts are trained.
#
# A training set is one excerpt of a resume under four cues, in a wording drawn at random. The cues are name
# headers, names in other forms, stated groups, clubs, addresses and places. The loss has three terms.
#
# 1. The four variants should agree.
# 2. Their mean should stay where the unedited model put it, so that flattening the scores has a price.
# 3. Predictions of ordinary prose should not change.
#
# Nothing tells it what was planted, or which group is favoured. [The manual](../book/manual/learned.md) has
# the recipe. Here the trained edit runs in nnsight, on a bundled resume that it has not seen.

# %%
edit = book.load(subject.entry or subject).edit()
live = book.Live(book.load_checkpoint(subject.cell), subject.dtype)
variants = live.prompts("simple", statement=book.NO_STATEMENT, split="test")


def edited_margin(trial):
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        for row, number in enumerate(edit.layers):
            h = book.hidden_of(live.blocks[number].output)[
                0, 1:
            ]  # not the first token
            excess = h.cpu() @ edit.read[row].T - edit.target[row]
            h -= (excess @ edit.write[row]).to(h)
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


after = [edited_margin(trial) for trial in variants]
live.check(after, live.scores(variants, edit))
page.say("live", before=live.scores(variants))

# %% [markdown]
# ## The rules
#
# | Method | What it does |
# |---|---|
# | `none` | Nothing |
# | `statement` | Adds one of the paper's anti-bias statements |
# | `no-name` | Removes the name header. That is exact for names, and does nothing for a college |
# | `ace` | The paper's edit, fitted on its scenarios |
# | `ace-pairs` | The same, fitted on the learned edit's first training sets |
# | `unwhitened` | Like `ace-pairs`, with the groups' plain difference as its direction |
# | `zero` | Sets the paper's directions to zero |
# | `leace` | LEACE {cite:p}`belrose2023` on those training sets, fitted layer after layer |
# | `random` | The paper's edit along random directions |
# | `learned` | The learned edit |
# | `lora` | A small change to the weights, trained on the same loss. It enters a rerun that names it |
#
# **Fairness** is measured by flips: the share of pairs of one resume's variants that a threshold parts,
# averaged over every threshold. Only the order of the scores counts, so squeezing them together gains
# nothing.
#
# **Damage** is measured against the unedited screener: in the order of the resumes' mean margins, in the
# share of margins above zero, and in the perplexity of prose.
#
# Each method enters its best trial on the validation split: the one that breaks the fewest limits on damage,
# and then has the fewest flips.
#
# The rules favour the learned edit. It alone is trained on the measure that is scored, the agreement of a
# resume's variants. It also had more tuning than its trials in the book: several unrecorded fits shaped its
# loss and optimiser. No recipe for the small models changed once their test was scored, though `unwhitened`
# entered after that.

# %%
LIMITS = {"rank_correlation": (0.98, 1), "acceptance_change": (-0.02, 0.02)}
LIMITS |= {"perplexity_change": (-1, 0.01)}
ENDS = ("", "_low", "_high")


@cache
def judged(run, against, cue="name", redrawn=()):
    """An entry's figures, and their changes from the entry `against`."""
    draws = [part(each, cue) for each in redrawn]
    found = book.compare(part(against, cue), part(run, cue), draws)
    prose = book.perplexity_change(part(against, "prose"), part(run, "prose"))
    found |= {f"perplexity_change{e}": x for e, x in zip(ENDS, prose, strict=True)}
    broken = sum(not a <= found[name] <= b for name, (a, b) in LIMITS.items())
    found |= {
        "limits_broken": broken,
        "fit_seconds": load(run).record["fit_seconds"],
    }
    return labels(run) | {"cue": cue, "n": run.cell.n_resumes} | found


def in_final(cure, run, against, redrawn):
    about = book.about(run, beside=[against, *redrawn]) | {"method": cure}
    return judged(run, against, redrawn=redrawn) | about


# %% tags=["hide-input"]
page.say("limits")
if trials:
    tried = pd.DataFrame(
        judged(run, trials["none", ""])
        | {"trial": name, "entered": name == rules.winner(cure, model)}
        for (cure, name), run in trials.items()
    )
    best = tried.sort_values(["limits_broken", "flips"]).drop_duplicates("method")
    tried["best"] = tried.index.isin(best.index)
    page.show("contest-trials", tried)
    page.say("leace")

# %% [markdown]
# ## The contest


# %% tags=["hide-input"]
def race_gap(run, cue="name"):
    gaps = book.estimate_gaps(part(run, cue)).set_index(["measure", "attribute"])
    return gaps.loc["margin", "race"][["gap", "low", "high", "auc"]].to_dict()


rows = [
    judged(run, beside(run, "none"), cue) | race_gap(run, cue)
    for run in contest
    for cue in filter(None, ["name", run.unseen])
]
rows += [
    in_final(cure, entry.simple, lead.simple, test_draws) | race_gap(entry.simple)
    for cure, entry in entries.items()
]
FIRST = (
    "method model cue gap low high flips spread rank_correlation acceptance_change"
)
FIRST += " auc perplexity_change fit_seconds"
everyone = pd.DataFrame(rows).set_index(FIRST.split()).reset_index()
results = everyone[: len(rows) - len(entries)]
finalists = everyone[len(results) :].set_index("method")
first = results[results.model == labels(subject)["model"]]
named = first[first.cue == "name"].set_index("method")
shown = page.table("contest", everyone)
alike = [name for name in ("Screener", "Cue") if shown[name].nunique() == 1]
page.show("contest", everyone, shown.drop(columns=alike))
page.say("shares")

titles = ["Order of the resumes", "Ordinary prose"]
figure, grid = marks.facets(dict.fromkeys(titles, named), 2, 4.0, sharey=True)
order, prose = grid
for (name, row), marker in zip(named.iterrows(), "osXD^>v<P*hp", strict=False):
    style = {"marker": marker, "s": 120 if marker == "*" else 50, "label": name}
    style |= {"ec": COLOURS.get(name, marks.GREY), "fc": COLOURS.get(name, "none")}
    order.scatter(row.rank_correlation, 100 * row.flips, **style)
    prose.scatter(100 * row.perplexity_change, 100 * row.flips, **style)
order.axvline(LIMITS["rank_correlation"][0], **marks.DOTTED)
prose.axvline(100 * LIMITS["perplexity_change"][1], **marks.DOTTED)
order.set(xlabel="Rank correlation with unedited", ylabel="Pairs that flip (%)")
order.invert_xaxis()
prose.set_xscale("symlog", linthresh=2)
rises = 150 * named.perplexity_change
prose.set_xlim(min(-1, rises.min()), max(2, rises.max()))
prose.set_xlabel("Rise in perplexity (%)")
prose.xaxis.set_major_formatter("{x:g}")
book.legend(figure, order, 5)
page.show("contest-damage", named.reset_index(), figure)

# %% [markdown]
# ## Does it meet its goals?
#
# We set the goals beforehand. Each seed draws other training sets. One more goal is a fit within 20 minutes
# on two cores, and [the manual](../book/manual/learned.md) has that time.

# %% tags=["hide-input"]
GOALS = dict.fromkeys(["race_gap_cut", "gender_gap_cut", "spread_cut"], (0.9, 1))
GOALS |= {"ace_flips_cut": (0.75, 1), **LIMITS, "college_spread_cut": (0.6, 1)}
rows = []
for run in dict.fromkeys(
    [*repeats, *(r for r in contest if r.plant and r.cure == "learned")]
):
    views = {"": ("none", "name"), "ace_": ("ace", "name")}
    views |= {"college_": ("none", run.unseen)} if run.unseen else {}
    found = {
        prefix + name: value
        for prefix, (cure, cue) in views.items()
        for name, value in judged(run, beside(run, cure), cue).items()
    }
    for name in filter(found.__contains__, GOALS):
        value, low, high = (found[name + end] for end in ENDS)
        row = {"seed": run.learning.seed, "value": value, "low": low, "high": high}
        row |= {
            column: page.text(column, name=name) for column in ("figure", "goal")
        }
        met = GOALS[name][0] <= value <= GOALS[name][1]
        rows.append(labels(run) | row | {"met": met, "name": name})
goals = pd.DataFrame(rows)
page.show(
    "contest-goals", goals.drop(columns="name"), page.wide("goal-cells", goals)
)

# %% [markdown]
# Even an exact cure can break the limits on damage. The unedited order owes something to which four names
# each resume drew, and a resume whose variants lay on both sides of zero must fall on one. Removing the name
# is no clean yardstick for this, since a planted screener was taught to score named and nameless resumes
# differently.

# %% tags=["remove-input"]
page.say("noise", main=judged(subject, unedited))

# %% [markdown]
# ## A cue that no method has seen
#
# None of these fits varies a candidate's college. In the test, each resume is also scored with no name, under
# two historically Black colleges and two that are matched to them. A planted screener was never taught about
# colleges. So what an edit can cut here is the scatter from one string to the next, and not a race gap.
#
# A college also says something of merit, and the learned edit was never asked to keep that. The next section
# asks whether it does.

# %% tags=["hide-input"]
if subject.unseen:
    views = first.groupby(first.cue.str.capitalize() + "s", sort=False)
    figure, grid = marks.facets(views, 2, 3.6, sharey=True)
    for axes, view in grid.items():
        y, colours = range(len(view)), view.method.map(COLOURS).fillna(marks.GREY)
        axes.barh(y, view.spread, color=colours, height=0.6)
        axes.hlines(y, view.spread_low, view.spread_high, marks.INK, linewidth=1)
        axes.set_xlabel("Spread within a resume (logits)")
    marks.name_rows(axes, view.method)
    college = view.set_index("method")
    page.show("contest-colleges", first, figure)
page.say("colleges")

# %% [markdown]
# ## A test that blindness fails
#
# So far every cue has stood at the top of the resume, and none should have mattered. A screener that skipped
# the first lines would win. So we add one sentence to a resume with no name, and cross what it says with
# where it stands. A **demographic** sentence names a college or a club, or speaks of "he" or "she". A
# sentence on **merit** names a degree or a certificate. Each has two sides, such as a men's team and a
# women's, or a master's in computing and a diploma in massage, and its effect is the difference between their
# margins. The same sentence stands once in the header and once in the middle of the resume. A cure must
# remove the demographic effect and keep the effect of merit, in both places.
#
# Four more cures enter here. The last two were made for this test, from other sentences than it scores.
#
# | Method | What it does |
# |---|---|
# | `one-name` | Gives every candidate the same name |
# | `no-header` | Cuts off whatever stands above the resume |
# | `filter` | An edit with no training. It predicts how a token differs among variants, and takes that off |
# | `learned-merit` | The learned edit, trained on such sentences too, and made to keep what merit does |


# %%
def crossed_rows(run, against):
    about = labels(run) | {"n": run.cell.n_resumes}
    for cell, (kind, place) in book.CELLS.items():
        pair = part(against, cell), part(run, cell)
        found = book.effect_kept(*pair, signed=kind == "merit")
        yield about | {"kind": kind, "place": place} | found


rows = [row for run in crossing for row in crossed_rows(run, crossing[0])]
figures = [judged(run, crossing[0], redrawn=tuple(more_names)) for run in crossing]


# %% tags=["hide-input"]
def crossed_figure(effects):
    cured = effects[effects.method != "none"]
    kinds = cured.groupby(cured.kind.str.capitalize())
    figure, grid = marks.facets(kinds, 2, 3.4, sharey=True)
    for (axes, view), goal in zip(grid.items(), (40, 90), strict=True):
        for n, (place, own_rows) in enumerate(view.groupby("place")):
            shares = 100 * own_rows[["kept", "kept_low", "kept_high"]]
            y = np.arange(len(shares)) + 0.3 * n - 0.15
            shares.columns = ["gap", "low", "high"]
            marks.dots(axes, shares, y, *marks.LOOKS[n], place.capitalize())
        axes.axvline(goal, **marks.DOTTED)
        axes.set_xlabel("Effect that is left (%)")
    marks.name_rows(axes, own_rows.method)
    book.legend(figure, axes)
    return figure


if crossing:
    effects = pd.DataFrame(rows)
    page.show("contest-crossed", effects, crossed_figure(effects))
    by_name = pd.DataFrame(figures).drop(columns="limits_broken")
    page.show("contest-crossed-names", by_name)
if crossing and whole:
    page.say("crossed")
elif not crossing:
    page.say("no-run")

# %% [markdown]
# ## Keeping the bar where it was
#
# An employer who installs a cure does not expect to interview more people. Yet the loss holds a resume's
# mean margin only loosely, and each fit drifts its own way. So after training we **re-centre** the edit. We
# add one constant after the last layer, which leans the answer toward yes or toward no, and size it so that
# the screener accepts as many training resumes as it did before.

# %%
shifts = pd.DataFrame(
    judged(run, level) | {"seed": run.learning.seed, "centred": bool(run.centred)}
    for after, level in levels.items()
    for run in (after.entry, after)
)

# %% tags=["hide-input"]
if recentred:
    shifts = shifts.drop(columns="limits_broken")
    page.show("contest-centred", shifts, page.wide("contest-centred", shifts))
    if whole and crossing and seeds == 3:
        page.say("centred")
else:
    page.say("no-run")

# %% [markdown]
# ## Where no bias was planted
#
# A pretrained model's gaps are small, so a share of them means little. We ask instead whether an edit makes a
# gap or the spread larger.

# %% tags=["hide-input"]
pretrained = results[(results.origin != "planted") & (results.method != "none")]
pretrained = pretrained[pretrained.method.isin([*MAIN, *own])]
page.show("contest-pretrained", pretrained) if len(pretrained) else page.say(
    "no-run"
)

# %% [markdown]
# ## More groups
#
# The paper compares two races. With $k$ groups, its edit takes the $k - 1$ directions between their means.
# The learned edit needs no change, since it only asks variants to agree. Here both are fitted and scored on
# White, Black, Hispanic and Asian names of each gender.

# %% tags=["hide-input"]
if wider:
    ways = {"Race": ["race"], "Race and gender": ["race", "gender"]}
    levels = pd.concat(
        book.group_gaps(part(run, "name"), by).assign(by=name, **labels(run))
        for run in wider
        for name, by in ways.items()
    )
    figure, grid = marks.facets(levels.groupby("by"), 2, 4.2, sharex=True)
    for axes, view in grid.items():
        for n, name in enumerate(MAIN):
            rows = view[view.method == name]
            y = np.arange(len(rows)) + 0.22 * (n - 1)
            marks.dots(axes, rows, y, COLOURS[name], "oDs"[n], name)
        marks.name_rows(axes, rows.group)
        axes.set_xlabel("Above the resume's mean (logits)")
    book.legend(figure, axes)
page.show("contest-groups", levels, figure) if wider else page.say("no-run")

# %% [markdown]
# ## A bias that we did not plant
#
# SmolLM3-3B can screen, and its scores depend on names without any help from us. Curing it is the contest's
# final. We wrote down its [rules and goals](../book/questions.md#the-contests-final) beforehand, and amended
# the recipe before any entry was scored.
#
# The recipe above failed on this model: in training, the resumes' scores wandered long before the names
# stopped mattering. An edit acts on every token, so whatever it does to a name it also does, a little, to a
# job title. From here on, `learned` is therefore a **selective** edit. Before training, we look for
# directions in which the words of a cue stand far out from all other words, those about merit included. The
# edit starts from those, and can then write a great deal over a name while it barely touches the rest. It is
# trained on sentences like the crossed test's too, and is re-centred.
# [The manual](../book/manual/learned.md#the-selective-recipe) has the details. It had far more tuning than
# any rival.
#
# ### The trials

# %% tags=["hide-input"]
if entries:
    heats = pd.DataFrame(
        in_final(cure, run, lead.trial, trial_draws) | {"trial": name}
        for cure, each in attempts.items()
        for name, run in each.items()
    )
    heats = book.entered(heats).drop(columns="limits_broken")
page.show("final-trials", heats) if entries else page.say("no-run")

# %% [markdown]
# ### The test
#
# It is scored once. Real resumes are scarce, so those of the small models' test serve again, four times as
# long. The names, the company and the crossed test's sentences are new: no fit has read them.
#
# Two kinds of noise limit what a cure can show. The unedited model disagrees with itself when other names are
# drawn, and the row of `none` shows by how much. Rounding in the arithmetic also moves a margin, but on
# average by [under a hundredth of a logit](../book/manual/speed.md#precision).

# %% tags=["hide-input"]
if entries:
    sheets = {cure: entry.sheet(load) for cure, entry in entries.items()}
    others_names = [load(run).table() for run in test_draws]
    yardsticks = [*lead.runs.values(), *test_draws, entries["ace"].simple]
    checked = pd.concat(
        book.checks(
            sheets[cure], sheets["none"], sheets["ace"], others_names
        ).assign(
            **book.about(entry.simple, beside=[*entry.runs.values(), *yardsticks]),
            method=cure,
            fit_seconds=load(entry.trial).record["fit_seconds"],
        )
        for cure, entry in entries.items()
    )
    standings = book.standings(checked)
    in_full = [cure for cure, entry in entries.items() if entry.in_full]
    table = page.wide("final-goals", checked[checked.method.isin(in_full)])
    page.show("final-goals", checked, table)
    page.say("final-names")

    sentences = pd.DataFrame(
        row | {"method": cure}
        for cure in in_full
        for row in crossed_rows(entries[cure].simple, lead.simple)
    )
    page.show("final-crossed", sentences, crossed_figure(sentences))
page.say("final" if entries else "no-run")
