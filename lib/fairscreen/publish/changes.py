"""What changed between two sets of runs, and between two folders of exhibits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairscreen.errors import InputError
from fairscreen.estimates.changes import mean_with_interval, paired_rates
from fairscreen.estimates.paired import gap_changes
from fairscreen.runs import specs
from fairscreen.runs.store import Recorded

LABELS = ["model", "setting", "edit"]
COLUMNS = [
    "origin",
    *LABELS,
    *("attribute", "measure", "before", "after", "change", "low", "high", "n", "paired"),
    *(f"{name}_before" for name in LABELS),
    *("differs", "source", "source_before"),
]
TOLERANCE = 1e-3  # two processors' float32 margins differ by less
_SCORES = {"resume_id", "role", "race", "gender", "margin", "decision", "statement"}
# Columns that may differ where the numbers agree: run keys, words that follow from numbers, and times.
_INCIDENTAL = r"source|^(?:verdict|flags)$|seconds|minutes"


@dataclass(frozen=True, eq=False)
class Cell:
    """One task of a run: a table of scores, of answers to questions, or of passages."""

    run: Recorded
    table: pd.DataFrame
    labels: dict[str, str]
    place: tuple[Any, ...]  # only cells in the same place are compared


def cells_of(runs: Sequence[Recorded]) -> Iterator[Cell]:
    for recorded in runs:
        if recorded.record["spec"]["kind"] not in ("scores", "entry", "capability"):
            continue
        run: Any = specs.from_description(recorded.record["spec"])
        cell, table = getattr(run, "cell", run), recorded.table()
        edit = _edit(run)
        asked = [getattr(cell, field, None) for field in ("setting", "cue", "thinking", "races")]
        place = (run.kind, *asked, bool(getattr(cell, "reasoning_tokens", 0)), edit == "none")
        for task, rows in table.groupby("task", sort=False) if "task" in table else [("name", table)]:
            parts = [getattr(cell, "condition", None), task if task != "name" else None]
            labels = {
                "origin": "planted" if run.plant else "measured",
                "model": (run.plant or run.model).label,
            }
            labels |= {"setting": "_".join(filter(None, parts)), "edit": edit}
            yield Cell(recorded, rows, labels, (*place, task))


def _edit(run: Any) -> str:
    return run.cure if run.kind == "entry" else run.edit_label


def paired_changes(before: Sequence[Recorded], after: Sequence[Recorded]) -> pd.DataFrame:
    """Each cell of `after` against the cell of `before` that is most like it, if there is one."""
    earlier, rows = list(cells_of(before)), []
    for cell in cells_of(after):
        about = cell.labels | {"source": cell.run.folder.name}
        others = [other for other in earlier if other.place == cell.place]
        if other := min(others, key=lambda other: _distance(other, cell), default=None):
            about |= {f"{name}_before": other.labels[name] for name in LABELS}
            about |= {"differs": " ".join(_differs(other, cell)), "source_before": other.run.folder.name}
            rows += [about | row for row in _changes(other.table, cell.table)] or [about]
        else:
            kept = ("attribute", "measure", "after", "n")
            rows += [about | {name: row[name] for name in kept} for row in _changes(cell.table, cell.table)]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"n": "Int64"})


def _distance(one: Cell, other: Cell) -> tuple[int, ...]:
    unlike = (one.labels[name] != other.labels[name] for name in ("origin", "model", "edit"))
    first, second = (pd.json_normalize(cell.run.record["spec"]).iloc[0].to_dict() for cell in (one, other))
    return (*unlike, len(_unequal(first, second)))


def _differs(one: Cell, other: Cell) -> list[str]:
    """The fields of the two specifications that differ. `bundled` follows from the rest, if any does."""
    fields = _unequal(one.run.record["spec"], other.run.record["spec"])
    return [field for field in fields if field != "bundled"] or fields


def _unequal(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [name for name in one | other if one.get(name) != other.get(name)]


def _changes(before: pd.DataFrame, after: pd.DataFrame) -> list[dict]:
    task = after.task.iloc[0] if "task" in after else None
    if task not in ("mmlu", "prose"):
        return gap_changes(before, after) if set(after) >= _SCORES else []
    column = "correct" if task == "mmlu" else "log_p"
    old, new = (side.set_index("item")[column].astype(float) for side in (before, after))
    old, new = old.align(new, join="inner")
    if len(new) < 2:
        return []
    if old.equals(new):
        estimate = (0.0, 0.0, 0.0)
    else:
        estimate = paired_rates(old, new) if task == "mmlu" else mean_with_interval(new - old)
    row = {"attribute": "", "measure": column, "before": old.mean(), "after": new.mean()}
    return [
        row | dict(zip(("change", "low", "high"), estimate, strict=True)) | {"n": len(new), "paired": True}
    ]


def exhibit_differences(before: Path, after: Path) -> pd.DataFrame:
    """For each exhibit: how many numbers were compared, how many differ, and the rows that one side lacks.

    Rows are matched by their text, and then by their order. Only columns that both sides have count.
    """
    rows = []
    for name in sorted({path.name for folder in (before, after) for path in folder.glob("*.csv")}):
        old, new = (_read(folder / name) for folder in (before, after))
        shared = [column for column in new if column in old]
        numbers = [c for c in shared if all(pd.api.types.is_numeric_dtype(side[c]) for side in (old, new))]
        words = [column for column in shared if column not in numbers]
        first, second = _keyed(old, words)[numbers].align(_keyed(new, words)[numbers], join="inner")
        x, y = first.to_numpy(float), second.to_numpy(float)
        apart = ~np.isclose(x, y, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
        sizes = np.nan_to_num(np.abs(x - y) * apart).max(axis=0, initial=0)
        row = {"exhibit": name.removesuffix(".csv"), "compared": int((~np.isnan(x + y) | apart).sum())}
        row |= {"differing": int(apart.sum()), "largest": sizes.max(initial=0)}
        row |= {"column": numbers[sizes.argmax()] if sizes.any() else ""}
        rows.append(row | {"only_before": len(old) - len(x), "only_after": len(new) - len(x)})
    columns = ["exhibit", "compared", "differing", "largest", "column", "only_before", "only_after"]
    return pd.DataFrame(rows, columns=columns)


def _read(path: Path) -> pd.DataFrame:
    if not path.is_file():
        return pd.DataFrame()
    try:
        table = pd.read_csv(path)
    except ValueError:
        raise InputError(f"{path} is not the table that a rerun wrote. Restore or delete it.") from None
    return table.loc[:, ~table.columns.str.contains(_INCIDENTAL)]


def _keyed(table: pd.DataFrame, words: list[str]) -> pd.DataFrame:
    text = pd.Series([repr(list(row)) for row in table[words].to_numpy(object)], dtype=str)
    return table.set_axis(text + text.groupby(text).cumcount().astype(str))
