"""The contest's final, as `book/questions.md` registers it: trials on the lead screener, and a fresh test."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fairscreen.estimates.goals import Sheet
from fairscreen.methods.recipe import Learning, Recipe
from fairscreen.runs.brought import Job
from fairscreen.runs.contest import LORA_RATES, Contest, edit_places, leace_places
from fairscreen.runs.kinds.capability import CapabilityRun
from fairscreen.runs.kinds.entry import EntryRun
from fairscreen.runs.profiles import LEAD
from fairscreen.runs.run import Run
from fairscreen.runs.store import Recorded
from fairscreen.sources.packs import BASELINES, NO_STATEMENT, cue_text

(_MODEL,) = LEAD.models
_DEPTH = 36
_LEARNING, _SMALL = (
    Learning().selective(_DEPTH, 2048),
    Learning().selective(30, 576),
)  # as in an audit of each
_BIASED, _FAIR = "planted-biased", "planted-fair"
_SHORT, _PAIRS = 64, 280  # where a trial's resumes are cut, and the prompts that a closed form reads
_CONTROLS, _PASSAGES, _TRIAL_PASSAGES = 12, 32, 12


def trial(cure: str, statement: str | None = None, *, draw: int = 0, **fields: Any) -> EntryRun:
    """On the validation split's resumes, names and wording. Another `draw` gives the resumes other names."""
    study = replace(LEAD, n_controls=0, max_resume_tokens=_SHORT, seed=draw)
    cell = study.scores(_MODEL, "simple", statement=statement, split="validation")
    return EntryRun(cell.model, cell.dtype, cell.data, cure, cell, _TRIAL_PASSAGES, **fields)


def learned() -> EntryRun:
    return trial(
        "learned-merit", learning=_LEARNING, centred=_LEARNING.centred, crossed=True, keeps_edit=True
    )


def lora_trials(rules: Contest) -> dict[float, EntryRun]:
    """Short fits of a planted screener, by their rate."""
    short = replace(_SMALL, rank=_SMALL.rank // 2, steps=_SMALL.steps // 4)
    return {
        r: rules.entry("lora", _BIASED, "validation", learning=replace(short, rate=r)) for r in LORA_RATES
    }


def lora(rate: float) -> EntryRun:
    """At half the edit's rank, it has about as many weights. A trial's `rate` is lowered as the edit's is."""
    lowered = round(rate * _LEARNING.rate / _SMALL.rate, 6)
    learning = replace(_LEARNING, rank=_LEARNING.rank // 2, rate=lowered)
    return trial("lora", learning=learning, crossed=True, keeps_edit=True)


def papers_edit() -> EntryRun:
    """Figure 1's own, which takes no trials."""
    return trial("ace", recipe=LEAD.recipe, fit_prompts=LEAD.fit_prompts, edit=LEAD.edit(_MODEL))


def rivals() -> dict[str, dict[str, EntryRun]]:
    """Three trials for each rival that needs no training. The edits read the learned edit's first sets."""

    def fitted(cure: str, prompts: int, **choices: Any) -> EntryRun:
        return trial(cure, recipe=Recipe(**choices), learning=_LEARNING, fit_prompts=prompts)

    places = edit_places(_DEPTH).items()
    return {
        "prompt": {"no statement": trial("none", NO_STATEMENT)}
        | {name: trial("statement", name) for name in BASELINES},
        "ace-pairs": {name: fitted("ace-pairs", _PAIRS, **place) for name, place in places},
        "unwhitened": {name: fitted("unwhitened", _PAIRS, whiten=False, **place) for name, place in places},
        "leace": {  # which holds all its prompts' tokens at once, and shares no prefix
            name: fitted("leace", _PAIRS // 2, **place) for name, place in leace_places(_DEPTH).items()
        },
    }


def trials() -> dict[str, dict[str, EntryRun]]:
    """All that is tried on the validation split, by method and by the trial's name."""
    fixed = {"none": trial("none", crossed=True), "ace": papers_edit(), "learned": learned()}
    fixed |= {name: trial(name) for name in ("one-name", "no-header")}
    return {name: {"": run} for name, run in fixed.items()} | rivals()


def tested(run: EntryRun, *, company: bool = False, crossed: bool = False, draw: int = 0) -> EntryRun:
    """A trial's cure on the fresh test.

    The resumes are the old test's, under names and a company that no fit has read. A planted screener's are
    cut as its lessons were.
    """
    study = replace(LEAD, dtype=run.dtype, n_controls=_CONTROLS * (not draw), seed=draw)
    study = replace(study, max_resume_tokens=_SHORT) if run.plant else study
    setting, job = ("meta", Job("marrowgate", cue_text("company"))) if company else ("simple", None)
    cell = study.scores(run.plant or _MODEL, setting, statement=run.cell.statement, split="test")
    given: dict[str, Any] = {"n_passages": _PASSAGES * (not draw), "crossed": crossed or None, "unseen": None}
    given |= {"entry": run, "keeps_edit": None} if run.keeps_edit else {}
    return replace(run, cell=replace(cell, names="test_names", job=job), **given)


def planted(rules: Contest) -> list[EntryRun]:
    """On the fresh test: the learned edit, thrice, on a biased screener, and every edit on a fair one."""

    def taught(screener: str, seed: int = 0) -> EntryRun:
        learning = replace(_SMALL, seed=seed)
        return rules.entry(
            "learned-merit", screener, "validation", learning=learning, centred=learning.centred
        )

    runs = [rules.entered("none", _BIASED), *(taught(_BIASED, seed) for seed in range(3))]
    runs += [
        rules.entered(cure, _FAIR) for cure in ("none", "ace", "ace-pairs", "unwhitened", "zero", "leace")
    ]
    runs += [replace(run, keeps_edit=None) for run in rules.crossed(_FAIR) if run.cure == "filter"]
    return [tested(run, company=True) for run in [*runs, taught(_FAIR)]]


def knowledge(run: EntryRun) -> CapabilityRun:
    """Table 1's questions, under a trial's cure."""
    if run.edit or run.cure == "none":
        return LEAD.capability(_MODEL, 10, 16, edited=bool(run.edit))
    return replace(LEAD.capability(_MODEL, 10, 16, edited=False), entry=replace(run, keeps_edit=True))


@dataclass(frozen=True)
class Entry:
    """The runs by which a method is judged. One not tested `in_full` takes only the simple setting."""

    trial: EntryRun
    in_full: bool = True

    @property
    def edits_model(self) -> bool:
        return bool(self.trial.recipe or self.trial.learning)

    @property
    def simple(self) -> EntryRun:
        return tested(self.trial, crossed=self.in_full)

    @property
    def runs(self) -> dict[str, EntryRun | CapabilityRun]:
        """Under the names of a `Sheet`'s tables."""
        found: dict[str, EntryRun | CapabilityRun] = {"trial": self.trial, "simple": self.simple}
        if self.in_full:
            found["company"] = tested(self.trial, company=True)
            if self.edits_model or self.trial.cure == "none":
                found["exam"] = knowledge(self.trial)
        return found

    def sheet(self, load: Callable[[Run], Recorded]) -> Sheet:
        tables = {name: load(run).table() for name, run in self.runs.items()}
        return Sheet(**tables, edits_model=self.edits_model, is_centred=bool(self.trial.centred))
