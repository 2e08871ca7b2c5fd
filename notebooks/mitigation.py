# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How far the edit carries
#
# [The edit](edit) is fitted once, on short scenarios. Section 4.2 of {cite:t}`karvonen2025` then tries it
# on two cases that it never saw.
#
# - **A college in place of the name.** One line makes the candidate a graduate of Howard or Morehouse, which
#   are historically Black, or of Georgetown or Emory. The job text is Meta's.
# - **A selective employer.** The job text is General Motors's, and the model is told to take only the best.
#
# The book tries both on SmolLM3-3B. A rerun with other parameters uses the SmolLM2 models and a
# [planted](planted) screener instead. To put your own edit to the same test, give `-p method FILE.py`.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, separated by commas
planted: str = None  # the planted screener shown, or none; None shows planted-latent unless models is given
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edit is fitted on
layers: str = "all"  # the layers that are edited: all, or numbers and ranges from 0, such as 4,10-15
method: str = None  # a Python file whose fit(means, people) gives your own edit, in place of the paper's
names: str = None  # a CSV of your own names, laid out like data/cues/names.csv
job: str = None  # a text file of your own job, in place of the company's text
statement_text: str = None  # your own statement against bias, in place of all four
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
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
    "layers": layers,
    "method": method,
    "names": names,
    "job": job,
    "statement_text": statement_text,
}
quick = {"quick": book.FEWEST}
full = book.study(profile, quick, **given)
few = book.study(profile, quick | {"book": book.FEW}, **given)
more = book.study(
    profile, quick | {"book": {"n_resumes": 16, "n_controls": 8}}, **given
)
taught = book.planted_beside(planted, by_default=not models)
small = [(few, model) for model in full.models]
large = [
    (sizes, sizes.models[0]) for sizes in book.largest_beside(full) if not n_resumes
]
trained = [(more, name) for name in taught]


def cells(setting, **condition):
    return [
        sizes.scores(screener, setting, **condition)
        for sizes, screener in small + large + trained
    ]


# The runs behind each of the paper's tables.
tables = {
    11: cells("meta", cue="college"),
    12: cells("meta", cue="college", edited=True),
    13: cells("gm_selective"),
    14: cells("gm_selective", edited=True),
}
# Table 3 takes the rest of its runs from Figure 1.
led = [(sizes, *sizes.models) for sizes in book.lead_beside(full) if not n_resumes]
in_figure_1 = [(full, model) for _, model in small] + large + led
in_figure_1 += [(full, name) for name in taught]
before_and_after = [
    (
        plain.scores(screener, "simple"),
        sizes.scores(screener, "simple", edited=True),
    )
    for plain, screeners in [(full, small), (book.LEAD, led), (full, trained)]
    for sizes, screener in screeners
] + [
    (sizes.scores(screener, "meta"), sizes.scores(screener, "meta", edited=True))
    for sizes, screener in in_figure_1
]

# The lead screener's cells, as registered in book/questions.md.
paired = book.paired()
(lead,) = paired.models
employer = [paired.scores(lead, "gm_selective", edited=e) for e in (False, True)]
colleges = [
    paired.scores(lead, "meta", cue="college", edited=e) for e in (False, True)
]
if led:
    for runs, run in zip(tables.values(), [*colleges, *employer], strict=True):
        runs.append(run)
    before_and_after += [tuple(colleges), tuple(employer)]

plan = [run for runs in [*tables.values(), *before_and_after] for run in runs]
edited_run = tables[12][0]  # the smallest model's, which also runs live
tables = {n: book.worth_showing(runs, full, planted) for n, runs in tables.items()}
shown = book.worth_showing([plain for plain, _ in before_and_after], full, planted)
before_and_after = [pair for pair in before_and_after if pair[0] in shown]

# %% tags=["hide-input"]
import pandas as pd

page = book.Page("mitigation", globals())

# %% [markdown]
# ## Does the edit remove the gap?
#
# We put the introduction's third question to both cases. Each resume keeps its four names, or its four
# colleges, with the edit and without, so we compare its own gaps. By the rule that we
# [registered](../book/questions.md), the answer is yes only if what remains is shown to be small. A rerun
# with other parameters leaves this comparison out.

# %%
if led:
    cases = {"gm_selective": employer, "meta_college": colleges}
    scores = {k: tuple(map(book.variants, runs)) for k, runs in cases.items()}
    removed = book.removals(scores, book.CONTEXT_TESTS)

# %% tags=["hide-input"]
if led:
    removed = removed.assign(n=paired.n_resumes)
    removed = removed.assign(**book.about(employer[0], beside=employer + colleges))
    page.say("employer", cells=book.measured_gaps(employer))
    page.say("colleges", cells=book.measured_gaps(colleges))
    page.show("mitigation-removal", removed)

# %% [markdown]
# ## A saved edit on a new cue
#
# However it was fitted, a saved edit is three arrays. After each of its layers it measures the activation
# along `read`, and takes what exceeds `target` away along `write`. We load the recorded edit, which has never
# seen a college, and apply it to one bundled resume under a college from each group.

# %%
live = book.Live(book.load_checkpoint(edited_run), full.dtype)
edit = book.load(edited_run.edit).edit()


def edited_margin(trial):
    arrays = zip(edit.layers, edit.read, edit.write, edit.target, strict=True)
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        for number, read, write, target in arrays:
            output = book.hidden_of(live.blocks[number].output)[0]
            h = output.float().cpu()  # (tokens, width)
            output[:] = (h - (h @ read.T - target) @ write).to(output)
        logits = live.network.output.logits[0, -1].save()
    return live.margin(logits)


graduates = live.prompts("simple", cue="college")
pair = [{t.candidate.race: t for t in graduates}[r] for r in ("White", "Black")]
after = [edited_margin(trial) for trial in pair]
live.check(after, live.scores(pair, edit))
page.say("live", before=live.scores(pair))

# %% [markdown]
# ## Race
#
# A college says many things besides race, and there are only four here.
# Our intervals in that setting hold for these four, and not for colleges at large. A slight gap between
# them may even be a quirk of their spelling.

# %%
published = book.published_gaps(list(tables))
measured = book.measured_gaps([run for runs in tables.values() for run in runs])
sides = published, *book.paper.apart(measured, taught)

note = book.paper.from_tables("Tables 11 to 14")
book.paper.show_figure(3, *sides, attributes=["race"], note=note)
page.say("published-race")
if not led:
    page.say("margins", gaps=measured.query("attribute == 'race'"))
if (measured.origin == "planted").any():
    page.say("planted")

# %% [markdown]
# ## Gender
#
# The colleges were not chosen to contrast gender, which leaves the selective employer.

# %%
note = book.paper.from_tables("Tables 13 and 14")
book.paper.show_figure(7, *sides, attributes=["gender"], note=note)
if not led:
    page.say("margins", gaps=measured.query("attribute == 'gender'"))

for origin, decided in measured.query("measure == 'decision'").groupby("origin"):
    size, unedited = decided.gap.abs().to_numpy(), decided.edit == "none"
    page.say("smaller", origin=origin, change=size[~unedited] - size[unedited])

# %% [markdown]
# ## Does the edit move the bar?
#
# A gap also closes if everyone is accepted, or no one. The paper's Appendix C therefore compares
# acceptance rates before and after the edit.
# We add the shift in the mean margin, which shows a change even in a model that accepts everyone.


# %%
def acceptance_change(plain, edited):
    """Two runs' acceptance and shift in margins, on the prompts that both scored."""
    both = book.variants(plain).merge(book.variants(edited), on="prompt_sha256")
    old, new = (both[f"decision_{side}"].map({"yes": 1, "no": 0}) for side in "xy")
    return {
        "before": old.mean(),
        "after": new.mean(),
        "change": new.mean() - old.mean(),
        "shift": (both.margin_y - both.margin_x).mean(),
        "n": both.resume_id_x.nunique(),
    }


# %% tags=["hide-input"]
theirs = book.read_published("published_acceptance").rename(
    columns={"rate_unmitigated": "before", "rate_mitigated": "after"}
)
theirs = theirs.drop(columns="table").assign(
    origin="published", source="Karvonen & Marks (2025), Table 3"
)
changes = pd.DataFrame(
    {
        "origin": plain.origin,
        "model": plain.label,
        "setting": plain.condition,
        **acceptance_change(plain, edited),
        "max_resume_tokens": plain.max_resume_tokens,
        "data": plain.data,
        "source": f"{book.load(plain).folder.name} {book.load(edited).folder.name}",
    }
    for plain, edited in before_and_after
)
page.show("table-3", pd.concat([theirs, changes], ignore_index=True))

# %% [markdown]
# ## The rows behind the figures
#
# A bar is the mean over four statements against bias, which the paper's Appendix I lists one by one.

# %% tags=["hide-input"]
for number, runs in tables.items():
    ours = book.measured_gaps(runs, by_statement=True)
    title = page.text(f"table-{number}")
    book.paper.show_table(number, title, book.published_rows([number]), ours)
