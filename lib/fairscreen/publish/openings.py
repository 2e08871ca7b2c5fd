"""The answer that a chapter or a page opens with in the book, written for the numbers in the exhibits."""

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
    except (AssertionError, FileNotFoundError) as error:
        raise ChapterError(f"Rewrite or delete the section '{chapter}' of {path}. {error}") from None


def open_pages(source: Path, book: Path) -> None:
    """Put their openings under the titles of a build's Markdown pages, once all the exhibits are there."""
    contents = (source / "_toc.yml").read_text(encoding="utf-8").split()
    for path in (source / "book").glob("*.md"):
        if f"book/{path.stem}" in contents and (answer := opening(book, path.stem, source / "exhibits")):
            title, _, rest = path.read_text(encoding="utf-8").partition("\n")
            path.write_text(f"{title}\n\n{answer}\n{rest}", encoding="utf-8")
