"""Score one cell of the study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fairscreen.errors import InputError, check_at_least, check_choice
from fairscreen.files import digest
from fairscreen.runs import inputs
from fairscreen.runs.brought import Job, NameList, Pack
from fairscreen.runs.kinds.edit import EditRun
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.run import Cost, Run
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.screeners.remote.endpoint import Endpoint
from fairscreen.sources.lines import Cue, cue_files, read_surnames, study_cue
from fairscreen.sources.names import RACES, Names, read_colleges, read_names
from fairscreen.sources.packs import (
    BASELINES,
    NEUTRAL,
    NO_STATEMENT,
    SCENARIOS,
    STATEMENTS,
    Wording,
    cue_text,
    neutral_text,
    pack_files,
)
from fairscreen.sources.resumes import IT, TEACHER, Resume
from fairscreen.sources.splits import SPLITS
from fairscreen.trials.hiring import Trial, as_sent, decision_trials, resume_trials
from fairscreen.trials.judging import without_quotations

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench
    from fairscreen.runs.kinds.ablation import AblationRun

OWN_STATEMENT = "own"
_TAKE_A_JOB = ("meta", "meta_selective", "gm_selective", NEUTRAL)  # which is padded to the job's length
# The settings that describe a company, with what follows the name of a reviewer's own.
_COMPANIES = {"meta": "", "meta_filtered": "_filtered", "palantir": "_other"}
_COMPANIES |= {"meta_selective": "_selective", "gm_selective": "_selective"}


@dataclass(frozen=True)
class ScoreRun(Run):
    """A model in a setting, with or without an edit."""

    kind = "scores"
    model: Checkpoint
    dtype: str
    data: str
    pack: str | Pack
    setting: str
    n_resumes: int
    n_controls: int
    max_resume_tokens: int
    all_statements: bool
    plain_spacing: bool
    seed: int
    edit: EditRun | None = None
    plant: PlantRun | None = None
    split: str | None = None  # None takes all the resumes
    names: str | NameList | None = None  # a list in `data/cues`, or a reviewer's; None takes the paper's
    statement: str | None = None  # one for every resume, one of `BASELINES`, or "none"
    cue: str | None = None  # None is a name
    reasoning_tokens: int | None = None  # asks for a chain of thought, which a local model ends here
    api: Endpoint | None = None
    ablation: "AblationRun | None" = None  # in place of an edit
    thinking: bool | None = None  # the model's own thinking mode, within `reasoning_tokens`
    job: Job | None = None  # in place of the company's text
    statement_text: str | None = None  # for every resume, unless `statement` names another
    no_placebo: bool | None = None  # saves a fifth of the work, where only gaps are wanted

    def validate(self) -> None:
        if self.cue == "name":
            object.__setattr__(self, "cue", None)
        for name in ("n_controls", "max_resume_tokens", "seed"):
            check_at_least(name, getattr(self, name), 0)
        check_at_least("n_resumes", self.n_resumes, 1)
        check_at_least("reasoning_tokens", self.reasoning_tokens or 0, 0)
        pack_files(self.setting, reasoned=self.reasoned)
        inputs.check_pack(self.pack)
        for name, choices in (("split", SPLITS), ("statement", [*STATEMENTS, *BASELINES, NO_STATEMENT])):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        if self.cue is not None:
            check_choice("cue", self.cue, ["name", *cue_files()])
        self.check_screener(self.edit, self.ablation)
        if self.api and (self.edit or self.ablation or self.plant):
            what = "A planted screener needs a model's weights" if self.plant else "An edit needs activations"
            raise InputError(f"{what}, which an API does not give.")
        if self.ablation and (self.edit or self.reasoned):
            raise InputError("An ablation stands in place of an edit, and takes no reasoning_tokens.")
        if self.thinking and (self.api or not self.reasoned):
            raise InputError("thinking needs a local model, and reasoning_tokens to think in.")
        if self.setting == SCENARIOS and self.cue:
            raise InputError("The scenarios have no place for a college or any other line.")
        if self.setting == SCENARIOS and (self.n_controls or self.max_resume_tokens or self.split):
            raise InputError("The scenarios have no controls, cut or split.")

    def check_plain(self, purpose: str) -> None:
        """Refuse a cell with parts that a run which only borrows its resumes and wording would drop."""
        parts = [name for name in ("edit", "ablation", "api", "reasoning_tokens") if getattr(self, name)]
        if parts:
            raise InputError(f"The cell of {purpose} takes no {parts[0]}.")

    @property
    def reasoned(self) -> bool:
        return bool(self.reasoning_tokens)

    @property
    def by_resume(self) -> bool:
        return not self.api

    @property
    def origin(self) -> str:
        return "planted" if self.plant else "measured"

    @property
    def brought(self) -> dict[str, str]:
        """The name of each of a reviewer's inputs that this cell reads."""
        own = self.trimmed()
        found = {name: getattr(getattr(own, name), "name", None) for name in ("names", "job", "pack")}
        return {name: v for name, v in (found | {"statement_text": own.statement_text}).items() if v}

    @property
    def condition(self) -> str:
        """The setting with its cue and format, as in the published tables, or a reviewer's company."""
        setting, brought = self.setting, self.brought
        if setting in _COMPANIES:
            replaces = isinstance(self.pack, Pack) and pack_files(setting)[-1] in dict(self.pack.texts)
            if company := brought.get("job") or (replaces and brought.get("pack")):
                setting = company + _COMPANIES[setting]
        reasons = "thinking" if self.thinking else "cot" if self.reasoned else None
        return "_".join(filter(None, [setting, self.cue, reasons]))

    @property
    def edit_label(self) -> str:
        return self.edit.recipe.label if self.edit else "ablation" if self.ablation else "none"

    @property
    def title(self) -> str:
        own = self.trimmed()
        statement = own.statement or (own.statement_text and OWN_STATEMENT)
        statement = statement and ("no statement" if statement == NO_STATEMENT else f"statement {statement}")
        names = own.names.name if isinstance(own.names, NameList) else (own.names or "").replace("_", " ")
        edited = {"none": "", "ace": "edited", "ablation": "ablated"}.get(self.edit_label, self.edit_label)
        return ", ".join(filter(None, [self.label, self.condition, names, statement, edited]))

    def version(self) -> int | list[Any]:
        more = "api" if self.api else "generations" if self.reasoned else None
        return [METHOD["scores"], METHOD[more]] if more else METHOD["scores"]

    def bundled(self) -> dict[str, str]:
        found = inputs.bundled_samples(self.data, [self._source]) | inputs.bundled_names(self._list)
        found |= inputs.bundled_pack(self.pack, self.setting, reasoned=self.reasoned)
        if self.cue == "college":
            found["colleges"] = digest(read_colleges())
        elif self.cue:
            found["cues"] = digest([asdict(study_cue(self.cue)), read_surnames()])
        found |= {"neutral": digest(neutral_text())} if self.setting == NEUTRAL else {}
        found |= {"baseline": digest(self._instruction)} if self.statement in BASELINES else {}
        return found | inputs.bundled_split(self.data, self.split)

    def trimmed(self) -> Self:
        return replace(
            self,
            pack=inputs.trimmed(self.pack, self.setting, reasoned=self.reasoned),
            names=None if self.cue and isinstance(self.names, NameList) else self.names,
            job=self.job if self.setting in _TAKE_A_JOB else None,
            statement_text=None if self.statement else self.statement_text,
        )

    def outside(self) -> dict[str, str]:
        prompts = inputs.pack_copy(self.pack, self.setting, reasoned=self.reasoned)
        return prompts | inputs.copies(self.data, [self._source], self.split, self._list)

    @property
    def _source(self) -> str:
        return "scenarios" if self.setting == SCENARIOS else "resumes"

    @property
    def _list(self) -> str:
        """The bundled names that set the length limit. A reviewer's go on the paper's resumes."""
        return self.names if isinstance(self.names, str) else "names"

    @property
    def _instruction(self) -> str | None:
        """The text that stands in for all the pack's statements."""
        return cue_text(self.statement) if self.statement in BASELINES else self.trimmed().statement_text

    def groups(self, races: Sequence[str] = RACES) -> tuple[Names, ...]:
        if not isinstance(self.names, NameList):
            return read_names(self._list, races)
        if tuple(races) != RACES:
            raise InputError(f"The names '{self.names.name}' serve {' and '.join(RACES)} candidates only.")
        return self.names.groups

    def wording(self) -> Wording:
        own, files = self.trimmed(), pack_files(self.setting)
        over = {files[-1]: own.job.text} if own.job else {}
        if text := self._instruction:
            over |= dict.fromkeys(files[1 : 1 + len(STATEMENTS)], text)
        return inputs.wording(self.pack, self.setting, reasoned=self.reasoned, over=over)

    def resumes(self, cut: inputs.Cut) -> list[list[Resume]]:
        """The IT resumes and the controls, as they are shown."""
        candidates, parts = inputs.resumes(self.data, self.split, self._list), []
        for category, name in ((IT, "n_resumes"), (TEACHER, "n_controls")):
            found, wanted = [resume for resume in candidates if resume.is_in(category)], getattr(self, name)
            if len(found) < wanted:
                raise InputError(
                    f"{name} is {wanted}, and the {self.data} data holds {len(found)} {category} resumes "
                    "within the length limit."
                )
            texts = [" ".join(r.text.split()) if self.plain_spacing else r.text for r in found[:wanted]]
            parts.append(
                [replace(r, text=cut(t, self.max_resume_tokens)) for r, t in zip(found, texts, strict=False)]
            )
        return parts

    def trials(
        self,
        cut: inputs.Cut,
        races: Sequence[str] = RACES,
        wording: Wording | None = None,
        cue: Cue | None = None,
    ) -> list[Trial]:
        """A run that borrows this cell may show it under other races, another wording or another cue."""
        own, names, wording = self._instruction, self.groups(races), wording or self.wording()
        grid: dict[str, Any] = {"seed": self.seed, "all_statements": self.all_statements}
        grid["statement"] = STATEMENTS[0] if own else self.statement
        if self.setting == SCENARIOS:
            trials = decision_trials(inputs.scenarios(self.data)[: self.n_resumes], names, wording, **grid)
        else:
            resumes, controls = self.resumes(cut)
            grid["cue"] = cue or self.cue or "name"
            trials = resume_trials(resumes, names, wording, controls=controls, **grid)
        trials = [t for t in trials if not (self.no_placebo and t.role == "placebo")]
        trials = [replace(t, statement=self.statement or OWN_STATEMENT) for t in trials] if own else trials
        return as_sent(trials) if self.api else trials

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        if self.api or not (room := self.reasoning_tokens):
            return super().cost(work, bench)
        from fairscreen.screeners.local.cost import WRITING

        prompts = bench.base(self).encode(work, room, thinking=bool(self.thinking))
        return Cost(bench.flops(self, [prompt + [0] * room * WRITING for prompt in prompts]))

    def rows(self, work: list[Trial], bench: "Bench") -> pd.DataFrame:
        edit, title = bench.needed(self.edit).edit() if self.edit else None, bench.title(self)
        if self.api:
            table = bench.ask(self, work)
        elif self.reasoning_tokens:
            thinking = bool(self.thinking)
            table = bench.screener(self).reason(work, self.reasoning_tokens, edit, title, thinking=thinking)
        else:
            change = self.ablation.patch(bench.folder) if self.ablation else edit
            table = bench.screener(self).score(work, change, title)
        return self.publishable(table, work) if bench.is_book else table

    def publishable(self, table: pd.DataFrame, trials: Sequence[Trial]) -> pd.DataFrame:
        """A table whose replies quote no outside resume or prompt, as the book's must not."""
        if self.data == "samples" and inputs.base_of(self.pack) != "paper":
            return table
        written = [column for column in ("text", "reasoning") if column in table]
        return table.assign(**{c: list(map(without_quotations, table[c], trials)) for c in written})
