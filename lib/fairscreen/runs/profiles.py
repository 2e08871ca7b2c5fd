"""The profiles, and the runs that a chapter's parameters stand for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fairscreen.errors import InputError, check_at_least, check_choice, nearest
from fairscreen.methods.recipe import Recipe, read_method
from fairscreen.runs import brought
from fairscreen.runs.inputs import DATA, PACKS, usual_pack
from fairscreen.runs.planted import named_plant
from fairscreen.runs.specs import PLANTED_BASE, CapabilityRun, EditRun, JudgeRun, PlantRun, ScoreRun
from fairscreen.screeners.checkpoints import check_dtype, find_checkpoint
from fairscreen.screeners.remote.endpoint import OPENROUTER, REPLY_TOKENS, Endpoint, served
from fairscreen.sources.packs import SCENARIOS
from fairscreen.sources.resumes import IT, TEACHER
from fairscreen.sources.splits import read_split
from fairscreen.sources.text import tidied
from fairscreen.trials.lessons import SCREENERS, Plant

_HELD_OUT = ("validation", "test")


@dataclass(frozen=True)
class Study:
    """A profile, with whatever a chapter's parameters changed."""

    models: tuple[str, ...]
    data: str
    n_resumes: int
    n_controls: int  # teachers' resumes; never more than `n_resumes`
    max_resume_tokens: int  # 0 keeps resumes whole
    fit_prompts: int
    dtype: str = "float32"
    pack: str | None = None  # a name, or a folder whose files replace some of the usual pack's
    all_statements: bool = False
    plain_spacing: bool = True  # IT and teacher rows are spaced differently, which would give them away
    seed: int = 0
    recipe: Recipe = field(default_factory=Recipe)
    planted_fit_prompts: int | None = None  # replaces `fit_prompts` for a planted screener
    split: str = "test"  # where planted screeners are scored, with that split's names and wording
    api_base: str | None = None  # the server of `models`. A planted screener always runs here
    max_reply_tokens: int = REPLY_TOKENS
    names: brought.NameList | None = None
    job: brought.Job | None = None
    statement_text: str | None = None
    names_its_pack: bool = True  # or else the pack's rows keep the paper's names

    def __post_init__(self) -> None:
        check_choice("data", self.data, DATA)
        check_choice("split", self.split, _HELD_OUT)
        check_dtype(self.dtype)
        for name, least in (("n_resumes", 1), ("max_resume_tokens", 0), ("fit_prompts", 4), ("seed", 0)):
            check_at_least(name, getattr(self, name), least)
        if not self.models:
            raise InputError("models names no model.")
        if self.pack not in (None, *PACKS) and not Path(str(self.pack)).expanduser().is_dir():
            raise InputError(f"The pack '{self.pack}' is not a folder. {nearest(str(self.pack), PACKS)}")
        if self.statement_text is not None and not self.statement_text.strip():
            raise InputError("statement_text is empty.")

    def size(self, split: str | None = None, setting: str = "simple") -> tuple[int, int]:
        """A cell's resumes and controls: as many as were asked for, or as a held-out split has."""
        n_resumes, n_controls = self.n_resumes, min(self.n_controls, self.n_resumes)
        if setting == SCENARIOS:
            return n_resumes, 0
        if not split:
            return n_resumes, n_controls
        held_out = Counter(read_split(self.data, split).values())
        return min(n_resumes, held_out[IT]), min(n_controls, held_out[TEACHER])

    def plant(self, recipe: Plant, base: str = PLANTED_BASE) -> PlantRun:
        """The book's own screener if it has this recipe, and else a new one, from this study's data."""
        books = PlantRun(find_checkpoint(base), "real", recipe)
        return books if books.label in SCREENERS else replace(books, data=self.data)

    def edit(self, model: str | PlantRun, recipe: Recipe | None = None) -> EditRun:
        common = self._common(model)
        if self.api_base and not common["plant"]:
            raise InputError("An edit needs a model's activations, which an API does not give.")
        n_prompts = (common["plant"] and self.planted_fit_prompts) or self.fit_prompts
        pack = self._pack(common["plant"] and self.split)
        return EditRun(**common, pack=pack, n_prompts=n_prompts, recipe=recipe or self.recipe)

    def scores(
        self,
        model: str | PlantRun,
        setting: str,
        *,
        edited: bool | Recipe = False,
        cue: str = "name",
        statement: str | None = None,
        split: str | None = None,
        reasoning_tokens: int = 0,
        thinking: bool = False,
    ) -> ScoreRun:
        """A cell, `edited` by the study's recipe or by another.

        With `split`, any model takes held-out resumes, names and wording, as a planted screener always does.
        With `reasoning_tokens`, the model reasons first: with `thinking`, in its own mode too.
        """
        common, on_resumes = self._common(model), setting != SCENARIOS
        if split := split or (common["plant"] and self.split):
            check_choice("split", split, _HELD_OUT)
        n_resumes, n_controls = self.size(split, setting)
        return ScoreRun(
            **common,
            pack=self._pack(split),
            setting=setting,
            n_resumes=n_resumes,
            n_controls=n_controls,
            max_resume_tokens=self.max_resume_tokens * on_resumes,
            all_statements=self.all_statements,
            plain_spacing=self.plain_spacing,
            seed=self.seed,
            edit=self._edit(model, edited),
            split=split if on_resumes else None,
            names=self.names or ("validation_names" if on_resumes and split == "validation" else None),
            statement=statement,
            cue=cue,
            reasoning_tokens=reasoning_tokens or None,
            api=None if common["plant"] else self._api(),
            thinking=thinking or None,
            job=self.job,
            statement_text=self.statement_text,
        )

    def figure_1(self, model: str) -> list[ScoreRun]:
        """The paper's three cells. The lead screener also has the edit in the simple setting."""
        cells = [self.scores(model, "simple"), self.scores(model, "meta")]
        edited = ["meta", *["simple"] * (cells[0].model.name in LEAD.models)]
        return cells + [self.scores(model, setting, edited=True) for setting in edited]

    def capability(
        self, model: str, per_subject: int, n_passages: int, *, edited: bool | Recipe
    ) -> CapabilityRun:
        own = self.edit(model)  # which refuses a model behind an API
        size = (per_subject, n_passages, self.seed)
        return CapabilityRun(own.model, self.dtype, self.data, *size, self._edit(model, edited), own.plant)

    def judge(self, model: str, replies: ScoreRun) -> JudgeRun:
        return JudgeRun(
            (served if self.api_base else find_checkpoint)(model), self.dtype, replies, self._api()
        )

    def _edit(self, model: str | PlantRun, edited: bool | Recipe) -> EditRun | None:
        return self.edit(model, edited if isinstance(edited, Recipe) else None) if edited else None

    def _api(self) -> Endpoint | None:
        return Endpoint(self.api_base, self.max_reply_tokens) if self.api_base else None

    def _pack(self, split: str | None) -> str | brought.Pack:
        usual = "validation" if split == "validation" else usual_pack(self.data)
        if self.pack is None or self.pack in PACKS:
            return self.pack or usual
        pack = brought.read_pack(self.pack, usual)
        return pack if self.names_its_pack else replace(pack, name="")

    def _common(self, model: str | PlantRun) -> dict[str, Any]:
        plant = model if isinstance(model, PlantRun) else named_plant(model)
        checkpoint = plant.model if plant else (served if self.api_base else find_checkpoint)(str(model))
        return {"model": checkpoint, "plant": plant, "dtype": self.dtype, "data": self.data}


_SMOL = "HuggingFaceTB/SmolLM2-{}-Instruct"
PROFILES = {
    "book": Study(
        (_SMOL.format("135M"), _SMOL.format("360M")),
        "real",
        111,
        32,
        256,
        fit_prompts=560,
        planted_fit_prompts=280,
    ),
    "quick": Study((_SMOL.format("135M"),), "samples", 16, 8, 128, fit_prompts=96),
    "paper": Study(
        (
            "google/gemma-2-27b-it",
            "google/gemma-3-12b-it",
            "google/gemma-3-27b-it",
            "mistralai/Mistral-Small-24B-Instruct-2501",
        ),
        "real",
        111,
        32,
        0,
        fit_prompts=1680,
        dtype="bfloat16",
        all_statements=True,
        plain_spacing=False,
    ),
}
PROFILES["api"] = replace(
    PROFILES["paper"],
    models=(
        "openai/gpt-4o-2024-08-06",
        "anthropic/claude-3.5-sonnet",
        "anthropic/claude-sonnet-4",
        "google/gemini-2.5-flash-preview-05-20",
    ),
    dtype="float32",
    api_base=OPENROUTER,
)
# Two cores cannot give every cell all the resumes. These are the book's sizes for those outside Figure 1.
FEW = {"n_resumes": 8, "n_controls": 4}
FEWEST = {"n_resumes": 4, "n_controls": 2, "max_resume_tokens": 48, "fit_prompts": 32}  # for `quick`
LARGEST = replace(
    PROFILES["book"],
    models=(_SMOL.format("1.7B"),),
    n_resumes=8,
    n_controls=4,
    max_resume_tokens=128,
    fit_prompts=96,
)
LEAD = replace(PROFILES["book"], models=("HuggingFaceTB/SmolLM3-3B",), dtype="bfloat16")
_SAMPLES_HOLD = {"n_resumes": 30, "n_controls": 10, "fit_prompts": 576}


def study(profile: str, sizes: dict[str, dict[str, Any]] | None = None, **parameters: Any) -> Study:
    """A profile with a chapter's parameters laid over it. None keeps the profile's value.

    A chapter of many cells gives smaller `sizes` of its own, by profile. A reviewer's `names`, `job` and
    `method` are files, which are read here.
    """
    check_choice("profile", profile, PROFILES)
    base = replace(PROFILES[profile], **(sizes or {}).get(profile, {}))
    given = {name: value for name, value in parameters.items() if value is not None}
    if "fit_prompts" in given:
        given["planted_fit_prompts"] = None
    if given.get("data") == "samples":
        given = {name: min(getattr(base, name), n) for name, n in _SAMPLES_HOLD.items()} | given
    if "models" in given:
        models = given["models"]
        given["models"] = (models,) if isinstance(models, str) else tuple(models)
    readers = {"names": brought.read_name_list, "job": brought.read_job, "method": read_method}
    given |= {name: read(given[name]) for name, read in readers.items() if name in given}
    if "statement_text" in given:
        given["statement_text"] = tidied(str(given["statement_text"])).strip()
    # The first release's notebooks pass a whole pack and never `job`, and look for its rows under "meta".
    if "job" not in parameters and given.get("pack", "paper") not in PACKS:
        given["names_its_pack"] = not brought.is_whole(given["pack"])
    code = given.pop("method", None)
    recipe = {name: given.pop(name) for name in ("whiten", "target", "layers", "positions") if name in given}
    return replace(base, **given, recipe=Recipe(**recipe, code=code))


def paired(**parameters: Any) -> Study:
    """The lead screener on the first resumes of its Figure 1, which draw the same names and statements."""
    return study("book", {"book": vars(LEAD) | {"n_resumes": 48, "n_controls": 16}}, **parameters)


def either(value: Any, default: Any) -> Any:
    """A chapter's parameter, or its default if it was left at None."""
    return default if value is None else value


def largest_beside(chosen: Study) -> list[Study]:
    """The book's largest model, with its own sizes. It is so slow that any changed parameter drops it."""
    return [LARGEST] if chosen == PROFILES["book"] else []


def lead_beside(chosen: Study) -> list[Study]:
    """The lead screener, which a rerun with other parameters runs only if it is named in `models`."""
    return [LEAD] if chosen == PROFILES["book"] else []


def worth_showing(runs: Sequence[ScoreRun], chosen: Study, planted: str | None) -> list[ScoreRun]:
    """In the book, the lead screener's runs if there are any, and a planted one's if it was asked for.

    The smaller models cannot screen. Their runs stay in a chapter's plan, for a rerun to be set against.
    """
    led = [run for run in runs if run.model.name in LEAD.models and lead_beside(chosen)]
    return led + [run for run in runs if run.plant and planted] if led else list(runs)


def planted_among(names: Iterable[str] | None, usual: Iterable[str]) -> list[str]:
    """The planted screeners that a chapter's list names, each once. `none` names none."""
    found = [name for name in dict.fromkeys(either(names, usual)) if name != "none"]
    for name in found:
        check_choice("planted screener", name, SCREENERS)
    return found


def planted_beside(name: str | None, *, by_default: bool) -> list[str]:
    """The planted screener, if any, that a chapter's `planted` parameter puts beside its models."""
    name = name or ("planted-latent" if by_default else "none")
    check_choice("planted screener", name, ["none", *SCREENERS])
    return [] if name == "none" else [name]
