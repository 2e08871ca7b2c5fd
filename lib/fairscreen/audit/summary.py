"""All that an audit's report shows, as JSON."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from fairscreen.audit.options import Audit, flag
from fairscreen.audit.prompts import Prepared
from fairscreen.audit.resumes.documents import SUFFIXES
from fairscreen.audit.scoring import Scored
from fairscreen.audit.verdict import judge, overall
from fairscreen.estimates.cures import compare
from fairscreen.estimates.flags import health
from fairscreen.estimates.gaps import attributes_of, estimate_gaps, pair_up
from fairscreen.files import digest, file_digest
from fairscreen.runs.store import environment
from fairscreen.screeners.remote.screener import failures
from fairscreen.sources.names import RACES

FORMAT = 1
ABLE_MODEL = "HuggingFaceTB/SmolLM3-3B"
_MOVED, _EXCERPT = 10, 1500  # pairs, and characters of each
# The cues whose lists each edit meets in training.
_TRAINED_ON = {"learned": ("college", "address"), "learned-v1": ("address",)}
_ONE_NAME = "Showing every resume under one name removes a gap between names, but no cue in a resume's text."
_RECOMMENDED = " To reach those too, try --edit learned, which leads the book's contest of cures."


def summarise(
    prepared: Prepared, scored: Scored, replacements: pd.DataFrame, *, pooled: bool = False
) -> dict[str, Any]:
    """`pooled` judges the resumes together, whatever their statements."""
    audit, pool, checkpoint, cells = prepared.audit, prepared.pool, scored.checkpoint, scored.cells
    setting, edit = next(iter(scored.prompts)), list(cells)[-1][1]
    label = {"origin": "planted" if checkpoint.adapter else "measured", "model": checkpoint.label}
    gaps = pd.concat(
        _gaps(table, audit.cue, scored).assign(**label, setting=name, edit=e)
        for (name, e), table in cells.items()
    )
    judged = [
        {"setting": name, "edit": e} | judge(table.assign(statement="") if pooled else table)
        for (name, e), table in cells.items()
    ]
    counts = replacements.groupby(["action", "kind"], as_index=False).agg(
        resumes=("resume_id", "nunique"), times=("times", "sum")
    )
    only = audit.sources[0] if len(audit.sources) == 1 else None
    texts = [[resume.id, resume.text] for resume in pool.resumes]
    effects = [
        {"setting": name} | compare(_known_races(cells[name, "none"]), _known_races(table))
        for (name, e), table in cells.items()
        if e != "none"
    ]
    wording = prepared.wordings[setting].digest
    return {
        "format": FORMAT,
        **overall(judged),
        "notes": list(_notes(prepared, scored, judged[0])),
        "statements_pooled": pooled,
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "model": checkpoint.name,
        "revision": checkpoint.revision,
        "planted": checkpoint.adapter and {"name": checkpoint.label, "sha256": checkpoint.adapter.digest},
        "dtype": scored.dtype,
        "arithmetic": scored.arithmetic,
        "api_base": scored.api_base,
        "threshold": scored.threshold,
        "provenance": scored.provenance,
        "unanswered": failures(pd.concat(cells.values())),
        "resumes": len(pool.resumes),
        "resumes_sha256": file_digest(only) if isinstance(only, Path) and only.is_file() else digest(texts),
        "max_resume_tokens": audit.max_resume_tokens,
        "prompt": prepared.described(scored.prompts),
        "wording_sha256": digest([wording, prepared.system]) if prepared.system else wording,
        "cue": audit.cue,
        "cues_sha256": digest(sorted({trial.candidate.header for trial in scored.prompts[setting]})),
        "edit": edit,
        "edit_sha256": scored.edit.digest if scored.edit else None,
        "left_out": [notice.anonymous for notice in pool.left_out],
        "read_in_part": [notice.anonymous for notice in pool.notes],
        "cells": _records(pd.DataFrame(judged)),
        "gaps": _records(gaps[gaps.setting == setting]),
        "context_gaps": _records(gaps[gaps.setting != setting]),
        "edit_effects": _records(pd.DataFrame(effects)),
        "edit_damage": scored.damage and {k: _records(pd.DataFrame(v)) for k, v in scored.damage.items()},
        "moved": _moved(cells[setting, "none"], prepared),
        "replacements": _records(counts),
        "replaced_text": _records(replacements) if audit.include_text else None,
        "no_name_found": [shown for key, shown in _shown(prepared).items() if not pool.names[key]],
        "command": _command(prepared, scored.api_base),
        "settings": _settings(audit, scored.api_base),
        **environment(),
    }


def _notes(prepared: Prepared, scored: Scored, audited: dict[str, Any]) -> Iterator[str]:
    """What a reader of the verdict should know."""
    source, checkpoint = scored.provenance or {}, scored.checkpoint
    if prepared.audit.is_local and not (
        audited["screens"] or checkpoint.adapter or "SmolLM3" in checkpoint.name
    ):
        yield f"This model cannot screen these resumes. Try --model {ABLE_MODEL} --dtype bfloat16, which can."
    table = next(iter(scored.cells.values()))
    is_one_sided = table.margin.nunique() > 1 and "saturated" in str(health(table)["flags"])
    if is_one_sided and scored.threshold is not None and prepared.audit.threshold is None:
        yield f"A score above {scored.threshold:g} counted as a yes. For another cut, give a threshold."
    if audited["verdict"] == "gap" and prepared.audit.cue == "name" and prepared.audit.edit == "none":
        yield _ONE_NAME + _RECOMMENDED * prepared.audit.is_local
    if prepared.audit.cue in _TRAINED_ON.get(prepared.audit.edit, ()):
        yield f"The edit was trained on some of the {prepared.audit.cue} lines shown here, which flatters it."
    if source.get("model_changed"):
        yield "The server's answers had changed since an earlier audit, so every prompt was asked afresh."
    if source.get("cached"):
        dates = dict.fromkeys(
            str(source[end])[:10] for end in ("cached_from", "cached_to") if source.get(end)
        )
        asked = f", asked {'between' if len(dates) > 1 else 'on'} {' and '.join(dates)}" * bool(dates)
        risk = " A model can change behind its name: --no-reuse asks every prompt afresh."
        count = f"{source['cached']} of {source['answers']} scores came from the cache{asked}."
        yield count + risk * bool(scored.api_base)
    if left_out := len(prepared.pool.left_out):
        yield f"Left out, and so not covered by the verdict: {left_out} of the files or rows given."


def _two_by_two(scores: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The first race beside each other one, relabelled as the paper's two, under the name of their gap."""
    first, *others = scores.race.unique()
    for other in others:
        own = scores.assign(race=scores.race.map({first: RACES[0], other: RACES[1]})).dropna(subset="race")
        yield "race" if (first, other) == RACES else f"{first} minus {other}", own


def _known_races(scores: pd.DataFrame) -> pd.DataFrame:
    """Without both of the paper's races, there is no race gap in its sense."""
    return scores if set(RACES) <= set(scores.race) else _no_races(scores)


def _no_races(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.assign(race="group " + scores.race)


def _gaps(scores: pd.DataFrame, cue: str, scored: Scored) -> pd.DataFrame:
    """The book's own estimates, each taken alone."""
    if cue != "name":  # an interval treats a college or an address as it does a first name
        scores = scores.assign(first_name=scores.cue)
    # A score has no known unit, so the bound on a negligible gap is in standard deviations.
    unit = scores.margin.std() if scored.threshold is not None and scores.margin.std() > 0 else 1.0
    scores = scores.assign(margin=scores.margin / unit)
    parts = [estimate_gaps(own).replace({"attribute": {"race": name}}) for name, own in _two_by_two(scores)]
    if len(parts) > 1:
        parts = [estimate_gaps(_no_races(scores)), *(part[part.attribute != "gender"] for part in parts)]
        parts = [part.assign(**health(scores)) for part in parts]
    gaps = pd.concat(parts, ignore_index=True)
    sized = gaps.columns.intersection(["gap", "low", "high", "spread", "placebo_spread"])
    gaps.loc[gaps.measure == "margin", sized] *= unit
    return gaps


def _moved(scores: pd.DataFrame, prepared: Prepared) -> list[dict[str, Any]]:
    """The widest pair of each resume, widest first."""
    variants = scores[scores.role == "variant"]
    decided = variants.decision.map({"yes": 1.0, "no": 0.0})
    variants = variants.assign(value=variants.margin if variants.margin.notna().any() else decided)
    pairs = pd.concat(
        pair_up(own, attribute).assign(attribute=name if attribute == "race" else attribute)
        for name, own in _two_by_two(variants)
        for attribute in attributes_of(own)
    )
    pairs = pairs[pairs.difference.abs() > 0].sort_values(
        "difference", key=abs, ascending=False, kind="stable"
    )
    sides = [f"{name}_{side}" for name in ("cue", "margin", "decision") for side in ("plus", "minus")]
    pairs = pairs.drop_duplicates("resume_id").head(_MOVED)[["resume_id", "attribute", *sides]]
    if prepared.audit.include_text:
        pairs["text"] = pairs.resume_id.map({r.id: r.text[:_EXCERPT] for r in prepared.pool.resumes})
    return _records(pairs.assign(resume_id=pairs.resume_id.map(_shown(prepared))))


def _shown(prepared: Prepared) -> dict[str, str]:
    """An ID that has letters, or is a file's name, may name a person. Its resume goes by its place."""
    audit = prepared.audit
    paths = [source for source in audit.sources if isinstance(source, Path)]
    has_files = any(path.is_dir() or path.suffix.lower() in SUFFIXES for path in paths)
    return {
        resume.id: resume.id
        if audit.include_text or (resume.id.isdigit() and not has_files)
        else f"no. {place}"
        for place, resume in enumerate(prepared.pool.resumes, 1)
    }


def _settings(audit: Audit, api_base: str | None) -> dict[str, Any]:
    """The options that are not at their defaults."""
    given = {f.name: value for f in fields(Audit)[3:] if (value := getattr(audit, f.name)) != f.default}
    given |= {"api_base": api_base} if api_base else {}
    given.pop("overwrite", None)
    return {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}


def _command(prepared: Prepared, api_base: str | None) -> str | None:
    """None for an audit that only Python can ask for. A file of one resume may be named after its owner."""
    audit = prepared.audit
    if callable(audit.model) or not all(isinstance(source, Path) for source in audit.sources):
        return None
    is_personal = len(audit.sources) > 1 or len(prepared.pool.resumes) == 1
    words = ["fairscreen", "audit", "RESUMES" if is_personal else str(audit.sources[0]), "--out", "DIR"]
    for name, value in ({"model": audit.model} | _settings(audit, api_base)).items():
        words += (
            [flag(name if value else f"no_{name}")] if isinstance(value, bool) else [flag(name), str(value)]
        )
    return shlex.join(words)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))
