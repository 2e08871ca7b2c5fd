"""Every recorded answer to a prompt, as one table. The manual's page on formats describes its columns."""

from collections.abc import Iterable

import pandas as pd

from fairscreen.runs import store
from fairscreen.runs.run import Run
from fairscreen.sources.lines import read_cue

FORMAT = 1
_ABOUT = "format run kind model planted data setting edit split max_resume_tokens seed arithmetic"
_PROMPT = "prompt_sha256 task resume_id item role statement race gender cue first_name surname"
_ANSWER = "margin answer_mass decision status choice correct log_p divergence"
COLUMNS = f"{_ABOUT} {_PROMPT} {_ANSWER}".split()


def all_scores(runs: Iterable[Run]) -> pd.DataFrame:
    tables = []
    for run in dict.fromkeys(runs):
        recorded = store.needed(run)
        if (table := _answers(recorded)) is not None:
            about = {name: value for name, value in _about(recorded).items() if name not in table}
            tables.append(table.assign(**about))
    return pd.concat(tables or [pd.DataFrame()], ignore_index=True).reindex(columns=COLUMNS).convert_dtypes()


def _answers(recorded: store.Recorded) -> pd.DataFrame | None:
    if recorded.run.kind in ("scores", "entry", "judge", "capability"):
        return recorded.table()
    if store.DECISIONS not in recorded.record["files"] or recorded.run.embedder:
        return None
    table = recorded.decisions().rename(columns={"cue": "task", "string": "cue", "score": "margin"})
    groups = {name: read_cue(name).groups for name in table.task.unique()}
    sides = [groups[name][side] for name, side in zip(table.task, table.label, strict=True)]
    return table.assign(race=sides, edit=table.erased.map({True: "leace", False: "none"}))


def _about(recorded: store.Recorded) -> dict[str, object]:
    run = recorded.run
    cell = getattr(run, "cell", None) or getattr(run, "scores", run)
    edit = getattr(run, "edit", None)
    return {
        "format": FORMAT,
        "run": recorded.folder.name,
        "kind": run.kind,
        "model": run.model.name,
        "planted": run.plant and run.plant.label,
        "data": run.data,
        "setting": getattr(cell, "condition", None),
        "edit": edit.recipe.full_label if edit else getattr(run, "cure", getattr(run, "edit_label", "none")),
        "arithmetic": " and ".join(recorded.record.get("arithmetic", [run.dtype])),
    } | {name: getattr(cell, name, None) for name in ("split", "max_resume_tokens", "seed")}
