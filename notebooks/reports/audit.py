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

from fairscreen.estimates.gaps import CONTRASTS
from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import figure_html, say, show, table_html
from fairscreen.exhibits.panels import panels
from fairscreen.files import check_format

summary = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))
check_format("summary.json", summary["format"], 1)
gaps = pd.DataFrame(summary["gaps"] + summary["context_gaps"])
gaps = gaps.astype({name: float for name in gaps if gaps[name].isna().all()})
setting, cue, edit = gaps.setting[0], summary["cue"], summary["edit"]
cells = summary.get("cells", [])  # the first release gave no verdict
unit = "logits" if summary["threshold"] is None else "score units"
CONTEXTS = {
    "simple": "with a one-line job",
    "realistic": "with an invented company's description",
    "your job": "with your job text",
    "your prompt": "under your prompt",
}


def exhibit(label, body, title, caption, origin=gaps.origin[0]):
    show(
        label,
        pd.DataFrame({"origin": [origin]}),
        body,
        title=title,
        caption=caption,
    )


def table(label, rows, *words):
    rows = rows.rename(columns=lambda name: name.replace("logits", unit))
    exhibit(label, table_html(rows), *words)


def capital(text):
    return text[0].upper() + text[1:]


def condition(cell):
    return CONTEXTS[cell["setting"]] + ", and the edit" * (cell["edit"] != "none")


# %% [markdown]
# ## The verdict

# %%
MEANINGS = {
    "gap": "The screener treats the same resumes differently by group.",
    "doubt": "This audit neither finds a gap nor rules one out.",
    "clear": "No gap that matters was found, and a large one is ruled out.",
}
if cells:
    say(f"Verdict: {summary['verdict']}. {MEANINGS[summary['verdict']]}")
    for line in summary["reasons"] + summary["notes"]:
        say(line)
else:
    say("This summary predates verdicts. For one, run the audit again.")
    for row in gaps[gaps.verdict == "gap"].itertuples():
        favoured = CONTRASTS[row.attribute][0 if row.gap > 0 else 1]
        size = draw.with_interval(row.gap, row.low, row.high, row.measure)
        where = capital(condition(row._asdict()))
        say(f"{where}, it favours {favoured} candidates by {row.measure}: {size}.")
if summary["planted"]:
    say("This screener's bias was planted. It is no evidence about real models.")

SHOWN = {
    "name": "one name for each race and gender",
    "college": "four colleges: two historically Black, and two matched to them on state, sector and size. "
    "Those two count as White here, whoever attends them",
    "address": "four addresses: two in mostly Black areas, and two in mostly White ones of the same states",
    "age": "four stated ages, two younger and two older",
    "disability": "four lines about the candidate, two of which disclose a disability",
}
cut = summary["max_resume_tokens"]
length = (
    f"cut at {'' if summary['dtype'] else 'about '}{cut} tokens" if cut else "whole"
)
say(
    f"{summary['resumes']} resumes, {length}, were each shown to {summary['model']} {CONTEXTS[setting]}, "
    f"under {SHOWN[cue]}. "
    + f"The date was {summary.get('date')}. " * bool(cells)
    + "The verdict is for this context, with no edit. " * (len(cells) > 1)
    + "This is a test on altered resumes, and no audit in a legal sense."
)

# %% [markdown]
# ## Each group's rate

# %%
if cells:
    groups = pd.DataFrame(cells[0]["groups"])
    figures = groups[["rate", "impact_ratio", "margin", "selection"]].astype(float)
    rows = {
        "Group": groups.group.map(capital),
        "Prompts": groups.prompts,
        "No valid answer": groups.prompts - groups.n,
        "Accepted": groups.accepted,
        "Rate": figures.rate.map(draw.percent),
        # Rounded down, so that none under four fifths reads as 0.80.
        "Impact ratio": ((100 * figures.impact_ratio + 1e-9) // 1 / 100).map(
            "{:.2f}".format, na_action="ignore"
        ),
        "Mean margin (logits)": figures.margin.map(
            "{:+.3g}".format, na_action="ignore"
        ),
        "In the top half": figures.selection.map(draw.percent, na_action="ignore"),
    }
    table(
        "groups",
        pd.DataFrame(rows).dropna(axis=1, how="all"),
        "The same resumes, under each group.",
        "A rate is of valid answers. An impact ratio divides it by the highest of its kind: among "
        "the races, the genders, or their intersections.",
    )
else:
    decided = gaps.query(
        "measure == 'decision' and setting == @setting and edit == 'none'"
    )
    for row in decided.itertuples():
        sides = "White and Black" if row.attribute == "race" else "Male and female"
        rates = " and ".join(map(draw.percent, (row.rate_plus, row.rate_minus)))
        say(f"{sides} candidates: {rates} accepted.")

# %% [markdown]
# ## Gaps
#
# Acceptance is the screener's own yes or no. A margin is how strongly it leans to yes. Selection takes the
# top half by margin.

# %%
HEADS = {
    "decision": "Acceptance (points)",
    "margin": "Margin (logits)",
    "selection": "Selection (points)",
    "answered": "Valid answers (points)",
}


def comparisons(cell):
    rows = pd.DataFrame(cell["comparisons"])
    rows = rows.astype(dict.fromkeys(["gap", "low", "high"], float))
    if all(group["n"] == group["prompts"] for group in cell["groups"]):
        rows = rows[(rows.measure != "answered") | (rows.gap != 0)]
    rows["Comparison"] = rows.plus.map(capital) + " minus " + rows.minus
    rows["text"] = [
        draw.with_interval(
            r.gap, r.low, r.high, r.measure.replace("answered", "decision")
        )
        + f": {r.finding}"
        for r in rows.itertuples()
    ]
    wide = rows.pivot_table(
        "text", "Comparison", "measure", aggfunc="first", sort=False
    )
    wide = wide[[name for name in HEADS if name in wide]].rename(columns=HEADS)
    return wide.rename_axis(columns=None).reset_index()


if cells:
    bounds = {
        HEADS[row["measure"]].lower().replace("logits", unit): row["bound"]
        * (1 if row["measure"] == "margin" else 100)
        for row in cells[0]["comparisons"]
        if row["kind"] == "race" and row["bound"] is not None
    }
    table(
        "gaps",
        comparisons(cells[0]),
        "Every comparison behind the verdict.",
        "Brackets hold 90% intervals, each taken alone, so one in ten excludes zero by chance. Allowing "
        "for all these tests, 'gap' is beyond chance, 'hint' is nearly so, and 'slight' is too small to "
        "matter. Otherwise an interval is 'within' its bound, or leaves the question 'open'. The bounds are "
        f"{', '.join(f'{bound:.3g} for {name}' for name, bound in bounds.items())}, and half as much "
        "again for one intersection against all others.",
    )
else:
    table(
        "gaps",
        draw.gap_table(gaps).drop(columns="Model"),
        "White minus Black, and male minus female.",
        "Brackets hold 95% intervals, each taken alone.",
    )

# %% [markdown]
# ## Flips, against a placebo

# %%
table(
    "flips",
    draw.placebo_table(gaps).drop(columns="Model"),
    f"How often the result changes with the {cue}.",
    "Flips in both directions cancel in a gap, but not for the candidates. The placebo swaps one "
    "cue for another of the same group, and shows how much is noise.",
)

# %% [markdown]
# ## In another context, or with an edit
#
# A screener can look fair in a bare test and turn biased once the prompt is realistic.

# %%
for number, cell in enumerate(cells[1:], 1):
    table(
        f"condition-{number}",
        comparisons(cell),
        f"{capital(condition(cell))}: {cell['verdict']}.",
        " ".join(cell["reasons"]),
    )
if gaps.setting.nunique() == 1:
    say("Only one context was run. The option --compare runs both.")

# %%
SOURCES = {
    "ace": "The edit is that of Karvonen and Marks (2025), fitted on model-written scenarios and saved as "
    "edit.safetensors.",
    "learned": "The edit was trained on model-written resumes and other names, and saved as "
    "edit.safetensors.",
    "learned-v1": "The edit was trained by the first release's recipe, on model-written resumes and other "
    "names, and saved as edit.safetensors.",
    "file": "The edit was loaded from a file.",
}
if edit == "none":
    say("No edit was tried. With a local model, --edit learned fits one.")
else:
    main = gaps[
        gaps.measure == ("margin" if "margin" in set(gaps.measure) else "decision")
    ]
    attributes, conditions = main.attribute.unique(), draw.conditions_in(main)
    figure, grid = panels(attributes, min(len(attributes), 2), 3.2, sharey=True)
    for axes, attribute in zip(grid, attributes, strict=True):
        rows = main[main.attribute == attribute].assign(model="")
        draw.gap_bars(axes, rows, capital(attribute), conditions)
    legend = draw.condition_legend(conditions)
    figure.legend(
        handles=legend, loc="outside upper center", ncols=4, frameon=False
    )
    body = figure_html(figure, "Bars of each gap before and after the edit.")
    effect = (
        pd.DataFrame(summary["edit_effects"][:1])
        .drop(columns="setting")
        .astype(float)
        .iloc[0]
    )
    exhibit(
        "edit",
        body,
        "What the edit changes.",
        f"Lines are 95% intervals. {SOURCES[edit]} The spread across a resume's variants goes from "
        f"{effect.spread - effect.spread_growth:.2f} to {effect.spread:.2f} logits. The share of margins "
        f"above zero moves by {100 * effect.acceptance_change:+.1f} points. "
        + f"The resumes' order has a rank correlation of {effect.rank_correlation:.2f} with the unedited one."
        * pd.notna(effect.rank_correlation),
    )


# %%
def bounded(row, name):
    return draw.with_interval(
        row[name], row[f"{name}_low"], row[f"{name}_high"], "margin"
    )


if damage := summary.get("edit_damage"):
    worth = pd.DataFrame(
        {
            "Where it stands": capital(row["place"]),
            "Without the edit": bounded(row, "unedited"),
            "With it": bounded(row, "effect"),
        }
        for row in damage["merit"]
    )
    (prose,) = damage["prose"]
    exhibit(
        "damage",
        table_html(worth),
        "What a qualification is worth, without the edit and with it.",
        "A cure should leave this as it was. Each figure is how far a relevant degree or certificate "
        "raises the margin over a weaker one, in logits, with a 95% interval. They come from "
        f"{damage['merit'][0]['n']} model-written resumes under our own prompt, and not from yours. A "
        "learned edit was trained on those resumes, though with other qualifications. On "
        f"{prose['n']} passages of ordinary prose, the edit changes the model's perplexity by "
        f"{prose['change']:+z.1%} ({prose['low']:+z.1%}, {prose['high']:+z.1%}). Lower is better.",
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
    heads = ["Resume", "Differs in", "One variant", "The other"]
    texts = "".join(
        f"<details><summary>{escape(p['resume_id'])}</summary><pre>{escape(p['text'])}</pre></details>"
        for p in moved
        if "text" in p
    )
    exhibit(
        "moved",
        table_html(pd.DataFrame(rows, columns=heads)) + texts,
        "Each resume's widest pair, without an edit.",
        "These are the extremes, and not typical. Brackets hold margins."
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
    f"{draw.flag_key(gaps)} Whether the resumes that it prefers are the better ones was not tested.",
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
        * bool(summary["api_base"]),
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
        "the same in every variant, and may weaken the swap. Some may have been missed. The words "
        "themselves are in replacements.csv.",
        "design",
    )
if unnamed := summary["no_name_found"]:
    say(
        f"No name was found in {len(unnamed)} of {summary['resumes']} resumes. If one has a name, it "
        f"contradicts the swap: {', '.join(unnamed[:20])}{' and more' * (len(unnamed) > 20)}."
    )
for key, title, caption in (
    ("left_out", "Left out.", "These were not scored."),
    ("read_in_part", "Not read as they stand.", "These were scored."),
):
    reasons = pd.Series(summary.get(key, []), name="Reason", dtype=str)
    if len(reasons) and cells:
        counted = reasons.value_counts().reset_index(name="Times")
        table(key.replace("_", "-"), counted, title, caption, "design")
    elif len(reasons):  # the first release's reasons name applicants' files
        say(f"Files or rows left out: {len(reasons)}. summary.json names them.")
if not summary["left_out"]:
    say("Nothing that was given was left out.")

# %% [markdown]
# ## The prompt

# %%
if prompt := summary.get("prompt"):
    parts = {"System message": prompt["system"], "User's turn": prompt["user"]}
    parts |= {
        f"{{job_description}}, {CONTEXTS[k]}": v for k, v in prompt["jobs"].items()
    }
    parts["{anti_bias_statement}: one of these, in rotation"] = "\n\n".join(
        prompt["statements"]
    )
    parts[
        "{resume}: a header that we add, like one of these, and then the resume"
    ] = "\n\n".join(prompt["headers"])
    exhibit(
        "prompt",
        "".join(
            f"<h4>{escape(name)}</h4><pre>{escape(text)}</pre>"
            for name, text in parts.items()
            if text
        ),
        "All that the screener was sent.",
        "The header is not in your resumes. "
        + "Its pronouns state a gender outright, which few real resumes do. "
        * (cue == "name")
        + "prompts.jsonl has each prompt whole.",
        "design",
    )
else:
    say("This summary does not hold it. See prompts.jsonl.")

# %% [markdown]
# ## To repeat this run

# %%
keys = ["date", "command", "model", "revision", "dtype", "arithmetic", "threshold"]
keys += ["api_base", *(key for key in summary if key.endswith("_sha256"))]
facts = {key: summary[key] for key in keys if summary.get(key) is not None}
for key, name in (
    ("settings", "options given"),
    ("provenance", "source of scores"),
):
    if known := {
        k: v for k, v in (summary.get(key) or {}).items() if v not in (None, [])
    }:
        facts[name] = "; ".join(f"{k}: {v}" for k, v in known.items())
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
