"""Make a book's folder, and build it into HTML and a PDF."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat.v4 import new_markdown_cell, new_notebook

from fairscreen.errors import ChapterError, InputError
from fairscreen.exhibits.page import write_csv
from fairscreen.files import BOOK_SOURCES, bundled_book, copy_sources
from fairscreen.publish.chapters import Chapter, chapters, handouts, in_reading_order
from fairscreen.publish.exercises import folded, has_tag
from fairscreen.publish.listing import listing
from fairscreen.publish.openings import open_pages, opening
from fairscreen.publish.package import install_cell
from fairscreen.publish.pdf import write_pdf
from fairscreen.publish.portable import write_portable
from fairscreen.publish.scores import all_scores
from fairscreen.publish.status import rerun_box, status_parts
from fairscreen.runs import store
from fairscreen.runs.results import not_recorded
from fairscreen.runs.specs import with_dependencies


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder.")


def init(folder: Path) -> None:
    check_empty(folder)
    copy_sources(bundled_book(), folder, BOOK_SOURCES)


def build(book: Path) -> Path:
    """Execute every chapter and render the pages. Nothing is kept from an earlier build."""
    planned = []
    for chapter in in_reading_order(book):
        for run in with_dependencies(chapter.plan({})):
            planned.append(run)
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
    copy_sources(book, source, ("_config.yml", "_toc.yml", "book"))
    executed = _execute(chapters(book), source)
    open_pages(source, book)
    downloads = {chapter.name: cells for chapter, (cells, _) in executed.items()} | handouts(book)
    for name, cells in handouts(book).items():
        _write_page(cells, source / "notebooks" / f"{name}.ipynb")
    for name, part in status_parts({chapter: took for chapter, (_, took) in executed.items()}).items():
        (source / "book" / f"status-{name}.html").write_text(part, encoding="utf-8")
    for name, part in listing({each.name: executed[each][0] for each in in_reading_order(book)}).items():
        (source / "book" / f"exhibits-{name}.html").write_text(part, encoding="utf-8")

    print("Rendering the pages", file=sys.stderr)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    options = ["--path-output", str(book), "--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    result = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if result.returncode:
        shutil.rmtree(html, ignore_errors=True)
        raise ChapterError(f"Jupyter Book failed.\n{result.stderr}")
    if (source / "exhibits").is_dir():
        shutil.copytree(source / "exhibits", html / "exhibits")
    write_csv(all_scores(planned), html / "all-scores.csv")
    config = yaml.safe_load((book / "_config.yml").read_text(encoding="utf-8"))
    install = install_cell(config.get("repository", {}).get("url", ""))
    for name, cells in downloads.items():
        write_portable([install, *cells], book, html / "_sources" / "notebooks" / f"{name}.ipynb")
    write_pdf(book, html)
    return html / "index.html"


def _execute(todo: list[Chapter], source: Path) -> dict[Chapter, tuple[list[Any], float]]:
    """Each chapter's cells and seconds. Two run at a time, since most of their work keeps one core busy."""

    def execute(chapter: Chapter) -> tuple[list[Any], float]:
        sys.stderr.write(f"Executing {chapter.name}\n")
        notebook, threads = source / "notebooks" / f"{chapter.name}.ipynb", max((os.cpu_count() or 1) // 2, 1)
        started = time.perf_counter()
        cells = chapter.execute({}, notebook, source / "exhibits", threads=threads, with_exercises=True).cells
        seconds = time.perf_counter() - started
        # The box stands in for the parameters' cell, or comes last if the page hides that cell.
        shown, box = list(cells), new_markdown_cell(rerun_box(chapter, seconds))
        for place, cell in enumerate(cells):
            if has_tag(cell, "parameters") and has_tag(cell, "remove-cell"):
                shown.append(box)
            elif has_tag(cell, "parameters"):
                shown[place] = box
        if answer := opening(chapter.book, chapter.name, source / "exhibits"):
            shown.insert(1, new_markdown_cell(answer))
        _write_page(shown, notebook)
        return cells, seconds

    # Those that run a model take longest, so they go first.
    todo = sorted(todo, key=lambda chapter: ".trace(" not in str(chapter.notebook()))
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(todo, pool.map(execute, todo), strict=True))  # a failure cancels those not started


def _write_page(cells: list[Any], path: Path) -> None:
    language = {"language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    nbformat.write(new_notebook(cells=folded(cells), metadata=language), path)
