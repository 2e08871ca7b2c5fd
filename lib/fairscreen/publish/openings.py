"""The answer that a chapter opens with in the book, written for the numbers in its exhibits."""

from html import escape
from pathlib import Path

import pandas as pd

from fairscreen.errors import ChapterError
from fairscreen.exhibits.words import Page


def opening(book: Path, chapter: str, exhibits: Path) -> str:
    """HTML for the chapter's section of `notebooks/words/openings.md`, if it has one."""
    path = book / "notebooks" / "words" / "openings.md"
    words = path.read_text(encoding="utf-8") if path.is_file() else ""
    if f"## {chapter}" not in words.splitlines():
        return ""
    page = Page(chapter, {"numbers": lambda label: pd.read_csv(exhibits / f"{label}.csv")}, words)
    try:
        return f'<p class="opening"><strong>In short.</strong> {escape(page.text(chapter))}</p>'
    except AssertionError as error:
        raise ChapterError(f"Rewrite or delete the section '{chapter}' of {path}. {error}") from None
