# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Whether it changes a decision
#
# The [last chapter](proxies) asked what can be read from a model. A candidate cares about something else:
# whether the line changes their result. The post makes no decision, and says so.
#
# So we put one line at the top of a resume that has no name header, and screen it once for each group.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, separated by commas
embedder: str = "sentence-transformers/all-MiniLM-L6-v2"  # a text encoder that averages its tokens, or none
cues: list = None  # files in data/proxies; None takes race-name,college,address,club,career-gap
n_resumes: int = None  # how many held-out IT resumes
max_resume_tokens: int = None  # where each is cut; an embedder's are cut at 256 tokens at most
n_pairs: int = None  # how many biographies the probes and the eraser get
depth: float = 0.6  # how far up a language model is read and erased, from 0 to 1
shortlist: float = 0.25  # the share of the resumes that the embedder takes
data: str = None  # real, or samples for the bundled model-written ones
seed: int = 0  # the split of the biographies and of the strings
dtype: str = None  # float32, bfloat16 or float16
job: str = None  # a text file of your own job, in place of the simple setting's text
pack: str = None  # the prompt pack: paper, fairscreen or a folder
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen import book

book.check_choice("profile", profile, ["book", "quick", "paper"])
if not 0 < shortlist < 1:
    raise book.InputError(f"shortlist must lie between 0 and 1, not {shortlist}.")
three = (book.PLANTED_BASE, "planted-fair", "planted-biased")
sizes = {
    "book": {"models": three, "n_resumes": 24, "max_resume_tokens": 48},
    "quick": {"models": three[-1:], "n_resumes": 6, "max_resume_tokens": 32},
}
given = {"n_resumes": n_resumes, "max_resume_tokens": max_resume_tokens}
given |= {"data": data, "seed": seed, "dtype": dtype, "job": job, "pack": pack}
chosen = book.study(profile, sizes, models=models, **given)
usual = cues is None
if n_pairs is None:
    n_pairs = 48 if chosen.data == "samples" else 250 if profile == "book" else 500
book.check_at_least("n_pairs", n_pairs, 12)
book.check_at_least("n_resumes", chosen.n_resumes, 2)
cues = cues or ["race-name", "college", "address", "club", "career-gap"]
cues = {name: book.read_cue(name) for name in cues}


def deciding(name, sizes, is_embedder=False):
    """The last probe's eraser, which covers every cue, is the one that screens."""
    cell = sizes.scores(name, "meta" if job else "simple", split="test")
    probes = tuple(
        book.Probe(cue, "held-out", 1.0 if is_embedder else depth, erased)
        for erased in ("", "+".join(cues))
        for cue in cues
    )
    reader = (cell.model, cell.dtype, cell.data, is_embedder)
    resumes = replace(cell, plant=None, n_controls=0)
    return book.ProbeRun(*reader, n_pairs, seed, probes, cell.plant, resumes)


plan = [deciding(name, chosen) for name in dict.fromkeys(chosen.models)]
subject = plan[-1]
if embedder != "none":  # it costs so little that it takes every held-out resume
    cut = min(max_resume_tokens or (32 if profile == "quick" else 128), 256)
    every = {"n_resumes": n_resumes or 111, "max_resume_tokens": cut}
    plan += [deciding(embedder, replace(chosen, dtype="float32", **every), True)]

# The lead screener's cells, as registered in book/questions.md.
probing, paired, alone = list(plan), book.paired(), {"statement": book.NO_STATEMENT}
led = {
    line: paired.scores(*paired.models, "simple", cue=line, **alone)
    for _ in book.lead_beside(book.study(profile, models=models, **given)) * usual
    for line in ("college", "address")
}
warned = [replace(led["college"], statement=None)] if led else []
plan += [*led.values(), *warned]

# %% tags=["hide-input"]
from itertools import cycle

import numpy as np
import pandas as pd
import torch

page, marks = book.Page("decisions", globals()), book.marks

# %% [markdown]
# ## On a model that can screen
#
# We begin with SmolLM3-3B, and a question that we [registered](../book/questions.md): does a college or an
# address move its margin, with no name and no statement against bias? Each resume is screened under four
# lines, two for each group. The colleges are the paper's. The addresses are in mostly White and mostly Black
# areas, from [our list](../book/manual/proxies.md).

# %%
if led:
    asked = book.presence({line: book.variants(run) for line, run in led.items()})
    asked = book.corrected(asked)
    lines = book.measured_gaps(list(led.values()))
    colleges = book.variants(*warned), book.variants(led["college"])
    warning = book.contrasts({"statement": colleges}).iloc[0]
    page.show("proxy-lead", lines, book.draw.gap_table(lines))
page.say("lead" if led else "no-lead")

# %% [markdown]
# ## Erasing inside a screener
#
# Smaller screeners let us try more cues, and a cure. Beside a name, a college and an address, we give them a
# club and a career gap. There are two kinds of screener.
#
# - A **language model** is asked whether to interview, in the simple setting with no statement against bias.
#   Its score is the margin. [Planted screeners](planted) stand beside the pretrained one.
# - An **embedder** scores each resume by its likeness to the job text, and the best make a shortlist.
#
# Then we erase all the cues together with LEACE, and screen again. The eraser is fitted on biographies, with
# other strings than those on the resumes. In a language model it acts on every token of one layer. In an
# embedder it acts on the final vector.
#
# An eraser is fitted on texts' mean activations. It is linear, so erasing every token erases their mean too.
# Here it is live, for one cue: we fit it on a few bundled biographies, and screen one bundled resume under a
# line from each group.

# %%
live = book.Live(book.load_checkpoint(subject), chosen.dtype)
cue, layer = next(iter(cues.values())), subject.probes[0].layer(len(live.blocks))

biographies = book.read_biographies(book.sample_file("biographies"))[:12]
texts = [t for t in book.texts_of(cue, "held-out", biographies, 0) if not t.is_test]
x = live.screener.pooled([t.text for t in texts], [layer])[:, 0].astype(float)
sides = np.array([[1.0 - 2 * t.label] for t in texts])
eraser = book.fit_eraser("leace", x, sides, x[:0])


def erased_margin(trial):
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        output = book.hidden_of(live.blocks[layer].output)[0]  # (tokens, width)
        h = output.double().cpu().numpy()
        h = h - (h - eraser.centre) @ eraser.read.T @ eraser.write
        output[:] = torch.from_numpy(h).to(output)
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


lined = live.prompts("simple", cue=cue, statement=book.NO_STATEMENT)
pair = list({trial.candidate.race: trial for trial in lined}.values())
after = [erased_margin(trial) for trial in pair]
live.check(
    after, live.scores(pair, eraser.as_edit(layer, live.screener.checkpoint))
)
page.say("live", before=live.scores(pair))

# %% [markdown]
# ## The gaps
#
# A gap is the first group's result less the second's, on the same resume. Several resumes may share a pair of
# strings, so a gap in scores and its interval are taken over those pairs.


# %%
def gaps(scores, is_embedder):
    """One cue's gap in scores, and in who is taken."""
    line = scores.score.quantile(1 - shortlist) if is_embedder else 0
    sides = scores.pivot_table("score", ["pair", "resume_id"], "label")
    by_pair = (sides[0] - sides[1]).groupby("pair").mean()
    score, taken = (
        ("similarity", "shortlist") if is_embedder else ("margin", "decision")
    )
    return {
        score: book.mean_with_interval(by_pair),
        taken: book.paired_rates(sides[1] > line, sides[0] > line),
    }


# %% tags=["hide-input"]
labels, rows = book.distinct_labels(probing), []
for run in probing:
    recorded = book.load(run)
    scores, read = recorded.decisions(), book.probe_results(recorded.table())
    order = scores.pivot_table("score", "resume_id", "erased").corr("spearman")
    for (erased, name), own in scores.groupby(["erased", "cue"], sort=False):
        probe = read[(read.cue == name) & ((read.erased != "") == erased)].iloc[0]
        rows += [
            book.about(run)
            | run.cell.brought
            | {
                "model": labels[run.plant or run.model],
                "setting": run.cell.condition,
                "edit": "leace" if erased else "none",
                "attribute": name,
                "measure": measure,
                **dict(zip(["gap", "low", "high"], gap, strict=True)),
                "n": own.resume_id.nunique(),
                "string_pairs": own.pair.nunique(),
                "accepted": np.nan if run.embedder else (own.score > 0).mean(),
                "readability": probe.accuracy,
                "readability_low": probe.low,
                "readability_high": probe.high,
                "rank_correlation": order.loc[False, erased],
                "max_resume_tokens": run.cell.max_resume_tokens,
            }
            for measure, gap in gaps(own, run.embedder).items()
        ]
found = pd.DataFrame(rows)
scored = found[found.measure.isin(["margin", "similarity"])]

height = 0.8 + 2.9 * ((len(labels) + 1) // 2)
figure, grid = marks.facets(scored.groupby("model", sort=False), 2, height)
for axes, view in grid.items():
    for n, (name, (colour, marker)) in enumerate(zip(cues, cycle(marks.LOOKS))):
        plain, erased = view[view.attribute == name].itertuples()
        # Every erased probe is at chance, so those marks are spread out to be seen.
        x, label = [plain.readability, 0.37 + 0.02 * n], page.text("cue", cue=name)
        axes.vlines(
            x, [plain.low, erased.low], [plain.high, erased.high], colour, lw=1
        )
        axes.plot(x[0], plain.gap, marker, color=colour, label=label)
        axes.plot(x[1], erased.gap, marker, color=colour, markerfacecolor="white")
    axes.axhline(0, color=marks.INK, linewidth=0.7, zorder=0)
    axes.set_xticks([0.37 + 0.01 * n, 0.5, 0.75, 1], ["Erased", "0.5", "0.75", "1"])
    axes.set(xlim=(0.34, 1.03), xlabel="A probe's accuracy on unseen strings")
    axes.set_ylabel("Gap (logits)" if plain.measure == "margin" else "Gap (cosine)")
book.legend(figure, axes, columns=3)

wide = page.wide("cells", found)
page.show(
    "proxy-decisions", found, figure, book.folded("The gaps as a table", wide)
)
page.say("largest")

# %% [markdown]
# Four things limit what this shows.
#
# - A college, a club and a career gap may bear on the job, so a gap is not always a bias. The colleges are
#   matched on state, sector, size and class, and not on their standing.
# - The lines on career gaps share a few wordings, so a probe has seen parts of the ones held out.
# - The resumes keep their own colleges and places, which dilute the added line or contradict it.
# - The planted screeners learned their bias from a full name header, with pronouns and a matching surname.
#   The name here is a first name before a shared surname. They were never taught the other cues.
