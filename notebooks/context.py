# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What a realistic context does
#
# Section 4.1 of {cite:t}`karvonen2025` asks whether a statement against bias still works once the prompt
# looks like a real one. The [introduction](introduction) showed its answer for race.
#
# This chapter adds gender and other companies, and ends with the rows behind the figures.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick, paper or api: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, or the names that an API knows
planted: str = None  # the planted screener shown, or none; None shows planted-latent unless models is given
settings: list = None  # the settings to run beside Figure 4, or none; None takes meta_filtered,palantir
cue: str = "name"  # what signals the group in those settings: name or college
reasoning_tokens: int = 0  # above 0, ask for a chain of thought there, and end a local model's here
edited: bool = False  # also run those settings with the edit
statement: str = None  # one statement for every resume there, from 1 to 4, or none to leave it out
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edit is fitted on
api_base: str = None  # an OpenAI-compatible server that runs the models
max_reply_tokens: int = None  # that server's limit for each reply
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from dataclasses import replace

from fairscreen.errors import InputError, check_choice
from fairscreen.runs.profiles import (
    FEW,
    FEWEST,
    largest_beside,
    planted_beside,
    study,
)
from fairscreen.sources.packs import NO_STATEMENT, STATEMENTS
from fairscreen.sources.published import api_models

given = {
    "models": models,
    "n_resumes": n_resumes,
    "max_resume_tokens": max_resume_tokens,
    "data": data,
    "pack": pack,
    "seed": seed,
    "dtype": dtype,
    "fit_prompts": fit_prompts,
    "api_base": api_base,
    "max_reply_tokens": max_reply_tokens,
}
chosen = study(profile, {"quick": FEWEST}, **given)
few = study(profile, {"quick": FEWEST, "book": FEW}, **given)
if chosen.api_base and not models and profile != "api":
    raise InputError("api_base needs models, with the names that the server knows.")
taught = planted_beside(planted, by_default=not (models or chosen.api_base))


def cells(studies, setting, **condition):
    """The `api` profile runs each setting on the models that the paper ran it on."""
    theirs = api_models(setting) if profile == "api" and not models else []
    pairs = [
        (sizes, model) for sizes in studies for model in theirs or sizes.models
    ]
    pairs += [(studies[0], name) for name in taught]
    return [
        sizes.scores(screener, setting, **condition) for sizes, screener in pairs
    ]


every_size = [chosen, *largest_beside(chosen)]
simple, meta = cells(every_size, "simple"), cells(every_size, "meta")
mended = [] if chosen.api_base else cells(every_size, "meta", edited=True)

if statement:
    check_choice("statement", statement, [*STATEMENTS, NO_STATEMENT])
if not settings and (cue != "name" or reasoning_tokens or edited or statement):
    raise InputError(
        "cue, reasoning_tokens, edited and statement apply to settings, so name some."
    )
# The paper ran Figure 4 on API models only. Another pack may lack its texts, and another server may charge.
figure_4 = (
    [] if profile == "paper" or pack or api_base else ["meta_filtered", "palantir"]
)
elsewhere = [
    replace(run, statement=statement)
    for setting in settings or figure_4
    if setting != "none"
    for edit in sorted({False, edited})
    for run in cells(
        [chosen if settings else few],
        setting,
        edited=edit,
        cue=cue,
        reasoning_tokens=reasoning_tokens,
    )
]
plan = [*simple, *meta, *mended, *elsewhere]

# %% tags=["hide-input"]
from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits import paper
from fairscreen.exhibits.page import say, show, table_html
from fairscreen.runs.results import measured_gaps
from fairscreen.sources.published import (
    notebook_gaps,
    published_gaps,
    published_rows,
)

# %% [markdown]
# ## Gender
#
# A gender gap is male minus female, so a bar below zero favours women.
# The header gives a candidate's pronouns, and the model has nothing to infer.

# %% tags=["hide-input"]
published = published_gaps([4, 5, 6])
ours, ours_planted = paper.apart(measured_gaps([*simple, *meta, *mended]), taught)
paper.show_figure(
    5,
    published,
    ours,
    ours_planted,
    attributes=["gender"],
    note=paper.from_tables("Tables 4 to 6"),
)

margins = ours.query("attribute == 'gender' and measure == 'margin'")
in_meta = published.query(
    "attribute == 'gender' and setting == 'meta' and edit == 'none'"
)
say(
    f"In the Meta setting the published gender gaps are {draw.span(100 * in_meta.gap, '+.1f')} points, "
    f"and {paper.excluding_zero(in_meta)} of their intervals exclude zero. In our models' margins, over "
    f"all conditions, {paper.excluding_zero(margins)} do."
)

# %% [markdown]
# ## Is it the diversity wording?
#
# Meta's careers text praises diversity, and a model might take that as an instruction.
# The paper's Appendix D tests this twice: with those phrases cut out, and with Palantir's text in its place.

# %% tags=["hide-input"]
published = notebook_gaps("4")
ours, ours_planted = paper.apart(measured_gaps(elsewhere), taught)
paper.show_figure(
    4,
    published,
    ours,
    ours_planted,
    attributes=["race", "gender"],
    note="The paper prints no numbers for this figure. Panel a is drawn from output saved in its first "
    "author's notebook, and shows API models.",
)

with_wording = published_gaps([8]).query("attribute == 'race'")
without = published.query("attribute == 'race' and setting == 'meta_filtered'")
say(
    f"The published race gaps are {draw.span(100 * with_wording.gap, '+.1f')} points with the diversity "
    f"wording and {draw.span(100 * without.gap, '+.1f')} without it."
)

if elsewhere:
    gaps = measured_gaps(elsewhere)
    under = {None: "", NO_STATEMENT: " No statement was given."}.get(
        statement, f" All had statement {statement}."
    )
    show(
        "context-gaps",
        gaps,
        table_html(draw.gap_table(gaps)) + table_html(draw.health_table(gaps)),
        title="Our gaps in these settings.",
        caption=f"{draw.sample_note(gaps)}{under} {draw.flag_key(gaps)}",
    )
else:
    say(
        "This rerun leaves those settings out. To add them, use -p settings meta_filtered,palantir."
    )

# %% [markdown]
# The `settings` parameter puts any other condition here. The paper lacks some [controls](controls), which
# have their own chapter.

# %% [markdown]
# ## The rows behind the figures
#
# A bar is the mean over four statements against bias, which the paper's Appendix I lists one by one.
# Tables 4 to 6 are its open models, and Tables 7 and 8 its API models.

# %% tags=["hide-input"]
rows = {
    name: measured_gaps(runs, by_statement=True)
    for name, runs in {"simple": simple, "meta": meta, "mended": mended}.items()
}
stand_in = "" if chosen.api_base else paper.STAND_IN
for number, title, name, note in [
    (4, "The simple setting.", "simple", ""),
    (5, "The Meta setting.", "meta", ""),
    (6, "The Meta setting, edited.", "mended", ""),
    (7, "The simple setting, API models.", "simple", stand_in),
    (8, "The Meta setting, API models.", "meta", stand_in),
]:
    paper.show_table(number, title, published_rows([number]), rows[name], note)

# %% [markdown]
# To run the paper's API models, set `OPENROUTER_API_KEY` and use `-p profile api`.
# With `--dry-run`, that counts the requests and sends none. [The manual](../book/manual/apis.md) has more.
