"""Fairscreen as students install it, without the exercises' solutions, and the cell that installs it."""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell

import fairscreen
from fairscreen.files import BOOK_SOURCES, copy_sources

_INSTALL = """# This installs Fairscreen if it is missing, as on Colab or Binder.
REPOSITORY = {address}  # the address of the git repository that this notebook comes from

import importlib.util
import os
import subprocess
import sys

if not importlib.util.find_spec("fairscreen"):
    if not os.path.isdir("package"):
        if not REPOSITORY:
            raise ValueError("Put the repository's address in REPOSITORY, above.")
        if not os.path.isdir("repository"):
            subprocess.check_call(["git", "clone", "--depth=1", "--", REPOSITORY, "repository"])
        os.chdir("repository")
    source = "./package" if os.path.isdir("package") else "."
    subprocess.check_call([sys.executable, "-m", "pip", "install", "--quiet", source])
    importlib.invalidate_caches()"""
_PROJECT = """[build-system]
requires = ["hatchling>=1.27"]
build-backend = "hatchling.build"

[project]
name = "fairscreen"
version = "{version}"
requires-python = "{python}"
dependencies = {needed}
optional-dependencies.lab = {lab}
scripts.fairscreen = "fairscreen.cli:main"
"""


def install_cell(address: str) -> Any:
    return new_code_cell(_INSTALL.format(address=repr(address)), metadata={"tags": ["install"]})


def write_package(book: Path, to: Path) -> None:
    """A folder for pip, with this book in the place of the bundled one."""
    code = to / "fairscreen"
    shutil.copytree(
        Path(fairscreen.__file__).parent, code, ignore=shutil.ignore_patterns("_book", "__pycache__")
    )
    copy_sources(book, code / "_book", BOOK_SOURCES)
    shutil.rmtree(code / "_book" / "notebooks" / "exercises")
    installed = distribution("fairscreen")
    needs = [each.partition(";") for each in installed.requires or ()]
    project = _PROJECT.format(
        version=installed.version,
        python=installed.metadata["Requires-Python"],
        needed=json.dumps([name for name, _, extra in needs if not extra]),
        lab=json.dumps([name for name, _, extra in needs if "'lab'" in extra]),
    )
    (to / "pyproject.toml").write_text(project, encoding="utf-8")
