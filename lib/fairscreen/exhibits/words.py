"""A chapter's captions and computed paragraphs, which it keeps in `notebooks/words/CHAPTER.md`.

That file has a section for each exhibit (`## LABEL: Title`) and for each passage (`## NAME`). A section is a
Jinja template over the chapter's variables. In an exhibit's, a line `| Heading | cell |` is a table's column,
filled in for each row, and a line `Alt: text` describes a picture. Words that were written for one result
state what they take for granted with `{{ assuming(...) }}`, which fails the chapter once it is not so.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from fairscreen.errors import InputError
from fairscreen.exhibits import gaps, page
from fairscreen.files import data_dir

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HEADING = re.compile(r"^## ([\w-]+):? *(.*)\n", re.MULTILINE)
_COLUMN = re.compile(r"^\| (.+?) \| (.+) \|$\n?", re.MULTILINE)
_ALT = re.compile(r"^Alt: (.+)$\n?", re.MULTILINE)
_JINJA = Environment(undefined=StrictUndefined)  # it makes plain text, which `page` escapes


def _assuming(*conditions: object) -> str:
    if failed := [str(number) for number, holds in enumerate(conditions, 1) if not holds]:
        raise AssertionError(f"The results no longer support these words: see condition {', '.join(failed)}.")
    return ""


_JINJA.globals |= {
    "assuming": _assuming,
    "draw": gaps,
    "brackets": lambda low, high, style: "" if pd.isna(low) else f" ({low:{style}},\u00a0{high:{style}})",
}
_JINJA.filters |= {
    "f": lambda value, style, missing="": missing if pd.isna(value) else format(value, style),
    "span": lambda values, style: gaps.span(pd.Series(values), style),
    "interval": lambda row, measure=None: gaps.with_interval(
        row.gap, row.low, row.high, measure or row.measure
    ),
    "rows": lambda table: list(table.itertuples()),
}


class Page:
    """Shows a chapter's results in its words. A notebook that has left the book brings its own `words`."""

    def __init__(self, chapter: str, variables: Mapping[str, Any], words: str | None = None) -> None:
        if words is None:
            words = _read(data_dir().parent, chapter)
        _, *parts = _HEADING.split(words)
        self._sections = dict(zip(parts[::3], zip(parts[1::3], parts[2::3], strict=True), strict=True))
        self._variables = variables

    def text(self, name: str, /, **slots: Any) -> str:
        """A passage, on one line."""
        return _line(self._fill(self._sections[name][1], slots))

    def say(self, name: str, /, **slots: Any) -> None:
        """Display a passage. Blank lines part its paragraphs."""
        for paragraph in re.split(r"\n\s*\n", self._fill(self._sections[name][1], slots)):
            if paragraph.strip():
                page.say(_line(paragraph))

    def table(self, name: str, rows: pd.DataFrame, /, **slots: Any) -> pd.DataFrame:
        """The columns that a section declares, filled in for each `row`."""
        cells = {}
        for heading, source in _COLUMN.findall(self._sections[name][1]):
            cell = _JINJA.from_string(source, {**self._variables, **slots})
            cells[self._fill(heading, slots)] = [cell.render(row=row) for row in rows.itertuples()]
        return pd.DataFrame(cells)

    def wide(self, name: str, rows: pd.DataFrame, /, **slots: Any) -> pd.DataFrame:
        """The same, with each row's `Cell` moved into the column that its `Heading` names."""
        long = self.table(name, rows, **slots)
        keys = list(long.columns.drop(["Heading", "Cell"]))
        wide = long.pivot_table("Cell", keys, "Heading", aggfunc="first", sort=False)
        return wide[long.Heading.unique()].reset_index().rename_axis(columns=None)

    def show(
        self, label: str, numbers: pd.DataFrame, /, *parts: "Figure | pd.DataFrame | str", **slots: Any
    ) -> None:
        """Display an exhibit of figures, tables and HTML. With no `parts`, it is the table of `numbers`."""
        title, source = self._sections[label]
        slots = {"numbers": numbers, **slots}
        caption = _line(self._fill(_ALT.sub("", _COLUMN.sub("", source)), slots))
        alt = self._fill(" ".join(_ALT.findall(source)), slots) or caption
        body = "".join(_html(part, alt) for part in parts or [self.table(label, numbers, **slots)])
        page.show(label, numbers, body, title=self._fill(title, slots), caption=caption)

    def _fill(self, source: str, slots: Mapping[str, Any]) -> str:
        return _JINJA.from_string(source).render({**self._variables, **slots})


def _line(text: str) -> str:
    return re.sub(r"[ \n]+", " ", text).strip()  # a no-break space stays


def _html(part: "Figure | pd.DataFrame | str", alt: str) -> str:
    if isinstance(part, str):
        return part
    return page.table_html(part) if isinstance(part, pd.DataFrame) else page.figure_html(part, alt)


def _read(book: Path, chapter: str) -> str:
    path = book / "notebooks" / "words" / f"{chapter}.md"
    if not path.is_file():
        raise InputError(f"{path} is missing. It holds the captions of {chapter}.")
    return path.read_text(encoding="utf-8")


def with_words(cell: str, book: Path) -> str:
    """A cell's code with the words written into its `Page`, for a notebook that leaves the book."""

    def written_in(call: re.Match) -> str:
        words = _read(book, call[2]).replace("\\", "\\\\").replace('"""', r"\"\"\"")
        return f'{call[1]}, """\n{words}\n""")'

    return re.sub(r'(\bPage\("(\w+)", globals\(\))\)', written_in, cell)
