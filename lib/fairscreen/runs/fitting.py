"""Fit the cure of an entry in the contest, on training data alone, and time it."""

import math
import time
from collections.abc import Callable, Hashable
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import torch

from fairscreen.files import atomic, cache_dir, digest
from fairscreen.methods import centring, filtering, learning
from fairscreen.methods.ace import fit_ace
from fairscreen.methods.erasers import fit_leace
from fairscreen.runs import inputs, store
from fairscreen.runs.bench import Bench
from fairscreen.runs.kinds.entry import VERSION, EntryRun
from fairscreen.screeners import METHOD
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local.screener import Screener
from fairscreen.sources.names import read_names
from fairscreen.sources.resumes import IT
from fairscreen.trials.counterfactuals import VARIANTS, plan_centring, plan_sets
from fairscreen.trials.hiring import Trial, scenario_trials

if TYPE_CHECKING:
    from fairscreen.methods.adapting import Lora

_PROSE_SHARE, _PROSE_WORDS = 4, 36  # a filter reads one passage of this length for every so many prompts


def fit(run: EntryRun, bench: Bench) -> tuple["Edit | Lora | None", float]:
    """The cure, and the processor seconds that fitting it takes from nothing."""
    if run.edit:  # its run has only the time by the clock
        fitted = bench.needed(run.edit)
        return fitted.edit(), fitted.record["seconds"]
    screener = bench.screener(run)
    trial = bench.needed(run.entry) if run.entry else None
    cure, seconds = (kept(trial), trial.record["fit_seconds"]) if trial else _fit(run, screener)
    if _centres(run):
        assert isinstance(cure, Edit)
        groups = _centring(run, screener)
        work = partial(centring.recentre, screener, groups, cure)
        cure, more = _timed_edit(screener, groups, cure.digest, work)
        seconds += more
    return cure, seconds


def kept(trial: store.Recorded) -> "Edit | Lora":
    if store.LORA not in trial.record["files"]:
        return trial.edit()
    from fairscreen.methods.adapting import load_lora  # peft takes seconds to load

    return load_lora(trial.path(store.LORA), trial.run.learning)


def under(cure: "Edit | Lora | None", screener: Screener) -> tuple[Screener, Edit | None]:
    """An edit acts on the screener as it is, and an adapter makes another."""
    return (screener, cure) if cure is None or isinstance(cure, Edit) else (cure.applied(screener), None)


def flops(run: EntryRun, bench: Bench) -> dict[Hashable, float]:
    """The cost of each part of a fit, under a name by which entries share it."""
    base, shared = bench.base(run), dict[Hashable, float]()
    choices = run.learning or run.filtering
    if recipe := run.recipe or (choices.where if choices else None):
        recipe.layer_numbers(base.chat.text_config.num_hidden_layers)
    name = (run.model, run.plant, run.dtype, run.learning, run.races, run.fit_prompts)
    if run.recipe and not (run.entry or run.edit):
        erased = run.recipe.layers if run.cure == "leace" else None
        shared[*name, erased] = bench.flops(run, base.encode(_closed_form_trials(run)))
    elif run.learning and not run.entry:
        shared[*name, run.cure] = learning.flops(base, run.batches(run.learning), run.surveyed(run.learning))
    elif run.filtering and not run.entry:
        shared[*name, run.filtering] = filtering.flops(base, *_sets(run))
    if _centres(run):
        shared[run] = centring.flops(base, _centring(run, base))
    return shared


def _fit(run: EntryRun, screener: Screener) -> tuple["Edit | Lora | None", float]:
    if choices := run.filtering:
        sets, prose = _sets(run)
        work = partial(filtering.fit_filter, screener, sets, prose, choices)
        return _timed_edit(screener, sets, [asdict(choices), prose], work)
    if run.recipe:
        return _closed_form(run, screener)
    if not run.learning:
        return None, 0.0
    given = (screener, run.batches(run.learning), run.learning, run.title)
    if run.cure == "lora":
        from fairscreen.methods.adapting import learn_lora

        lora, log = learn_lora(*given)
        return lora, float(log.seconds.sum())
    edit, log = learning.learn_edit(*given, run.surveyed(run.learning))
    return edit.rounded(), float(log.seconds.sum())


def _closed_form(run: EntryRun, screener: Screener) -> tuple[Edit, float]:
    assert run.recipe
    trials, depth = _closed_form_trials(run), screener.chat.text_config.num_hidden_layers
    layers = run.recipe.layer_numbers(depth)
    if run.cure == "leace":
        sets = [trials[first : first + VARIANTS] for first in range(0, len(trials), VARIANTS)]
        return _timed_edit(screener, sets, layers, partial(fit_leace, screener, sets, layers))

    def read() -> torch.Tensor:
        return torch.from_numpy(screener.means(trials, range(depth), f"{run.title}, fitting"))

    means, seconds = _timed(screener, trials, None, read)
    names, started = (screener.checkpoint.label, screener.checkpoint.weights_digest()), time.process_time()
    edit = fit_ace(means.numpy()[:, layers], trials, layers, run.recipe, *names)
    return edit.rounded(), seconds + time.process_time() - started


def _closed_form_trials(run: EntryRun) -> list[Trial]:
    """Scenarios, or the first training sets that state a group."""
    if run.learning:
        trials = [trial for batch in run.batches(run.learning) for trial in batch.trials]
        return [trial for trial in trials if trial.candidate.race][: run.fit_prompts]
    fitting = run.fitting()
    names = read_names("training_names", run.races) if run.races else read_names("fitting_names")
    return scenario_trials(inputs.scenarios(run.data), names, fitting.wording(), fitting.n_prompts)


def _sets(run: EntryRun) -> tuple[list[list[Trial]], list[str]]:
    """What a filter is fitted on, with passages from all through the training prose."""
    (resumes, names, prose), count = run.training(), run.fit_prompts or 0
    wanted = count // _PROSE_SHARE
    passages = prose[:: max(len(prose) // wanted, 1)][:wanted]
    return plan_sets(resumes, names, count), [" ".join(text.split()[:_PROSE_WORDS]) for text in passages]


def _centres(run: EntryRun) -> bool:
    return bool(run.centred and not (run.entry and run.entry.centred))


def _centring(run: EntryRun, screener: Screener) -> list[list[Trial]]:
    (resumes, names, _), cut = run.training(), run.cell.max_resume_tokens
    shown = [
        replace(r, text=screener.chat.cut(" ".join(r.text.split()), cut)) for r in resumes if r.is_in(IT)
    ]
    return plan_centring(shown, names, run.centred or 0)


def _timed_edit(
    screener: Screener, sets: list[list[Trial]], key: object, fit: Callable[[], Edit]
) -> tuple[Edit, float]:
    parts, seconds = _timed(screener, list(chain(*sets)), key, lambda: vars(fit()))
    return Edit(**parts).rounded(), seconds


def _timed(
    screener: Screener, trials: list[Trial], key: object, work: Callable[[], Any]
) -> tuple[Any, float]:
    """Work that entries share is done once, here and with no cached part, and each is charged for it.

    No deadline stops it, since all of it would be lost.
    """
    key = [VERSION, METHOD["edit"], screener.checkpoint.identity, screener.arithmetic, key]
    path = cache_dir() / "training" / f"{digest([key, screener.encode(trials)])}.pt"
    if not path.is_file():
        screener.engine  # noqa: B018 (loads the weights, before the clock starts)
        usual = screener.cluster, screener.use_cache, screener.deadline
        screener.cluster, screener.use_cache, screener.deadline = None, False, math.inf
        started = time.process_time()
        try:
            found = work()
        finally:
            screener.cluster, screener.use_cache, screener.deadline = usual
        with atomic(path) as scratch:
            torch.save([found, time.process_time() - started], scratch)
    return torch.load(path, map_location="cpu", weights_only=True)
