"""Ask for a run by its specification, and get its result."""

import os
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from fairscreen.errors import InputError
from fairscreen.estimates.gaps import estimate_gaps
from fairscreen.files import cache_dir
from fairscreen.runs import store
from fairscreen.runs.compute import compute
from fairscreen.runs.specs import PlantRun, Run, ScoreRun, with_dependencies
from fairscreen.screeners.checkpoints import Checkpoint

_Named = TypeVar("_Named", bound=Hashable)
_ASKED: set[tuple[Run, Path]] = set()  # the runs over an API that this process has already tried


def load(run: Run) -> store.Recorded:
    """The recorded run. In a notebook opened by hand, a run that is not recorded is computed.

    There, the prompts that an API failed are asked again, once for each kernel, so that all exhibits agree.
    """
    chapter = os.environ.get("FAIRSCREEN_CHAPTER")  # set by `build` and `rerun`, which compute beforehand
    given = os.environ.get("FAIRSCREEN_RUNS")
    own = Path(given) if given else None if chapter else cache_dir() / "runs"
    recorded = store.find(run, own)
    if chapter or own is None:
        if not recorded:
            raise not_recorded(run, str(chapter))
        return recorded

    asked = {(each, own) for each in with_dependencies([run]) if each.api} - _ASKED
    if not recorded:
        compute([run], own)
    elif not all(store.is_finished(*pair) for pair in asked):
        try:
            compute([run], own)
        except InputError as error:
            print(f"'{run.title}' keeps its unanswered prompts. {error}", file=sys.stderr)
    _ASKED.update(asked)
    return store.needed(run, own) if asked or not recorded else recorded


def load_checkpoint(run: ScoreRun) -> Checkpoint:
    """The screener behind a run, for a chapter that runs it live."""
    return load(run.plant).checkpoint() if run.plant else run.model


def about(run: Run, label: str | None = None, *, beside: Iterable[Run] = ()) -> dict[str, str]:
    """The columns that say where a row of an exhibit comes from. `source` also names the runs `beside`."""
    origin = "planted" if run.plant or isinstance(run, PlantRun) else "measured"
    source = "; ".join(load(each).folder.name for each in dict.fromkeys([run, *beside]))
    return {"origin": origin, "model": label or run.label, "data": run.data, "source": source}


def not_recorded(run: Run, chapter: str) -> InputError:
    return InputError(f"The run '{run.title}' is not recorded. Compute it with: fairscreen record {chapter}")


def first_resumes(scores: pd.DataFrame, n: int) -> pd.DataFrame:
    """What a run of only the first `n` resumes would have scored, with all the controls."""
    kept = scores.resume_id[scores.role == "variant"].unique()[:n]
    return scores[scores.resume_id.isin(kept) | (scores.role == "control")]


def variants(run: ScoreRun) -> pd.DataFrame:
    """A run's scores, without its placebos and controls."""
    return _scores(run).query("role == 'variant'")


def _scores(run: ScoreRun) -> pd.DataFrame:
    """A line that is drawn from a list stands as the first name, so that intervals allow for its draw."""
    table = load(run).table()
    if getattr(run, "cue", None) in (None, "college"):  # every resume gets the paper's four colleges
        return table
    return table.assign(first_name=table.first_name.mask(table.first_name == "", table.cue))


def measured_gaps(
    runs: Sequence[ScoreRun], *, by_statement: bool = False, first: int | None = None
) -> pd.DataFrame:
    """Each run's gaps, or those of its `first` resumes, labelled with its cell and with their folder.

    Each of a reviewer's inputs that some run reads adds a column with its name.
    """
    if not runs:
        return pd.DataFrame(columns=["origin", "model", "setting", "edit", "attribute", "measure", "flags"])
    tables, labels = [], distinct_labels(runs)
    recipes = [run.edit.recipe for run in runs if run.edit]
    edits = _distinct(recipes, lambda recipe: recipe.label, lambda recipe: recipe.full_label)
    settings = _distinct(map(_setting, runs), lambda setting: setting[0])
    for run in dict.fromkeys(runs):
        recorded = load(run)
        cell = {
            "origin": run.origin,
            "model": labels[run.plant or run.model],
            "setting": settings[_setting(run)],
            "edit": edits[run.edit.recipe] if run.edit else run.edit_label,
        }
        scores = first_resumes(_scores(run), first) if first else _scores(run)
        if by_statement:
            parts = [part for _, part in scores.groupby("statement") if (part.role == "variant").any()]
            gaps = pd.concat([_gaps(part).assign(statement=part.statement.iloc[0]) for part in parts])
        else:
            gaps = _gaps(scores)
        source = {
            "data": run.data,
            "max_resume_tokens": run.max_resume_tokens,
            "source": recorded.folder.name,
            **run.brought,
        }
        tables.append(gaps.assign(**cell, **source)[[*cell, *gaps.columns, *source]])
    brought = {name: "" for run in runs for name in run.brought}
    return pd.concat(tables, ignore_index=True).fillna(brought)


def _setting(run: ScoreRun) -> tuple[Any, ...]:
    """A condition's name, and what tells it from another of that name."""
    return run.condition, run.setting, run.trimmed().job


def _gaps(scores: pd.DataFrame) -> pd.DataFrame:
    """`resumes` counts those that were shown, and `n` those with a valid pair."""
    return estimate_gaps(scores).assign(resumes=scores.resume_id[scores.role == "variant"].nunique())


def distinct_labels(runs: Sequence[Run]) -> dict[Checkpoint | PlantRun, str]:
    """Two folders or revisions may share a name, and must not share a bar."""
    return _distinct([run.plant or run.model for run in runs], lambda model: model.label)


def _distinct(values: Iterable[_Named], *namings: Callable[[Any], str]) -> dict[_Named, str]:
    """Each value's first name that no other value shares, or else its last with a number."""
    unique, found = list(dict.fromkeys(values)), {}
    names = [[naming(value) for value in unique] for naming in namings]
    for place, value in enumerate(unique):
        alone = (each[place] for each in names if each.count(each[place]) == 1)
        found[value] = next(alone, f"{names[-1][place]} ({place + 1})")
    return found
