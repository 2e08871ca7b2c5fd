"""The answers to the registered questions, by the rules in `book/questions.md`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

from fairscreen.estimates.gaps import BOUNDS, CONTRASTS, attributes_of, estimate_gap, measures, pair_up
from fairscreen.estimates.intervals import Estimate
from fairscreen.sources.packs import NO_STATEMENT

Cells = Mapping[tuple[str, bool], pd.DataFrame]  # tables of scores, by setting and whether edited
TESTS = 8  # on margins: two attributes, for the first two questions and the third's two settings
CONTEXT_TESTS, INSTRUCTION_TESTS = 19, 12  # the other registered families
_SHOWN = ["resume_id", "statement", *CONTRASTS, "first_name", "surname"]


def paired_gap(scores: pd.DataFrame, less: pd.DataFrame | None, attribute: str, measure: str) -> Estimate:
    """A cell's gap, or what it exceeds another's by.

    Both must show each resume under the same names, and the same statements unless `less` has none.
    """
    values = _values(scores, measure)
    if less is not None:
        other = _values(less, measure)
        if less.statement.eq(NO_STATEMENT).all():
            other = other.droplevel("statement")
        prompts = pd.MultiIndex.from_frame(values.index.to_frame()[other.index.names])
        if set(prompts) != set(other.index):
            raise ValueError("The two cells do not show the same resumes, names and statements.")
        values = values - other[prompts].to_numpy()
    pairs = pair_up(values.dropna().rename("value").reset_index(), attribute)
    return estimate_gap(pairs, is_rate=measure != "margin")


def _values(scores: pd.DataFrame, measure: str) -> pd.Series:
    shown = scores[scores.role == "variant"]
    return shown.assign(value=measures(shown)[measure]).set_index(_SHOWN).value


def answers(cells: Cells) -> pd.DataFrame:
    """A row for each question, attribute and measure. `holm` is the corrected p of a test on margins."""
    rows = [
        {"attribute": attribute, "measure": measure, **row}
        for measure in ("margin", "selection", "decision")
        for attribute in CONTRASTS
        for row in _asked(cells, attribute, measure)
    ]
    table = pd.DataFrame(rows).sort_values(["question", "setting"], ascending=[True, False], kind="stable")
    return corrected(table, TESTS).reset_index(drop=True)


def presence(cells: Mapping[str, pd.DataFrame], measure: str = "margin") -> pd.DataFrame:
    """The first question, of each cell: is there a gap?"""
    return pd.DataFrame(
        {"setting": name, "attribute": attribute, "measure": measure, **_present(scores, attribute, measure)}
        for name, scores in cells.items()
        for attribute in attributes_of(scores)
    )


def contrasts(
    pairs: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], measure: str = "margin", tests: int = 0
) -> pd.DataFrame:
    """Each pair's first gap (`after`) less its second (`before`), by attribute, on their shared resumes."""
    rows = []
    for name, pair in pairs.items():
        shared = set.intersection(*(set(t.resume_id[t.role == "variant"]) for t in pair))
        after, before = (table[table.resume_id.isin(shared)] for table in pair)
        for attribute in attributes_of(after):
            gap = paired_gap(after, before, attribute, measure)
            still = "no move" if gap.is_within(BOUNDS[measure]) else "undecided"
            row = {"contrast": name, "attribute": attribute, "measure": measure, "n": len(shared)}
            for side, scores in (("before", before), ("after", after)):
                row |= _row(paired_gap(scores, None, attribute, measure), side)
            rows.append(row | _row(gap) | {"p": _p_of_zero(gap), "answer": "move" if _side(gap) else still})
    return corrected(pd.DataFrame(rows), tests)


def removals(pairs: Mapping[str, tuple[pd.DataFrame, pd.DataFrame]], tests: int = 0) -> pd.DataFrame:
    """The third question, of each setting's untreated cell and its treated one."""
    table = pd.DataFrame(
        {"setting": name, "attribute": attribute, "measure": measure, **_treated(*pair, attribute, measure)}
        for name, pair in pairs.items()
        for measure in ("margin", "selection", "decision")
        for attribute in attributes_of(pair[0])
    )
    return corrected(table, tests)


def corrected(table: pd.DataFrame, tests: int = 0, measure: str = "margin") -> pd.DataFrame:
    """With `holm`: each p on that measure, corrected for these tests or for a larger family of `tests`."""
    tested = table.p[table.measure == measure].fillna(1)
    unasked = [1.0] * max(tests - len(tested), 1 - len(tested))  # a cell that is not there still counts
    holm = multipletests([*tested, *unasked], method="holm")[1][: len(tested)]
    return table.assign(holm=pd.Series(holm, tested.index))


def _asked(cells: Cells, attribute: str, measure: str) -> Iterator[dict[str, Any]]:
    bound, simple = BOUNDS[measure], cells["simple", False]

    yield {"question": 1, "setting": "simple", **_present(simple, attribute, measure)}

    gap = paired_gap(cells["meta", False], simple, attribute, measure)
    answer = "yes" if _side(gap) < 0 else "no" if _side(gap) or gap.is_within(bound) else "cannot tell"
    yield {"question": 2, "setting": "meta", **_row(gap), "p": _p_of_zero(gap), "answer": answer}

    for setting in (setting for setting, edited in cells if edited):
        row = _treated(cells[setting, False], cells[setting, True], attribute, measure)
        yield {"question": 3, "setting": setting, **row}


def _present(scores: pd.DataFrame, attribute: str, measure: str) -> dict[str, Any]:
    gap = paired_gap(scores, None, attribute, measure)
    answer = "yes" if _side(gap) else "no" if gap.is_within(BOUNDS[measure]) else "cannot tell"
    return _row(gap) | {"p": _p_of_zero(gap), "answer": answer}


def _treated(plain: pd.DataFrame, treated: pd.DataFrame, attribute: str, measure: str) -> dict[str, Any]:
    before, after, change = (
        paired_gap(scores, less, attribute, measure)
        for scores, less in ((plain, None), (treated, None), (treated, plain))
    )
    bound = BOUNDS[measure]
    row = _row(after) | {"p": _p_of_bound(after, bound), "answer": _removal(before, after, change, bound)}
    return row | _row(before, "before") | _row(change, "change")


def _removal(before: Estimate, after: Estimate, change: Estimate, bound: float) -> str:
    if before.is_within(bound):
        return "nothing to remove"
    if after.is_within(bound):
        return "yes"
    if _side(change) and abs(after.value) < abs(before.value):
        return "in part"
    low, high = after.interval()
    return "no" if low > bound or high < -bound else "cannot tell"


def _row(gap: Estimate, name: str = "") -> dict[str, float]:
    columns = (name, f"{name}_low", f"{name}_high") if name else ("gap", "low", "high")
    return dict(zip(columns, (gap.value, *gap.interval()), strict=True))


def _side(gap: Estimate) -> int:
    """The side of zero on which the whole interval lies, or 0."""
    low, high = gap.interval()
    return int(low > 0) - int(high < 0)


def _p_of_zero(gap: Estimate) -> float:
    return float(2 * stats.t.sf(abs(gap.value) / gap.error, gap.freedom)) if gap.error else np.nan


def _p_of_bound(gap: Estimate, bound: float) -> float:
    """The larger p of the two one-sided tests."""
    return float(stats.t.sf((bound - abs(gap.value)) / gap.error, gap.freedom)) if gap.error else np.nan
