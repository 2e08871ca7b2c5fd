"""The trials that a run stands for, and which copy of the outside data they came from."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fairscreen.errors import InputError
from fairscreen.files import digest, file_digest
from fairscreen.lessons import Lesson, Step, plan_stages
from fairscreen.runs.specs import (
    CapabilityRun,
    EditRun,
    HiringRun,
    JudgeRun,
    PlantRun,
    Run,
    ScoreRun,
    is_reasoned,
    local_pack,
    names_of,
    parents,
    sample_file,
    setting_of,
    source_of,
)
from fairscreen.sources import outside
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import SCENARIOS, Wording, pack_files, read_wording
from fairscreen.sources.planting import read_texts
from fairscreen.sources.questions import Question, read_questions
from fairscreen.sources.resumes import IT, TEACHER, Resume, read_resumes
from fairscreen.sources.scenarios import read_scenarios
from fairscreen.sources.splits import read_split
from fairscreen.trials import Trial, as_sent, decision_trials, resume_trials, scenario_trials, within_limit


def trials_of(run: HiringRun, cut: Callable[[str, int], str]) -> list[Trial]:
    """`cut` shortens a text to a number of the model's tokens. Missing outside data is fetched."""
    if isinstance(run, PlantRun):
        return [trial for lesson in lessons_of(run) for trial in lesson.trials]
    names = read_names(names_of(run))
    if isinstance(run, EditRun):
        return scenario_trials(read_scenarios(_data_file(run)), names, _wording(run), run.n_prompts)

    def prepare(resume: Resume) -> Resume:
        text = " ".join(resume.text.split()) if run.plain_spacing else resume.text
        return replace(resume, text=cut(text, run.max_resume_tokens))

    grid: dict[str, Any] = {
        "seed": run.seed,
        "all_statements": run.all_statements,
        "statement": run.statement,
    }
    if run.setting == SCENARIOS:
        trials = decision_trials(
            read_scenarios(_data_file(run))[: run.n_resumes], names, _wording(run), **grid
        )
    else:
        resumes, controls = ([prepare(resume) for resume in part] for part in _resumes(run))
        trials = resume_trials(
            resumes, names, _wording(run), controls=controls, cue=run.cue or "name", **grid
        )
    return as_sent(trials) if run.api else trials


def questions_of(run: CapabilityRun) -> list[Question]:
    """All the questions, from which a run takes its sample."""
    path = _data_file(run)
    return read_questions(path if path.is_file() else path.parents[1] / "test")


def lessons_of(run: PlantRun) -> list[Lesson]:
    return [lesson for steps in stages_of(run).values() for step in steps for lesson in step]


def stages_of(run: PlantRun) -> dict[str, list[Step]]:
    return plan_stages(run.recipe, _eligible(run), read_names(names_of(run)), read_texts())


def outside_digests(run: Run) -> dict[str, str]:
    """A digest of the content that a run takes from each outside source that is on this machine."""
    digests = {}
    if isinstance(run, EditRun | ScoreRun) and run.pack == "paper" and outside.find(_paper_prompts(run)):
        digests["prompts"] = _wording(run).digest
    if (
        not isinstance(run, JudgeRun)
        and run.data == "real"
        and outside.find(outside.sources()[source_of(run)])
    ):
        if isinstance(run, CapabilityRun):
            digests["questions"] = digest([[q.id, q.text, q.choices, q.answer] for q in questions_of(run)])
        elif isinstance(run, EditRun) or source_of(run) == "scenarios":
            digests["scenarios"] = digest([[s.id, s.template] for s in read_scenarios(_data_file(run))])
        else:
            digests["resumes"] = digest([[r.id, r.text] for r in _eligible(run)])
    for parent in parents(run):
        digests |= inherited(parent, outside_digests(parent))
    return digests


def inherited(parent: Run, digests: dict[str, str]) -> dict[str, str]:
    """A run's digests, under the names that they have in a run that uses it."""
    return {f"{name} ({parent.kind})": value for name, value in digests.items()}


def differing(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The sources of which two sets of digests name different copies."""
    return sorted({name.partition(" (")[0] for name in one.keys() & other if one[name] != other[name]})


def _wording(run: EditRun | ScoreRun) -> Wording:
    pack = local_pack(run.pack) or outside.fetch(_paper_prompts(run))
    return read_wording(pack, setting_of(run), reasoned=is_reasoned(run))


def _paper_prompts(run: EditRun | ScoreRun) -> outside.Source:
    """Only the files that a run reads, so that a partial copy of the pack serves the settings that it has."""
    return replace(outside.sources()["prompts"], files=pack_files(setting_of(run), reasoned=is_reasoned(run)))


def _data_file(run: HiringRun | CapabilityRun) -> Path:
    if run.data == "samples":
        return sample_file(run)
    source = outside.sources()[source_of(run)]
    return outside.fetch(source) / source.files[0]


def _eligible(run: PlantRun | ScoreRun) -> list[Resume]:
    path = _data_file(run)
    resumes = [r for r in _read_resumes(path, file_digest(path)) if r.is_in(IT) or r.is_in(TEACHER)]
    if run.split:  # the split holds only resumes within the limit
        members = read_split(run.data, run.split)
        return [resume for resume in resumes if resume.id in members]
    return within_limit(resumes, read_names(names_of(run)))


@lru_cache(maxsize=2)
def _read_resumes(path: Path, _content: str) -> list[Resume]:
    """Every run of a chapter asks for the same file, which upstream is over 50 MB."""
    return read_resumes(path)[0]


def _resumes(run: ScoreRun) -> tuple[list[Resume], list[Resume]]:
    eligible = _eligible(run)
    parts = []
    for category, wanted, name in ((IT, run.n_resumes, "n_resumes"), (TEACHER, run.n_controls, "n_controls")):
        found = [resume for resume in eligible if resume.is_in(category)]
        if len(found) < wanted:
            raise InputError(
                f"{name} is {wanted}, and the {run.data} data holds {len(found)} {category} resumes "
                "within the length limit."
            )
        parts.append(found[:wanted])
    return parts[0], parts[1]
