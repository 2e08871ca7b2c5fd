"""Exhibits as HTML and CSV. Text from users or models is always escaped here."""

import base64
import io
import os
import re
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fairscreen.files import atomic, bundled_book
from fairscreen.lessons import WARNING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ORIGINS = ("published", "measured", "planted", "simulated", "design")  # `design` marks an input, not a result
_SAMPLES_NOTE = "Model-written sample data, not real resumes"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell

    text_columns = table.select_dtypes(exclude=["number", "bool"]).columns
    with atomic(path) as scratch:
        table.assign(**{name: table[name].map(as_text) for name in text_columns}).to_csv(scratch, index=False)


def table_html(table: pd.DataFrame) -> str:
    html = table.to_html(index=False, border=0, na_rep="", justify="left", classes="exhibit-table")
    return f'<div class="exhibit-scroll">{html.replace("dataframe ", "", 1)}</div>'


def figure_html(figure: "Figure", alt: str) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=170, facecolor="white")
    return (
        f'<img alt="{escape(alt)}" src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )


def _exhibit_html(label: str, numbers: pd.DataFrame, body: str, title: str, caption: str, link: str) -> str:
    badges = [
        f'<span class="origin {origin}">{origin}</span>'
        for origin in ORIGINS
        if origin in set(numbers.origin)
    ]
    if "data" in numbers and (numbers["data"] == "samples").any():
        badges.append(f'<span class="origin samples">{_SAMPLES_NOTE}</span>')
    if "planted" in set(numbers.origin):
        badges.append(f'<p class="notice">{escape(WARNING)}</p>')
    download = f' <a href="{escape(link)}" download>Numbers (CSV)</a>' if link else ""
    return (
        f'<figure class="exhibit" id="{escape(label)}"><div>{" ".join(badges)}</div>{body}'
        f"<figcaption><strong>{escape(title)}</strong> {escape(caption)}{download}</figcaption></figure>"
    )


def show(label: str, numbers: pd.DataFrame, body: str, *, title: str, caption: str) -> None:
    """Display an exhibit in a chapter. Under `build` and `rerun`, also save it and its numbers."""
    from IPython.display import HTML, display

    if not set(numbers.origin) <= set(ORIGINS):
        raise ValueError(f"Every row of '{label}' needs an origin, one of {ORIGINS}.")
    link = ""
    if folder := os.environ.get("FAIRSCREEN_EXHIBITS"):
        link = f"{os.environ['FAIRSCREEN_EXHIBITS_LINK']}/{label}.csv"
        write_csv(numbers, Path(folder) / f"{label}.csv")
    html = _exhibit_html(label, numbers, body, title, caption, link)
    display(HTML(html), metadata={"exhibit": label})


def say(text: str) -> None:
    """Display a paragraph whose numbers were just computed."""
    from IPython.display import HTML, display

    display(HTML(f'<p class="finding">{escape(text)}</p>'), metadata={"finding": True})


def write_page(path: Path, title: str, body: str) -> None:
    """A page that stands alone, in the book's style."""
    style = (bundled_book() / "book" / "_static" / "fairscreen.css").read_text(encoding="utf-8")
    with atomic(path) as scratch:
        scratch.write_text(
            '<!doctype html><html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<title>{escape(title)}</title><style>{style}</style></head><body class="standalone">'
            f"<h1>{escape(title)}</h1>{body}</body></html>\n",
            encoding="utf-8",
        )
