"""What a run is: a small specification, the key that it is looked up by, and what its kind must supply.

A field added later must default to None. None is left out of the key, so earlier keys stay as they are.
"""

import pkgutil
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args, get_origin, get_type_hints

import pandas as pd

from fairscreen.errors import InputError, check_choice
from fairscreen.files import digest
from fairscreen.runs import checks
from fairscreen.runs.inputs import DATA, Cut
from fairscreen.screeners.checkpoints import Checkpoint, check_dtype
from fairscreen.screeners.remote.endpoint import Endpoint

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench
    from fairscreen.runs.kinds.plant import PlantRun
    from fairscreen.runs.store import Recorded


@dataclass(frozen=True)
class Cost:
    flops: float = 0
    shared: dict[Hashable, float] = field(default_factory=dict)  # more flops, spent once by all who name them
    note: str = ""  # what flops cannot say


@dataclass(frozen=True)
class Result:
    table: pd.DataFrame
    save: Callable[[Path], object] | None = None  # adds the run's other files to a folder
    facts: dict[str, Any] = field(default_factory=dict)  # for run.json
    stop: BaseException | None = None  # why the table is only a part


class Run:
    """The defaults are those of a kind that puts its `trials` to a screener and keeps the scores."""

    kind: ClassVar[str]
    model: Checkpoint
    dtype: str
    data: str
    plant: "PlantRun | None" = None
    api: Endpoint | None = None

    def __post_init__(self) -> None:
        check_dtype(self.dtype)
        check_choice("data", self.data, DATA)
        if self.plant and self.plant.model != self.model:
            raise InputError(f"{self.plant.label} was planted in another model than {self.model.label}.")
        self.validate()

    def validate(self) -> None:
        """Refuse fields that the computation would ignore or misread. `dataclasses.replace` calls it too."""

    def check_screener(self, *others: "Run | None") -> None:
        for other in others:
            if other and (other.model, other.plant) != (self.model, self.plant):
                raise InputError(f"'{other.title}' is of another screener than {self.label}.")

    @property
    def label(self) -> str:
        return (self.plant or self.model).label

    @property
    def title(self) -> str:
        return f"{self.label}, {self.kind}"

    @property
    def reasoned(self) -> bool:
        """Whether its prompts ask for reasons before the answer."""
        return False

    @property
    def by_resume(self) -> bool:
        """Whether each resume's rows stand alone, so that another machine can finish the table."""
        return False

    # What the key covers.

    def version(self) -> int | list[Any]:
        """Raised whenever the code would give other numbers."""
        return 1

    def bundled(self) -> dict[str, str]:
        """Digests of the bundled files that it reads."""
        return {}

    def trimmed(self) -> Self:
        """Without those of a reviewer's inputs that it never reads."""
        return self

    # What it reads.

    @property
    def borrowed(self) -> str:
        """The field whose run only names resumes and wording, and is not computed."""
        return "cell"

    def outside(self) -> dict[str, str]:
        """Digests of what it takes from each outside source that is on this machine."""
        return {}

    def trials(self, cut: Cut) -> list[Any]:
        """What it puts to the model. `cut` shortens a text to a number of the model's tokens."""
        return []

    def work(self, bench: "Bench") -> list[Any]:
        return self.trials(bench.cut(self))

    # Its cost, computation and check.

    def cost(self, work: list[Any], bench: "Bench") -> Cost:
        """Called for every run before any is computed, so this is the place to refuse one."""
        if self.api:
            return Cost(note=bench.asker(self).estimate(work))
        return Cost(bench.flops(self, bench.base(self).encode(work)))

    def rows(self, work: list[Any], bench: "Bench") -> pd.DataFrame:
        """The table of some of its work."""
        if self.api:
            return bench.ask(self, work)
        return bench.screener(self).score(work, None, bench.title(self))

    def compute(self, work: list[Any], bench: "Bench") -> Result:
        return Result(self.rows(work, bench))

    def facts(self, bench: "Bench") -> dict[str, Any]:
        """How it was just computed."""
        return bench.facts(self)

    def check(self, recorded: "Recorded", bench: "Bench", sample: int) -> checks.Finding:
        if self.api:
            return checks.unchecked("Its API was not asked again.")
        return checks.recomputed(recorded, self.work(bench), sample, lambda some: self.rows(some, bench))


def parents(run: Run) -> list[Run]:
    """The runs whose results this one uses."""
    return [value for name, value in vars(run).items() if isinstance(value, Run) and name != run.borrowed]


def with_dependencies(runs: Iterable[Run]) -> list[Run]:
    """Each run once, after the runs that it uses."""
    return list(dict.fromkeys(each for run in runs for each in (*with_dependencies(parents(run)), run)))


def describe(run: Run) -> dict[str, Any]:
    """All that the key covers: the fields, the method version and the content of bundled inputs."""
    run = run.trimmed()
    return {"kind": run.kind, "method": run.version(), **_fields(run), "bundled": run.bundled()}


def key(run: Run) -> str:
    return f"{run.kind}-{digest(describe(run))[:16]}"


def _fields(value: Any) -> dict[str, Any]:
    found = {each.name: getattr(value, each.name) for each in fields(value)}
    return {name: _plain(part) for name, part in found.items() if part is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Run):
        return describe(value)
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return _fields(value) if is_dataclass(value) else value


def kinds() -> dict[str, type[Run]]:
    package = import_module("fairscreen.runs.kinds")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return {kind.kind: kind for kind in Run.__subclasses__()}


def from_description(description: dict[str, Any]) -> Run:
    known = kinds()
    classes = {kind.__name__: kind for kind in known.values()}

    def build(cls: Any, given: dict[str, Any]) -> Any:
        hints = get_type_hints(cls, localns=classes)
        return cls(**{name: rebuild(hints[name], value) for name, value in given.items()})

    def rebuild(hint: Any, value: Any) -> Any:
        options = get_args(hint) if isinstance(hint, UnionType) else [hint]
        if isinstance(value, dict) and "kind" in value:
            given = {name: v for name, v in value.items() if name not in ("kind", "method", "bundled")}
            return build(known[value["kind"]], given)
        if isinstance(value, dict):
            return build(next(filter(is_dataclass, options)), value)
        if isinstance(value, list | tuple):
            inner = next(get_args(each)[0] for each in options if get_origin(each) is tuple)
            return tuple(rebuild(inner, each) for each in value)
        return value

    try:
        return rebuild(Run, description)
    except KeyError as unknown:
        raise InputError(
            f"A run of the kind '{description['kind']}' needs a newer Fairscreen, which knows {unknown}."
        ) from None
