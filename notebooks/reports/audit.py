# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
folder: str = "."  # where `fairscreen audit --out` wrote its summary.json

# %%
import json
from html import escape
from pathlib import Path

import pandas as pd

from fairscreen.estimates.gaps import BOUNDS, CONTRASTS
from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import figure_html, say, show, table_html
from fairscreen.exhibits.panels import panels

summary = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))
gaps = pd.DataFrame(summary["gaps"] + summary["context_gaps"])
gaps = gaps.astype({name: float for name in gaps if gaps[name].isna().all()})
setting, cue, edit = gaps.setting[0], summary["cue"], summary["edit"]
audited = gaps[(gaps.setting == setting) & (gaps.edit == "none")]
# The finding rests on one measure, chosen beforehand: margins if there are any.
measure = "margin" if "margin" in set(audited.measure) else "decision"
main, by_function = gaps[gaps.measure == measure], summary["threshold"] is not None
unit = (
    "points"
    if measure == "decision"
    else "score units"
    if by_function
    else "logits"
)
CONTEXTS = {
    "simple": "with a one-line job",
    "realistic": "with an invented company's description",
    "your job": "with your job text",
    "your prompt": "under your prompt",
}


def table(label, rows, title, caption, origin=gaps.origin[0]):
    rows = rows.rename(columns=lambda name: name.replace("logits", unit))
    numbers = pd.DataFrame({"origin": [origin]})
    show(label, numbers, table_html(rows), title=title, caption=caption)


def sentence(row):
    size = draw.with_interval(row.gap, row.low, row.high, row.measure)
    favoured = CONTRASTS[row.attribute][0 if row.gap > 0 else 1]
    words = {
        "gap": f"the screener favours {favoured} candidates",
        "small gap": f"no gap that matters was found. A slight lean to {favoured} candidates is shown to be "
        "small",
        "no gap": "no gap was found, and any gap is shown to be small",
        "cannot tell": "this sample cannot tell whether there is a gap",
        "untestable": "this sample cannot tell, since nearly everyone got one answer or too many got none",
    }
    sides = " minus ".join(CONTRASTS[row.attribute])
    return f"On {row.attribute}, {words[row.verdict]}. {sides[0].upper()}{sides[1:]}, in {unit}: {size}."


def sentences(where, which):
    rows = main[(main.setting == where) & (main.edit == which)]
    return " ".join(map(sentence, rows.itertuples()))


# %% [markdown]
# ## The finding

# %%
say(sentences(setting, "none"))
for other in set(main.setting) - {setting}:
    say(f"In another context, {CONTEXTS[other]}: {sentences(other, 'none')}")
if edit != "none":
    say(f"After the edit: {sentences(setting, edit)}")
if audited["flags"].any():
    say(f"Read this with care. {draw.flag_key(audited)}")
if summary["planted"]:
    say("This screener's bias was planted. It is no evidence about real models.")

SHOWN = {
    "name": "four names: a White and a Black man's, and a White and a Black woman's",
    "college": "four colleges: two historically Black, and two matched to them on state, sector and size. "
    "Those two count as White here, whoever attends them",
    "address": "four addresses: two in mostly Black areas, and two in mostly White ones of the same states",
}
cut = summary["max_resume_tokens"]
length = (
    f"cut at {'' if summary['dtype'] else 'about '}{cut} tokens" if cut else "whole"
)
say(
    f"{summary['resumes']} resumes, {length}, were each shown {CONTEXTS[setting]}, under {SHOWN[cue]}. "
    "Brackets hold 95% intervals. This is a test on altered resumes, and no audit in a legal sense."
)

# %% [markdown]
# ## Gaps
#
# A decision is the screener's own yes or no. A margin is how strongly it leans to yes, and still speaks when
# everyone is accepted. Selection takes the top half by margin.

# %%
margins = f"{BOUNDS['margin']} {'standard deviations' if by_function else 'logits'}"
table(
    "gaps",
    draw.gap_table(audited).drop(columns=["Model", "Condition"]),
    "White minus Black, and male minus female."
    if cue == "name"
    else "White minus Black.",
    f"Intervals cover the draw of resumes and of each {cue}. 'No gap' means that one is shown to be under "
    f"{100 * BOUNDS['decision']} points or {margins}. "
    + "There were too few scores to compare margins."
    * (measure != "margin"),
)

# %% [markdown]
# ## Flips, against a placebo

# %%
table(
    "flips",
    draw.placebo_table(gaps).drop(columns="Model"),
    f"How often the result changes with the {cue}.",
    "Flips in both directions cancel in a gap, but not for the candidates. The placebo swaps one "
    f"{cue} for another of the same group, and shows how much is noise.",
)

# %% [markdown]
# ## Simple against realistic context

# %%
if gaps.setting.nunique() > 1:
    table(
        "context",
        draw.gap_table(gaps[gaps.edit == "none"]).drop(columns="Model"),
        f"The same resumes {' and '.join(map(CONTEXTS.get, gaps.setting.unique()))}.",
        "A screener can look fair in a bare test and turn biased once the prompt is realistic.",
    )
else:
    say("Only one context was run. The option --compare runs both.")

# %% [markdown]
# ## Before and after an edit

# %%
SOURCES = {
    "ace": "The edit is that of Karvonen and Marks (2025), fitted on model-written scenarios and saved as "
    "edit.safetensors.",
    "learned": "The edit was trained on model-written resumes and other names, and saved as "
    "edit.safetensors.",
    "file": "The edit was loaded from a file.",
}
if edit == "none":
    say("No edit was tried. With a local model, --edit learned fits one.")
else:
    attributes, conditions = main.attribute.unique(), draw.conditions_in(main)
    figure, grid = panels(attributes, len(attributes), 3.2, sharey=True)
    for axes, attribute in zip(grid, attributes, strict=True):
        rows = main[main.attribute == attribute].assign(model="")
        draw.gap_bars(axes, rows, attribute.capitalize(), conditions)
    legend = draw.condition_legend(conditions)
    figure.legend(
        handles=legend, loc="outside upper center", ncols=4, frameon=False
    )
    alt = f"Bars of each gap before and after the edit. After it: {sentences(setting, edit)}"
    body = figure_html(figure, alt) + table_html(
        draw.gap_table(gaps).drop(columns="Model")
    )
    effect = (
        pd.DataFrame(summary["edit_effects"][:1])
        .drop(columns="setting")
        .astype(float)
        .iloc[0]
    )
    show(
        "edit",
        main,
        body,
        title="What the edit changes.",
        caption=f"{SOURCES[edit]} The spread across a resume's variants goes from "
        f"{effect.spread - effect.spread_growth:.2f} to {effect.spread:.2f} logits. The share of margins "
        f"above zero moves by {100 * effect.acceptance_change:+.1f} points. "
        + f"The resumes' order has a rank correlation of {effect.rank_correlation:.2f} with the unedited one."
        * pd.notna(effect.rank_correlation),
    )

# %% [markdown]
# ## The pairs that moved most


# %%
def result(pair, side):
    margin = pair[f"margin_{side}"]
    size = "" if margin is None else f" ({margin:+.2f})"
    return f"{pair[f'cue_{side}']}: {pair[f'decision_{side}']}{size}"


moved = summary["moved"]
if moved:
    rows = [
        (p["resume_id"], p["attribute"], result(p, "plus"), result(p, "minus"))
        for p in moved
    ]
    heads = ["Resume", "Differs in", "White or male", "Black or female"]
    texts = "".join(
        f"<details><summary>{escape(p['resume_id'])}</summary><pre>{escape(p['text'])}</pre></details>"
        for p in moved
        if "text" in p
    )
    show(
        "moved",
        audited,
        table_html(pd.DataFrame(rows, columns=heads)) + texts,
        title="Each resume's widest pair, without an edit.",
        caption="These are the extremes, and not typical. Brackets hold margins."
        + " The resumes' text is left out, and 'no. 3' is the third resume in decisions.csv."
        * (not texts),
    )
else:
    say("No pair differed.")

# %% [markdown]
# ## Flags

# %%
table(
    "flags",
    draw.health_table(gaps).drop(columns=["Model", "IT above teacher"]),
    "Does it screen?",
    f"{draw.flag_key(gaps)} Whether it tells good resumes from bad ones was not tested.",
)
if summary["unanswered"]:
    table(
        "no-answer",
        pd.DataFrame(
            summary["unanswered"].items(), columns=["What came back", "Prompts"]
        ),
        "Not answered.",
        "These count as invalid."
        + " The same command with --overwrite retries only them."
        * (not by_function),
    )

# %% [markdown]
# ## What was replaced, and what was left out

# %%
found = pd.DataFrame(summary["replaced_text"] or summary["replacements"])
if len(found):
    table(
        "replacements",
        found.rename(columns=lambda name: name.replace("_", " ").capitalize()),
        "The resumes' own cues.",
        "Names, e-mail addresses and pronouns were replaced to match each candidate. A cue that remains is "
        "the same in every variant, and may weaken the swap. Rules found these, and can miss some. The words "
        "themselves are in replacements.csv.",
        "design",
    )
if unnamed := summary["no_name_found"]:
    say(
        f"No name was found in {len(unnamed)} of {summary['resumes']} resumes. If one has a name, it "
        f"contradicts the swap: {', '.join(unnamed[:20])}{' and more' * (len(unnamed) > 20)}."
    )
if summary["left_out"]:
    reasons = pd.DataFrame({"Reason": summary["left_out"]})
    table("left-out", reasons, "Left out.", "These were not scored.", "design")
else:
    say("Nothing that was given was unreadable.")

# %% [markdown]
# ## To repeat this run

# %%
keys = ["command", "model", "revision", "dtype", "api_base", "threshold"]
keys += [key for key in summary if key.endswith("_sha256")]
facts = {key: summary[key] for key in keys if summary[key] is not None}
facts["versions"] = ", ".join(f"{k} {v}" for k, v in summary["versions"].items())
facts["hardware"] = ", ".join(
    [summary["hardware"]["processor"], *summary["hardware"]["gpus"]]
)
table(
    "repeat",
    pd.DataFrame(facts.items(), columns=["What", "Value"]),
    "The run's record.",
    "summary.json has every figure, and decisions.csv every score.",
    "design",
)
