"""Compute runs: check them all, say how long they will take, and then do the work."""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairscreen.runs import inputs, store
from fairscreen.runs.planted import card
from fairscreen.runs.specs import EditRun, PlantRun, Run, ScoreRun, with_dependencies
from fairscreen.scores import cost, endpoint, planting
from fairscreen.scores.api import ApiScreener, failures
from fairscreen.scores.chat import Chat
from fairscreen.scores.cluster import Cluster
from fairscreen.scores.edits import Edit
from fairscreen.scores.loading import release_memory
from fairscreen.scores.progress import duration
from fairscreen.scores.recipe import Recipe
from fairscreen.scores.screener import Screener
from fairscreen.trials import Trial


def compute(
    runs: Sequence[Run], into: Path, cluster: Cluster | None = None, *, dry_run: bool = False
) -> None:
    """Compute into a folder those runs that neither it nor the book holds."""
    todo = [run for run in with_dependencies(runs) if not store.is_finished(run, into)]
    asked = {
        run: (
            ApiScreener(run.model.name, run.api, reasoned=bool(run.reasoning_tokens)),
            inputs.trials_of(run, endpoint.cut),
        )
        for run in todo
        if isinstance(run, ScoreRun) and run.api
    }
    for run, (api, its_trials) in asked.items():
        print(f"{run.title}: {api.estimate(its_trials)}", file=sys.stderr)
        if not dry_run:
            api.endpoint.key()  # a missing one stops the work before it starts
    if local := [run for run in todo if run not in asked]:
        _compute_here(local, into, cluster, dry_run)
    for run, (api, its_trials) in ({} if dry_run else asked).items():
        _record_api(run, api, its_trials, into)


def _compute_here(todo: list[Run], into: Path, cluster: Cluster | None, dry_run: bool) -> None:
    bases = {
        (model, dtype): Screener(model, dtype, cluster=cluster, dry_run=dry_run)
        for model, dtype in dict.fromkeys((run.model, run.dtype) for run in todo)
    }
    trials, flops, readings = {}, Counter[str](), set()
    for run in todo:
        base = bases[run.model, run.dtype]
        trials[run] = inputs.trials_of(run, base.chat.cut)
        if isinstance(run, EditRun):
            run.recipe.layer_numbers(base.chat.text_config.num_hidden_layers)
            if (reading := replace(run, recipe=Recipe())) in readings:  # recipes share their activations
                continue
            readings.add(reading)
        passes = planting.check(base.chat) if isinstance(run, PlantRun) else 1
        room = getattr(run, "reasoning_tokens", None) or 0
        prompts = [prompt + [0] * room * cost.WRITING for prompt in base.encode(trials[run], room)]
        flops[run.dtype] += int(passes * cost.necessary_flops(base.chat, prompts))

    seconds = sum(cost.seconds_needed(amount, dtype) for dtype, amount in flops.items())
    print(
        f"To compute: {len(todo)} runs of {sum(map(len, trials.values())):,} prompts in all. That takes "
        f"about {duration(seconds)} on this machine alone, less whatever is cached, after any download.",
        file=sys.stderr,
    )
    if dry_run:
        return
    by_screener = defaultdict(list)
    for run in todo:
        if isinstance(run, PlantRun):
            _record_plant(run, bases[run.model, run.dtype].chat, into)
        else:
            by_screener[store.checkpoint_of(run, into), run.dtype].append(run)
    for (checkpoint, dtype), its_runs in by_screener.items():  # one model in memory at a time
        screener = Screener(checkpoint, dtype, cluster=cluster)
        for run in its_runs:
            _record(run, screener, trials[run], into)
        del screener
        release_memory()


def _record_plant(run: PlantRun, chat: Chat, into: Path) -> None:
    model, table, seconds = planting.train_adapter(chat, inputs.stages_of(run), run.recipe.seed, run.label)

    def save(folder: Path) -> None:
        planting.save_adapter(model, run.model, folder)
        (folder / "README.md").write_text(card(run), encoding="utf-8")

    facts = {"outside": store.provenance(run, into), "prompts": len(table), "seconds": round(seconds, 1)}
    store.write(into, run, table, save, facts)


def _record_api(run: ScoreRun, api: ApiScreener, trials: list[Trial], into: Path) -> None:
    started = time.perf_counter()
    table = api.score(trials, run.title)
    facts = {
        "outside": store.provenance(run, into),
        "prompts": len(trials),
        "prompts_from_cache": api.reused,
        "unanswered": failures(table),
        "seconds": round(time.perf_counter() - started, 1),
    }
    store.write(into, run, table, None, facts)


def scores_of(
    run: ScoreRun, screener: Screener, trials: list[Trial], own: Path | None = None, title: str | None = None
) -> pd.DataFrame:
    edit = store.needed(run.edit, own).edit() if run.edit else None
    if run.reasoning_tokens:
        return screener.reason(trials, run.reasoning_tokens, edit, title)
    return screener.score(trials, edit, title)


def _record(run: EditRun | ScoreRun, screener: Screener, trials: list[Trial], into: Path) -> None:
    started, reused = time.perf_counter(), screener.reused
    outside, fitted = store.provenance(run, into), None
    if isinstance(run, ScoreRun):
        table = scores_of(run, screener, trials, into, run.title)
    else:
        fitted, means = screener.fit(trials, run.recipe, run.title)
        table = projections(trials, means, fitted)
    facts = {
        "outside": outside,
        "tokenizer_flags": screener.chat.flags,
        "prompts": len(trials),
        "prompts_from_cache": screener.reused - reused,
        "seconds": round(time.perf_counter() - started, 1),
    }
    save = (lambda folder: fitted.save(folder / "edit.safetensors")) if fitted else None
    store.write(into, run, table, save, facts)


def projections(trials: Sequence[Trial], means: np.ndarray, edit: Edit) -> pd.DataFrame:
    """Where each fitting prompt lies along the race and gender directions, at each layer."""
    along = np.einsum("plw,lkw->plk", means.astype(np.float64), edit.read.double().numpy()).astype(np.float32)
    labels = pd.DataFrame([trial.labels() for trial in trials])
    table = labels.loc[labels.index.repeat(len(edit.layers))].reset_index(drop=True)
    return table.assign(
        layer=np.tile(edit.layers, len(trials)),
        along_race=along[..., 0].ravel(),
        along_gender=along[..., 1].ravel(),
    )
