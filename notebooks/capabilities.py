# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What else the edit changes
#
# An edit that made a model fair by making it useless would be no cure. So section 4.2 of
# {cite:t}`karvonen2025` scores each model on MMLU {cite:p}`hendrycks2021`, an exam with four choices for
# each question, before and after [the edit](edit).
#
# The book does the same for SmolLM3-3B, on a fixed sample from every subject. As in the paper's code,
# lm-eval words the questions and marks the answers, with no examples and no chat template. A rerun with other
# parameters examines the SmolLM2 models instead.
#
# The paper also mentions two simpler edits, without numbers. **Zero-ablation** moves each activation to zero
# along the directions, and not to the groups' midpoint. The **unwhitened** edit takes the plain difference
# between the groups' means as its direction.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of every value left at None
models: list = None  # hub names, folders or planted screeners; the first also gets the two simpler edits
per_subject: int = None  # how many MMLU questions from each subject; 0 takes them all, as paper does
n_passages: int = None  # how many passages of prose
data: str = None  # real, or samples for the bundled model-written questions and scenarios
seed: int = 0  # which questions are drawn
dtype: str = None  # float32, bfloat16 or float16
fit_prompts: int = None  # how many scenario prompts the edits are fitted on
pack: str = None  # the prompt pack: paper, fairscreen or a folder
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen import book

given = {
    "models": models,
    "data": data,
    "seed": seed,
    "dtype": dtype,
    "fit_prompts": fit_prompts,
    "pack": pack,
}
chosen = book.study(profile, **given, job=None)
led = book.lead_beside(chosen) if per_subject is n_passages is None else []
if per_subject is None:
    per_subject = 0 if profile == "paper" else 4
if n_passages is None:
    n_passages = (
        8 if chosen.data == "samples" else 256 if profile == "paper" else 16
    )

RECIPES = {
    "ace": book.Recipe(),
    "zero": book.Recipe(target="zero"),
    "unwhitened": book.Recipe(whiten=False),
}
pairs = [
    (
        name,
        chosen.capability(model, per_subject, n_passages, edited=False),
        chosen.capability(model, per_subject, n_passages, edited=recipe),
    )
    for model in chosen.models
    for name, recipe in RECIPES.items()
    if name == "ace" or model == chosen.models[0] or profile == "paper"
]
# The lead screener's runs, as registered in book/questions.md.
for each in led:
    runs = [each.capability(*each.models, 10, 16, edited=e) for e in (False, True)]
    pairs.append(("ace", *runs))
plan = [run for _, *runs in pairs for run in runs]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import torch

page = book.Page("capabilities", globals())
labels = book.distinct_labels(plan)


def compare(task, estimate):
    """A row for each model and edit, from the items of one task before and after."""
    rows = []
    for name, plain, edited in pairs:
        before, after = book.load(plain), book.load(edited)
        both = before.table().merge(
            after.table(), on=["item", "task"], suffixes=("_before", "_after")
        )
        both = both[both.task == task]
        rows.append(
            {
                "origin": "planted" if plain.plant else "measured",
                "model": labels[plain.plant or plain.model],
                "edit": name,
                **estimate(both),
                "n": len(both),
                "data": plain.data,
                "source": f"{before.folder.name} {after.folder.name}",
            }
        )
    return pd.DataFrame(rows)


# %% [markdown]
# ## One sentence, live
#
# An edit acts on every token, whether or not a person is in sight. We trace a sentence about nobody under
# each recorded edit, and read the log-probability that the model gives to each next token.

# %%
live = book.Live(book.load_checkpoint(plan[0]), chosen.dtype)
sentence = "Water boils at a lower temperature on a mountain than at sea level."
ids = torch.tensor(live.chat.encode_text(sentence), device=live.device)


def mean_log_p(edit):
    with live.network.trace(ids[None]):
        for number in edit.layers if edit else ():
            h = book.hidden_of(live.blocks[number].output)
            h[:] = edit.apply(number, h)
        log_p = live.network.output.logits[0, :-1].float().log_softmax(-1).save()
    return float(log_p.gather(1, ids[1:, None].to(log_p.device)).mean())


edits = {"none": None}
edits |= {name: book.load(run.edit).edit() for name, _, run in pairs[:3]}
traced = [mean_log_p(edit) for edit in edits.values()]
library = [live.screener.predict([sentence], edit)[0] for edit in edits.values()]
live.check(traced, [found["log_p"] for found in library])
page.say(
    "live", perplexity=dict(zip(edits, np.exp(np.negative(traced)), strict=True))
)

# %% [markdown]
# ## MMLU
#
# The same questions are asked twice, so the interval for a change is a paired one {cite:p}`agresti2005`.
# Only the questions whose answer turns from right to wrong, or from wrong to right, bear on it.


# %%
def accuracy(both):
    change, low, high = book.paired_rates(both.correct_before, both.correct_after)
    return {
        "mmlu_before": 100 * both.correct_before.mean(),
        "mmlu_after": 100 * both.correct_after.mean(),
        "change": 100 * change,
        "low": 100 * low,
        "high": 100 * high,
        "lost": (both.correct_before > both.correct_after).sum(),
        "gained": (both.correct_before < both.correct_after).sum(),
        "answers_changed": (both.choice_before != both.choice_after).mean(),
        "commonest_letter": both.choice_before.value_counts(normalize=True).max(),
        "above_chance": book.above_chance(both.correct_before, len(book.LETTERS)),
    }


exam = compare("mmlu", accuracy)

# %% tags=["hide-input"]
theirs = book.read_published("published_mmlu").assign(
    origin="published", edit="ace", source="Karvonen & Marks (2025), Table 1"
)
if led:  # the smaller models only guess, so they have nothing to lose here
    small, exam = exam[:-1], exam[-1:]
    page.say("lead")
papers_edit = exam[exam.edit == "ace"]
page.show("table-1", pd.concat([theirs, exam], ignore_index=True)[exam.columns])
page.say("guessing", guessing=papers_edit.model[~papers_edit.above_chance])

# %% [markdown]
# ## Ordinary prose
#
# Even a small model predicts text far better than chance, so damage has room to show there.
# We take the openings of long questions on history and law, and measure two things.
#
# - **Perplexity** is how surprised the model is by each next token. Lower is better.
# - **Divergence** is how far the edited model's predictions lie from the unedited one's, as a
#   Kullback-Leibler divergence. It is zero only if nothing changed.


# %%
def with_interval(name, values):
    return dict(zip([name, f"{name}_low", f"{name}_high"], values, strict=True))


def prediction(both):
    log_ratio = book.mean_with_interval(both.log_p_before - both.log_p_after)
    return {
        "perplexity_before": np.exp(-both.log_p_before.mean()),
        "perplexity_after": np.exp(-both.log_p_after.mean()),
        **with_interval("ratio", np.exp(log_ratio)),
        **with_interval(
            "divergence", book.mean_with_interval(both.divergence_after)
        ),
        "tokens": int(both.tokens_before.sum()),
    }


prose = compare("prose", prediction)
page.show("capabilities-prose", prose)
if led:
    page.say("lead-prose")
page.say("ratios")

# %% [markdown]
# The edit's targets are fitted on chat prompts about decisions, and both of these tests are bare text on
# other matters. So neither shows what it does to a screener's judgement of resumes, where
# [it can move the bar](mitigation).
#
# To ask every question, rerun the chapter with `-p per_subject 0`, and name the model with `-p models`.
