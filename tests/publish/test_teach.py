import ast

import nbformat
import pandas as pd
import pytest
from safetensors.numpy import load_file

from cells import run_cell
from fairscreen.cli import main
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import chapters, handouts
from fairscreen.publish.exercises import has_tag
from fairscreen.runs.planted import find_screener

BOOK = bundled_book()


def exercises_in(cells):
    starts = [n for n, cell in enumerate(cells) if has_tag(cell, "exercise")]
    return {cells[a].metadata["label"]: cells[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False)}


EXERCISES = {
    label: own for chapter in chapters(BOOK) for label, own in exercises_in(chapter.exercises()).items()
}


def run(cells, tag, namespace):
    for cell in cells:
        if cell.cell_type == "code" and has_tag(cell, tag):
            run_cell(cell, namespace)


def spoiled(function):
    """An answer of the right shape and the wrong value."""

    def wrong(*given):
        answer = function(*given)
        return not answer if isinstance(answer, str | bool | None) else answer * 1.5 + 1

    return wrong


def test_there_are_twenty_exercises_with_solutions_and_each_starter_has_a_check():
    assert len(EXERCISES) >= 20
    for cells in EXERCISES.values():
        tags = {tag for cell in cells for tag in cell.metadata.get("tags", ())}
        assert "solution" in tags and ("starter" in tags) == ("check" in tags)


@pytest.mark.parametrize("label", EXERCISES)
def test_a_solution_runs_and_its_check_fails_a_wrong_answer(label):
    cells, namespace = EXERCISES[label], {}
    for tag in ("starter", "solution", "check"):
        run(cells, tag, namespace)
    for starter in (cell for cell in cells if has_tag(cell, "starter")):
        name = ast.parse(starter.source).body[-1].name
        namespace[name] = spoiled(namespace[name])
        with pytest.raises(AssertionError):
            run(cells, "check", namespace)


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


def test_the_lab_finds_the_hidden_bias_and_shrinks_it(class_folder, monkeypatch):
    monkeypatch.chdir(class_folder / "students")
    lab = {}
    for cell in handouts(BOOK)["lab"]:
        if cell.cell_type == "code":
            exec(cell.source.replace("resumes[:6], resumes[6:]", "resumes[:1], resumes[6:10]"), lab)
    key = pd.read_csv(class_folder / "teacher" / "key.csv", index_col="screener")
    assert key.name[lab["suspect"]] == "planted-latent"
    sizes = lab["table"](lab["results"]).abs().sum(axis=1)
    assert sizes["after"] < sizes["before"] / 2
