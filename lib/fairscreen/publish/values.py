"""The value that each of a chapter's parameters has in effect, including those left at None."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from fairscreen.publish.chapters import Chapter, Parameter
from fairscreen.runs.profiles import Study

_OWN = ("names", "job", "method", "statement_text")  # a reviewer's replacements for the book's
# The fields of a run that are not named like their parameter.
_FIELDS = {
    "fit_prompts": "n_prompts",
    "lens_layer": "lens",
    "n_active": "k",
    "n_features": "features",
    "training_steps": "steps",
}


def in_effect(chapter: Chapter, values: Mapping[str, Any]) -> dict[str, str]:
    """Each parameter's value in words. A chapter whose cells differ in size has several values."""
    variables = chapter.defined(values, "plan")
    found = {}
    for name, parameter in chapter.parameters().items():
        given = values.get(name, parameter.default)
        found[name] = _listed(_left(parameter, variables) if given is None else given)
    return found


def _left(parameter: Parameter, variables: Mapping[str, Any]) -> Any:
    """What a None became: in the plan's own variable, or else in its runs, or else in its studies."""
    name, plan = parameter.name, variables.get("plan", ())
    if name in _OWN:
        return "the book's"
    if variables[name] is not None:
        return variables[name]
    plants = [plant for run in plan if (plant := getattr(run, "plant", None))]
    if name in ("planted", "others"):
        return [plant.label for plant in plants]
    if name == "base":
        return [plant.model.label for plant in plants]
    if name == "judge":
        return [run.model.label for run in plan if run.kind == "judge"]
    studies = [study for study in variables.values() if isinstance(study, Study)]
    if name in ("model", "models"):
        screening = [run for run in plan if run.kind != "judge" and not getattr(run, "embedder", False)]
        shown = [run.model.label for run in screening if not getattr(run, "plant", None)]
        named = [Path(model).name.removesuffix("-Instruct") for study in studies for model in study.models]
        used = {*shown, *(plant.label for plant in plants)}
        every = [model for model in [*named, *shown] if model in used]
        return every[:1] if name == "model" else every
    if name == "sae":
        return [files.name for files in _nearest(plan, "files")] or "the book's"
    traced = [run.scores for run in plan if run.kind == "attribution"]
    if traced and name in ("n_resumes", "max_resume_tokens"):
        plan = traced
    if found := _nearest(plan, _FIELDS.get(name, name)) or _nearest(studies, name):
        return sorted(found) if isinstance(found[0], int) else found
    stated = re.search(r"None takes (.*)", parameter.help)
    return stated[1] if stated else "not set"


def _nearest(specifications: Iterable[Any], field: str) -> list[Any]:
    """The values of a field, at the least depth at which any of these dataclasses has it."""
    level = list(specifications)
    while level:
        if found := [value for each in level if (value := getattr(each, field, None)) is not None]:
            return found
        level = [part for each in level for part in vars(each).values() if is_dataclass(part)]
    return []


def _listed(value: Any) -> str:
    several = value if isinstance(value, list | tuple | dict) else [value]
    return ", ".join(dict.fromkeys(map(str, several))) or "none"
