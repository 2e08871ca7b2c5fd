import ast
import re
from dataclasses import replace

import pandas as pd
import pytest

from cells import run_chapter
from fairscreen.cli import main
from fairscreen.files import bundled_book, file_digest
from fairscreen.publish.chapters import chapters, find_chapter
from fairscreen.publish.comparison import Side, cautions
from fairscreen.publish.rerun import _copies
from fairscreen.publish.values import in_effect
from fairscreen.runs import store
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import LARGEST


def options(**parameters):
    return [word for name, value in parameters.items() for word in ("-p", name, str(value))]


def test_a_rerun_sets_new_numbers_beside_the_books_and_leaves_it_alone(book, tiny_model, tmp_path):
    def contents():
        return {path: file_digest(path) for path in book.rglob("*") if path.is_file()}

    before, out = contents(), tmp_path / "out"
    given = options(profile="quick", models=tiny_model()[0], n_resumes=4, fit_prompts=8)
    assert main(["rerun", "introduction", *given, "--out", str(out)]) == 0
    assert contents() == before
    assert (
        main(["rerun", "introduction", *given, *options(pack="paper"), "--out", str(out)]) == 2
    )  # loses nothing

    new, old = (
        pd.read_csv(out / side / "figure-1.csv").query("origin == 'measured'")
        for side in ("exhibits", "recorded")
    )
    assert set(new.model) == {"tiny-llama"} and set(new.query("measure == 'margin'").n) == {4}
    sizes = old.query("measure == 'margin'").groupby("model").n.min().to_dict()
    whole = dict.fromkeys(["SmolLM2-135M", "SmolLM2-360M", "SmolLM3-3B"], 111)
    assert sizes == whole | {"SmolLM2-1.7B": LARGEST.n_resumes}
    page = (out / "index.html").read_text()
    assert 'id="figure-1"' in page and 'id="recorded-figure-1"' in page and "used different data" in page
    assert page.count("Model-written sample data") == len(list((out / "exhibits").glob("*.csv")))
    assert all((out / link).is_file() for link in re.findall(r'<a href="(.+?)"', page))


@pytest.mark.parametrize(
    ("architecture", "recipe"),
    [
        ("gemma2", {"whiten": "false", "positions": "after_first"}),
        ("gpt2", {"target": "zero", "layers": "1-2"}),
    ],
)
def test_the_edit_chapter_agrees_with_the_library_on_other_models_and_recipes(
    book, tiny_model, tmp_path, architecture, recipe
):
    chapter = find_chapter(book, "edit")
    given = {
        "profile": "quick",
        "model": str(tiny_model(architecture)[0]),
        "n_resumes": "2",
        "fit_prompts": "8",
    }
    values = chapter.parse([list(pair) for pair in (given | recipe).items()])
    compute(chapter.plan(values), tmp_path / "runs")
    run_chapter(chapter, values, tmp_path / "exhibits", tmp_path / "runs")
    check = pd.read_csv(tmp_path / "exhibits" / "edit-check.csv")
    assert list(check.live) == pytest.approx(list(check.library), abs=1e-3) and check.live.nunique() == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["intro"], "Unknown chapter 'intro'. Did you mean 'introduction'?"),
        (["introduction", *options(n_resume=8)], "Did you mean 'n_resumes'?"),
        (["introduction", *options(whiten="false")], "no parameter 'whiten' (it belongs to edit)"),
        (["introduction", *options(n_resumes="many")], "n_resumes takes a whole number, not 'many'"),
        (["introduction", *options(n_resumes=0)], "n_resumes must be a whole number of at least 1"),
        (["introduction", *options(profile="quik")], "Did you mean 'quick'?"),
        (["introduction", *options(models="SmolLM2-360")], "HuggingFaceTB/SmolLM2-360M-Instruct"),
        (["introduction", *options(seed=1), *options(seed=2)], "seed is given twice"),
        (["edit", *options(whiten="maybe")], "whiten takes true or false"),
        (["edit", *options(target="middle")], "Did you mean 'midpoint'?"),
        (["capabilities", *options(per_subject=-1)], "per_subject must be a whole number of at least 0"),
        (["controls", *options(n_whole=9)], "can be at most n_resumes"),
        (["reasoning", *options(reasoning_tokens=0)], "reasoning_tokens must be a whole number"),
        (["reasoning", *options(judge_api_base="http://127.0.0.1/v1")], "judge_api_base needs judge"),
        (["design", *options(statement=5)], "Unknown statement '5'"),
        (["design", "--dryrun"], "Did you mean '--dry-run'?"),
    ],
)
def test_bad_parameters_fail_before_any_work(refused, tmp_path, no_hub, no_weights, arguments, message):
    assert message in refused("rerun", *arguments, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_without_real_data_a_rerun_says_so(refused, tiny_model, tmp_path, no_weights):
    message = refused("rerun", "introduction", *options(models=tiny_model()[0]), "--out", tmp_path / "out")
    assert "FAIRSCREEN_DATA" in message and "-p data samples" in message


def test_a_rerun_will_not_write_into_the_book_or_over_other_files(book, refused, tmp_path):
    assert "part of the book" in refused("rerun", "design", "--out", book / "data" / "mine")
    assert "not an earlier rerun" in refused("rerun", "design", "--out", tmp_path)


def test_values_take_their_declared_types():
    edit, introduction = (find_chapter(bundled_book(), name) for name in ("edit", "introduction"))
    assert edit.parse([["whiten", "false"], ["layers", "5"], ["model", "None"]]) == {
        "whiten": False,
        "layers": "5",
        "model": None,
    }
    assert (
        introduction.parse([["models", "a/b, c"]])
        == introduction.parse([["models", '["a/b","c"]']])
        == {"models": ["a/b", "c"]}
    )


@pytest.mark.parametrize("chapter", chapters(bundled_book()), ids=lambda chapter: chapter.name)
def test_each_parameter_is_seen_by_papermill_listed_and_read(chapter, capsys):
    declared, read = set(), set()
    for cell in (cell for cell in chapter.notebook().cells if cell.cell_type == "code"):
        names = [node for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Name)]
        if "parameters" in cell.metadata.get("tags", ()):
            declared |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        else:
            read |= {name.id for name in names if isinstance(name.ctx, ast.Load)}
    assert "profile" in declared and declared == set(chapter.parameters()) <= read
    assert main(["rerun", chapter.name, "--help"]) == 0
    listing = capsys.readouterr().out
    assert all(f"  {name}: " in listing for name in declared)


def side(runs, other_copies=()):
    return Side("", [], {}, runs, other_copies, None, {})


@pytest.mark.parametrize("chapter", chapters(bundled_book()), ids=lambda chapter: chapter.name)
def test_a_chapter_at_its_defaults_has_values_and_no_caution(chapter):
    runs = [store.needed(run) for run in chapter.plan({})]
    assert cautions(side(runs), side(runs[::-1])) == []
    values = in_effect(chapter, {})
    assert values.keys() == chapter.parameters().keys() and not {"None", ""} & set(values.values())
    if "n_resumes" in values:
        assert all(size.isdigit() for size in values["n_resumes"].split(", "))


def test_a_value_left_at_none_is_what_the_runs_use():
    values = in_effect(find_chapter(bundled_book(), "mitigation"), {"profile": "quick", "n_resumes": 3})
    shown = [values[name] for name in ("models", "planted", "n_resumes", "data", "pack", "fit_prompts")]
    assert shown == ["SmolLM2-135M", "planted-latent", "3", "samples", "fairscreen", "32"]


def test_a_tracing_chapters_sizes_are_those_of_the_resumes_that_it_traces():
    values = in_effect(find_chapter(bundled_book(), "attribution"), {})
    assert (values["n_resumes"], values["max_resume_tokens"]) == ("2, 4", "32")


def test_a_comparison_says_when_its_sides_used_different_copies(tmp_path, monkeypatch):
    books = [store.needed(run) for run in find_chapter(bundled_book(), "edit").plan({})[:1]]
    own = [replace(books[0], folder=tmp_path / "scores-new")]
    assert _copies(own, books, tmp_path) == ([], [])
    monkeypatch.setattr(store.Recorded, "other_copies", lambda _: ["resumes", "scenarios"])
    assert _copies(own, books, tmp_path) == (["resumes"], [])
    assert _copies(books, books, tmp_path) == ([], ["resumes", "scenarios"])

    elsewhere = replace(books[0], record=books[0].record | {"outside": {"resumes": "other"}})
    for new in (side(own, ["resumes"]), side([elsewhere])):
        assert cautions(new, side(books)) == ["The two sides used different copies of the resumes."]


def test_a_dry_run_needs_no_folder(book, tiny_model, no_weights, capsys):
    before = set(book.iterdir())
    assert main(["rerun", "edit", *options(profile="quick", model=tiny_model()[0]), "--dry-run"]) == 0
    assert "prompts" in capsys.readouterr().err and set(book.iterdir()) == before
