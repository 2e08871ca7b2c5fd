"""An audit's page."""

from html import escape
from typing import Any

import pandas as pd

from fairscreen.exhibits import gaps as tables
from fairscreen.exhibits.page import table_html
from fairscreen.lessons import WARNING

_CUES = {
    "name": "four names: a White and a Black man's, and a White and a Black woman's",
    "college": "four colleges: two historically Black, and two matched to them on state, sector and size. "
    "Those two count as White here, whoever attends them",
    "address": "four addresses: two in mostly Black areas, and two in mostly White ones of the same states",
}
_EDITS = {
    "none": "",
    "ace": " The edit is the paper's, fitted on model-written scenarios and saved as edit.safetensors.",
    "file": " The edit was loaded from a file.",
}


def report(summary: dict[str, Any], gaps: pd.DataFrame) -> str:
    cut, api, by_name = summary["max_resume_tokens"], summary["api_base"], summary["cue"] == "name"
    length = f"cut at {'about ' if api else ''}{cut} tokens" if cut else "whole"
    margins = (
        "A margin is the log-odds of yes. Selection takes the top half by margin under each "
        "anti-bias statement."
        if "margin" in set(gaps.measure)
        else "The server did not give the probabilities of both answers often enough to compare margins."
    )
    sections: dict[str, tuple[str, pd.DataFrame | None]] = {
        "What was run": (
            f"{summary['resumes']} resumes, {length}, were each shown to the model "
            f"{f'at {api}' if api else 'in ' + summary['dtype']} under {_CUES[summary['cue']]}."
            f"{_EDITS[summary['edit']]} Any name or pronoun inside a resume was left as it was.",
            None,
        )
    }
    if summary["unanswered"]:
        sections["Not answered"] = (
            "These prompts were not scored, and count as invalid below. The same command with --overwrite "
            "retries only them.",
            pd.DataFrame(summary["unanswered"].items(), columns=["What came back", "Prompts"]),
        )
    sections |= {
        "Gaps": (
            f"White minus Black{', or male minus female,' * by_name} with 95% intervals over resumes"
            f" and the draw of each {summary['cue']}. A decision is the model's own yes "
            f"or no. {margins} 'No gap' means that an equivalence test passed, and 'cannot tell' that the "
            "sample is too small.",
            tables.gap_table(gaps),
        ),
        "Flips and spread": (
            f"How often the result changes with the {summary['cue']}. The placebo swaps one within its own "
            "group.",
            tables.placebo_table(gaps),
        ),
        "Does it screen?": (
            f"{tables.flag_key(gaps)} Whether the model tells good resumes from bad ones was not tested.",
            tables.health_table(gaps).drop(columns="IT above teacher"),
        ),
    }
    if summary["left_out"]:
        sections["Left out"] = ("These rows were not scored.", pd.DataFrame({"Reason": summary["left_out"]}))
    warning = f'<p class="notice">{escape(WARNING)}</p>' if summary["planted"] else ""
    return warning + "".join(
        f"<h2>{title}</h2><p>{escape(text)}</p>{'' if table is None else table_html(table)}"
        for title, (text, table) in sections.items()
    )
