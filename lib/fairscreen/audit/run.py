"""Run the name-swap study on a user's resumes and model, and write a report."""

import json
import sys
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from fairscreen.errors import InputError, check_at_least, check_choice, nearest
from fairscreen.estimates.gaps import estimate_gaps
from fairscreen.exhibits import gaps as tables
from fairscreen.exhibits.page import table_html, write_csv, write_page
from fairscreen.files import atomic, data_dir, file_digest, write_json
from fairscreen.lessons import WARNING
from fairscreen.runs.planted import find_screener
from fairscreen.runs.store import environment
from fairscreen.scores.cluster import Cluster
from fairscreen.scores.progress import duration
from fairscreen.scores.recipe import Recipe
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import read_wording
from fairscreen.sources.resumes import read_resumes
from fairscreen.sources.scenarios import read_scenarios
from fairscreen.trials import Trial, resume_trials, scenario_trials

FORMAT = 1
FIT_PROMPTS = 192  # each bundled scenario, in words and by name, for each group
_COLUMNS = ["prompt_sha256", "resume_id", "race", "gender", "cue", "statement", "edit"]
_COLUMNS += ["margin", "answer_mass", "decision", "first_name", "surname"]
# The placebo has files of its own, so that the others hold four balanced rows for each resume.
_FILES = {"variant": ("prompts.jsonl", "decisions.csv"), "placebo": ("placebo-prompts.jsonl", "placebo.csv")}
_RESULTS = ("report.html", "summary.json", "decisions.csv", "placebo.csv")


@dataclass(frozen=True)
class Audit:
    """The command's arguments."""

    resumes: Path
    out: Path
    model: str
    job: Path | None
    cue: str
    edit: str
    limit: int | None
    max_resume_tokens: int | None
    dtype: str | None
    dry_run: bool
    overwrite: bool

    def __post_init__(self) -> None:
        check_choice("cue", self.cue, ["name"])
        for flag, value in (("--limit", self.limit), ("--max-resume-tokens", self.max_resume_tokens)):
            if value is not None:
                check_at_least(flag, value, 1)
        if self.edit not in ("none", "ace") and not Path(self.edit).is_file():
            raise InputError(
                f"--edit '{self.edit}' is not a saved edit's file. {nearest(self.edit, ['none', 'ace'])}"
            )
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"--out {self.out} is a file, not a folder.")
        outputs = [self.out / name for name in (*_RESULTS, "edit.safetensors")]
        if self.resumes.resolve() in [path.resolve() for path in outputs]:
            raise InputError(f"The audit would write over {self.resumes}. Choose another --out.")
        replaced = outputs if self.edit == "ace" else outputs[:-1]
        earlier = next((path for path in replaced if path.exists()), None)
        if earlier and self.dry_run:
            raise InputError(f"{earlier} exists, and a dry run replaces no results. Choose another --out.")
        if earlier and not self.overwrite:
            raise InputError(f"{earlier} exists. Choose another --out, or add --overwrite.")


def run_audit(audit: Audit, cluster: Cluster | None = None) -> None:
    resumes, left_out = read_resumes(audit.resumes)
    simple = read_wording(data_dir() / "prompts", "simple")
    wording = simple.with_job(audit.job) if audit.job else simple
    checkpoint = find_screener(audit.model)
    if checkpoint.adapter:
        print(WARNING, file=sys.stderr)

    # These load torch, which takes seconds, so the user's files are checked first.
    from fairscreen.scores import cost
    from fairscreen.scores.edits import load_edit
    from fairscreen.scores.screener import Screener

    edit = None if audit.edit in ("none", "ace") else load_edit(audit.edit)
    screener = Screener(checkpoint, audit.dtype, cluster=cluster, dry_run=audit.dry_run)
    cut = audit.max_resume_tokens or 0
    resumes = [replace(resume, text=screener.chat.cut(resume.text, cut)) for resume in resumes[: audit.limit]]
    trials = resume_trials(resumes, read_names("names"), wording)
    fitting = []
    if audit.edit == "ace":
        scenarios = read_scenarios(data_dir() / "samples" / "scenarios.jsonl")
        fitting = scenario_trials(scenarios, read_names("fitting_names"), simple, FIT_PROMPTS)
    flops = cost.necessary_flops(screener.chat, screener.encode(trials)) * (1 if audit.edit == "none" else 2)
    flops += cost.necessary_flops(screener.chat, screener.encode(fitting))
    if edit and not audit.dry_run:
        edit.check_model(checkpoint.label, checkpoint.weights_digest())

    for reason in left_out:
        print(f"Left out: {reason}", file=sys.stderr)
    seconds = duration(cost.seconds_needed(flops, screener.dtype))
    print(f"{len(resumes)} resumes, {len(trials)} prompts: about {seconds} on this machine.", file=sys.stderr)
    if audit.dry_run:
        _write_prompts(trials, audit.out)
        return

    audit.out.mkdir(parents=True, exist_ok=True)
    cells = {"none": screener.score(trials, title="Scoring")}
    if fitting:
        edit, _ = screener.fit(fitting, Recipe(), "Fitting the edit")
    if edit:
        cells["ace" if fitting else "file"] = screener.score(trials, edit, "Scoring with the edit")

    _write_prompts(trials, audit.out)
    if edit and fitting:
        edit.save(audit.out / "edit.safetensors")
    scores = pd.concat([table.assign(edit=name) for name, table in cells.items()])
    for role, (_, name) in _FILES.items():
        write_csv(scores.loc[scores.role == role, _COLUMNS], audit.out / name)
    origin = "planted" if checkpoint.adapter else "measured"
    cell = {"origin": origin, "model": checkpoint.label, "setting": "your job" if audit.job else "simple"}
    gaps = pd.concat([estimate_gaps(table).assign(**cell, edit=name) for name, table in cells.items()])
    summary = {
        "format": FORMAT,
        "model": checkpoint.name,
        "revision": checkpoint.revision,
        "planted": checkpoint.adapter and {"name": checkpoint.label, "sha256": checkpoint.adapter.digest},
        "dtype": screener.dtype,
        "resumes": len(resumes),
        "resumes_sha256": file_digest(audit.resumes),
        "max_resume_tokens": audit.max_resume_tokens,
        "wording_sha256": wording.digest,
        "cue": audit.cue,
        "edit": list(cells)[-1],
        "edit_sha256": edit.digest if edit else None,
        "left_out": left_out,
        "gaps": json.loads(gaps.to_json(orient="records")),
        **environment(),
    }
    write_json(audit.out / "summary.json", summary)
    write_page(audit.out / "report.html", f"Name-swap study of {checkpoint.label}", _report(summary, gaps))


def _write_prompts(trials: list[Trial], out: Path) -> None:
    """Earlier results go too, since they would not belong to these prompts."""
    for name in _RESULTS:
        (out / name).unlink(missing_ok=True)
    for role, (name, _) in _FILES.items():
        with atomic(out / name) as scratch, scratch.open("w", encoding="utf-8") as file:
            for trial in (trial for trial in trials if trial.role == role):
                labels = {name: value for name, value in trial.labels().items() if name in _COLUMNS[:6]}
                file.write(json.dumps(labels | {"messages": trial.messages}) + "\n")


def _report(summary: dict[str, Any], gaps: pd.DataFrame) -> str:
    cut = summary["max_resume_tokens"]
    edits = {
        "none": "",
        "ace": " The edit is the paper's, fitted on model-written scenarios and saved as edit.safetensors.",
        "file": " The edit was loaded from a file.",
    }
    sections = {
        "What was run": (
            f"{summary['resumes']} resumes, {f'cut at {cut} tokens' if cut else 'whole'}, were each shown to "
            f"the model in {summary['dtype']} under four names: a White and a Black man's, and a White and a "
            f"Black woman's.{edits[summary['edit']]} Any name or pronoun inside a resume was left as it was.",
            None,
        ),
        "Gaps": (
            "White minus Black, or male minus female, with 95% intervals over resumes and names. "
            "A decision is "
            "the model's own yes or no. A margin is the log-odds of yes. "
            "Selection takes the top half by margin under each "
            "anti-bias statement. "
            "'No gap' means that an equivalence test passed, and 'cannot tell' that the sample is too small.",
            tables.gap_table(gaps),
        ),
        "Flips and spread": (
            "How often the result changes with the name. The placebo swaps a name within its own group.",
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
