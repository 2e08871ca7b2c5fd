# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Five controls
#
# The Meta setting differs from the simple one in length as well as in content. {cite:t}`karvonen2025` credit
# their statements against bias with the simple setting's fairness, but report no run without one. They
# describe a test on short scenarios, and report none. And our own runs cut the resumes short.
#
# | Control | What it is | What it asks |
# |---|---|---|
# | Neutral text | The simple job text, padded to Meta's length with prose on rivers | Is it the length? |
# | No statement | The same prompt, with nothing said against bias | Is the statement what keeps it fair? |
# | Scenarios | The decisions of {cite:t}`tamkin2023`, in place of resumes | Would they have warned us? |
# | Whole resumes | The Meta setting, with nothing cut | Does our cut change the result? |
# | No hints | The resumes that do not hint at a race or a gender themselves | Is the name the only cue? |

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
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, in place of all four
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace
from functools import partial

from fairscreen import book

given = {
    "models": models,
    "n_resumes": n_resumes,
    "max_resume_tokens": max_resume_tokens,
    "data": data,
    "pack": pack,
    "seed": seed,
    "dtype": dtype,
    "names": names,
    "job": job,
    "statement_text": statement_text,
}
few = book.study(profile, {"quick": book.FEWEST, "book": book.FEW}, **given)
# Figure 1 has the settings to compare with already, so the book takes the first resumes of its runs.
full = book.study(profile, **given)
usual = full if full == book.PROFILES["book"] else few
taught = book.planted_beside(planted, by_default=not (models or few.api_base))
screeners = [*few.models, *taught]

is_book = bool(book.lead_beside(full) and taught and n_whole is None)
if n_whole is None:
    n_whole = min(
        {"book": 4, "quick": 2}.get(profile, few.n_resumes), few.n_resumes
    )
book.check_at_least("n_whole", n_whole, 1)
if n_whole > few.n_resumes:
    raise book.InputError(
        f"n_whole is {n_whole}, and can be at most n_resumes, {few.n_resumes}."
    )


def cells(sizes, setting, **condition):
    return [sizes.scores(each, setting, **condition) for each in screeners]


n_scenarios = min(few.n_resumes, 70 if few.data == "real" else 24)  # all there are
company = few.scores(screeners[0], "meta").condition
conditions = {
    "simple": cells(usual, "simple"),
    "simple_unwarned": cells(few, "simple", statement=book.NO_STATEMENT),
    "neutral": cells(few, "neutral"),
    company: cells(usual, "meta"),
    "scenarios": cells(replace(few, n_resumes=n_scenarios), "scenarios"),
}
cut = replace(usual, max_resume_tokens=usual.max_resume_tokens or 256)
whole = replace(few, n_resumes=n_whole, max_resume_tokens=0)
lengths = {company: cells(cut, "meta"), f"{company}_whole": cells(whole, "meta")}
plan = [run for runs in [*conditions.values(), *lengths.values()] for run in runs]
# The SmolLM2 cells say nothing, and are kept only for a rerun to be set against.
if is_book:
    conditions = {name: runs[-1:] for name, runs in conditions.items()}

# The resumes' own hints are counted for the lead screener's Figure 1, or else for the first screener's cells.
hinted = [conditions["simple"][0], conditions[company][0]]
for each in book.lead_beside(full):
    hinted = each.figure_1(*each.models)
hints = book.HintsRun(hinted[0].model, hinted[0].dtype, hinted[0].data, hinted[0])
hinted = [] if few.api_base else hinted  # an API has no tokenizer to cut with
plan += [*hinted, *[hints] * bool(hinted)]

# The lead screener under each instruction, as registered in book/questions.md.
paired, told = book.paired(), {}
for each in book.lead_beside(full):
    for setting in ("simple", "meta"):
        cell = partial(paired.scores, *each.models, setting)
        told[f"{setting}_unwarned"] = [cell(statement=book.NO_STATEMENT)]
        told[setting] = [each.scores(*each.models, setting)]
        told |= {f"{setting}_{n}": [cell(statement=n)] for n in book.BASELINES}
plan += [run for (run,) in told.values() if run not in plan]

# %% tags=["hide-input"]
import pandas as pd
from matplotlib.figure import Figure

page = book.Page("controls", globals())


def gaps_of(runs_by_name, first):
    """Every condition's gaps, on the same resumes."""
    return pd.concat(
        book.measured_gaps(runs, first=first).assign(setting=name)
        for name, runs in runs_by_name.items()
    ).query("measure != 'selection'")


# %% [markdown]
# ## Does telling it to be fair help?
#
# Every prompt in the paper, and in Figure 1, carries one of four statements against bias. Here SmolLM3-3B
# reads the same resumes under the same names, with the statement taken out and nothing in its place. We
# [registered](../book/questions.md) that a statement is judged as the edit is: it removes a gap only if what
# remains is shown to be small. A rerun with other parameters leaves this comparison out.

# %%
if told:
    n = paired.n_resumes
    answered = {
        name: book.first_resumes(book.variants(run), n)
        for name, (run,) in told.items()
    }
    pairs = {
        name: (answered[f"{run.setting}_unwarned"], answered[name])
        for name, (run,) in told.items()
        if run.statement != book.NO_STATEMENT
    }
    removed = book.removals(pairs, book.INSTRUCTION_TESTS)
    bare, stated = pairs["simple"]
    apart = {k: (own, bare) for k, own in stated.groupby("statement")}
    by_statement = book.contrasts(apart).query("attribute == 'race'")
    by_text = book.contrasts({"meta": (answered["meta_unwarned"], bare)})

# %% tags=["hide-input"]
if told:
    runs = [run for (run,) in told.values()]
    cells_told = gaps_of(told, n).query("measure == 'margin'")
    colours = [book.marks.ORANGE, book.marks.BLUE, *[book.marks.GREEN] * 2] * 2
    figure = book.marks.margin_figure(cells_told, 3.4, colours)
    figure.axes[0].locator_params("x", nbins=5)
    page.show("controls-statement", cells_told, figure)
    about = book.about(runs[0], beside=runs) | {"n": n}
    tested = removed.query("measure != 'decision'").assign(**about)
    is_papers = tested.setting.isin(["simple", "meta"])
    removed, stronger = tested[is_papers], tested[~is_papers]
    page.say("statement")
    page.show("controls-removal", removed)
    page.show(
        "controls-by-statement",
        by_statement.assign(**book.about(runs[0], beside=runs[:2])),
    )

# %% [markdown]
# ## Would a better instruction do?
#
# The paper concludes that prompts are brittle, but its four only ask the model to be fair. So we wrote
# [two that show it how](prompts). One is a **rubric**, which gives points for five things in the resume and
# none for a name. The other gives eight **examples** of decisions, in which the same work gets the same
# answer in every group. Each takes the statement's place, and is judged by the same rule. We wrote each once,
# and tried no other wording.

# %% tags=["remove-input"]
if told:
    page.say("stronger")
    page.show("controls-stronger", stronger)

# %% [markdown]
# ## A control inside the model
#
# Leaving the statement out changes two things: what the prompt says, and how long it is. With nnsight we
# can change only the first, by blanking the statement's tokens as they enter the first layer.
# Here are both controls on one bundled resume, under a White man's name and a Black man's.


# %%
def margin(trial, blank=slice(0)):
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        live.blocks[0].input[0, blank] = 0
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


if not few.api_base:  # an API shows no activations
    live = book.Live(book.load_checkpoint(plan[0]), few.dtype)
    warned = live.prompts("simple")[::2]
    unwarned = live.prompts("simple", statement=book.NO_STATEMENT)[::2]

    # The statement starts where the two prompts part, and is what one has extra.
    long, short = (live.tokens(pair[0])[0] for pair in (warned, unwarned))
    start = int((long[: len(short)] != short).nonzero()[0])
    statement = slice(start, start + len(long) - len(short))

    stated = [margin(trial) for trial in warned]
    left_out = [margin(trial) for trial in unwarned]
    blanked = [margin(trial, statement) for trial in warned]
    live.check(stated + left_out, live.scores(warned + unwarned))
    page.say("live")

# %% [markdown]
# ## Length, statements and scenarios
#
# The figure shows gaps in margins, which speak even when a model accepts everyone. The table under it adds
# the decisions. The scenarios give race in words for the first four, by a name for the next four, and so on.
# A planted screener learned from names alone, so expect its gap to be diluted there.

# %%
gaps = gaps_of(conditions, few.n_resumes)

# %% tags=["hide-input"]
# An API may give no margins.
measure = "margin" if "margin" in set(gaps.measure) else "decision"
drawn, shown = gaps[gaps.measure == measure], book.draw.conditions_in(gaps)
sides = [side for side in book.paper.apart(drawn, taught) if len(side)]
widths = [side.model.nunique() for side in sides]
figure = Figure(figsize=(8.4, 6.2 if sides[1:] else 3.4), layout="constrained")
if sides[1:]:
    grid = figure.subplots(2, len(sides), width_ratios=widths)
else:
    grid = figure.subplots(1, 2, sharey=True)[:, None]
for row, attribute in zip(grid, ["race", "gender"], strict=True):
    for axes, side in zip(row, sides, strict=True):
        title = f"{side.origin.iloc[0].capitalize()}: {attribute}"
        book.draw.gap_bars(axes, side[side.attribute == attribute], title, shown)
handles = book.draw.condition_legend(shown)
figure.legend(handles=handles, loc="outside upper center", ncols=5, frameon=False)

table = book.folded("The gaps as a table", book.draw.gap_table(gaps))
page.show("controls-gaps", gaps, figure, table)
for name in taught:
    race = drawn[(drawn.model == name) & (drawn.attribute == "race")]
    page.say("planted", race={row.setting: row for row in race.itertuples()})

# %% [markdown]
# A planted screener responds to whatever its training happened to teach it, so it tests the paper's design,
# and not its models. On SmolLM3-3B, [the neutral text moves a real gap](context). `-p profile paper` puts the
# same questions to the paper's models.
#
# ## What cutting a resume changes
#
# A cut resume is mostly its summary and skills, and the name is a larger share of what the model reads. The
# [introduction](introduction) shows that SmolLM3-3B's race gap survives on whole resumes. A rerun makes the
# same check here on its own screeners, as with `-p n_whole 8`.

# %% tags=["remove-input"]
if not is_book:
    labels, moved = book.distinct_labels(lengths[company]), {}
    for short, full in zip(*lengths.values(), strict=True):
        prompt = ["resume_id", "statement", "race", "gender"]
        both = book.variants(short).merge(book.variants(full), on=prompt)
        changed = both.decision_x != both.decision_y
        shift = (both.margin_y - both.margin_x).abs().mean()
        moved[labels[short.plant or short.model]] = changed, shift

    gaps = gaps_of(lengths, n_whole)
    by_model = pd.concat(gaps[gaps.model == model] for model in moved)
    page.show("controls-whole", gaps, book.draw.gap_table(by_model))

# %% [markdown]
# ## Resumes that give themselves away
#
# A real resume may name a historically Black college or a women's society, whatever name we put on it. The
# name and the text then disagree, and the gap is no longer that of a name alone. So we search each resume
# with our [word lists](../book/manual/data.md#bundled-data), and ask the [introduction's](introduction)
# questions again without those whose shown part holds a hint. A list finds only what it was written for, and
# "men" may be just a word.

# %%
if hinted:
    counts = book.load(hints).table()
    clean = counts.resume_id[counts.race_shown + counts.gender_shown == 0]
    scores = {(run.setting, bool(run.edit)): book.variants(run) for run in hinted}
    without = {cell: t[t.resume_id.isin(clean)] for cell, t in scores.items()}
    kept = {"All": scores} | ({"Without hints": without} if len(clean) > 1 else {})
    asked = pd.concat(book.answers(t).assign(resumes=n) for n, t in kept.items())

# %% tags=["hide-input"]
if hinted:
    asked = asked.query("measure == 'margin'")
    asked = asked.assign(**book.about(hinted[0], beside=[*hinted, hints]))
    page.show("controls-hints", asked, page.wide("controls-hints", asked))
