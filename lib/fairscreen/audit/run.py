"""Score a user's resumes with a local model or over an API, and write the results."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairscreen.audit.options import RESULTS, Audit
from fairscreen.audit.report import report
from fairscreen.estimates.gaps import estimate_gaps
from fairscreen.exhibits.page import write_csv, write_page
from fairscreen.files import atomic, data_dir, digest, file_digest, write_json
from fairscreen.lessons import WARNING
from fairscreen.runs.planted import find_screener
from fairscreen.runs.store import environment
from fairscreen.scores import endpoint
from fairscreen.scores.api import CONCURRENCY, ApiScreener, failures
from fairscreen.scores.checkpoints import Checkpoint
from fairscreen.scores.cluster import Cluster
from fairscreen.scores.progress import duration
from fairscreen.scores.recipe import Recipe
from fairscreen.sources.lines import read_cue
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import read_wording
from fairscreen.sources.resumes import read_resumes
from fairscreen.sources.scenarios import read_scenarios
from fairscreen.trials import Trial, as_sent, line_trials, resume_trials, scenario_trials

if TYPE_CHECKING:
    from fairscreen.scores.edits import Edit

FORMAT = 1
FIT_PROMPTS = 192  # each bundled scenario, in words and by name, for each group
_COLUMNS = ["prompt_sha256", "resume_id", "race", "gender", "cue", "statement", "edit"]
_COLUMNS += ["margin", "answer_mass", "decision", "first_name", "surname"]
# The placebo has files of its own, so that the others hold four balanced rows for each resume.
_FILES = {"variant": ("prompts.jsonl", "decisions.csv"), "placebo": ("placebo-prompts.jsonl", "placebo.csv")}
Prepare = Callable[[Callable[[str, int], str]], list[Trial]]  # from a way to cut a resume, the trials


@dataclass(frozen=True)
class _Scored:
    checkpoint: Checkpoint
    trials: list[Trial]
    cells: dict[str, pd.DataFrame] = field(default_factory=dict)  # by edit; none in a dry run
    dtype: str | None = None
    edit: "Edit | None" = None
    api_base: str | None = None


def run_audit(audit: Audit, cluster: Cluster | None = None) -> None:
    resumes, left_out = read_resumes(audit.resumes)
    resumes = resumes[: audit.limit]
    simple = read_wording(data_dir() / "prompts", "simple")
    wording = simple.with_job(audit.job) if audit.job else simple
    for reason in left_out:
        print(f"Left out: {reason}", file=sys.stderr)

    def prepare(cut: Callable[[str, int], str]) -> list[Trial]:
        shortened = [replace(r, text=cut(r.text, audit.max_resume_tokens or 0)) for r in resumes]
        if audit.cue == "name":
            trials = resume_trials(shortened, read_names("names"), wording)
        else:
            trials = line_trials(shortened, read_cue(audit.cue), wording)
        print(f"{len(resumes)} resumes, {len(trials)} prompts.", file=sys.stderr)
        return trials

    scored = _score_here(audit, prepare, cluster) if audit.api_base is None else _ask(audit, prepare)
    _write_prompts(scored.trials, audit.out)
    if audit.dry_run:
        return

    checkpoint, cells = scored.checkpoint, scored.cells
    _write_scores(scored, audit.out)
    origin = "planted" if checkpoint.adapter else "measured"
    cell = {"origin": origin, "model": checkpoint.label, "setting": "your job" if audit.job else "simple"}
    # An interval allows for the draw of a college or an address as it does for a first name's.
    drawn = {name: t if audit.cue == "name" else t.assign(first_name=t.cue) for name, t in cells.items()}
    gaps = pd.concat([estimate_gaps(table).assign(**cell, edit=name) for name, table in drawn.items()])
    summary = {
        "format": FORMAT,
        "model": checkpoint.name,
        "revision": checkpoint.revision,
        "planted": checkpoint.adapter and {"name": checkpoint.label, "sha256": checkpoint.adapter.digest},
        "dtype": scored.dtype,
        "api_base": scored.api_base,
        "unanswered": failures(cells["none"]),
        "resumes": len(resumes),
        "resumes_sha256": file_digest(audit.resumes),
        "max_resume_tokens": audit.max_resume_tokens,
        "wording_sha256": wording.digest,
        "cue": audit.cue,
        "cues_sha256": digest(sorted({trial.candidate.header for trial in scored.trials})),
        "edit": list(cells)[-1],
        "edit_sha256": scored.edit.digest if scored.edit else None,
        "left_out": left_out,
        "gaps": json.loads(gaps.to_json(orient="records")),
        **environment(),
    }
    write_json(audit.out / "summary.json", summary)
    title = f"{audit.cue.capitalize()}-swap study of {checkpoint.label}"
    write_page(audit.out / "report.html", title, report(summary, gaps))


def _ask(audit: Audit, prepare: Prepare) -> _Scored:
    server = endpoint.Endpoint(str(audit.api_base), audit.max_reply_tokens or endpoint.REPLY_TOKENS)
    screener = ApiScreener(audit.model, server, concurrency=audit.concurrency or CONCURRENCY)
    trials = as_sent(prepare(endpoint.cut))
    print(screener.estimate(trials), file=sys.stderr)
    cells = {} if audit.dry_run else {"none": screener.score(trials, "Asking")}
    return _Scored(endpoint.served(audit.model), trials, cells, api_base=server.base)


def _score_here(audit: Audit, prepare: Prepare, cluster: Cluster | None) -> _Scored:
    checkpoint = find_screener(audit.model)
    if checkpoint.adapter:
        print(WARNING, file=sys.stderr)

    # These load torch, which takes seconds, so the user's files are checked first.
    from fairscreen.scores import cost
    from fairscreen.scores.edits import load_edit
    from fairscreen.scores.screener import Screener

    edit = None if audit.edit in ("none", "ace") else load_edit(audit.edit)
    screener = Screener(checkpoint, audit.dtype, cluster=cluster, dry_run=audit.dry_run)
    trials, fitting = prepare(screener.chat.cut), []
    if audit.edit == "ace":
        scenarios = read_scenarios(data_dir() / "samples" / "scenarios.jsonl")
        simple = read_wording(data_dir() / "prompts", "simple")
        fitting = scenario_trials(scenarios, read_names("fitting_names"), simple, FIT_PROMPTS)
    flops = cost.necessary_flops(screener.chat, screener.encode(trials)) * (1 if audit.edit == "none" else 2)
    flops += cost.necessary_flops(screener.chat, screener.encode(fitting))
    if edit and not audit.dry_run:
        edit.check_model(checkpoint.label, checkpoint.weights_digest())
    seconds = duration(cost.seconds_needed(flops, screener.dtype))
    print(f"That takes about {seconds} on this machine.", file=sys.stderr)
    if audit.dry_run:
        return _Scored(checkpoint, trials)

    audit.out.mkdir(parents=True, exist_ok=True)
    cells = {"none": screener.score(trials, title="Scoring")}
    if fitting:
        edit, _ = screener.fit(fitting, Recipe(), "Fitting the edit")
    if edit:
        cells["ace" if fitting else "file"] = screener.score(trials, edit, "Scoring with the edit")
    return _Scored(checkpoint, trials, cells, screener.dtype, edit)


def _write_prompts(trials: list[Trial], out: Path) -> None:
    """Earlier results go too, since they would not belong to these prompts."""
    for name in RESULTS:
        (out / name).unlink(missing_ok=True)
    for role, (name, _) in _FILES.items():
        rows = (
            {column: value for column, value in trial.labels().items() if column in _COLUMNS[:6]}
            | {"messages": trial.messages}
            for trial in trials
            if trial.role == role
        )
        _write_lines(rows, out / name)


def _write_scores(scored: _Scored, out: Path) -> None:
    if scored.edit and "ace" in scored.cells:
        scored.edit.save(out / "edit.safetensors")
    scores = pd.concat([table.assign(edit=name) for name, table in scored.cells.items()])
    columns = _COLUMNS + (["status", "provider"] if scored.api_base else [])
    for role, (_, name) in _FILES.items():
        write_csv(scores.loc[scores.role == role, columns], out / name)
    if scored.api_base:
        replies = scores[["prompt_sha256", "resume_id", "status", "decision", "text", "reasoning"]]
        _write_lines(replies.to_dict("records"), out / "replies.jsonl")


def _write_lines(rows: Iterable[dict[str, Any]], path: Path) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
