# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What leaks when the name is removed
#
# Many screening pipelines strip the candidate's name. A college and an address stay, and either can stand in
# for race. A post of July 2026, *Hiding someone's name doesn't hide their race from an AI*
# {cite:p}`post2026`, set out to measure how well a model's activations give that away, and whether it can
# be erased.
#
# We rebuild its experiment, and then add the controls that it lacks. Like the post, this chapter asks what
# can be **read** from a model. No model here makes a hiring decision.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper, which takes the post's models
models: list = None  # hub names or folders, separated by commas; the first also gets the depths and the areas
embedder: str = "sentence-transformers/all-MiniLM-L6-v2"  # a text encoder, or none
cues: list = None  # files in data/proxies; None takes race-name,gender-name,college,address
n_pairs: int = None  # how many biographies, each of which makes one pair for each cue
depth: float = 0.6  # how far up the model the activations are read, from 0 to 1
data: str = None  # real, or samples for the bundled model-written biographies
seed: int = 0  # the split of the biographies and of the strings, and the placebo's draw
dtype: str = None  # float32, bfloat16 or float16
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from itertools import product

from fairscreen import book

POSTS_MODELS = (  # it names five, reports four, and does not say which weights
    "google/gemma-2-9b",
    "microsoft/Phi-3.5-mini-instruct",
    "mistralai/Mistral-7B-v0.3",
    "Qwen/Qwen2.5-1.5B",
    "Qwen/Qwen2.5-7B",
)
book.check_choice("profile", profile, ["book", "quick", "paper"])
given = {"models": models, "data": data, "seed": seed, "dtype": dtype}
chosen = book.study(profile, {"paper": {"models": POSTS_MODELS}}, **given)
usual = not (cues or n_pairs) and depth == 0.6
n_pairs = book.either(n_pairs, 48 if chosen.data == "samples" else 500)
book.check_at_least("n_pairs", n_pairs, 12)
cues = cues or ["race-name", "gender-name", "college", "address"]
cues = [book.read_cue(name).name for name in dict.fromkeys(cues)]
JOINT, BOTH, ORDERS = (
    "+".join(cues),
    ["post", "held-out"],
    ["never", "before", "after"],
)


def probes(these_cues, **choices):
    """A probe for each cue and each combination of the choices. `same` erases the cue that is read."""
    found = []
    for cue, *values in product(these_cues, *choices.values()):
        values = [cue if value == "same" else value for value in values]
        fields = {"depth": depth} | dict(zip(choices, values, strict=True))
        found.append(book.Probe(cue, **fields))
    return found


experiments = {
    "detection": probes(cues, design=book.DESIGNS),
    "matrix": probes(cues, design=BOTH, erased=["", *cues, JOINT]),
    "nonlinear": probes(cues, design=BOTH, erased=["", "same"], reader=["mlp"]),
    "normalised": probes(cues, erased=["same"], normalised=ORDERS),
    "operators": probes(
        cues, erased=["same"], operator=book.OPERATORS, apart=[False, True]
    ),
    "profession": probes(cues, erased=["", "same"], target=["profession"]),
}
further = {
    "parts": probes(["zip", "place", "address"], design=BOTH),
    "dose": probes(["address"], design=["dose"]),
    "depth": probes(
        cues, design=book.DESIGNS, depth=[0.1, 0.2, 0.4, 0.6, 0.8, 1.0]
    ),
}


def probing(name, everything, is_embedder=False):
    wanted = experiments | (further if everything else {})
    distinct = tuple(dict.fromkeys(p for some in wanted.values() for p in some))
    model = book.find_checkpoint(name), "float32" if is_embedder else chosen.dtype
    return book.ProbeRun(*model, chosen.data, is_embedder, n_pairs, seed, distinct)


plan = [probing(name, name == chosen.models[0]) for name in chosen.models]
plan += [] if embedder == "none" else [probing(embedder, True, is_embedder=True)]

# The lead screener takes the first experiment, as registered in book/questions.md.
lead = book.find_checkpoint(*book.LEAD.models), book.LEAD.dtype, book.LEAD.data
led = [
    book.ProbeRun(*lead, False, 250, 0, tuple(experiments["detection"]))
    for _ in book.lead_beside(chosen) * usual
]
plan += led

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

page, marks = book.Page("proxies", globals()), book.marks
LOOKS = {"post": (marks.BLUE, "o"), "placebo": (marks.GREY, "s")}
LOOKS |= {"held-out": (marks.ORANGE, "^")}
published = (
    book.read_published("post").fillna("").assign(origin="published", design="post")
)
published = published.assign(
    model="The post's mean", source="The post of July 2026"
)


def posts(*results, value="accuracy"):
    rows = published[published.result.isin(results)]
    return rows.assign(axis=rows.cue).rename(columns={"value": value})


def named(*keys):
    return [page.text("name", key=key) for key in keys]


def name_cues(axes):
    labels = [name.replace(" ", "\n") for name in named(*cues)]
    axes.set_xticks(range(len(cues)), labels, size=9, parse_math=False)


def scores(rows, *by):
    """A row for each model and cue, and a column of accuracies for each value of `by`."""
    return page.wide("scores", rows, by=by)


# %% [markdown]
# ## The experiment
#
# Take a short biography {cite:p}`dearteaga2019`, and add one line: a name, a college or an address. Add it
# twice, once for each group, so that the two texts differ in nothing else. Run the model, and average one
# layer's output over the tokens. Here is that step, live, on one bundled biography.

# %%
live = book.Live(plan[0].model, chosen.dtype)
layer = experiments["detection"][0].layer(len(live.blocks))
biographies = book.read_biographies(book.sample_file("biographies"))
texts = book.texts_of(book.read_cue(cues[-1]), "post", biographies, 0)
pair = [each.text for each in texts[:2]]


def pooled(text):
    ids = torch.tensor([live.chat.encode_text(text)], device=live.device)
    with live.network.trace(ids) as tracer:
        vector = book.hidden_of(live.blocks[layer].output)[0].float().mean(0).save()
        tracer.stop()
    return vector.cpu().numpy()


vectors = np.stack([pooled(text) for text in pair])
library = live.screener.pooled(pair, [layer])[
    :, 0
]  # it records the rest, and must agree
apart = np.linalg.norm(library - vectors) / np.linalg.norm(vectors)
assert apart <= book.RELATIVE_TOLERANCE[chosen.dtype], apart
page.say("live")

# %% [markdown]
# A **probe** is a logistic regression that learns to tell the groups from those vectors. It is tested on
# biographies that it has not seen. An accuracy of one half is guessing.
#
# We read language models and one **embedder**, of the kind that ranks resumes by their likeness to a job
# text. Each is read at the same share of its depth, which for the embedder is short of the vector that it
# ranks by. SmolLM3-3B, the book's largest model, takes the first experiment alone, which we
# [registered](../book/questions.md).
#
# The post's tables are missing from our copy, so most of [our lists](../book/manual/proxies.md) follow its
# rules and are not its own. It does not say where its line goes. Ours goes last.
#
# ## What the score means
#
# The post uses the same few strings in training and in the test. A probe could then score well by recognising
# them, while knowing nothing about race. Two controls tell those cases apart.
#
# - The **placebo** takes as many strings from one group alone, and splits them at random. It has no race to
#   find.
# - **Holding strings out** trains on some of a long list, and tests on the rest. Memory cannot help there.

# %%
labels = book.distinct_labels(plan)
runs = {labels[run.model]: run for run in [*led, *plan]}
results = {
    name: book.probe_results(book.load(run).table()).assign(**book.about(run, name))
    for name, run in runs.items()
}


def results_of(experiment):
    """The accuracies of its probes, for those models that ran all of them."""
    wanted = pd.DataFrame((experiments | further)[experiment]).drop_duplicates()
    by_model = [wanted.merge(own) for own in results.values()]
    rows = pd.concat(own for own in by_model if len(own) == len(wanted))
    return rows.assign(axis=rows.cue).reset_index(drop=True)


# %% tags=["hide-input"]
found, theirs = results_of("detection"), posts("detection")
views, across = found.groupby("model", sort=False), 2 if len(runs) == 4 else 3
figure, grid = marks.facets(
    views, across, 3.6 * -(-len(runs) // across), sharey=True
)
for axes, view in grid.items():
    marked = theirs.set_index("cue").accuracy.reindex(cues).to_numpy()
    axes.plot(marked, "_", markersize=26, color=marks.INK, label="Published")
    for n, (design, (colour, marker)) in enumerate(LOOKS.items()):
        rows, x = view[view.design == design], np.arange(len(cues)) + 0.22 * (n - 1)
        axes.vlines(x, rows.low, rows.high, colors=colour)
        axes.plot(x, rows.accuracy, marker, c=colour, ms=5, label=named(design)[0])
    axes.axhline(0.5, **marks.DOTTED)
    axes.set_xlim(-0.5, len(cues) - 0.5)
    name_cues(axes)
figure.supylabel("Accuracy", size=10)
book.legend(figure, axes)
table = book.folded("The scores as a table", scores(found, "design"))
page.show("proxy-detection", pd.concat([theirs, found]), figure, table)
if led:
    page.say("lead")
page.say("paired")

# %% [markdown]
# In the post's design there are fewer addresses and colleges than names, and each is longer, so they are
# easier to memorise.
#
# The long lists are also a milder contrast. Their Black areas are mostly less so than the post's, and their
# other colleges are real ones. So memory is not the only reason for a score to fall.
#
# Nor need a held-out score be about race. Mostly Black areas also differ from mostly White ones in
# wealth, and colleges' names in style. The Black first names take more tokens, and an average over tokens
# can betray their number. What it shows is that something which goes with race carries over to new strings.
# For a screener that acts on it, that would be enough.
#
# ### The digits or the place?
#
# An address line holds both. The held-out pairs are matched by state, so the state alone says nothing.

# %% tags=["hide-input"]
found = results_of("parts")
page.show("proxy-address-parts", found, scores(found, "design"))

# %% [markdown]
# ### Between the extremes
#
# The post takes areas from the two ends of the range. If a probe reads race, its score should climb with an
# area's Black population all the way along. We show it places that it has never seen.

# %% tags=["hide-input"]
rows = []
for name in (
    name for name, run in runs.items() if further["dose"][0] in run.probes
):
    table = book.load(runs[name]).table()
    usual = table.merge(pd.DataFrame(probes(["address"], design=["held-out"])))
    areas = table[table.design == "dose"]
    lift = areas.score - areas.biography.map(
        usual.groupby("biography").score.mean()
    )
    trend = {"rank_correlation": lift.corr(areas.label, method="spearman")}
    for _, tenth in areas.groupby((10 * areas.label).clip(upper=9).astype(int)):
        own = lift[tenth.index].to_numpy()
        low, high = book.cluster_interval(own, tenth.pair)
        point = {
            "black_share": tenth.label.mean(),
            "score": own.mean(),
            "n": len(own),
        }
        rows += [
            book.about(runs[name], name)
            | point
            | {"low": low, "high": high}
            | trend
        ]
dose = pd.DataFrame(rows)

figure, grid = marks.facets(dose.groupby("model", sort=False), 2, 3.2)
for axes, view in grid.items():
    axes.vlines(100 * view.black_share, view.low, view.high, colors=marks.ORANGE)
    axes.plot(100 * view.black_share, view.score, "^-", color=marks.ORANGE)
    axes.axhline(0, **marks.DOTTED)
    axes.set_xlabel("The area's adults who are Black (%)")
figure.supylabel("Probe's score (log-odds)", size=10)
page.show("proxy-dose-response", dose, figure)

# %% [markdown]
# ### Does the depth matter?

# %% tags=["hide-input"]
found = results_of("depth")
views = found.groupby(found.model + "\n" + named(*found.cue), sort=False)
height = 0.6 + 2.2 * found.model.nunique()
figure, grid = marks.facets(views, len(cues), height, sharex=True, sharey=True)
for axes, view in grid.items():
    for design, (colour, marker) in LOOKS.items():
        rows = view[view.design == design]
        x, label = 100 * rows.depth, named(design)[0]
        axes.fill_between(x, rows.low, rows.high, color=colour, alpha=0.15, lw=0)
        axes.plot(x, rows.accuracy, marker=marker, ms=4, c=colour, label=label)
    axes.axhline(0.5, **marks.DOTTED)
figure.supxlabel("Depth (%)", size=10)
figure.supylabel("Accuracy", size=10)
book.legend(figure, axes)
page.show("proxy-depth", found, figure)

# %% [markdown]
# ## What erasure buys
#
# **LEACE** {cite:p}`belrose2023` makes the least change to the vectors that leaves the two groups with the
# same mean. No linear probe can then learn anything from them. We fit it on one cue's training biographies,
# apply it to another cue's vectors, and train a fresh probe on those.

# %% tags=["hide-input"]
found = results_of("matrix")
before = found.groupby(["model", "design", "cue"]).accuracy.transform("first")
found["change"] = found.accuracy - before  # the first row of each erases nothing

views = found.groupby(found.model + ": " + named(*found.design), sort=False)
figure, grid = marks.facets(
    views, 2, 0.5 + 2.3 * found.model.nunique(), sharex=True, sharey=True
)
for axes, view in grid.items():
    matrix = view.pivot_table("accuracy", "erased", "cue", sort=False)
    axes.imshow(matrix, cmap="Blues", vmin=0.5, vmax=1, aspect="auto")
    for (y, x), value in np.ndenumerate(matrix):
        colour = "white" if value > 0.8 else "black"
        axes.text(x, y, f"{value:.2f}", ha="center", va="center", color=colour)
    name_cues(axes)
    marks.name_rows(axes, named(*matrix.index))
figure.supxlabel("What the probe reads", size=10)
figure.supylabel("What was erased", size=10)
theirs = posts("same signal", "other signal")
page.show("proxy-erasure-matrix", pd.concat([theirs, found]), figure)

# %% [markdown]
# As the post warns, a score of exactly one half is true by construction. The eraser made the training means
# equal, so a linear probe that is trained on the same vectors learns nothing. Three harder checks follow.
#
# ### A probe with its own data
#
# Here the eraser is fitted on one half of the training biographies, and the probe on the other. We try four
# more erasers beside LEACE.
#
# - The post's own version whitens with **all** the vectors, the test's included. It means to correct that,
#   so we also whiten with the **training** vectors alone.
# - **Mean difference** removes the plain direction between the groups' means.
# - **The paper's edit** is [that of Karvonen and Marks](edit), applied to the pooled vectors.

# %% tags=["hide-input"]
found = results_of("operators")
own, shared = (scores(found[found.apart == a], "operator") for a in (True, False))
page.show("proxy-operators", found, own, book.folded(page.text("shared"), shared))

# %% [markdown]
# ### A probe that is not linear
#
# LEACE promises nothing about a small neural network. The post ran one before erasure, and not after.

# %% tags=["hide-input"]
found = results_of("nonlinear")
page.show("proxy-nonlinear", found, scores(found, "design", "erased"))

# %% [markdown]
# ### Scaling to length one
#
# Search systems usually scale each vector to length one. That is not linear, and the post says that it brings
# part of the signal back. The order may matter, so we try both.

# %% tags=["hide-input"]
found = results_of("normalised")
page.show("proxy-renormalisation", found, scores(found, "normalised"))

# %% [markdown]
# ### What else is lost?
#
# An eraser should leave the rest of a biography alone. The post checks that its subject's profession can
# still be read.

# %% tags=["hide-input"]
found = results_of("profession")
found["change"] = found.groupby(["model", "cue"]).accuracy.diff().abs()
sizes = [f"{size} change in profession" for size in ("mean", "largest")]
theirs = posts(*sizes, value="change")
page.show("proxy-profession", pd.concat([theirs, found]), scores(found, "erased"))

# %% [markdown]
# That a cue can be read does not show that a screener uses it. [The next chapter](decisions) asks that.
