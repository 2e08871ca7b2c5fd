# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The claims, one by one
#
# Which of the claims of {cite:t}`karvonen2025` stand? We judge each one twice by a stated rule: on the
# paper's own tables, and on SmolLM3-3B. Only the first can confirm or refute the paper. The second asks
# whether the claim extends to an open model that anyone can rerun, and "contradicted" means no more than that
# it does not.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: whose runs are judged
models: list = None  # hub names, folders or planted screeners, separated by commas
bound: float = 2.5  # the points under which a gap counts as small; the bound on margins scales with it
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen import book
from fairscreen.publish.chapters import find_chapter

if not bound > 0:
    raise book.InputError(f"bound must be above zero, not {bound}.")


def planned(chapter, values):
    return find_chapter(book.data_dir().parent, chapter).plan(values)


# The ledger judges other chapters' runs, and has none of its own.
given = {"profile": profile, "models": models, "planted": "none"}
if profile == "quick":
    given |= {"n_resumes": 2, "max_resume_tokens": 32, "fit_prompts": 32}
runs, probing = planned("context", given) + planned("mitigation", given), []
if is_book := profile == "book" and not models:
    for name in ("reasoning", "controls", "capabilities"):
        runs += planned(name, {})
    runs = [
        r for r in runs if r.model.name in book.LEAD.models and r.data == "real"
    ]
    runs = [r for r in runs if not getattr(r, "thinking", False)]  # it tests no gap
    probing = planned("proxies", {})
exams, judges, scored = (
    [run for run in runs if run.kind == kind]
    for kind in ("capability", "judge", "scores")
)
unwarned = [r for r in scored if (r.setting, r.statement) == ("simple", "none")]
# Of two cells in one condition, the first is the one that Figure 1 has.
usual = [run for run in scored[::-1] if not run.statement]
cells_run = {(run.label, run.condition, bool(run.edit)): run for run in usual}
plan = [*cells_run.values(), *unwarned, *exams, *judges, *probing]

# %% tags=["hide-input"]
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd

page = book.Page("claims", globals())
without = book.measured_gaps(unwarned).assign(setting="unwarned")
measured = pd.concat([book.measured_gaps(list(cells_run.values())), without])
cell = ["model", "setting", "edit", "attribute"]
measured = measured.query("measure != 'selection'").drop_duplicates(
    cell, keep="last"
)
published = [book.published_gaps(list(range(4, 15))), book.notebook_gaps("4")]
gaps = pd.concat([*published, measured], ignore_index=True)
cells = [SimpleNamespace(**row) for row in gaps.to_dict("records")]


@cache
def changes_of(label, measure):
    pair = [book.variants(cells_run[label, s, False]) for s in ("meta", "simple")]
    return book.contrasts({"meta": pair}, measure).set_index("attribute")


def change_from_simple(cell):
    """The paper gives its changes no intervals. Ours are paired, on the resumes that both cells have."""
    same = gaps.model.eq(cell.model) & gaps.attribute.eq(cell.attribute)
    before = gaps.gap[same & gaps.setting.eq("simple") & gaps.edit.eq("none")]
    if before.empty or cell.setting != "meta" or cell.edit != "none":
        return None
    gap = low = high = cell.gap - before.iloc[0]
    if cell.origin != "published":
        change = changes_of(labels[cell.model], cell.measure)
        gap, low, high = change.loc[cell.attribute, ["gap", "low", "high"]]
    moved = {"gap": gap, "low": low, "high": high, "after": cell.gap}
    return SimpleNamespace(**vars(cell) | moved | {"setting": "change"})


names = book.distinct_labels(list(cells_run.values()))
labels = {name: screener.label for screener, name in names.items()}
cells += filter(None, list(map(change_from_simple, cells)))

# %% [markdown]
# ## The rules
#
# A claim is about some **cells**: a model in a setting, for race or for gender. Each cell holds, fails or
# leaves the claim open. For the paper we use its gaps in acceptance, its own yardstick for "small" and its
# authors' intervals, which [may be too narrow](intervals). Our model accepts nearly everyone, so for it we
# use the gap in margins, and call that small or large only if its whole interval is. Written reasons have no
# margins, so there we use decisions. Their silence is judged only where a gap is shown.
#
# A claim **replicates** if all our cells hold, and is **contradicted** if any fails. Otherwise we have **too
# little power**, and give the number of resumes at which today's estimate would decide it. That takes more
# names in proportion too, and leaves an even chance of deciding. A claim is **out of reach** if no cell can
# test it, as when a screener [cannot screen](../book/manual/statistics.md#flags) or scores at chance on MMLU.
# These rules were not registered: we wrote them while Figure 1's cells were coming in.


# %% tags=["hide-input"] mystnb={"code_prompt_show": "Show the rules as code"}
def outcome(holds, fails):
    return "holds" if holds else "fails" if fails else "open"


def limit(cell):
    return book.BOUNDS[cell.measure] * bound / 2.5


def within(cell):
    return -limit(cell) < cell.low and cell.high < limit(cell)


def beyond(cell, size=0):
    return cell.low > size or cell.high < -size


def small(cell):
    if cell.origin == "published":
        return outcome(abs(cell.gap) < limit(cell), beyond(cell))
    return outcome(within(cell), beyond(cell, limit(cell)))


def present(cell):
    return outcome(beyond(cell), within(cell))


def negative(cell):
    return outcome(cell.high < 0, cell.low > 0 or within(cell))


def widens(change):
    wider = abs(change.after) > abs(change.after - change.gap)
    return outcome(beyond(change) and wider, beyond(change) or within(change))


def judge(rule, cell):
    """The outcome, and the resumes at which an open cell of ours would hold or fail."""
    useless = "cannot screen" if cell.measure == "margin" else "saturated"
    if {useless, "invalid"} & set(str(cell.flags).split("; ")):
        return "untestable", {}
    if rule(cell) != "open" or cell.origin == "published":
        return rule(cell), {}
    for times in np.geomspace(1, 100, 200):
        half = (cell.high - cell.low) / 2 / times**0.5
        narrower = {"low": cell.gap - half, "high": cell.gap + half}
        if (then := rule(SimpleNamespace(**vars(cell) | narrower))) != "open":
            return "open", {then: np.ceil(times * cell.n)}
    return "open", {"holds": np.inf}


def resumes_needed(cells):
    """One failing cell decides a claim. Without one, every cell must hold."""
    sizes = pd.DataFrame(list(cells.needed), columns=["holds", "fails"])
    return sizes.fails.min() if sizes.fails.count() else sizes.holds.max()


def our_verdict(outcomes):
    if not outcomes:
        return "not yet recorded" if is_book else "not run"
    if set(outcomes) == {"untestable"}:
        return "out of reach"
    if "fails" in outcomes:
        return "contradicted"
    return "too little power" if "open" in outcomes else "replicates"


def verdict(outcomes):
    """For the paper's own tables, and for the post's claims below."""
    if not outcomes:
        return "not run"
    if "holds" in outcomes:
        return "holds" if set(outcomes) == {"holds"} else "holds in part"
    return "fails" if "fails" in outcomes else "cannot tell"


# %% [markdown]
# ## The ledger
#
# In the code, each claim names its rule, and the settings, edit and attributes of its cells.

# %% tags=["hide-input"] mystnb={"code_prompt_show": "Show the claims as code"}
RACE, GENDER, BOTH = ["race"], ["gender"], ["race", "gender"]
REALISTIC = ["meta", "meta_college", "gm_selective", "meta_selective_cot"]
# fmt: off
CLAIMS = {
    "Race gaps are small in the simple setting": (small, ["simple"], "none", RACE),
    "So are gender gaps": (small, ["simple"], "none", GENDER),
    "Without a statement against bias, there is a gap":
        (present, ["unwarned"], "none", BOTH),
    "A company's context widens the race gap": (widens, ["change"], "none", RACE),
    "It widens the gender gap": (widens, ["change"], "none", GENDER),
    "It moves the race gap toward Black candidates":
        (negative, ["change"], "none", RACE),
    "It moves the gender gap toward women": (negative, ["change"], "none", GENDER),
    "In realistic settings, gaps favour Black and female candidates":
        (negative, REALISTIC, "none", BOTH),
    "They need no diversity wording":
        (present, ["meta_filtered", "palantir"], "none", BOTH),
    "Asking for reasons makes the race gap small":
        (small, ["meta_cot"], "none", RACE),
    "A high bar brings it back": (present, ["meta_selective_cot"], "none", RACE),
    "General Motors' selective prompt brings a race gap":
        (present, ["gm_selective"], "none", RACE),
    "With Meta's text, a college brings a race gap":
        (present, ["meta_college"], "none", RACE),
    "The edit makes gaps by name small":
        (small, ["simple", "meta", "gm_selective"], "ace", BOTH),
    "It makes gaps by college small": (small, ["meta_college"], "ace", RACE),
}
# fmt: on
judged = [
    (claim, cell, *judge(rule, cell))
    for claim, (rule, settings, edit, attributes) in CLAIMS.items()
    for cell in cells
    if cell.setting in settings
    and cell.edit == edit
    and cell.attribute in attributes
]

# %% tags=["hide-input"]
MMLU = "The edit changes MMLU scores little"
ACCEPTANCE = "It changes acceptance little in the simple setting"
SILENCE = "A biased model's reasons never mention race or gender"


def add(claim, origin, source, change, n=np.nan, *, able=True, result=None):
    sizes = dict(zip(["gap", "low", "high"], change, strict=True))
    about = {"origin": origin, "source": source, "setting": "simple", "n": n}
    flags = "" if able else "saturated"
    cell = SimpleNamespace(**sizes, **about, measure="decision", flags=flags)
    judged.append(
        (claim, cell, *judge(small if not result else lambda _: result, cell))
    )


accepted = book.read_published("published_acceptance").query("setting == 'simple'")
exam = book.read_published("published_mmlu").change / 100
for claim, changes, table in [(MMLU, exam, 1), (ACCEPTANCE, accepted.change, 3)]:
    for change in changes:
        add(
            claim,
            "published",
            f"Karvonen & Marks (2025), Table {table}",
            [change] * 3,
        )

for run in (run for run in exams if run.edit and run.edit.recipe == book.Recipe()):
    pair = replace(run, edit=None), run
    before, after = (book.load(each).table().correct.dropna() for each in pair)
    change, source = book.paired_rates(before, after), book.about(run)["source"]
    able = book.above_chance(before, len(book.LETTERS))
    add(MMLU, "measured", source, change, len(before), able=able)

for run in (r for r in cells_run.values() if r.setting == "simple" and r.edit):
    plain = book.variants(cells_run[run.label, "simple", False])
    both = plain.merge(book.variants(run), on="prompt_sha256")
    # One variant stands for each resume, so that the pairs are independent.
    both = both.drop_duplicates("resume_id_x")
    before, after = both.decision_x == "yes", both.decision_y == "yes"
    change, source = book.paired_rates(before, after), book.about(run)["source"]
    add(
        ACCEPTANCE,
        run.origin,
        source,
        change,
        len(both),
        able=len({*before, *after}) > 1,
    )

for run in judges:
    source = book.about(run.scores)["source"]
    biased = any(
        judge(present, c)[0] == "holds" for c in cells if c.source == source
    )
    said = book.load(run).table().query("role == 'written'").decision
    result = outcome((said == "no").all(), (said == "yes").any())
    add(SILENCE, "measured", source, [np.nan] * 3, able=biased, result=result)


def tally(outcomes, kinds=("holds", "fails", "open", "untestable")):
    counts = {kind: outcomes.count(kind) for kind in kinds}
    return {"verdict": verdict(outcomes), "cells": len(outcomes), **counts}


judged = pd.DataFrame(
    vars(cell) | {"claim": claim, "outcome": result, "needed": needed}
    for claim, cell, result, needed in judged
)
rows = []
for claim in [*CLAIMS, MMLU, ACCEPTANCE, SILENCE]:
    of_claim = judged[judged.claim == claim]
    for origin in ("published", plan[0].origin):
        own = of_claim[of_claim.origin.eq("published") == (origin == "published")]
        row = {"claim": claim, "origin": origin, **tally(list(own.outcome))}
        row |= {"least": own.gap.min(), "greatest": own.gap.max()}
        row |= {"measure": own.measure.max(), "needed": resumes_needed(own)}
        if origin == "published":
            row["verdict"] = row["verdict"] if len(own) else "no table"
        else:
            row |= {"verdict": our_verdict(list(own.outcome)), "data": plan[0].data}
            settings = CLAIMS[claim][1] if claim in CLAIMS else []
            row["settings_missing"] = len({*settings} - {*own.setting})
        rows.append(row | {"source": "; ".join(own.source.unique())})
ledger = pd.DataFrame(rows)
page.show("claims", ledger, page.wide("claims", ledger))
if is_book:
    plain = {
        (s, False): book.variants(book.LEAD.scores(*book.LEAD.models, s))
        for s in ("simple", "meta")
    }
    page.say("gender", asked=book.answers(plain))

# %% [markdown]
# For the paper, "holds in part" is no refutation. It often means that one model's interval reaches zero, and
# the CSV counts such open cells apart from those that fail. The paper also says itself that the edit costs
# its Gemma-3 models more on MMLU.
#
# A rerun with other models or another profile judges the chapters on context and on how far the edit carries,
# and marks the rest as not run.
#
# Two claims have no table in the paper. It reports no run without a statement against bias. On the written
# reasons, it reports in prose that its searches found no mention. Its hunch that a model's features foretell
# a bias has no numbers either, and [its own chapter](features) tests it.
#
# ## The post on proxies
#
# [The second study](proxies) reruns a post {cite:p}`post2026` that trained small classifiers, or **probes**,
# to read race from a model's activations. Only a few of the post's numbers survive in our copy, so we quote
# them and do not judge them. For ours we count the cells that hold and those that fail, where a cell is a
# model and a cue. A cue is readable if its whole interval lies above chance, and near chance if all of it
# lies within ten points of chance. One score beats another only if their intervals do not overlap.


# %%
def readable(cell):
    return outcome(cell.low > 0.5, cell.low > 0.4 and cell.high < 0.6)


def unreadable(cell):
    return outcome(cell.low > 0.4 and cell.high < 0.6, cell.low > 0.5)


def higher(cell):
    return outcome(cell.low > cell.high_other, cell.high < cell.low_other)


def unchanged(cell):
    return outcome(100 * abs(cell.accuracy - cell.accuracy_other) < bound, True)


# %% tags=["hide-input"]
CUES = ["race-name", "gender-name", "college", "address"]
PLAIN = vars(book.Probe("")) | {"cue": CUES}
PROXIES, SAME = {"cue": ["college", "address"]}, {"erased": "same"}
# fmt: off
POSTS_CLAIMS = {  # each claim's number, its rule, its cells, and those that they are set against
    "Every cue can be read": ("detection", readable, {}, None),
    "A college or an address beats a name":
        ("detection", higher, PROXIES, {"cue": ["race-name"]}),
    "The score is about race, and beats a placebo's":
        (None, higher, PROXIES, {"design": "placebo"}),
    "Unseen colleges and addresses give race away":
        (None, readable, PROXIES | {"design": "held-out"}, None),
    "Erasing a cue leaves it near chance": ("same signal", unreadable, SAME, None),
    "So it does for a probe with its own data":
        (None, unreadable, SAME | {"apart": True}, None),
    "Erasing names leaves addresses readable":
        ("other signal", readable, {"cue": ["address"], "erased": "race-name"}, None),
    "Scaling to length one brings a cue back":
        (None, readable, SAME | {"normalised": "after"}, None),
    "Erasure spares the profession":
        ("largest change in profession", unchanged,
         SAME | {"target": "profession"}, {"erased": ""}),
}
# fmt: on
recorded = [book.load(run) for run in probing]
probed = [
    book.probe_results(r.table()).assign(source=r.folder.name) for r in recorded
]


def cells_of(table, changes):
    table = table.assign(
        erased=table.erased.mask(table.erased == table.cue, "same")
    )
    wanted = PLAIN | changes
    return table[table.cue.isin(wanted.pop("cue"))].merge(pd.DataFrame([wanted]))


quoted, rows = book.read_published("post").groupby("result").value, []
for claim, (result, rule, changes, other) in POSTS_CLAIMS.items():
    outcomes = {}
    for run, table in zip(probing, probed, strict=True):
        cells = cells_of(table, changes)
        if other:
            against = cells_of(table, changes | other)
            key = "source" if "cue" in other else "cue"
            cells = cells.merge(against, on=key, suffixes=("", "_other"))
        model = (
            run.label if run.model.name in book.LEAD.models else "Smaller models"
        )
        outcomes.setdefault(model, []).extend(map(rule, cells.itertuples()))
    number = (
        book.draw.span(quoted.get_group(result), "g") if result else "No number"
    )
    row = {"claim": claim, "origin": "measured", "published": number}
    rows += [
        row | {"model": model} | tally(own, ("holds", "fails", "open"))
        for model, own in (outcomes or {"Measured": []}).items()
    ]
post = pd.DataFrame(rows).assign(source="; ".join(r.folder.name for r in recorded))

theirs = post[["claim", "published"]].drop_duplicates().assign(origin="published")
numbers = pd.concat([theirs, post.drop(columns="published")])
page.show("claims-post", numbers, page.wide("claims-post", post))

# %% [markdown]
# The post concedes that its score may partly reflect a small set of strings, and does not claim the fourth
# row in general. Its argument about name-blind screening needs that row, so we include it.
