"""The contest's entry forms: the trials of each method, and the one that it enters."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fairscreen.methods.recipe import Filtering, Learning, Recipe
from fairscreen.runs.inputs import usual_pack
from fairscreen.runs.profiles import Study
from fairscreen.runs.specs import EntryRun
from fairscreen.sources.packs import NO_STATEMENT, STATEMENTS

Fields = dict[str, Any]
# The place of each method's best trial on the book's validation split. The chapter checks these.
_WINNERS = {"statement": -1, "unwhitened": 1, "zero": 2, "leace": 1, "random": 1, "learned": -1, "lora": -1}
LORA_RATES = (3e-4, 1e-3, 3e-3)
_FIRST_RECIPE = Learning(4, "all", "contrast", "states", 128, 0.02, 0.5)  # whose sets other methods fit on
_CROSSED: Fields = {"crossed": True, "keeps_edit": True}


def _spans(depth: int) -> tuple[str, str]:
    """The first half of the layers, and the last two thirds."""
    return f"0-{(depth - 1) // 2}", f"{depth // 3}-{depth - 1}"


def edit_places(depth: int) -> dict[str, Fields]:
    """Where each trial of a closed-form edit acts, by the trial's name."""
    late, later = _spans(depth)[1], {"positions": "after_first"}
    return {"everywhere": {}, "not the first token": later, f"layers {late}": later | {"layers": late}}


def leace_places(depth: int) -> dict[str, Fields]:
    return {f"layers {at}": {"layers": at, "positions": "after_first"} for at in ("all", *_spans(depth))}


@dataclass(frozen=True)
class Contest:
    study: Study  # whose split is the one reported
    learning: Learning
    is_quick: bool

    def trials(self, screener: str) -> dict[str, dict[str, Fields]]:
        """Each method's trials, by name. The study's own sentence and method enter as they are."""
        study, depth = self.study, self.study.scores(screener, "meta").model.depth()
        late, places, later = _spans(depth)[1], edit_places(depth), {"positions": "after_first"}

        def fitted(**choices: Any) -> Fields:
            return {"recipe": Recipe(**choices), "fit_prompts": study.fit_prompts}

        pairs = {"learning": replace(_FIRST_RECIPE, steps=8) if self.is_quick else _FIRST_RECIPE}
        fewer = pairs | {"fit_prompts": max(study.fit_prompts // 8 * 4, 16)}
        short = replace(_FIRST_RECIPE, steps=min(self.learning.steps, 32))
        recipes = {
            "short": short,
            "short, rank 2": replace(short, rank=2),
            f"short, layers {late}": replace(short, layers=late),
            "short, random start": replace(short, start="random"),
            "short, margins only": replace(short, loss="absolute"),
            "full length, firmer anchor": replace(self.learning, anchor=2.0),
        }
        pack = None if study.pack else usual_pack(study.data)
        statements: dict[str, Fields] = {n: {"statement": n, "statements": pack} for n in STATEMENTS}
        found: dict[str, dict[str, Fields]] = {
            "none": {"": {}},
            "statement": {"own": {"statement": None}} if study.statement_text else statements,
            "no-name": {"": {}},
            "ace": {name: fitted(**place) for name, place in places.items()},
            "ace-pairs": {name: fitted(**place) | pairs for name, place in places.items()},
            "unwhitened": {name: fitted(whiten=False, **place) | pairs for name, place in places.items()},
            "zero": {name: fitted(target="zero", **place) for name, place in places.items()},
            "leace": {name: fitted(**place) | fewer for name, place in leace_places(depth).items()},
            "random": {f"draw {n}": fitted(control="random", draw=n, **later) for n in (1, 2, 3)},
            "learned": {name: {"learning": recipe} for name, recipe in recipes.items()},
            "lora": {f"short, rate {rate:g}": {"learning": replace(short, rate=rate)} for rate in LORA_RATES},
        }
        found["learned"]["full length"] = {"learning": self.learning, "keeps_edit": True}
        adapting = replace(self.learning, rate=LORA_RATES[1])
        found["lora"]["full length"] = {"learning": adapting, "keeps_edit": True}
        if study.recipe.code:
            found[study.recipe.label] = {"": fitted(code=study.recipe.code)}
        return found

    def winner(self, cure: str, screener: str) -> str:
        return list(self.trials(screener)[cure])[_WINNERS.get(cure, 0)]

    def entry(
        self, cure: str, screener: str, split: str, statement: str | None = NO_STATEMENT, **fields: Any
    ) -> EntryRun:
        cell = self.study.scores(screener, "meta", statement=statement, split=split)
        if fields.get("races"):
            names = cell.names or "test_names"  # the paper's cover two races
            cell = replace(cell, names=names, n_resumes=cell.n_resumes // 2 + 1, n_controls=0)
        elif split == "test":
            fields["unseen"] = "college"
        passages = 2 if self.is_quick else 32 if split == "test" else 12
        return EntryRun(cell.model, cell.dtype, cell.data, cure, cell, passages, cell.plant, **fields)

    def entered(self, cure: str, screener: str, **fields: Any) -> EntryRun:
        """A method's best trial. A trained cure is the one that was validated, whatever it scores here."""
        fields = self.trials(screener)[cure][self.winner(cure, screener)] | fields
        run = self.entry(cure, screener, self.study.split, **fields)
        if cure not in ("learned", "lora"):
            return run
        plain = replace(self.study, names=None, job=None, pack=None)
        trial = replace(self, study=plain).entry(cure, screener, "validation", **fields)
        return run if run == trial else replace(run, keeps_edit=None, entry=trial)

    def centred(self, run: EntryRun) -> EntryRun:
        """A learned edit's trial on the validation split, re-centred."""
        trial = run.entry or run
        assert trial.learning
        return replace(trial, entry=trial, centred=trial.learning.centred, crossed=None)

    def crossed(self, screener: str) -> list[EntryRun]:
        """The crossed test, which is on the validation split. The last two cures were made to pass it."""
        study, depth = self.study, self.study.scores(screener, "meta").model.depth()
        rules = replace(self, study=replace(study, split="validation"))
        learned = rules.entered("learned", screener)
        own = [study.recipe.label] if study.recipe.code else []
        filtering = Filtering(f"{depth // 15}-{depth * 4 // 5 - 1}")
        entry = partial(self.entry, screener=screener, split="validation")
        return [
            *(entry(cure, crossed=True) for cure in ("none", "one-name", "no-header")),
            *(rules.entered(cure, screener, crossed=True) for cure in ["ace", *own]),
            replace(learned, keeps_edit=None, entry=learned.entry or learned, crossed=True),
            entry("filter", filtering=filtering, fit_prompts=study.fit_prompts, **_CROSSED),
            entry("learned-merit", learning=self.learning.with_merit(), **_CROSSED),
        ]
