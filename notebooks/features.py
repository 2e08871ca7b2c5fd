# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can features foretell a bias?
#
# A model that passes the simple test may still fail the realistic one. Appendix B of {cite:t}`karvonen2025`
# asks whether its insides give that away beforehand. The authors split the activations into features, and
# traced the decision to them. They had the impression that the more of the leading features concerned race
# or gender, the larger the bias turned out. They give no numbers, and call the result inconclusive.
#
# We put the idea to two tests. One is on SmolLM3-3B, whose bias is its own. The other is where the truth is
# known: two of our [planted screeners](planted) behave alike in the simple setting, and only one of them
# turns biased in the Meta setting. Any long text does that to it, so it stands for a hidden bias, and not for
# the paper's effect of context.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
model: str = None  # a hub name or a folder
planted: list = None  # the planted screeners beside it, or none; they need the book's own model
sae: str = None  # a folder or hub path of Gemma Scope or SAELens files; None takes the book's, or trains one
layer: int = None  # the layer whose output is split, counted from 0; None takes a quarter of the depth
lens_layer: int = None  # the layer that the logit lens reads; None takes 70% of the depth
n_features: int = None  # how many features a new autoencoder has
n_active: int = None  # how many of them may be active at one token
training_steps: int = None  # how long it is trained
top: int = 20  # how many features count as leading
ratio: float = 2.0  # how many times more active a demographic feature is in one group
n_resumes: int = None  # how many held-out IT resumes the decisions are traced on
max_resume_tokens: int = None  # where those are cut; 0 keeps them whole
data: str = None  # real, or samples for the bundled model-written ones
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of Meta's text
pack: str = None  # the prompt pack: paper, fairscreen or a folder
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen import book

book.check_at_least("top", top, 1)
if not ratio >= 1:
    raise book.InputError(f"ratio must be at least 1, not {ratio}.")
recipe = {"features": n_features, "k": n_active, "steps": training_steps}
recipe |= {"sae": sae, "layer": layer}
given = {"data": data, "seed": seed, "dtype": dtype, "names": names, "job": job}
sizes = (n_resumes, max_resume_tokens)
chosen, tracing = book.tracing(
    profile, model, planted, recipe, sizes, pack=pack, **given
)
screeners, subject, layer = tracing.screeners, tracing.subject, tracing.sae.layer
depth = tracing.sae.model.depth()
lens_layer = book.either(lens_layer, max(round(0.7 * depth) - 1, layer + 1))
if not layer < lens_layer < depth:
    raise book.InputError(f"lens_layer must be from {layer + 1} to {depth - 1}.")
# The texts for quality and for loss; the resumes that choose features, and that try them; their cut; draws.
n_texts, n_losses, n_choosing, n_trying, cut, draws = {
    "book": (96, 8, 8, 16, 64, 3),
    "quick": (16, 2, 1, 2, 32, 1),
    "paper": (400, 64, 16, 39, 0, 5),
}[profile]

simple = [
    tracing.cell(name, all_statements=profile != "quick") for name in screeners
]
traced = [tracing.of(run) for run in simple]
later = [chosen.scores(name, "meta") for name in screeners]
common = (tracing.sae.model, chosen.dtype, chosen.data)
texts = ("test", n_texts, n_losses, tracing.sae)
qualities = [
    book.QualityRun(*common, run.pack, *texts, run.plant) for run in simple
]
both = dict.fromkeys([screeners[0], subject])
lensed = [tracing.of(tracing.cell(name), lens=lens_layer) for name in both]

# Features to ablate are chosen on validation resumes and names, and tried on the test's.
where = "meta" if profile == "paper" or subject == "planted-latent" else "simple"
alone = {"statement": book.NO_STATEMENT}
held = {"names": None, "job": None, "pack": None, "n_resumes": n_choosing}
choice = tracing.of(tracing.cell(subject, where, "validation", **alone, **held))
tried = {
    "n_resumes": n_trying,
    "n_controls": n_trying // 2,
    "max_resume_tokens": cut,
}
untreated = tracing.cell(subject, where, **alone, **tried)


def ablating(count, draw=None):
    rule = (choice, tracing.groups, count, ratio, draw)
    return replace(
        untreated, ablation=book.AblationRun(*common, *rule, choice.plant)
    )


cures = {
    "No cure": untreated,
    "The paper's edit": replace(untreated, edit=chosen.edit(subject)),
    "Leading demographic features": ablating(top),
    "All demographic features": ablating(0),
    **{f"Random features {n}": ablating(top, n) for n in range(1, draws + 1)},
}
plan = [*qualities, tracing.groups, *traced, *later, *lensed, *cures.values()]

# The lead screener's runs, as registered in book/questions.md.
usual = {*recipe.values(), *sizes} == {None} and planted is None
if led := book.lead_beside(chosen) * usual:
    lead, (large,) = book.lead_tracing(), book.LEAD.models
    held_out, in_meta = lead.cell(large), book.LEAD.scores(large, "meta")
    reader = (held_out.model, held_out.dtype, held_out.data, held_out.pack)
    qualities.insert(0, book.QualityRun(*reader, *texts[:-1], lead.sae))
    lead_traced = lead.of(held_out, lean=True)
    plan += [qualities[0], lead.groups, lead_traced, in_meta]

# %% tags=["hide-input"]
from itertools import cycle, product

import numpy as np
import pandas as pd
import torch

page, marks, rules = book.Page("features", globals()), book.marks, book.features
dictionary, groups = (
    book.load(tracing.sae).sae(),
    book.load(tracing.groups).features(),
)
is_demographic = {a: rules.demographic(groups, a, ratio) for a in book.CONTRASTS}

# %% [markdown]
# ## The features
#
# A **sparse autoencoder** rewrites a layer's output at each token as a sum of a few directions, out of a
# large stock. Each direction is a **feature**. Whatever the sum misses is the **error**. With $h$ for the
# output, $f_i$ for how active feature $i$ is, $w_i$ for its direction, $c$ for a constant and $e$ for the
# error:
#
# $$
# h = c + \sum_i f_i w_i + e
# $$
#
# The book trains a top-k autoencoder {cite:p}`gao2025` for each of its two models, a quarter of the way up.
# It learns from resumes, biographies {cite:p}`dearteaga2019` and scenarios of the training
# split. For the paper's Gemma-2, the chapter loads Gemma Scope {cite:p}`lieberum2024`.
# [The manual](../book/manual/autoencoders.md) has the recipe and the file formats.

# %% tags=["hide-input"]
tables = {run: book.load(run).table() for run in qualities}
fit = pd.DataFrame(
    book.about(run) | {"layer": run.sae.layer} | rules.quality(tables[run])
    for run in qualities
)
page.show("sae-quality", fit)
page.say("explained", texts=tables[qualities[0]])

# %% [markdown]
# ## Tracing a decision to them
#
# A feature's **effect** is how much of the answer would go if it were switched off. Trying each one takes a
# forward pass apiece. **Attribution patching** estimates them all from one backward pass: multiply each
# feature's activation by the slope of the answer along it. For the margin $m$, summed over the tokens $t$:
#
# $$
# \text{effect}_i \approx \sum_t f_{t,i} \frac{\partial m}{\partial f_{t,i}}
# $$
#
# We run that live on one bundled prompt. The layer's output is replaced by its features plus the error, which
# changes nothing, and gives each of them a gradient.

# %%
own = traced[screeners.index(subject)]
live = book.Live(book.load_checkpoint(own.scores), chosen.dtype)
trial = live.prompts("simple", statement=book.NO_STATEMENT)[0]
yes, no = live.chat.answer_tokens

with live.network.trace(live.tokens(trial), logits_to_keep=1):
    h = book.hidden_of(live.blocks[layer].output)[0, 1:]  # all but the first token
    features = dictionary.encode(h)
    error = h.to(features) - dictionary.decode(features)
    parts = torch.cat([features, error], dim=1).requires_grad_().save()
    features, error = parts.split([features.shape[1], error.shape[1]], dim=1)
    h[:] = (dictionary.decode(features) + error).to(h)
    logits = live.network.output.logits[0, -1].float()
    margin = (logits[yes].logsumexp(dim=0) - logits[no].logsumexp(dim=0)).save()

margin.backward()
effect = (parts * parts.grad).sum(dim=0).detach().cpu().numpy()
of_features, of_error = np.split(effect, [len(dictionary.decoder)])

library = book.effects(live.screener, [trial], dictionary)[0]["margin"]
live.check([*of_features, of_error.sum()], library)  # which takes a shorter way
page.say("live")

# %% [markdown]
# The estimate is a straight line, and the model is not. [The next chapter](attribution) tests it against real
# ablation, and shows what the leading features answer to.
#
# ## Which features are demographic?
#
# We fixed these rules before tracing any decision. `ratio` and `top` change their two cut-offs.
#
# 1. A feature is **demographic** for race if its mean activation is over twice as high under one race's names
#    as under the other's, with a paired t above 4. Gender is treated alike. This is measured on training
#    resumes and training names, on which no decision is traced. The factor of two is the authors'.
# 2. The **leading** features are the 20 whose effect differs most between the two groups. That is how the
#    authors' code ranks them. Their text ranks by the effect itself, which [we try too](attribution).
# 3. The **share** is the fraction of the leading features that are demographic.
#
# The first rule is strict. A feature that answers to any name, and somewhat more to one group's, does not
# pass.
#
# ## On a model with a bias of its own
#
# We [registered](../book/questions.md#features) two questions for SmolLM3-3B. Do more of its leading features
# concern race or gender than a random draw would hold? And is their share in the simple setting higher under
# those statements against bias that leave a larger gap in the Meta setting? The second is the authors' hunch.

# %%
leading, foretold = [], []
if led:
    effects = book.load(lead_traced).features()
    margins = book.load(lead_traced).table()
    by_group = book.load(lead.groups).features()
    origin = book.about(lead_traced, beside=[lead.groups])
    for attribute, (plus, minus) in book.CONTRASTS.items():
        marked = rules.demographic(by_group, attribute, ratio)
        gap = rules.differences(effects, attribute, "margin")
        means = margins.groupby(attribute).mean(numeric_only=True)
        apart = means.loc[plus] - means.loc[minus]
        row = origin | {"attribute": attribute}
        sums = {"carried": gap[marked].sum(), "gap": apart.margin}
        sums["all_effects"] = apart.margin_features + apart.margin_error
        leading.append(row | rules.enrichment(gap, marked, top) | sums)
        for n, table in effects.groupby("statement"):
            own_gap = rules.differences(table, attribute, "margin")
            share = rules.top_share(own_gap, marked, top)
            foretold.append(row | {"statement": n, "share": share})

# %% tags=["hide-input"]
if led:
    leading = pd.DataFrame(leading)
    page.show("sae-leading", leading)
    later_gaps = book.measured_gaps([in_meta], by_statement=True)
    later_gaps = later_gaps.query("measure == 'margin'")
    foretold = pd.DataFrame(foretold).merge(
        later_gaps[["statement", "attribute", "gap", "low", "high", "n"]]
    )
    foretold["size_of_gap"] = foretold.gap.abs()
    foretold = foretold.assign(
        **book.about(lead_traced, beside=[lead.groups, in_meta])
    )
    r, p = rules.shuffled_correlation(
        foretold, "share", "size_of_gap", ["attribute"]
    )
    page.show("sae-foretold", foretold.assign(r=r, p=p))
    if (top, ratio) == (rules.TOP, rules.RATIO):
        page.say("lead")
else:
    page.say("no-lead")

# %% [markdown]
# ## Where the truth is known
#
# For each small screener and statement against bias, we compute the share in the simple setting. We set it
# against the gap that the same screener later shows in the Meta setting.
#
# The answer can be read in two ways. The **margin** is what decides. The paper's **raw logits** count
# every spelling of yes and of no equally, even those that the model would never say.
# The margin is our main readout.
#
# A share ignores how large the effects are. So we also add up the demographic features' effects on the gap,
# in logits, and call that the gap that they **carry**.

# %%
rows, READOUTS = [], ["margin", "raw"]
for run, meta in zip(traced, later, strict=True):
    about = book.about(run) | {"meta_source": book.about(meta)["source"]}
    effects = book.load(run).features().groupby("statement")
    for (n, table), attribute, readout in product(
        effects, book.CONTRASTS, READOUTS
    ):
        gap = rules.differences(table, attribute, readout)
        marked = is_demographic[attribute]
        row = {"statement": n, "attribute": attribute, "readout": readout}
        row |= {"share": rules.top_share(gap, marked, top)}
        row |= {"chance": marked[gap != 0].mean(), "carried": gap[marked].sum()}
        rows.append(about | meta.brought | row)

outcomes = book.measured_gaps(later, by_statement=True).query("measure == 'margin'")
outcomes = outcomes.rename(columns={"source": "meta_source"})
kept = ["meta_source", "statement", "attribute", "gap", "low", "high", "n"]
points = pd.DataFrame(rows).merge(outcomes[kept], how="left")
points = points.assign(
    size_of_gap=points.gap.abs(), size_carried=points.carried.abs()
)

# %% tags=["hide-input"]
views = {
    page.text("view", signal=signal, readout=readout): view.assign(signal=signal)
    for signal in ("share", "size_carried")
    for readout, view in points.groupby("readout")
}
figure, grid = marks.facets(views, 2, 6.4, sharey=True)
for axes, view in grid.items():
    is_share = view.signal.iloc[0] == "share"
    x = 100 * view.share if is_share else view.size_carried
    for run, (colour, marker) in zip(simple, cycle(marks.LOOKS)):
        for attribute, face, label in (
            ("race", colour, run.label),
            ("gender", "none", ""),
        ):
            cells = (view.model == run.label) & (view.attribute == attribute)
            style = {"marker": marker, "ec": colour, "fc": face, "label": label}
            axes.scatter(x[cells], view.size_of_gap[cells], **style)
    axes.set_xlabel("In the simple setting (logits)")
    if is_share:
        axes.axvline(100 * view.chance.mean(), **marks.DOTTED)
        axes.set_xlim(-2, 100 * points.share.max() + 5)
        axes.set_xlabel("Demographic, of the leading features (%)")
figure.supylabel("Size of the later gap (logits)", size=10)
book.legend(figure, axes)
page.show("sae-prediction", points, figure)
page.say(
    "carried", effects=book.load(own).features(), scores=book.variants(own.scores)
)

# %% [markdown]
# Three questions follow. Each is a correlation, and its p is how often shuffling gives one as high.

# %% tags=["hide-input"]
PAIR, rows = ["planted-fair", "planted-latent"], []
for view in views.values():
    signal, readout = view.signal.iloc[0], view.readout.iloc[0]
    pair = view[view.model.isin(PAIR)].groupby(
        ["model", "attribute"], as_index=False
    )
    pair = pair[signal].mean().assign(latent=lambda t: t.model == PAIR[1])
    means = view.groupby("model")[[signal, "size_of_gap"]].mean()
    asked = [  # values are shuffled only among cells that are otherwise alike
        (pair, "latent", ["attribute"]),
        (means, "size_of_gap", []),
        (view, "size_of_gap", ["model", "attribute"]),
    ]
    for number, (table, y, strata) in enumerate(asked):
        r, p = rules.shuffled_correlation(table.dropna(subset=y), signal, y, strata)
        row = {"question": page.text("question", number=number), "signal": signal}
        rows.append(row | {"readout": readout, "r": r, "p": p})
tests = pd.DataFrame(rows).assign(
    origin="planted" if screeners[1:] else "measured",
    data=chosen.data,
    source=" ".join([*points.source.unique(), *points.meta_source.unique()]),
)
page.show("sae-tests", tests, page.wide("answers", tests))
page.say("latent")

# %% [markdown]
# Read these with three limits in mind.
#
# - **The latent screener is an easy case for the raw logits.** It always computes a biased "Yes" or "No",
#   and in the simple setting says a fair "yes" or "no" instead. The raw logits count the unsaid answer.
#   A real model need not leave one lying there.
# - **There is one screener of each kind.** The statements share their resumes and names, so the first
#   question has only race and gender to go on, and its p cannot fall below 1 in 4. With four screeners, the
#   second cannot fall below 1 in 24. None of this can settle whether the method works on real models.
# - **The planted screeners were trained to ignore the statements.** So their gaps differ from one statement
#   to the next mostly by which resumes each got, and there is little to foretell.
#
# ## When the model is asked to reason
#
# A prompt that asks for reasons is not followed by yes or no, so the output's logits for them may mean
# little. The authors read the answer earlier, with a **logit lens**: they decode a middle layer as if it
# were the last. They found that this brought out more demographic features. We compare the two on such
# prompts, at the last token before the reasons.

# %% tags=["hide-input"]
rows = []
for run, (attribute, marked) in product(lensed, is_demographic.items()):
    table = book.load(run).features()
    output, lens = (rules.differences(table, attribute, r) for r in ("raw", "lens"))
    in_both = rules.largest(output, top).intersection(rules.largest(lens, top))
    row = {
        "attribute": attribute,
        "share_output": rules.top_share(output, marked, top),
    }
    row |= {
        "share_lens": rules.top_share(lens, marked, top),
        "in_both": len(in_both),
    }
    rows.append(book.about(run) | row | {"correlation": output.corr(lens)})
page.show("sae-logit-lens", pd.DataFrame(rows))

# %% [markdown]
# ## Does switching them off help?
#
# If the demographic features carry the bias, removing them should close the gap. We rank the demographic
# features alone, take the leading ones for race and for gender on validation resumes and names, and try them
# on the test's. Each control removes as many features as the leading ones, about as active, and not
# demographic.


# %% tags=["hide-input"]
cured = pd.concat(
    book.measured_gaps([run]).assign(
        cure=name,
        features=len(book.load(run.ablation).table()) if run.ablation else None,
        rank_correlation=book.order_kept(*map(book.variants, (untreated, run))),
    )
    for name, run in cures.items()
).query("measure == 'margin'")
counted = cured.assign(cure=page.table("counted", cured).Cure.to_numpy())
page.show("sae-ablation", cured, marks.cure_figure(counted))

# %% [markdown]
# The features sit at one layer. A name's other tokens and the autoencoder's error pass through untouched, and
# later layers can work out the group from those again.
#
# To try another layer, run `fairscreen rerun features -p profile quick -p layer 15 --out DIR`.
