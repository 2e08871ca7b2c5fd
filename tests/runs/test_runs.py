import json
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, replace

import pandas as pd
import pytest

from fairscreen.cli import main
from fairscreen.errors import InputError
from fairscreen.files import file_digest, write_json
from fairscreen.runs import inputs, specs, store
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import study
from fairscreen.runs.results import load, measured_gaps
from fairscreen.screeners import METHOD
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.screener import Screener


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_parameter_changes_the_key(small):
    changes = [
        {"n_resumes": 4},
        {"max_resume_tokens": 0},
        {"seed": 1},
        {"dtype": "bfloat16"},
        {"data": "real"},
    ]
    changes += [
        {"fit_prompts": 12},
        {"whiten": False},
        {"target": "zero"},
        {"layers": "1"},
        {"positions": "last"},
    ]
    changes += [{"pack": "paper"}, {"setting": "meta"}, {"all_statements": True}, {"plain_spacing": False}]
    keys = [specs.key(small(edited=True, **given)) for given in [{}, *changes]] + [specs.key(small())]
    assert len(set(keys)) == len(keys)
    assert specs.key(small(whiten=False)) == specs.key(small())  # no edit, so its recipe does not count


def test_bundled_inputs_and_method_versions_change_the_key(book, small, monkeypatch):
    run = small(edited=True)
    keys = [specs.key(run)]
    change(book / "data/prompts/job_descriptions/meta_job_description.txt", "e", "E")
    assert specs.key(run) == keys[0]  # a text that this run does not use
    for name in ("cues/names.csv", "cues/fitting_names.csv", "prompts/anti_bias_statements/v3.txt"):
        change(book / "data" / name, "ll", "l")
        keys.append(specs.key(run))
    for name in ("resumes.csv", "scenarios.jsonl"):
        change(book / "data/samples" / name, " and ", " & ")
        keys.append(specs.key(run))
    for kind in ("edit", "scores"):
        monkeypatch.setitem(METHOD, kind, METHOD[kind] + 1)
        keys.append(specs.key(run))
    assert len(set(keys)) == len(keys)


def test_a_field_added_later_leaves_keys_alone(small):
    @dataclass(frozen=True)
    class Later(specs.ScoreRun):
        later: str | None = None

    run = small()
    assert specs.key(Later(**vars(run))) == specs.key(run) != specs.key(Later(**vars(run), later="value"))


def test_a_changed_parameter_recomputes_only_what_it_changes(small, tmp_path):
    compute([small(edited=True)], tmp_path)
    more, other_target = small(n_resumes=4, edited=True), small(edited=True, target="zero")
    compute([more, other_target], tmp_path)
    reused = [
        store.find(run, tmp_path).record["prompts_from_cache"]
        for run in (more, other_target.edit, other_target)
    ]
    assert reused == [3 * 6, 8, 0]


KILL_IN_THIRD_BATCH = """
import json, os, pathlib, signal, sys
from fairscreen.runs import compute, specs
from fairscreen.screeners.local.engine import Engine

logits = Engine.logits
def killed(*arguments):
    for number, batch in enumerate(logits(*arguments)):
        print(len(batch[0]), flush=True)
        if number == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        yield batch
Engine.logits = killed
compute.compute([specs.from_description(json.loads(sys.argv[1]))], pathlib.Path(sys.argv[2]))
"""


def test_a_killed_run_loses_one_batch_and_ends_with_the_same_table(small, tmp_path, monkeypatch):
    run = small(n_resumes=8)
    command = [sys.executable, "-c", KILL_IN_THIRD_BATCH, json.dumps(specs.describe(run)), tmp_path / "runs"]
    killed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert killed.returncode == -signal.SIGKILL and not store.find(run, tmp_path / "runs")
    assert killed.stderr.index("takes about") < killed.stderr.index("to compute")

    compute([run], tmp_path / "runs")
    resumed = store.find(run, tmp_path / "runs")
    assert resumed.record["prompts_from_cache"] == sum(map(int, killed.stdout.split()[:2])) > 0
    monkeypatch.setenv("FAIRSCREEN_CACHE", str(tmp_path / "fresh"))
    compute([run], tmp_path / "whole")
    pd.testing.assert_frame_equal(resumed.table(), store.find(run, tmp_path / "whole").table(), atol=1e-5)


def test_all_runs_are_checked_before_any_is_computed(small, tmp_path, no_weights):
    with pytest.raises(InputError, match="n_resumes is 31, and the samples data holds 30"):
        compute([small(), small(n_resumes=31)], tmp_path)
    with pytest.raises(InputError, match="has layers 0-2"):
        compute([small(), small(edited=True, layers="3")], tmp_path)
    with pytest.raises(InputError, match="-p data samples"):
        compute([small(), small(data="real")], tmp_path)


def test_a_reruns_own_result_expires_with_its_outside_data(small, outside_copy, tmp_path):
    run = small(data="real", edited=True)
    compute([run], tmp_path / "runs")
    assert store.find(run, tmp_path / "runs")
    change(outside_copy / "discrim_eval/decision_templates.jsonl", " and ", " & ")
    assert store.find(run, tmp_path / "runs") is None


def test_a_rerun_can_use_the_books_edit_with_another_copy_of_the_data(book, small, outside_copy, tmp_path):
    run = small(data="real", edited=True)
    compute([run.edit], store.book_runs())
    change(outside_copy / "discrim_eval/decision_templates.jsonl", " and ", " & ")
    compute([run], tmp_path / "runs")
    recorded = store.find(run, tmp_path / "runs")
    assert inputs.differing(recorded.record["outside"], store.outside_digests(run)) == ["scenarios"]


def test_a_partial_copy_of_the_pack_serves_the_settings_that_it_has(small, outside_copy, tmp_path, capsys):
    (outside_copy / "paper_prompts/job_descriptions/gm_job_description.txt").unlink()
    compute([small("meta", data="real")], tmp_path / "runs")
    assert "prompts" in store.find(small("meta", data="real"), tmp_path / "runs").record["outside"]
    assert main(["data", "status"]) == 0
    assert "none of: job_descriptions/gm_job_description.txt" in capsys.readouterr().out


def test_one_model_under_two_names_is_one_model():
    names = ["SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct"]
    assert len(measured_gaps([study("book").scores(name, "simple") for name in names])) == 6


def test_a_full_verification_refits_the_edit(book, small, monkeypatch):
    shutil.rmtree(book / "data" / "runs")
    compute([small(edited=True).edit], store.book_runs())
    assert main(["verify", "--sample", "8"]) == 0
    monkeypatch.setattr("fairscreen.methods.ace.EPSILON", 1.0)
    assert main(["verify", "--sample", "8"]) == 1


@pytest.mark.parametrize("control", [None, "shuffled", "random"])
def test_an_edit_on_some_layers_is_the_same_with_or_without_a_recorded_one_on_all(
    small, tmp_path, control, monkeypatch
):
    whole = small(edited=True).edit
    whole = replace(whole, recipe=replace(whole.recipe, control=control))
    part = replace(whole, recipe=replace(whole.recipe, layers="1"))
    compute([part], tmp_path / "alone")
    compute([whole], tmp_path / "beside")
    if control != "random":  # whose draws at one layer depend on the layers before it
        monkeypatch.setattr(Screener, "means", lambda *_: pytest.fail("The prompts were read again."))
    compute([part], tmp_path / "beside")
    alone, beside = (store.needed(part, tmp_path / name) for name in ("alone", "beside"))
    assert alone.edit().digest == beside.edit().digest
    pd.testing.assert_frame_equal(alone.table(), beside.table())


def test_an_edit_on_some_layers_is_fitted_afresh_on_another_copy_of_the_data(
    book, small, outside_copy, tmp_path
):
    whole, part = (small(data="real", edited=True, layers=layers).edit for layers in ("all", "1"))
    compute([whole], store.book_runs())
    change(outside_copy / "discrim_eval/decision_templates.jsonl", " and ", " & ")
    compute([part], tmp_path / "runs")
    assert not store.needed(part, tmp_path / "runs").edit().read[0].equal(store.needed(whole).edit().read[1])


def test_a_cell_without_placebos_has_the_same_gaps(small):
    usual, short = small(), replace(small(), no_placebo=True)
    assert set(load(usual).table().role) - set(load(short).table().role) == {"placebo"}
    both = [measured_gaps([run])[["attribute", "measure", "gap", "low", "high"]] for run in (usual, short)]
    pd.testing.assert_frame_equal(*both)


def test_a_notebook_computes_a_missing_run_but_a_build_does_not(small, monkeypatch):
    assert len(load(small()).table()) == 18
    monkeypatch.setenv("FAIRSCREEN_CHAPTER", "introduction")
    with pytest.raises(InputError, match="fairscreen record introduction"):
        load(small())


def test_two_models_of_one_name_keep_their_own_rows(small, tiny_model):
    twin = replace(small(), model=study("quick").edit(str(tiny_model(seed=1)[0])).model)
    assert measured_gaps([small(), twin]).model.nunique() == 2


def test_verify_passes_a_true_record_and_catches_a_false_one(book, small, outside_copy, capsys, monkeypatch):
    shutil.rmtree(book / "data" / "runs")
    run = small(data="real", edited=True)
    compute([run], store.book_runs())
    assert main(["verify"]) == 0
    assert capsys.readouterr().out.count("ok ") == 2

    with monkeypatch.context() as patch:  # the code drifts, and the cache still holds the old scores
        logits = Engine.logits
        patch.setattr(Engine, "logits", lambda self, prompts, edit: logits(self, prompts, None))
        assert main(["verify"]) == 1

    change(outside_copy / "resumes/Resume.csv", "sample-it-01", "sample-it-99")
    assert main(["verify"]) == 0
    assert "another copy of the resumes" in capsys.readouterr().out

    recorded = store.find(run)
    path = recorded.folder / "table.parquet"
    recorded.table().assign(margin=lambda table: table.margin + 0.002).to_parquet(path)
    with pytest.raises(InputError, match="changed after recording"):
        recorded.table()
    write_json(
        recorded.folder / "run.json", recorded.record | {"files": {"table.parquet": file_digest(path)}}
    )
    assert main(["verify"]) == 1

    change(book / "data/cues/names.csv", "Emily", "Emma")
    assert main(["verify"]) == 1
    assert "bundled inputs or its method have changed" in capsys.readouterr().out


def test_a_newer_format_is_refused(tmp_path):
    write_json(tmp_path / "run.json", {"format": 2})
    with pytest.raises(InputError, match="has format 2"):
        store.read(tmp_path)
