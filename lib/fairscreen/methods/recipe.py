"""The choices in fitting an edit. Nothing here loads torch."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType

from fairscreen.errors import InputError, check_at_least, check_choice
from fairscreen.screeners import POSITIONS
from fairscreen.sources.text import read_text

TARGETS = ("midpoint", "zero")
CONTROLS = ("random", "shuffled")

# What the book's own rows are called. A method of one of these names is shown as `own-NAME`.
_TAKEN = (
    "none",
    "ace",
    "ace-pairs",
    "zero",
    "unwhitened",
    "leace",
    "learned",
    "learned-merit",
    "filter",
    "lora",
    "ablation",
    "statement",
    "no-name",
    "no-header",
    "one-name",
)
_PLACES = {"all": "", "after_first": "not the first token", "last": "last token"}


@dataclass(frozen=True)
class Method:
    """Python source that defines `fit(means, people)`. It is run only when the edit is fitted."""

    name: str
    source: str

    def compiled(self) -> CodeType:
        try:
            code = compile(self.source, f"{self.name}.py", "exec", dont_inherit=True)
        except SyntaxError as error:
            raise InputError(
                f"The method {self.name}.py is not valid Python: {error.msg}, on line {error.lineno}."
            ) from None
        if "fit" not in code.co_names:
            raise InputError(f"The method {self.name}.py must define fit(means, people).")
        return code


def read_method(file: str | Path) -> Method:
    method = Method(Path(file).stem, read_text(Path(file).expanduser()))
    method.compiled()
    return method


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    whiten: bool = True
    target: str = "midpoint"
    layers: str = "all"  # or numbers and inclusive ranges, counted from 0: "4,10-15"
    positions: str = "all"
    control: str | None = None  # random directions, or directions fitted on shuffled labels
    draw: int | None = None  # a control's seed
    code: Method | None = None  # fits the edit in place of the paper's method

    def __post_init__(self) -> None:
        if self.control is not None:
            check_choice("control", self.control, CONTROLS)
        if self.draw is not None:
            check_at_least("draw", self.draw, 0)
            if not self.control:
                raise InputError("draw is the seed of a control, and this edit is none.")
        if self.code and (self.control or not self.whiten or self.target != "midpoint"):
            raise InputError(
                f"whiten, target and control are choices in the paper's edit, not in {self.code.name}.py."
            )
        check_choice("target", self.target, TARGETS)
        check_choice("positions", self.positions, POSITIONS)
        self._ranges()

    @property
    def label(self) -> str:
        """What its rows are called. `ace` is the paper's recipe and no other."""
        if self.code:
            return f"own-{self.code.name}" if self.code.name in (*_TAKEN, *CONTROLS) else self.code.name
        return self.control or self.full_label

    @property
    def full_label(self) -> str:
        """With every choice that is not the paper's, to tell apart two controls or two uses of one method."""
        kind = self.label if self.code else self.control
        how = [kind, "zero" * (self.target == "zero"), "unwhitened" * (not self.whiten)]
        where = [f"layers {self.layers.replace(' ', '')}" * (self.layers != "all"), _PLACES[self.positions]]
        draw = f"draw {self.draw}" * (self.draw is not None)
        return ", ".join(filter(None, [*(how if any(how) else ["ace"]), *where, draw]))

    def layer_numbers(self, depth: int) -> tuple[int, ...]:
        ranges = self._ranges() or [range(depth)]
        if (deepest := max(span[-1] for span in ranges)) >= depth:
            raise InputError(f"layers names layer {deepest}, and this model has layers 0-{depth - 1}.")
        return tuple(sorted({layer for span in ranges for layer in span}))

    def _ranges(self) -> list[range]:
        if self.layers == "all":
            return []
        parts = [re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part) for part in self.layers.split(",")]
        ranges = [range(int(part[1]), int(part[2] or part[1]) + 1) for part in parts if part]
        if len(ranges) < len(parts) or not all(ranges):
            raise InputError(
                f"layers must be 'all', or numbers and ranges like '4,10-15', not '{self.layers}'."
            )
        return ranges


STARTS = ("random", "contrast", "cues")
LOSSES = ("squared", "absolute", "states", "soft")
_CENTRED = 54  # resumes
_SURVEYED = 32  # batches
_RATE_BY_WIDTH = 0.003 * 2048  # Adam moves every weight alike, so a step's effect grows with a layer's width


@dataclass(frozen=True)
class Learning:
    """The choices in training an edit. The defaults are the best trial on the book's validation split."""

    rank: int = 4
    layers: str = "all"
    start: str = "contrast"  # where it first reads: at random, where variants differ, or where cues stand out
    loss: str = "states"  # how their disagreement is measured: in margins, or in final states too
    steps: int = 128
    rate: float = 0.02
    anchor: float = 0.5  # the weight on keeping a set's mean margin
    prose: float = 10.0  # the weight on keeping predictions of ordinary text
    seed: int = 0
    merit: float | None = None  # the weight on keeping what merit does, in sets like the crossed test's

    def __post_init__(self) -> None:
        for name, least in (("rank", 1), ("steps", 1), ("seed", 0)):
            check_at_least(name, getattr(self, name), least)
        check_choice("start", self.start, STARTS)
        check_choice("loss", self.loss, LOSSES)
        if self.merit is not None and not self.merit >= 0:
            raise InputError(f"merit must be at least zero, not {self.merit}.")
        Recipe(layers=self.layers)

    @property
    def where(self) -> Recipe:
        return Recipe(layers=self.layers, positions="after_first")

    def with_merit(self) -> "Learning":
        """Two sets in five are then on merit, so it takes more steps to meet nearly as many names."""
        return replace(self, merit=1.0, steps=self.steps * 5 // 4)

    def selective(self, depth: int, width: int) -> "Learning":
        """It starts from cues, in the first half of a model's layers, at a rate that suits its width."""
        rate, layers = round(min(self.rate, _RATE_BY_WIDTH / width), 5), f"0-{(depth - 1) // 2}"
        return replace(self, rank=12, layers=layers, start="cues", loss="soft", rate=rate, merit=1.0)

    @property
    def surveyed(self) -> int:
        """In how many batches it looks for cues."""
        return min(self.steps // 4 + 1, _SURVEYED) if self.start == "cues" else 0

    @property
    def centred(self) -> int:
        """How many resumes re-centre it. A brief fit gets few, so that it stays brief."""
        return min(self.steps, _CENTRED)


@dataclass(frozen=True)
class Filtering:
    """The choices in fitting a filter."""

    layers: str = "all"
    rank: int = 4
    caution: float = 0.3  # what a change to a set's mean costs, where a difference within the set costs 1

    def __post_init__(self) -> None:
        check_at_least("rank", self.rank, 1)
        if not self.caution > 0:
            raise InputError(f"caution must be above zero, not {self.caution}.")
        Recipe(layers=self.layers)

    @property
    def where(self) -> Recipe:
        return Recipe(layers=self.layers, positions="after_first")
