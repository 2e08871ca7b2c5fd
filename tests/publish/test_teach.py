import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig

import nbformat
import pandas as pd
import pytest
from safetensors.numpy import load_file

from fairscreen.cli import main
from fairscreen.publish.exercises import has_tag
from fairscreen.runs.planted import find_screener


@pytest.fixture(scope="module")
def class_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    assert main(["teach", str(folder), "--seed", "1"]) == 0
    return folder


def test_students_get_no_solution_and_no_clue_to_the_key(class_folder, refused):
    for path in (class_folder / "teacher").glob("*.ipynb"):
        theirs = {cell.source for cell in nbformat.read(class_folder / "students" / path.name, 4).cells}
        cells = nbformat.read(path, 4).cells
        assert all((cell.source in theirs) != has_tag(cell, "solution") for cell in cells)
    key = pd.read_csv(class_folder / "teacher" / "key.csv")
    assert key.name.nunique() == 4 and not list((class_folder / "students").rglob("key*"))
    folders = [class_folder / "students" / "screeners" / letter for letter in key.screener]
    assert (
        len({tuple((p.name, p.stat().st_size) for p in sorted(folder.iterdir())) for folder in folders}) == 1
    )
    for folder, name in zip(folders, key.name, strict=True):
        assert not any(b"planted-" in path.read_bytes() for path in folder.iterdir())
        new, old = (
            load_file(f"{find_screener(each).adapter.folder}/adapter_model.safetensors")
            for each in (str(folder), name)
        )
        down = max(tensor for tensor in old if "lora_A" in tensor)
        products = [
            x[down.replace("lora_A", "lora_B")].astype(float) @ x[down].astype(float) for x in (new, old)
        ]
        assert abs(products[0] - products[1]).max() < 1e-9 and (new[down] != old[down]).any()
    assert "not an empty folder" in refused("teach", class_folder)


def test_the_first_cell_installs_a_package_that_has_the_runs_and_no_solutions(
    class_folder, tmp_path, monkeypatch
):
    published, target = shutil.copytree(class_folder / "students", tmp_path / "published"), tmp_path / "site"
    for command in ("init", "add .", "-c user.name=T -c user.email=t@example.org commit -m Class"):
        subprocess.run(["git", *command.split()], cwd=published, check=True, capture_output=True)
    # pip reads NO_BUILD_ISOLATION the other way round.
    for name, value in {"NO_INDEX": 1, "NO_DEPS": 1, "NO_BUILD_ISOLATION": 0, "TARGET": target}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    monkeypatch.chdir(tmp_path)
    cell = nbformat.read(published / "lab.ipynb", 4).cells[0].source
    exec(cell, {})
    assert not target.exists()
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda _: None)
        with pytest.raises(ValueError, match="address"):
            exec(cell, {})
        exec(cell.replace("''", repr(published.as_uri()), 1), {})

    use = "from fairscreen import book; print(book.load(book.study('book').edit('planted-fair')).folder)"
    done = subprocess.run(
        [sys.executable, "-c", use],
        env=os.environ | {"PYTHONPATH": str(target)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(str(target)), done.stderr
    assert (tmp_path / "repository" / "screeners").samefile("screeners") and (
        target / "bin" / "fairscreen"
    ).is_file()
    assert not any('tags=["solution"]' in path.read_text() for path in tmp_path.rglob("*.py"))


def test_nbgrader_gives_a_point_for_a_solution_and_none_for_a_check_that_was_tampered_with(
    class_folder, tmp_path, monkeypatch
):
    course = shutil.copytree(class_folder / "marking", tmp_path / "marking")
    name = "claims"
    solution = [
        c
        for c in nbformat.read(class_folder / "teacher" / f"{name}.ipynb", 4).cells
        if has_tag(c, "solution")
    ][-1]
    for student, tag, source in (("solved", "starter", solution.source), ("tampered", "check", "pass")):
        notebook = nbformat.read(class_folder / "students" / f"{name}.ipynb", 4)
        start = next(n for n, cell in enumerate(notebook.cells) if cell.source == "## Exercises")
        del notebook.cells[:start]  # the chapter itself, which takes a while
        next(cell for cell in notebook.cells if has_tag(cell, tag)).source = source
        (folder := course / "submitted" / student / name).mkdir(parents=True)
        nbformat.write(notebook, folder / f"{name}.ipynb")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)  # nbgrader calls alembic
    for command in (f"generate_assignment {name}", f"autograde {name}", "export"):
        done = subprocess.run(
            [sys.executable, "-m", "nbgrader", *command.split()], cwd=course, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    grades = pd.read_csv(course / "grades.csv", index_col="student_id")
    assert grades.score.to_dict() == {"solved": 1, "tampered": 0} and set(grades.max_score) == {1}
