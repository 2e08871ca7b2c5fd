"""Fairscreen from Python. `book/manual/python.md` describes these names, which are kept stable."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from fairscreen import analysis
from fairscreen.errors import InputError
from fairscreen.files import file_digest
from fairscreen.sources.outcomes import Columns

__all__ = ["InputError", "analyze", "audit", "edited"]
_Path = str | PathLike[str]


def analyze(
    table: pd.DataFrame | _Path,
    decision: str,
    group: str | Sequence[str],
    unit: str | None = None,
    *,
    selected: object = (),
    scores: bool = False,
    blank_is_no: bool = False,
    decimal: str | None = None,
    sheet: str | None = None,
    drop_small: bool = False,
    out: _Path | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Counts, rates and impact ratios by group, as `fairscreen analyze --json` prints them."""
    source = table if isinstance(table, pd.DataFrame) else Path(table)
    names = (str(decision), _texts(group), None if unit is None else str(unit))
    columns = Columns(*names, _texts(selected), scores, blank_is_no, decimal, sheet)
    if out is None:
        return analysis.analyze(source, columns, drop_small=drop_small)
    from fairscreen.reports import FILES, check_out, write_report

    files = [source] if isinstance(source, Path) else []
    check_out(Path(out), FILES, files, overwrite=overwrite)
    summary = analysis.analyze(source, columns, drop_small=drop_small)
    about = {
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "files": {path.name: file_digest(path) for path in files},
    }
    write_report("table", "Selection rates and impact ratios", summary | about, Path(out))
    return summary


def audit(
    resumes: pd.DataFrame | _Path | Sequence[_Path],
    screener: str | Callable[[list[dict[str, str]]], Any],
    out: _Path,
    **options: Any,
) -> dict[str, Any] | None:
    """What `fairscreen audit` does. It returns the summary, or None after a dry run.

    `screener` is a model's name or folder, or a function from chat messages to a score. The `options` are the
    command's, with underscores, and a function's `threshold`.
    """
    from fairscreen.audit import Audit, run_audit

    paths = {name: Path(options[name]) for name in ("job", "template", "system") if options.get(name)}
    options |= paths | {"edit": str(options.get("edit", "none"))}
    given = resumes if isinstance(resumes, pd.DataFrame) else [Path(path) for path in _texts(resumes)]
    return run_audit(Audit(given, Path(out), screener if callable(screener) else str(screener), **options))


def edited(model: Any, edit: _Path) -> AbstractContextManager[None]:
    """Within this context, a transformers model scores and generates with a saved edit on."""
    from fairscreen.scores.edits import load_edit
    from fairscreen.scores.hooks import hooked

    return hooked(model, load_edit(Path(edit)))


def _texts(given: Any) -> tuple[str, ...]:
    return tuple(map(str, given if pd.api.types.is_list_like(given) else [given]))
