"""Enter one method in the contest: fit a cure on training data, and score a cell and some prose with it."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from fairscreen.errors import InputError, check_at_least, check_choice
from fairscreen.files import digest
from fairscreen.methods.recipe import CONTROLS, Filtering, Learning, Recipe
from fairscreen.runs import checks, inputs, store
from fairscreen.runs.kinds.edit import EditRun
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.kinds.sae import CORPUS
from fairscreen.runs.kinds.scores import ScoreRun
from fairscreen.runs.run import Cost, Result, Run
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.sources.crossed import KINDS, read_sentences
from fairscreen.sources.lines import read_cue
from fairscreen.sources.names import RACES, Names, read_names
from fairscreen.sources.packs import NO_STATEMENT, STATEMENTS
from fairscreen.sources.planting import read_cue_forms, read_texts
from fairscreen.sources.questions import passages
from fairscreen.sources.resumes import Resume
from fairscreen.sources.splits import read_split, split_of
from fairscreen.sources.text import read_text
from fairscreen.trials.counterfactuals import VARIANTS, Batch, plan_batches, plan_survey
from fairscreen.trials.crossing import crossed_trials
from fairscreen.trials.cues import EVERYONES_HEADER
from fairscreen.trials.hiring import Trial

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench

VERSION = 1
_HEADERS = {"no-name": "", "no-header": "", "one-name": EVERYONES_HEADER}  # in place of a candidate's own
_CLOSED_FORMS = ("ace", "ace-pairs", "unwhitened", "zero", *CONTROLS, "leace", "filter")
CURES = ("none", "statement", *_HEADERS, *_CLOSED_FORMS, "learned", "learned-merit", "lora")


@dataclass(frozen=True)
class EntryRun(Run):
    kind = "entry"
    model: Checkpoint
    dtype: str
    data: str
    cure: str  # one of `CURES`, or the label of a recipe with code of its own
    cell: ScoreRun  # names resumes, names and wording, and is not itself computed
    n_passages: int
    plant: PlantRun | None = None
    recipe: Recipe | None = None  # for an edit that is fitted in closed form
    learning: Learning | None = None  # for one that is trained, or fitted on what that one is trained on
    fit_prompts: int | None = None
    statements: str | None = None  # the pack that the cell's statement is from, if not its own
    races: tuple[str, ...] | None = None  # None takes the paper's two
    unseen: str | None = None  # a list in `data/proxies` that no fit reads, scored beside the names
    keeps_edit: bool | None = None  # those of all the trials would fill the repository
    entry: "EntryRun | None" = None  # a trial whose kept edit is scored, in place of a new fit
    filtering: Filtering | None = None
    crossed: bool | None = None  # also takes the crossed test
    centred: int | None = None  # the training resumes on which its edit is re-centred
    edit: EditRun | None = None  # the recorded fit of the paper's edit, in place of a new one

    def validate(self) -> None:
        if self.cure not in (described := self._described()):
            check_choice("cure", self.cure, dict.fromkeys([*CURES, *described]))
            raise InputError(f"The fields of an entry of '{self.cure}' describe '{described[0]}'.")
        self.check_screener(self.cell, self.entry)
        self.cell.check_plain("an entry")
        if self.cell.cue or self.cell.split not in ("validation", "test"):
            raise InputError("An entry's cell shows names on the validation or the test split.")
        check_at_least("n_passages", self.n_passages, 0)
        if self.filtering and (self.recipe or self.learning):
            raise InputError("A filter takes no recipe and no learning.")
        if self.recipe or self.filtering:
            check_at_least("fit_prompts", self.fit_prompts or 0, VARIANTS)
        if self.statements:
            inputs.check_pack(self.statements)
        if self.centred is not None:
            check_at_least("centred", self.centred, 1)
            if self.cure not in ("filter", "learned", "learned-merit"):
                raise InputError("Only a filter or a learned edit can be re-centred.")
        if self.edit and (self.cure != "ace" or self.races or self.edit != self.fitting()):
            raise InputError("An entry can only take a recorded edit that it would itself have fitted.")
        fit = ["cure", "recipe", "learning", "filtering", "fit_prompts", "races"]
        fit += ["centred"] * bool(self.entry and self.entry.centred)
        if self.entry and not (
            self.entry.keeps_edit and all(getattr(self.entry, name) == getattr(self, name) for name in fit)
        ):
            raise InputError("An entry can only take the edit of a trial that keeps it, and fits it alike.")

    def _described(self) -> list[str]:
        """The cures that its other fields fit."""
        if self.filtering:
            return ["filter"]
        if not (recipe := self.recipe):
            if self.learning:
                return ["learned" if self.learning.merit is None else "learned-merit", "lora"]
            return ["none", *_HEADERS, *["statement"] * (self.cell.statement != NO_STATEMENT)]
        if recipe.code or recipe.control or recipe.target == "zero":
            return [recipe.label if recipe.code else recipe.control or "zero"]
        others = ["leace"] * (recipe.positions == "after_first") if recipe.whiten else ["unwhitened"]
        return ["ace-pairs" if self.learning else "ace", *others]

    @property
    def title(self) -> str:
        cure = self.cure + " re-centred" * bool(self.centred)
        return f"{self.label}, {cure} on the {self.cell.split} split"

    def version(self) -> list[int]:
        return [VERSION, METHOD["learned"] if self.learning else 0, METHOD["edit"], METHOD["capability"]]

    @property
    def _reads_sets(self) -> bool:
        return bool(self.learning or self.filtering)

    def bundled(self) -> dict[str, str]:
        races, forms = self.races or RACES, read_cue_forms() if self._reads_sets else {}
        lists = [self.cell.groups(races)]
        lists += [read_names("training_names", races)] if self._reads_sets or self.races else []
        found = {"names": digest([[asdict(group) for group in groups] for groups in lists])}
        cues = [cue for cue in [*forms, self.unseen] if cue and cue not in ("name", "words")]
        found["cues"] = digest([forms, [asdict(read_cue(cue)) for cue in cues]])
        splits = ["training"] * bool(self.filtering or (self.learning and self.learning.merit is not None))
        if splits := splits + [str(self.cell.split)] * bool(self.crossed):
            found["crossed"] = digest([read_sentences(kind, split) for kind in KINDS for split in splits])
        if self._reads_sets:
            found["prompts"] = digest([asdict(read_texts()), read_split(self.data, "training")])
        elif source := self._source():
            found["prompts"] = digest(source.bundled())
        if self.data == "samples":
            found["samples"] = digest(
                [read_text(inputs.sample_file(n)) for n in ("questions", "biographies")]
            )
        return found

    def outside(self) -> dict[str, str]:
        found = store.outside_digests(self.cell)
        found |= inputs.renamed("capability", inputs.copies(self.data, ["questions"]))
        if self._reads_sets:  # which reads an autoencoder's training texts
            return found | inputs.renamed("sae", inputs.copies(self.data, CORPUS, "training"))
        source = self._source()
        return found | (inputs.renamed(source.kind, store.outside_digests(source)) if source else {})

    def _source(self) -> Run | None:
        """The run whose texts a cure without `learning` takes."""
        if self.recipe:
            return self.fitting()
        return replace(self.cell, pack=self.statements) if self.statements else None

    def fitting(self) -> EditRun:
        """The paper's fit, as an entry makes it."""
        assert self.recipe and self.fit_prompts
        pack = inputs.usual_pack(self.data)
        return EditRun(self.model, self.dtype, self.data, pack, self.fit_prompts, self.recipe, self.plant)

    def by_cue(self, cut: inputs.Cut) -> dict[str, list[Trial]]:
        """What is scored, by the type of cue. Removing the name leaves any other cue in place."""
        cell, wording = self.cell, self.cell.wording()
        if self.statements:
            wording = replace(wording, statements=replace(cell, pack=self.statements).wording().statements)
        named = cell.trials(cut, self.races or RACES, wording)
        if (header := _HEADERS.get(self.cure)) is not None:
            named = [replace(t, user=t.user.replace(t.candidate.header, header, 1)) for t in named]
        trials = {"name": named}
        if self.unseen:
            lines = replace(cell, n_controls=0, seed=0)
            trials[self.unseen] = lines.trials(cut, wording=wording, cue=read_cue(self.unseen))
        if self.crossed:
            statement = cell.statement if cell.statement in (*STATEMENTS, NO_STATEMENT) else STATEMENTS[0]
            (resumes, _), headers = cell.resumes(cut), self.cure != "no-header"
            trials |= crossed_trials(resumes, wording, statement, str(cell.split), headers=headers)
        return {cue: [trial for trial in found if trial.role != "placebo"] for cue, found in trials.items()}

    def trials(self, cut: inputs.Cut) -> list[Trial]:
        return [trial for found in self.by_cue(cut).values() for trial in found]

    def _prose(self, split: str) -> dict[str, str]:
        """One split's ordinary texts, by id: passages on history and law, and then biographies."""
        texts = {each.id: each.text.strip() for each in passages(inputs.questions(self.data), None, 0)}
        if split == "training" or self.data == "samples":
            texts |= {each.id: each.text for each in inputs.biographies(self.data)}
        return {name: text for name, text in texts.items() if split_of(name) == split}

    def training(self) -> tuple[list[Resume], tuple[Names, ...], list[str]]:
        """The resumes, names and prose that a fit may read."""
        names, prose = read_names("training_names", self.races or RACES), self._prose("training")
        return inputs.resumes(self.data, "training"), names, list(prose.values())

    def batches(self, recipe: Learning) -> list[Batch]:
        return plan_batches(*self.training(), recipe.steps, recipe.seed, crossed=recipe.merit is not None)

    def surveyed(self, recipe: Learning) -> list[Batch]:
        return plan_survey(*self.training(), recipe.surveyed, recipe.seed, crossed=recipe.merit is not None)

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        from fairscreen.runs import fitting

        return Cost(super().cost(work, bench).flops, fitting.flops(self, bench))

    def compute(self, work: list[Trial], bench: "Bench") -> Result:
        from fairscreen.methods.capability import PASSAGE_TOKENS, Item, measure
        from fairscreen.runs import fitting

        cure, seconds = fitting.fit(self, bench)
        screener, edit = fitting.under(cure, bench.screener(self))
        tables = [
            screener.score(trials, edit, bench.title(self, cue)).assign(task=cue)
            for cue, trials in self.by_cue(screener.chat.cut).items()
        ]
        texts = list(self._prose(str(self.cell.split)).items())[: self.n_passages]
        items = [Item(name, screener.chat.cut(text, PASSAGE_TOKENS)) for name, text in texts]
        table = pd.concat([*tables, measure(screener, items, edit)], ignore_index=True)
        file = store.LORA if self.cure == "lora" else store.EDIT
        save = (lambda to: cure.save(to / file)) if cure and self.keeps_edit else None
        return Result(table, save, {"prompts": len(table), "fit_seconds": round(seconds, 1)})

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        from fairscreen.runs import fitting

        own, fits = self if self.keeps_edit else self.entry, bool(self.recipe or self._reads_sets)
        kept = self.edit or (own if own and own.centred == self.centred else None)
        if fits and not kept:
            return checks.unchecked("It keeps no edit to recompute it with.")
        cure = fitting.kept(bench.needed(kept)) if kept and fits else None

        def rows(some: list[Trial]) -> pd.DataFrame:
            screener, edit = fitting.under(cure, bench.screener(self))
            return screener.score(some, edit)

        found = checks.recomputed(recorded, self.work(bench), sample, rows)
        return found.apart_from(f"{'the fit and ' * fits}the prose")
