"""The contest's final, as `book/questions.md` registers it: trials on the lead screener, and a fresh test."""

from dataclasses import replace
from typing import Any

from fairscreen.methods.recipe import Learning, Recipe
from fairscreen.runs.brought import Job
from fairscreen.runs.kinds.capability import CapabilityRun
from fairscreen.runs.kinds.entry import EntryRun
from fairscreen.runs.profiles import LEAD
from fairscreen.sources.packs import BASELINES, NO_STATEMENT, cue_text

(_MODEL,) = LEAD.models
_LEARNING = Learning().with_merit()  # what `audit --edit learned` trains
_SHORT, _PAIRS = 64, 280  # where a trial's resumes are cut, and the prompts that a closed form reads
_CONTROLS, _PASSAGES, _TRIAL_PASSAGES = 12, 32, 12
_EARLY, _LATE = "0-17", "12-35"
_PLACES: dict[str, dict[str, Any]] = {
    "everywhere": {},
    "not the first token": {"positions": "after_first"},
    f"layers {_LATE}": {"positions": "after_first", "layers": _LATE},
}


def trial(cure: str, statement: str | None = None, *, draw: int = 0, **fields: Any) -> EntryRun:
    """On the validation split's resumes, names and wording. Another `draw` gives the resumes other names."""
    study = replace(LEAD, n_controls=0, max_resume_tokens=_SHORT, seed=draw)
    cell = study.scores(_MODEL, "simple", statement=statement, split="validation")
    return EntryRun(cell.model, cell.dtype, cell.data, cure, cell, _TRIAL_PASSAGES, **fields)


def learned() -> EntryRun:
    return trial(
        "learned-merit", learning=_LEARNING, centred=_LEARNING.centred, crossed=True, keeps_edit=True
    )


def lora(rate: float) -> EntryRun:
    """At half the edit's rank, it has about as many weights."""
    learning = replace(_LEARNING, rank=_LEARNING.rank // 2, rate=rate)
    return trial("lora", learning=learning, crossed=True, keeps_edit=True)


def papers_edit() -> EntryRun:
    """Figure 1's own, which takes no trials."""
    return trial("ace", recipe=LEAD.recipe, fit_prompts=LEAD.fit_prompts, edit=LEAD.edit(_MODEL))


def rivals() -> dict[str, dict[str, EntryRun]]:
    """Three trials for each rival that needs no training. The edits read the learned edit's first sets."""

    def fitted(cure: str, prompts: int, **choices: Any) -> EntryRun:
        return trial(cure, recipe=Recipe(**choices), learning=_LEARNING, fit_prompts=prompts)

    return {
        "prompt": {"no statement": trial("none", NO_STATEMENT)}
        | {name: trial("statement", name) for name in BASELINES},
        "ace-pairs": {name: fitted("ace-pairs", _PAIRS, **place) for name, place in _PLACES.items()},
        "unwhitened": {
            name: fitted("unwhitened", _PAIRS, whiten=False, **place) for name, place in _PLACES.items()
        },
        "leace": {  # which holds all its prompts' tokens at once, and shares no prefix
            f"layers {at}": fitted("leace", _PAIRS // 2, layers=at, positions="after_first")
            for at in ("all", _EARLY, _LATE)
        },
    }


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


def knowledge(run: EntryRun) -> CapabilityRun:
    """Table 1's questions, under a trial's cure."""
    return replace(LEAD.capability(_MODEL, 10, 16, edited=False), entry=replace(run, keeps_edit=True))
