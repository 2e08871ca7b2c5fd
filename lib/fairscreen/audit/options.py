"""The arguments of an audit, checked before any work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fairscreen.audit import folder
from fairscreen.audit.reports import check_out
from fairscreen.audit.tables.sheets import Table
from fairscreen.errors import InputError, check_at_least, check_choice, nearest
from fairscreen.screeners.remote.scales import parse_scale
from fairscreen.trials.hiring import Messages

CUES = ("name", "college", "address", "age", "disability")
_TRAINED = ("learned", "learned-v1")
FITTED = ("ace", *_TRAINED)
_FOR_API = ("concurrency", "max_reply_tokens", "timeout", "provider", "scale", "reuse")


@dataclass(frozen=True)
class Audit:
    resumes: Table | Sequence[Path]
    out: Path
    model: str | Callable[[Messages], Any]
    job: Path | None = None
    cue: str = "name"
    edit: str = "none"
    limit: int | None = None
    max_resume_tokens: int | None = None
    dtype: str | None = None
    dry_run: bool = False
    overwrite: bool = False
    api_base: str | None = None
    concurrency: int | None = None
    max_reply_tokens: int | None = None
    template: Path | None = None
    system: Path | None = None
    text_column: str | None = None
    id_column: str | None = None
    name_column: str | None = None
    sheet: str | None = None
    compare: bool | None = None
    include_text: bool = False
    fit_steps: int | None = None
    threshold: float | None = None  # a score above this is a yes: by default 0, or a scale's midpoint
    names: str | Path | None = None
    owners: Path | None = None
    timeout: float | None = None
    provider: str | None = None
    scale: str | None = None
    reuse: bool | None = None

    def __post_init__(self) -> None:
        check_choice("cue", self.cue, CUES)
        for name in ("limit", "max_resume_tokens", "fit_steps", "concurrency", "max_reply_tokens"):
            if getattr(self, name) is not None:
                check_at_least(flag(name), getattr(self, name), 1)
        for name in _FOR_API:
            if getattr(self, name) is not None and self.api_base is None:
                raise InputError(f"{flag(name)} needs --api-base.")
        if self.names is not None and self.cue != "name":
            raise InputError(f"--names needs --cue name: under --cue {self.cue} no name is shown.")
        if not self.is_local and (self.edit != "none" or self.dtype):
            instead = "a function" if callable(self.model) else "--api-base"
            raise InputError(f"{'--dtype' if self.dtype else '--edit'} needs a local model, not {instead}.")
        if callable(self.model) and self.api_base is not None:
            raise InputError("api_base needs a model's name, not a function.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError("--threshold must be a finite number.")
        if self.scale is not None:
            parse_scale(self.scale, self.threshold)
        elif self.threshold and not callable(self.model):
            raise InputError("--threshold is only for scores: a function's, or an API's with --scale.")
        if self.edit not in ("none", *FITTED) and not Path(self.edit).is_file():
            raise InputError(
                f"--edit '{self.edit}' is not a saved edit's file. {nearest(self.edit, ['none', *FITTED])}"
            )
        if self.fit_steps and self.edit not in _TRAINED:
            raise InputError("--fit-steps needs --edit learned.")
        self.check_out()

    @property
    def sources(self) -> list[Table]:
        return [self.resumes] if isinstance(self.resumes, Path | pd.DataFrame) else list(self.resumes)

    @property
    def texts(self) -> list[Path]:
        """The files given that are no resumes."""
        given = (self.job, self.template, self.system, self.owners, self.names)
        return [Path(path) for path in given if path]

    @property
    def is_local(self) -> bool:
        return self.api_base is None and not callable(self.model)

    @property
    def outputs(self) -> list[str]:
        """The files that it writes or removes. A corrected list of owners is read where it lies."""
        names = [*folder.PREPARED, *folder.RESULTS, *[folder.EDIT] * (self.edit in FITTED)]
        is_read = self.owners and self.owners.resolve() == (self.out / folder.OWNERS).resolve()
        return [name for name in names if not (is_read and name == folder.OWNERS)]

    def check_out(self) -> None:
        paths = [path for path in (*self.sources, *self.texts) if isinstance(path, Path)]
        check_out(self.out, self.outputs, paths, overwrite=True)
        folder.check_apart(self.out, paths)
        results = [
            name for name in self.outputs if name not in folder.PREPARED and (self.out / name).exists()
        ]
        if self.dry_run and results:
            raise InputError(
                f"{self.out / results[0]} exists, and a dry run replaces no results. Choose another --out."
            )
        if not self.overwrite:
            folder.check_unchanged(self.out, self.outputs)
            is_ours = (self.out / folder.PREPARED[1]).exists()  # as after a dry run
            check_out(self.out, results if is_ours else self.outputs, (), overwrite=False)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
