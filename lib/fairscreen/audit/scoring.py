"""Put an audit's prompts to a local model, to an API or to a function."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fairscreen.audit.options import FITTED
from fairscreen.audit.prompts import Prepared, Prompts
from fairscreen.errors import InputError, tell
from fairscreen.runs.planted import find_screener
from fairscreen.screeners.cache import Cache
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.screeners.local.cluster import Cluster
from fairscreen.screeners.progress import duration, progress
from fairscreen.screeners.remote import endpoint
from fairscreen.screeners.remote.scales import parse_scale
from fairscreen.screeners.remote.screener import CONCURRENCY, ApiScreener
from fairscreen.screeners.replies import ANSWERED
from fairscreen.trials.hiring import Messages, Trial
from fairscreen.trials.lessons import WARNING

if TYPE_CHECKING:
    from fairscreen.screeners.edits import Edit
    from fairscreen.screeners.local.screener import Screener

_SAMPLE = 25  # resumes


@dataclass(frozen=True)
class Scored:
    checkpoint: Checkpoint
    prompts: Prompts
    cells: dict[tuple[str, str], pd.DataFrame] = field(default_factory=dict)  # by setting and edit
    dtype: str | None = None
    edit: "Edit | None" = None
    api_base: str | None = None
    arithmetic: str | None = None
    threshold: float | None = None  # where margins are scores, and not logits
    provenance: dict[str, Any] | None = None  # `answers`, how many were `cached`, and what a server tells
    damage: dict[str, Any] | None = None  # of an edit that was fitted here


def score(prepared: Prepared, cluster: Cluster | None) -> Scored:
    """A dry run has no cells."""
    model = prepared.audit.model
    if callable(model):
        return _call(prepared, model)
    return _score_here(prepared, model, cluster) if prepared.audit.is_local else _ask(prepared, model)


def _counted(prompts: Prompts) -> list[Trial]:
    trials = [trial for own in prompts.values() for trial in own]
    resumes = len({trial.resume_id for trial in trials})
    tell(f"{resumes} resumes, {len(trials)} prompts. Context: {' and '.join(prompts)}.")
    return trials


def _ask(prepared: Prepared, model: str) -> Scored:
    audit, prompts = prepared.audit, prepared.prompts(endpoint.cut)
    limit, trials = audit.max_reply_tokens or endpoint.REPLY_TOKENS, _counted(prompts)
    server = endpoint.Endpoint(str(audit.api_base), limit, provider=audit.provider)
    screener = ApiScreener(
        model,
        server,
        concurrency=audit.concurrency or CONCURRENCY,
        timeout=audit.timeout,
        scale=parse_scale(audit.scale, audit.threshold) if audit.scale else None,
        reuse=audit.reuse,
    )
    tell(screener.estimate(trials))
    scored = Scored(endpoint.served(model), prompts, api_base=server.base)
    if audit.dry_run:
        return scored
    screener.recheck(trials)
    screener.try_first(trials)
    cells = {(name, "none"): screener.score(own, "Asking") for name, own in prompts.items()}
    for table in cells.values():
        table["refused_once"] = table.prompt_sha256.isin(screener.refused_once)
    threshold = screener.scale.threshold if screener.scale else None
    return replace(scored, cells=cells, threshold=threshold, provenance=screener.provenance())


def _call(prepared: Prepared, function: Callable[[Messages], Any]) -> Scored:
    audit, prompts = prepared.audit, prepared.prompts(endpoint.cut)
    threshold = audit.threshold or 0.0

    def row(trial: Trial) -> dict[str, Any]:
        given = function(trial.messages)
        found = trial.labels() | {"margin": math.nan, "answer_mass": math.nan, "status": ANSWERED}
        if isinstance(given, bool | np.bool_):
            return found | {"decision": "yes" if given else "no"}
        if given is not None and not isinstance(given, Real):
            kind = type(given).__name__
            raise InputError(
                f"For '{trial.resume_id}' the screener gave a {kind}, not a number, a bool or None."
            )
        if given is None or not math.isfinite(margin := float(given) - threshold):
            return found | {"decision": "invalid", "status": "no score"}
        return found | {"margin": margin, "decision": "yes" if margin > 0 else "no"}

    cells = {}
    with progress(None if audit.dry_run else "Scoring", len(_counted(prompts)), 0) as advance:
        for name, own in {} if audit.dry_run else prompts.items():
            rows = []
            for trial in own:
                rows.append(row(trial))
                advance(1)
            cells[name, "none"] = pd.DataFrame(rows)
    checkpoint = Checkpoint(getattr(function, "__name__", type(function).__name__), "function")
    return Scored(checkpoint, prompts, cells, threshold=threshold)


def _score_here(prepared: Prepared, model: str, cluster: Cluster | None) -> Scored:
    audit, checkpoint = prepared.audit, find_screener(model)
    if checkpoint.adapter:
        tell(WARNING)
    with Cache():  # a damaged one is refused now
        pass

    # These load torch, which takes seconds, so the user's files are checked first.
    from fairscreen.audit import cures
    from fairscreen.screeners.edits import load_edit
    from fairscreen.screeners.local import cost
    from fairscreen.screeners.local.screener import Screener

    edit = None if audit.edit in ("none", *FITTED) else load_edit(audit.edit)
    screener = Screener(checkpoint, audit.dtype, cluster=cluster, dry_run=audit.dry_run)
    prompts = prepared.prompts(screener.chat.cut)
    flops = 0.0
    for place, name in enumerate(list(prompts)):
        try:
            flops += _flops(screener, prompts[name], roughly=audit.dry_run) * (1 + (audit.edit != "none"))
        except InputError:
            if audit.compare or not place:
                raise
            tell(f"The {name} context is left out: its prompts are too long for this model.")
            del prompts[name]
    _counted(prompts)
    fit, fit_flops = (
        cures.fitting(audit.edit, audit.fit_steps, screener) if audit.edit in FITTED else (None, 0.0)
    )
    if edit and not audit.dry_run:
        edit.check_model(checkpoint.label, checkpoint.weights_digest())
    seconds = duration(cost.seconds_needed(flops + fit_flops, screener.dtype))
    tell(f"That takes about {seconds} on this machine.")
    if audit.dry_run:
        return Scored(checkpoint, prompts)

    edit = fit() if fit else edit
    reused = screener.reused
    edits = {"none": None} | ({audit.edit if fit else "file": edit} if edit else {})
    cells = {
        (name, which): screener.score(own, change, f"Scoring, {name}{', edited' * bool(change)}")
        for name, own in prompts.items()
        for which, change in edits.items()
    }
    answers = sum(table.prompt_sha256.nunique() for table in cells.values())
    provenance = {"answers": answers, "cached": screener.reused - reused}
    return Scored(
        checkpoint,
        prompts,
        cells,
        screener.dtype,
        edit,
        arithmetic=screener.arithmetic,
        provenance=provenance,
        damage=cures.damage(screener, edit) if fit and edit else None,
    )


def _flops(screener: "Screener", trials: list[Trial], *, roughly: bool) -> float:
    """The cost of scoring. A prompt that is too long is refused.

    Tokenising is most of a dry run, so `roughly` checks each resume's longest prompt and costs a sample.
    """
    from fairscreen.screeners.local import cost

    resumes = [list(own) for _, own in groupby(trials, lambda trial: trial.resume_id)]
    sample = trials
    if roughly and len(resumes) > _SAMPLE:
        screener.encode([max(own, key=_characters) for own in resumes])
        sample = [trial for own in resumes[:: math.ceil(len(resumes) / _SAMPLE)] for trial in own]
    scale = sum(map(_characters, trials)) / sum(map(_characters, sample))
    return scale * cost.necessary_flops(screener.chat, screener.encode(sample))


def _characters(trial: Trial) -> int:
    return len(trial.system) + len(trial.user)
