"""Make a book's folder, and build it into HTML."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fairscreen.errors import ChapterError, InputError
from fairscreen.files import BOOK_SOURCES, bundled_book
from fairscreen.publish.chapters import Chapter, chapters
from fairscreen.runs import store
from fairscreen.runs.results import not_recorded
from fairscreen.runs.specs import with_dependencies


def init(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder.")
    _copy(bundled_book(), folder, BOOK_SOURCES)


def build(book: Path) -> Path:
    """Execute every chapter and render the pages. Nothing is kept from an earlier build."""
    for chapter in chapters(book):
        for run in with_dependencies(chapter.plan({})):
            if not (recorded := store.find(run)):
                raise not_recorded(run, chapter.name)
            if other := recorded.other_copies():
                print(
                    f"Note: '{run.title}' came from another copy of the {' and '.join(other)}.",
                    file=sys.stderr,
                )

    source, html = book / "_build" / "source", book / "_build" / "html"
    for folder in (source, html, book / "_build" / ".doctrees"):
        shutil.rmtree(folder, ignore_errors=True)
    _copy(book, source, ("_config.yml", "_toc.yml", "book"))
    _execute(chapters(book), source)

    print("Rendering the pages", file=sys.stderr)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    options = ["--path-output", str(book), "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    result = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if result.returncode:
        shutil.rmtree(html, ignore_errors=True)
        raise ChapterError(f"Jupyter Book failed.\n{result.stderr}")
    if (source / "exhibits").is_dir():
        shutil.copytree(source / "exhibits", html / "exhibits")
    return html / "index.html"


def _execute(todo: list[Chapter], source: Path) -> None:
    """Two at a time, since most of a chapter's work keeps only one core busy."""

    def execute(chapter: Chapter) -> None:
        sys.stderr.write(f"Executing {chapter.name}\n")
        notebook, threads = source / "notebooks" / f"{chapter.name}.ipynb", max((os.cpu_count() or 1) // 2, 1)
        chapter.execute({}, notebook, source / "exhibits", threads=threads)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(execute, todo))  # a failure cancels those that have not started


def _copy(source: Path, target: Path, names: tuple[str, ...]) -> None:
    """Copy contents only, so that copies of a read-only installation can be edited."""
    for name in names:
        for path in (source / name, *(source / name).rglob("*")):
            parts = path.relative_to(source).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                target.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target.joinpath(*parts))
