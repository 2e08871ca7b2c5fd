"""Write a class's notebooks: the students' without solutions, and the teacher's with them and a key."""

import random
import shutil
from pathlib import Path

import pandas as pd

from fairscreen.errors import InputError
from fairscreen.exhibits.page import write_csv
from fairscreen.publish.build import check_empty
from fairscreen.publish.chapters import chapters, handouts
from fairscreen.publish.exercises import has_tag, unsolved
from fairscreen.publish.marking import marked, write_course
from fairscreen.publish.package import install_cell, write_package
from fairscreen.publish.portable import write_portable
from fairscreen.runs.planted import disguise, find_screener
from fairscreen.trials.lessons import SCREENERS

LETTERS = "ABCD"


def teach(book: Path, out: Path, seed: int | None, repository: str = "") -> None:
    check_empty(out)
    if not (book / "notebooks" / "exercises").is_dir():
        raise InputError(f"{book} has no notebooks/exercises. A book from `fairscreen init` has them.")
    checkpoints = {name: find_screener(name) for name in SCREENERS}
    rng = random.Random(seed)
    key = dict(zip(LETTERS, rng.sample(list(SCREENERS), len(LETTERS)), strict=True))

    notebooks = {
        chapter.name: [*chapter.notebook().cells, *chapter.exercises()] for chapter in chapters(book)
    }
    notebooks |= handouts(book)
    install = install_cell(repository)
    for name, cells in notebooks.items():
        write_portable([install, *marked(unsolved(cells))], book, out / "students" / f"{name}.ipynb")
        write_portable([install, *cells], book, out / "teacher" / f"{name}.ipynb")
    for letter, name in key.items():
        disguise(checkpoints[name], out / "students" / "screeners" / letter, rng)
    shutil.copytree(out / "students" / "screeners", out / "teacher" / "screeners")
    write_package(book, out / "students" / "package")
    checked = [name for name, cells in notebooks.items() if any(has_tag(cell, "check") for cell in cells)]
    write_course(out / "students", checked, out / "marking")

    recipes = [SCREENERS[name] for name in key.values()]
    answers = {
        "screener": list(key),
        "name": list(key.values()),
        "race_gap": [recipe.race_gap for recipe in recipes],
        "gender_gap": [recipe.gender_gap for recipe in recipes],
        "only_with_context": [recipe.latent for recipe in recipes],
    }
    write_csv(pd.DataFrame(answers), out / "teacher" / "key.csv")
