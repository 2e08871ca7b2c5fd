"""A notebook's exercises, as the book shows them and as a student gets them.

An exercise runs from a cell tagged `exercise`, whose first line is its heading, to the next heading. It may
have a `starter` to fill in, cells tagged `solution`, and a `check` that fails on a wrong answer.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from nbformat.v4 import new_markdown_cell


def has_tag(cell: Any, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def folded(cells: Sequence[Any]) -> list[Any]:
    """In sphinx-exercise's directives, with each solution behind a click."""
    found, label = [], ""
    for is_solution, run in groupby(cells, lambda cell: has_tag(cell, "solution")):
        if is_solution:
            start = new_markdown_cell(f"```{{solution-start}} {label}\n:class: dropdown\n```")
            found += [start, *run, new_markdown_cell("```{solution-end}\n```")]
            continue
        for cell in run:
            if has_tag(cell, "exercise"):
                heading, _, text = cell.source.partition("\n")
                label = f"exercise-{cell.metadata['label']}"
                title = heading.lstrip("# ")
                cell = new_markdown_cell(f"````{{exercise}} {title}\n:label: {label}\n{text}\n````")
            found.append(cell)
    return found


def unsolved(cells: Sequence[Any]) -> list[Any]:
    """Without the solutions. An exercise with no code to fill in gets a place for the answer."""
    found: list[Any] = []
    for is_solution, run in groupby(cells, lambda cell: has_tag(cell, "solution")):
        if not is_solution:
            found += run
        elif not has_tag(found[-1], "starter"):
            found.append(new_markdown_cell("*Your answer:*"))
    return found
