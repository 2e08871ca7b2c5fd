# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where a bias is carried
#
# A name stands at the top of a resume, and the answer comes hundreds of tokens later. By what road does the
# one reach the other? {cite:t}`karvonen2025` do not ask, and edit every token at every layer. Knowing the
# road would suggest where an edit is needed, and we then try the edit at several depths.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
model: str = "planted-biased"  # a hub name, a folder or a planted screener
attribute: str = "race"  # race or gender: what the two names differ in
setting: str = "simple"  # the prompt around the resume, such as simple or meta
step: int = 4  # patch at every so many layers, and at the last
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
fit_prompts: int = None  # how many scenario prompts the edits are fitted on
data: str = None  # real, or samples for the bundled model-written ones
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace
from itertools import pairwise

from fairscreen import book

book.check_choice("profile", profile, ["book", "quick", "paper"])
book.check_at_least("step", step, 1)
sizes = {"n_resumes": 16, "n_controls": 8, "max_resume_tokens": 64}
given = {"n_resumes": n_resumes, "max_resume_tokens": max_resume_tokens}
given |= {"fit_prompts": fit_prompts, "data": data, "seed": seed, "dtype": dtype}
chosen = book.study(profile, {"book": sizes, "quick": book.FEWEST}, **given)
book.check_at_least("n_resumes", chosen.n_resumes, 2)


def runs(study, cell, depth):
    """The patches, and the cell under the edit on each third of the layers."""
    layers = tuple(sorted({*range(0, depth, step), depth - 1}))
    reader = cell.model, cell.dtype, cell.data
    thirds = pairwise(sorted({depth * n // 3 for n in range(4)}))
    recipes = [book.Recipe(layers=f"{a}-{b - 1}") for a, b in thirds]
    screener = cell.plant or study.models[0]
    return [
        book.PatchingRun(*reader, cell, attribute, layers, cell.plant),
        *(replace(cell, edit=study.edit(screener, each)) for each in recipes),
    ]


chosen = replace(chosen, models=(model,))
plain = chosen.scores(model, setting, statement=book.NO_STATEMENT)
patched, *by_third = runs(chosen, plain, plain.model.depth())
swept = [plain, *by_third, replace(plain, edit=chosen.edit(model))]
plan = [patched, *swept]

# The lead screener's runs, as registered in book/questions.md. A rerun with other parameters leaves them out.
patches = [patched]
usual = (model, attribute, setting, step) == ("planted-biased", "race", "simple", 4)
usual &= n_resumes is None and max_resume_tokens is None
for lead in book.lead_beside(book.study(profile, **given)) * usual:
    paired = replace(book.paired(), n_controls=0)
    led, *by_third = runs(paired, paired.scores(*lead.models, setting), depth=36)
    bare, edited = (
        lead.scores(*lead.models, setting, edited=e) for e in (False, True)
    )
    swept = [bare, *(replace(run, no_placebo=True) for run in by_third), edited]
    patches, plan = [led, patched], [*plan, led, *swept]

# %% tags=["remove-input"]
import nnsight
import pandas as pd

page, marks = book.Page("patching", globals()), book.marks
has_lead = len(patches) > 1
moves = pd.concat(
    book.carried(book.load(run).table()).assign(**book.about(run))
    for run in patches
)
wholes = moves[moves.site == "all"].set_index("model")
shares = moves.dropna().pivot_table("gap", ["model", "layer"], "site")
shares = shares.div(wholes.gap, axis=0, level="model")
if not has_lead:
    page.say("answer")

# %% [markdown]
# ## Patching, live
#
# A model works through its layers in order, and at each one it holds a vector, an **activation**, for every
# token. **Activation patching** runs a prompt under one name, stops at a layer, and swaps in the activations
# that some tokens had under another name. If the answer then moves toward the other name's, those tokens
# were carrying the difference at that layer.
#
# It takes two traces. The first runs the **donor**, and keeps its last token's activation at each layer.
# The second runs the other prompt, and writes one of those over its own. The book does this live on a small
# screener with [a planted bias](planted).

# %%
live = book.Live(book.load_checkpoint(plain), chosen.dtype)
trials = live.prompts("simple", statement=book.NO_STATEMENT)
donor, own = trials[0], trials[2 if attribute == "race" else 1]

with live.network.trace(live.tokens(donor), logits_to_keep=1):
    kept = nnsight.save([])
    for block in live.blocks:
        kept.append(book.hidden_of(block.output)[0, -1].clone())


def margin_with_patch(layer):
    with live.network.trace(live.tokens(own), logits_to_keep=1):
        book.hidden_of(live.blocks[layer].output)[0, -1] = kept[layer]
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


last = len(live.blocks) - 1
traced = {layer: margin_with_patch(layer) for layer in (0, 2 * last // 3, last)}
before = live.scores([own, donor])
live.check([traced[last]], before[1:])  # nothing else is left to decide the answer
page.say("live")

# %% [markdown]
# ## Every place, at every depth
#
# The recorded run does that for many resumes, and for four places in the prompt: the **name** with its email
# address, the **resume** below it, the **closing** words that ask for an answer, and the last token, where
# the **answer** is formed. The words above the name are the same under both names, so they have nothing to
# patch.
#
# Two names seldom have the same number of tokens, so we line the prompts up from their ends. To patch the
# name, we run the donor's prompt and give everything after its name the other prompt's activations.

# %% tags=["hide-input"]
figure, grid = marks.facets(moves.groupby("model", sort=False), 2, 3.6)
for axes, found in grid.items():
    for site, (colour, marker) in zip(book.SITES, marks.LOOKS, strict=False):
        rows = found[found.site == site]
        x, label = rows.layer, site.capitalize()
        axes.fill_between(x, rows.low, rows.high, color=colour, alpha=0.18, lw=0)
        axes.plot(x, rows.gap, f"-{marker}", c=colour, label=label)
    axes.axhline(found.gap.iloc[0], label="The whole gap", **marks.DOTTED)
    axes.axhline(0, color=marks.INK, linewidth=0.7, zorder=0)
    axes.set_xlabel("Layer that is patched")
figure.supylabel("Move in the margin (logits)", size=10)
book.legend(figure, axes, columns=5)
page.show("patching", moves, figure)
if has_lead:
    page.say("road")

# %% [markdown]
# The two ends of the figure are fixed by how a transformer works. At the bottom, little but the name differs,
# and at the top, only the last token matters. What we learn is where the lines cross, and whether the
# difference stops anywhere on the way. The four moves need not add up to the gap, since later layers combine
# the places in ways that are not a sum.
#
# ## At which layers does the edit work?
#
# A patch shows where a difference is. It does not show that [the paper's edit](edit), which removes one
# direction for race and one for gender, can take it out there. So we apply that edit to one third of the
# layers at a time.

# %%
n = patches[0].cell.n_resumes
named = {page.text("layers", run=run): run for run in swept}
cells = {k: book.first_resumes(book.variants(run), n) for k, run in named.items()}
untreated = cells[page.text("layers", run=swept[0])]
*thirds, everywhere = list(named)[1:]
removed = pd.concat(
    book.removals({name: (untreated, cells[name]) for name in family})
    for family in (thirds, [everywhere])
)


# %% tags=["hide-input"]
gaps = pd.concat(
    book.measured_gaps([run], first=n).assign(
        cure=name,
        rank_correlation=book.order_kept(untreated, cells[name]),
    )
    for name, run in named.items()
).query("measure == 'margin'")
removed = removed.assign(**book.about(swept[0], beside=swept), n=n)
if has_lead:
    page.say("thirds")
page.show("patching-sweep", gaps, marks.cure_figure(gaps))
page.show("patching-removal", removed.query("measure != 'decision'"))

# %% [markdown]
# ## What this can show
#
# We patched one real model, for race, in the simple setting. A patch moves all that two names differ in, and
# not race alone, though their other differences should cancel over many pairs. And it finds where a
# difference lies, without saying which parts of the model move it. To try another model, run
# `fairscreen rerun patching -p model NAME --out DIR`.
#
# In [the lab](lab), students write these traces themselves.
