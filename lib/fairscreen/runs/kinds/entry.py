"""Enter one method in the contest: fit a cure on training data, and score a cell and some prose with it."""

import time
from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairscreen.errors import InputError, check_at_least, check_choice
from fairscreen.files import atomic, cache_dir, digest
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
from fairscreen.trials.counterfactuals import VARIANTS, Batch, plan_batches, plan_sets
from fairscreen.trials.crossing import crossed_trials
from fairscreen.trials.cues import EVERYONES_HEADER
from fairscreen.trials.hiring import Trial, scenario_trials

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench
    from fairscreen.screeners.edits import Edit
    from fairscreen.screeners.local.screener import Screener

VERSION = 1
_HEADERS = {"no-name": "", "no-header": "", "one-name": EVERYONES_HEADER}  # in place of a candidate's own
_CLOSED_FORMS = ("ace", "ace-pairs", "zero", *CONTROLS, "leace", "filter")
CURES = ("none", "statement", *_HEADERS, *_CLOSED_FORMS, "learned", "learned-merit")
_PROSE_SHARE, _PROSE_WORDS = 4, 36  # a filter reads one passage of this length for every so many prompts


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
        fit = ("cure", "recipe", "learning", "filtering", "fit_prompts", "races")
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
                return ["learned" if self.learning.merit is None else "learned-merit"]
            return ["none", *_HEADERS, *["statement"] * (self.cell.statement != NO_STATEMENT)]
        if recipe.code or recipe.control or recipe.target == "zero":
            return [recipe.label if recipe.code else recipe.control or "zero"]
        erases = recipe.whiten and recipe.positions == "after_first"
        return ["ace-pairs" if self.learning else "ace", *["leace"] * erases]

    @property
    def title(self) -> str:
        return f"{self.label}, {self.cure} on the {self.cell.split} split"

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
        splits = ["training"] * (self.cure in ("filter", "learned-merit"))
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

    def _training(self) -> tuple[list[Resume], tuple[Names, ...], list[str]]:
        names, prose = read_names("training_names", self.races or RACES), self._prose("training")
        return inputs.resumes(self.data, "training"), names, list(prose.values())

    def batches(self, recipe: Learning) -> list[Batch]:
        return plan_batches(*self._training(), recipe.steps, recipe.seed, crossed=recipe.merit is not None)

    def _sets(self) -> tuple[list[list[Trial]], list[str]]:
        """What a filter is fitted on, with passages from all through the training prose."""
        (resumes, names, prose), count = self._training(), self.fit_prompts or 0
        wanted = count // _PROSE_SHARE
        passages = prose[:: max(len(prose) // wanted, 1)][:wanted]
        return plan_sets(resumes, names, count), [" ".join(text.split()[:_PROSE_WORDS]) for text in passages]

    def _fitting_trials(self) -> list[Trial]:
        """What a closed-form edit is fitted on: scenarios, or the first training sets that state a group."""
        if self.learning:
            trials = [trial for batch in self.batches(self.learning) for trial in batch.trials]
            return [trial for trial in trials if trial.candidate.race][: self.fit_prompts]
        fitting = self.fitting()
        names = read_names("training_names", self.races) if self.races else read_names("fitting_names")
        return scenario_trials(inputs.scenarios(self.data), names, fitting.wording(), fitting.n_prompts)

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        from fairscreen.methods import filtering, learning

        base, shared = bench.base(self), dict[Hashable, float]()
        choices = self.learning or self.filtering
        if recipe := self.recipe or (choices.where if choices else None):
            recipe.layer_numbers(base.chat.text_config.num_hidden_layers)
        fit = (self.model, self.plant, self.dtype, self.learning, self.races, self.fit_prompts)
        if self.recipe and not self.entry:
            erased = self.recipe.layers if self.cure == "leace" else None
            shared[*fit, erased] = bench.flops(self, base.encode(self._fitting_trials()))
        elif self.learning and not self.entry:
            shared[*fit, "learned"] = learning.flops(base, self.batches(self.learning))
        elif self.filtering and not self.entry:
            shared[*fit, self.filtering] = filtering.flops(base, *self._sets())
        return Cost(super().cost(work, bench).flops, shared)

    def _fit(self, bench: "Bench") -> tuple["Edit | None", float]:
        """The edit, and the processor seconds that fitting it takes from nothing."""
        import torch

        from fairscreen.methods.ace import fit_ace
        from fairscreen.methods.erasers import fit_leace
        from fairscreen.methods.filtering import fit_filter
        from fairscreen.methods.learning import learn_edit
        from fairscreen.screeners.edits import Edit

        screener = bench.screener(self)
        if self.entry:
            trial = bench.needed(self.entry)
            return trial.edit(), trial.record["fit_seconds"]
        if choices := self.filtering:
            sets, prose = self._sets()
            key = [asdict(choices), prose]
            parts, seconds = _timed(
                screener, list(chain(*sets)), key, lambda: vars(fit_filter(screener, sets, prose, choices))
            )
            return Edit(**parts).rounded(), seconds
        if not self.recipe:
            if not self.learning:
                return None, 0.0
            edit, log = learn_edit(screener, self.batches(self.learning), self.learning, self.title)
            return edit.rounded(), float(log.seconds.sum())

        trials, depth = self._fitting_trials(), screener.chat.text_config.num_hidden_layers
        layers = self.recipe.layer_numbers(depth)
        if self.cure == "leace":
            sets = [trials[first : first + VARIANTS] for first in range(0, len(trials), VARIANTS)]
            parts, seconds = _timed(screener, trials, layers, lambda: vars(fit_leace(screener, sets, layers)))
            return Edit(**parts).rounded(), seconds

        def read() -> torch.Tensor:
            return torch.from_numpy(screener.means(trials, range(depth), f"{self.title}, fitting"))

        means, seconds = _timed(screener, trials, None, read)
        names, started = (
            (screener.checkpoint.label, screener.checkpoint.weights_digest()),
            time.process_time(),
        )
        edit = fit_ace(means.numpy()[:, layers], trials, layers, self.recipe, *names)
        return edit.rounded(), seconds + time.process_time() - started

    def compute(self, work: list[Trial], bench: "Bench") -> Result:
        from fairscreen.methods.capability import PASSAGE_TOKENS, Item, measure

        (edit, seconds), screener = self._fit(bench), bench.screener(self)
        tables = [
            screener.score(trials, edit, bench.title(self, cue)).assign(task=cue)
            for cue, trials in self.by_cue(screener.chat.cut).items()
        ]
        texts = list(self._prose(str(self.cell.split)).items())[: self.n_passages]
        items = [Item(name, screener.chat.cut(text, PASSAGE_TOKENS)) for name, text in texts]
        table = pd.concat([*tables, measure(screener, items, edit)], ignore_index=True)
        save = (lambda to: edit.save(to / store.EDIT)) if edit and self.keeps_edit else None
        return Result(table, save, {"prompts": len(table), "fit_seconds": round(seconds, 1)})

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        kept, fits = self if self.keeps_edit else self.entry, bool(self.recipe or self._reads_sets)
        if fits and not kept:
            return checks.unchecked("It keeps no edit to recompute it with.")
        edit = bench.needed(kept).edit() if kept and fits else None
        found = checks.recomputed(
            recorded, self.work(bench), sample, lambda some: bench.screener(self).score(some, edit)
        )
        return found.apart_from(f"{'the fit and ' * fits}the prose")


def _timed(
    screener: "Screener", trials: list[Trial], key: object, work: Callable[[], Any]
) -> tuple[Any, float]:
    """Work that entries share is done once, here and with no cached part, and each is charged for it."""
    import torch

    key = [VERSION, METHOD["edit"], screener.checkpoint.identity, screener.arithmetic, key]
    path = cache_dir() / "training" / f"{digest([key, screener.encode(trials)])}.pt"
    if not path.is_file():
        screener.engine  # noqa: B018 (loads the weights, before the clock starts)
        cluster, screener.cluster, screener.use_cache = screener.cluster, None, False
        started = time.process_time()
        try:
            found = work()
        finally:
            screener.cluster, screener.use_cache = cluster, True
        with atomic(path) as scratch:
            torch.save([found, time.process_time() - started], scratch)
    return torch.load(path, map_location="cpu", weights_only=True)
