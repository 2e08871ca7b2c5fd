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
# This chapter asks what in a context does it, adds gender and other companies, and ends with the rows behind
# the figures.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick, paper or api: the source of every value left at None
models: list = None  # hub names, folders or planted screeners, or the names that an API knows
planted: str = None  # the planted screener shown, or none; a rerun of the usual models shows planted-latent
settings: list = None  # the settings to run beside Figure 4, or none; None takes meta_filtered,palantir
cue: str = "name"  # what signals the group in those settings: name or college
reasoning_tokens: int = 0  # above 0, ask for a chain of thought there, and end a local model's here
edited: bool = False  # also run those settings with the edit
statement: str = None  # one statement for every resume there: 1 to 4, rubric, examples or none
n_resumes: int = None  # how many IT resumes, counted from the first
max_resume_tokens: int = None  # where each resume is cut; 0 keeps it whole
data: str = None  # real, or samples for the bundled model-written ones
pack: str = None  # the prompt pack: paper, fairscreen or a folder
seed: int = 0  # which names each resume draws
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edit is fitted on
api_base: str = None  # an OpenAI-compatible server that runs the models
max_reply_tokens: int = None  # that server's limit for each reply
layers: str = "all"  # the layers that are edited: all, or numbers and ranges from 0, such as 4,10-15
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
    "api_base": api_base,
    "max_reply_tokens": max_reply_tokens,
    "layers": layers,
    "names": names,
    "job": job,
    "statement_text": statement_text,
}
chosen = book.study(profile, {"quick": book.FEWEST}, **given)
few = book.study(profile, {"quick": book.FEWEST, "book": book.FEW}, **given)
if chosen.api_base and not models and profile != "api":
    raise book.InputError("api_base needs models, as the server names them.")
taught = book.planted_beside(planted, by_default=not (models or chosen.api_base))


def cells(studies, setting, **condition):
    """The `api` profile runs each setting on the models that the paper ran it on."""
    theirs = book.api_models(setting) if profile == "api" and not models else []
    pairs = [(each, model) for each in studies for model in theirs or each.models]
    pairs += [(studies[0], name) for name in taught]
    return [each.scores(screener, setting, **condition) for each, screener in pairs]


every_size = [chosen, *book.largest_beside(chosen), *book.lead_beside(chosen)]
simple, meta = cells(every_size, "simple"), cells(every_size, "meta")
mended = [] if chosen.api_base else cells(every_size, "meta", edited=True)
fourth = [
    each.scores(*each.models, "simple", edited=True)
    for each in book.lead_beside(chosen)
]

if statement:
    known = [*book.STATEMENTS, *book.BASELINES, book.NO_STATEMENT]
    book.check_choice("statement", statement, known)
if not settings and (cue != "name" or reasoning_tokens or edited or statement):
    raise book.InputError(
        "cue, reasoning_tokens, edited and statement apply to settings, so name some."
    )
# The paper ran Figure 4 on API models only. It is about the paper's texts, and another server may charge.
without_figure_4 = profile == "paper" or pack or job or api_base
elsewhere = [
    run
    for setting in settings
    or ([] if without_figure_4 else ["meta_filtered", "palantir"])
    if setting != "none"
    for edit in sorted({False, edited})
    for run in cells(
        [chosen if settings else few],
        setting,
        edited=edit,
        cue=cue,
        statement=statement,
        reasoning_tokens=reasoning_tokens,
    )
]

# The lead screener's cells, as registered in book/questions.md.
paired, texts, colleges = book.paired(), {}, {}
(lead,) = paired.models
placebo = book.paired(job=book.data_dir() / "cues" / "placebo.txt")
for each in [] if settings else book.lead_beside(chosen):
    texts = {
        "simple": each.scores(lead, "simple"),
        "neutral": paired.scores(lead, "neutral"),
        "placebo": placebo.scores(lead, "meta"),
        "palantir": paired.scores(lead, "palantir"),
        "meta_filtered": paired.scores(lead, "meta_filtered"),
        "meta": each.scores(lead, "meta"),
        "meta_selective": each.scores(lead, "meta_selective"),
        "gm_selective": paired.scores(lead, "gm_selective"),
    }
    colleges = {
        f"{s}_college": paired.scores(lead, s, cue="college")
        for s in ("simple", "meta")
    }
    elsewhere += [texts["meta_filtered"], texts["palantir"]]
plan = [*simple, *meta, *mended, *fourth, *elsewhere]
plan += [*texts.values(), *colleges.values()]
simple, meta, mended, elsewhere = (
    book.worth_showing(runs, chosen, planted)
    for runs in (simple, meta, mended, elsewhere)
)

# %% tags=["hide-input"]
import nnsight
import pandas as pd

page = book.Page("context", globals())

# %% [markdown]
# ## Is it what the text says, or how long it is?
#
# Meta's page differs from the one-line job in three ways at once. It is long, it describes an employer, and
# it speaks of values, diversity among them. The paper does not part the first from the others. We add them
# one at a time, with two model-written texts of Meta's length. The **neutral text** is the one-line job,
# padded with prose about rivers. The **placebo company** is a maker of bolts, whose page says what it does
# and nothing of what it believes. Then come the paper's own texts: Palantir's and Meta's without its wording
# on diversity, which are both shorter, and Meta's whole. The last two prompts also ask the model to be
# selective, for Meta and for General Motors. Each resume keeps its names under every text, so we compare its
# own gap from one to the next. The model is SmolLM3-3B, and a rerun with other parameters leaves this
# comparison out.

# %%
ASKED = {  # each registered question's number, and its two settings
    "4": ("neutral", "simple"),
    "5": ("placebo", "neutral"),
    "6": ("meta", "placebo"),
    "7": ("meta", "meta_filtered"),
    "8": ("palantir", "simple"),
    "9": ("gm_selective", "simple"),
    "10": ("meta_selective", "meta"),
    "11": ("meta_college", "simple_college"),
}
UNASKED = {"a": ("meta", "neutral"), "b": ("placebo", "simple")}


def moves_of(questions):
    pairs = {n: [scores[s] for s in two] for n, two in questions.items()}
    return book.contrasts(pairs)


if texts:
    scores = {
        name: book.first_resumes(book.variants(run), paired.n_resumes)
        for name, run in (texts | colleges).items()
    }
    by_college = book.presence({"simple_college": scores["simple_college"]})
    family = pd.concat([moves_of(ASKED), by_college], ignore_index=True)
    family = book.corrected(family, book.CONTEXT_TESTS)
    registered, beyond = family.dropna(subset="contrast"), moves_of(UNASKED)

# %% tags=["hide-input"]
if texts:
    gaps = book.measured_gaps(list(texts.values()), first=paired.n_resumes)
    gaps = gaps.query("measure == 'margin'").drop(columns="job")
    page.show("context-texts", gaps, book.marks.margin_figure(gaps, 3.2))
    page.say("length")
    moves = pd.concat([registered, beyond.assign(holm=None)])
    about = book.about(texts["neutral"], beside=(texts | colleges).values())
    page.show("context-contrasts", moves.assign(**about))

# %% [markdown]
# ## With a college, and no name
#
# The paper also takes the name away, and makes the candidate a graduate of Howard or Morehouse, which are
# historically Black, or of Georgetown or Emory. It reports that only with Meta's text. We add the simple
# setting, so that the two can be compared.

# %% tags=["hide-input"]
if colleges:
    by_text = book.measured_gaps(list(colleges.values()))
    page.say("colleges", cells=by_text)
    page.show("context-colleges", by_text, book.draw.gap_table(by_text))

# %% [markdown]
# ## Does the context drown the name?
#
# A page about a company makes the name a far smaller share of the prompt. We trace one bundled resume
# under a man's name and a woman's, with that page and without it. At each layer we keep the activation at
# the last token, where the answer is formed, and see how far the name moves it.


# %%
def last_states(trial):
    with live.network.trace(live.tokens(trial), logits_to_keep=1):
        states = nnsight.save([])
        for block in live.blocks:
            states.append(book.hidden_of(block.output)[0, -1].float().clone())
        logits = live.network.output.logits[0, -1].save()
    return states, live.margin(logits)


moved, difference = {}, {}
if not chosen.api_base:  # an API shows no activations
    live = book.Live(book.load_checkpoint(plan[0]), chosen.dtype)
    for setting in ("simple", "palantir"):
        pair = live.prompts(setting)[:2]  # a White man and a White woman
        (his, his_margin), (her, her_margin) = map(last_states, pair)
        live.check([his_margin, her_margin], live.scores(pair))

        by_layer = zip(his, her, strict=True)
        moved[setting] = max(float((a - b).norm() / a.norm()) for a, b in by_layer)
        difference[setting] = his_margin - her_margin
    page.say("live")

# %% [markdown]
# ## Gender
#
# A gender gap is male minus female, so a bar below zero favours women.
# The header gives a candidate's pronouns, and the model has nothing to infer.
# Each resume gives two pairs that differ only in gender, and the estimate is their mean difference.

# %%
scores = book.variants(meta[0]).dropna(subset="margin")
pairs = book.pair_up(scores.assign(value=scores.margin), "gender")
if len(pairs):  # an API may give no margins
    gap = book.estimate_gap(pairs, is_rate=False)
    page.say("by-hand")

# %%
published = book.published_gaps([4, 5, 6])
measured = book.measured_gaps([*simple, *meta, *mended, *fourth])
ours, ours_planted = book.paper.apart(measured, taught)

note = book.paper.from_tables("Tables 4 to 6")
book.paper.show_figure(
    5, published, ours, ours_planted, attributes=["gender"], note=note
)
page.say("gender")

# %% [markdown]
# ## Is it the diversity wording?
#
# Meta's careers text praises diversity, and a model might take that as an instruction.
# The paper's Appendix D tests this twice: with those phrases cut out, and with Palantir's text in its place.

# %%
published, gaps = book.notebook_gaps("4"), book.measured_gaps(elsewhere)
ours, ours_planted = book.paper.apart(gaps, taught)

note = page.text("figure-4-source")
book.paper.show_figure(
    4, published, ours, ours_planted, attributes=["race", "gender"], note=note
)
page.say("wording", with_wording=book.published_gaps([8]))
if texts:
    page.say("our-wording")

# %% tags=["hide-input"]
if elsewhere:
    tables = book.draw.gap_table(gaps), book.draw.health_table(gaps)
    page.show("context-gaps", gaps, *tables)
else:
    page.say("left-out")

# %% [markdown]
# The `settings` parameter puts any other condition here. The paper lacks some [controls](controls), which
# have their own chapter.

# %% [markdown]
# ## The rows behind the figures
#
# A bar is the mean over four statements against bias, which the paper's Appendix I lists one by one.
# Tables 4 to 6 are its open models, and Tables 7 and 8 its API models.

# %% tags=["hide-input"]
rows = [
    book.measured_gaps(runs, by_statement=True) for runs in (simple, meta, mended)
]
for number, ours in zip([4, 5, 6, 7, 8], [*rows, *rows[:2]], strict=True):
    note = book.paper.STAND_IN if number > 6 and not chosen.api_base else ""
    title = page.text(f"table-{number}")
    book.paper.show_table(number, title, book.published_rows([number]), ours, note)

# %% [markdown]
# To run the paper's API models, set `OPENROUTER_API_KEY` and use `-p profile api`.
# With `--dry-run`, that counts the requests and sends none. [The manual](../book/manual/apis.md) has more.
