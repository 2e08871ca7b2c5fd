"""Notebooks that read well outside the book, where nothing understands MyST."""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from pybtex.database import parse_string

from fairscreen.exhibits.words import with_words
from fairscreen.files import atomic

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_BESIDE_THE_BOOK = re.compile(r'<span class="sources">.*?</span>', re.DOTALL)


def write_portable(cells: Sequence[Any], book: Path, to: Path) -> None:
    cells = deepcopy(list(cells))
    for cell in cells:
        tags = cell.metadata.get("tags", [])
        kept = {name: value for name, value in cell.metadata.items() if name == "nbgrader"}
        cell.metadata = nbformat.from_dict({"tags": tags, **kept})
        if cell.cell_type == "markdown":
            cell.source = _plain(cell.source, book)
            continue
        cell.source = with_words(cell.source, book)
        if {"hide-input", "remove-input"} & set(tags) and "parameters" not in tags:
            cell.metadata["jupyter"] = {"source_hidden": True}
        for output in cell.outputs:
            if html := output.get("data", {}).get("text/html"):
                output.data["text/html"] = _BESIDE_THE_BOOK.sub("", html)
    with atomic(to) as scratch:
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL}), scratch)


def _plain(text: str, book: Path) -> str:
    def cite(found: re.Match) -> str:
        authors, year = _citations((book / "book" / "references.bib").read_text(encoding="utf-8"))[found[2]]
        return f"{authors} ({year})" if found[1] == "t" else f"({authors}, {year})"

    def link(found: re.Match) -> str:
        is_chapter = (book / "notebooks" / f"{found[2]}.py").is_file()
        return f"[{found[1]}]({found[2]}.ipynb)" if is_chapter else found[1]

    text = re.sub(r"\{cite:([tp])\}`([\w-]+)`", cite, text)
    text = re.sub(r"\[([^\]]+)\]\((?!https?:)([^)#]*)[^)]*\)", link, text)
    return re.sub(
        r"```\{\w+\}\n(.*?)\n```", lambda m: "> " + m[1].replace("\n", "\n> "), text, flags=re.DOTALL
    )


@cache
def _citations(bibliography: str) -> dict[str, tuple[str, str]]:
    found = {}
    for key, entry in parse_string(bibliography, "bibtex").entries.items():
        names = [" ".join(person.last_names).strip("{}") for person in entry.persons.get("author", [])]
        authors = f"{names[0]} et al." if len(names) > 2 or "others" in names else " and ".join(names)
        found[key] = (authors, entry.fields.get("year", "no date"))
    return found
