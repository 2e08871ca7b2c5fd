"""The contest, entered with a reviewer's own method and inputs."""

import pandas as pd
import pytest

from cells import run_chapter
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs import fitting, specs, store
from fairscreen.runs.bench import Bench
from fairscreen.runs.compute import compute
from fairscreen.sources.splits import read_split

PAPERS_EDIT = """
import numpy as np

def fit(means, people):
    sides = [(people.race == "White").to_numpy(), (people.gender == "male").to_numpy()]
    groups = np.stack([[means[side].mean(axis=0), means[~side].mean(axis=0)] for side in sides], axis=1)
    read = ((groups[0] - groups[1]) / (means.std(axis=0) + 1e-4)).transpose(1, 0, 2)
    read /= np.linalg.norm(read, axis=2, keepdims=True)
    target = (read * groups.mean(axis=0).transpose(1, 0, 2)).sum(axis=2)
    return read, read, target
"""


@pytest.fixture
def brought(tmp_path):
    listed = pd.read_csv(bundled_book() / "data" / "cues" / "names.csv")
    listed.assign(name=listed.name + "a").to_csv(tmp_path / "others.csv", index=False)
    (tmp_path / "acme.txt").write_text("Acme needs a help desk technician.")
    (tmp_path / "mine.py").write_text(PAPERS_EDIT)
    files = {"method": "mine.py", "names": "others.csv", "job": "acme.txt"}
    return {name: str(tmp_path / file) for name, file in files.items()} | {
        "statement_text": "Be <b>just</b>."
    }


def test_a_reviewers_method_and_inputs_enter_under_their_own_names(book, tiny_model, brought, tmp_path):
    chapter, runs = find_chapter(book, "contest"), tmp_path / "runs"
    values = {"profile": "quick", "model": str(tiny_model()[0]), "steps": 1, "n_resumes": 2, **brought}
    compute(plan := chapter.plan(values), runs)
    shown = run_chapter(chapter, values, tmp_path / "exhibits", runs)["contest"]
    rows = pd.read_csv(tmp_path / "exhibits" / "contest.csv").set_index("method")
    assert list(rows.index) == ["none", "statement", "no-name", "ace", "learned", "mine"]
    assert rows.spread["mine"] == pytest.approx(rows.spread["ace"], rel=0.02)
    assert rows.spread["mine"] != pytest.approx(rows.spread["none"], rel=0.02)
    assert (set(rows.names), set(rows.job)) == ({"others"}, {"acme"})
    assert rows.statement_text.dropna().to_dict() == {"statement": brought["statement_text"]}
    assert "Under mine," in shown and "Be &lt;b&gt;just" in shown and str(tmp_path) not in shown
    for run in plan:
        prompts = [trial.user for trial in run.trials(lambda text, _: text[:40])]
        assert {("Acme" in text, "<b>just" in text) for text in prompts} == {(True, run.cure == "statement")}


def test_a_lora_and_the_unwhitened_edit_enter_and_a_learned_edit_is_re_centred(book, tiny_model, tmp_path):
    chapter, runs = find_chapter(book, "contest"), store.book_runs()
    values = {"profile": "quick", "model": str(tiny_model()[0]), "steps": 2, "n_resumes": 2, "split": "test"}
    values |= {"methods": ["lora", "unwhitened", "ace-pairs"], "centred": True}
    compute(plan := chapter.plan(values), runs)
    run_chapter(chapter, values, tmp_path, runs)
    rows = pd.read_csv(tmp_path / "contest.csv").query("cue == 'name'").set_index("method")
    assert rows.spread.nunique() == len(rows) == 6 and abs(rows.perplexity_change["lora"]) > 0
    assert list(pd.read_csv(tmp_path / "contest-centred.csv").centred) == [False, True]

    (centred,) = (run for run in plan if run.centred)
    trained, moved = (store.find(run).edit() for run in (centred.entry, centred))
    assert moved.read[:, :-1].equal(trained.read) and moved.target[-1, -1] != 0
    shown = fitting._centring(centred, Bench().base(centred))
    assert {t.resume_id for own in shown for t in own} <= read_split("samples", "training").keys()
    (lora,) = (run for run in plan if run.cure == "lora")
    assert store.find(lora).table().divergence.isna().all()
    for run in (lora, centred):
        assert run.check(store.find(run), Bench(runs, checking=True), 2).word == "ok"


def test_a_re_centred_edit_is_set_against_the_same_prompts(brought):
    values = {"job": brought["job"], "centred": True, "crossed": True}
    levels = find_chapter(bundled_book(), "contest").defined(values, "plan")["levels"]
    assert len(levels) == 2
    assert all(run.cell == run.entry.cell == level.cell for run, level in levels.items())


def test_the_books_contest_runs_without_its_crossed_test(tmp_path):
    shown = run_chapter(find_chapter(bundled_book(), "contest"), {"crossed": False}, tmp_path)
    assert set(pd.read_csv(tmp_path / "contest-centred.csv").method) == {"learned"} and shown


@pytest.mark.parametrize("split", [None, "test"])
def test_a_reviewers_inputs_reuse_the_books_learned_edit(brought, split):
    def lacking(values):
        plan = find_chapter(bundled_book(), "contest").plan({"split": split, **values})
        return [run for run in specs.with_dependencies(plan) if not store.find(run)]

    assert {run.cure for run in lacking({"method": brought["method"]})} <= {"mine", "none", "no-name"}
    (learned,) = (run for run in lacking(brought) if run.cure == "learned")
    assert store.find(learned.entry)
