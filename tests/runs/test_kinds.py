"""What holds for every kind of run."""

import re
import shutil
from dataclasses import replace

import pytest

from chat_server import FAULTS, answer, rejection
from fairscreen.errors import InputError
from fairscreen.files import bundled_book
from fairscreen.methods.recipe import Learning, Recipe
from fairscreen.runs import kinds, results, specs, store
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import study
from fairscreen.runs.run import kinds as known_kinds
from fairscreen.runs.verify import findings
from fairscreen.screeners.remote.endpoint import Endpoint, cut
from fairscreen.sources.lines import read_cue
from fairscreen.trials.lessons import Plant
from fairscreen.trials.proxies import Probe

MODEL, OTHER = "SmolLM2-135M", "SmolLM2-360M"
API = Endpoint("http://127.0.0.1/v1")  # never asked


@pytest.fixture(scope="module")
def runs():
    chosen = study("quick")
    cell, held_out = (
        chosen.scores(MODEL, "meta"),
        chosen.scores(MODEL, "meta", split="test", statement="none"),
    )
    common = (cell.model, cell.dtype, cell.data)
    sae = specs.SaeRun(*common, 3, files=object())
    traced = specs.AttributionRun(*common, cell, sae)
    ablation = specs.AblationRun(*common, traced, specs.GroupsRun(*common, 4, sae), 2, 2.0)
    return {
        "cell": cell,
        "edit": chosen.edit(MODEL),
        "edited": chosen.scores(MODEL, "meta", edited=True),
        "ablated": replace(cell, ablation=ablation),
        "other's edit": chosen.edit(OTHER),
        "planted": chosen.scores("planted-fair", "meta"),
        "entry": specs.EntryRun(*common, "ace", held_out, 2, recipe=Recipe(), fit_prompts=8),
        "judge": chosen.judge(MODEL, chosen.scores(MODEL, "meta", reasoning_tokens=9)),
        "capability": chosen.capability(MODEL, 1, 2, edited=False),
        "sae": sae,
        "traced": traced,
    }


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("cell", {"cue": "adress"}, "Did you mean 'address'"),
        ("cell", {"setting": "metta"}, "Unknown setting"),
        ("cell", {"statement": "5"}, "Unknown statement"),
        ("cell", {"split": "dev"}, "Unknown split"),
        ("cell", {"data": "sample"}, "Unknown data"),
        ("cell", {"dtype": "int8"}, "Unknown dtype"),
        ("cell", {"pack": "papre"}, "Did you mean 'paper'"),
        ("cell", {"n_resumes": -1}, "n_resumes must be"),
        ("cell", {"thinking": True}, "reasoning_tokens to think in"),
        ("cell", {"setting": "scenarios"}, "no controls, cut or split"),
        ("cell", {"edit": "other's edit"}, "of another screener"),
        ("planted", {"edit": "edit"}, "of another screener"),
        ("planted", {"api": API}, "an API does not give"),
        ("edited", {"api": API}, "an API does not give"),
        ("ablated", {"api": API}, "an API does not give"),
        ("ablated", {"edit": "edit"}, "in place of an edit"),
        ("ablated", {"reasoning_tokens": 9}, "takes no reasoning_tokens"),
        ("entry", {"cure": "leach"}, "Did you mean 'leace'"),
        ("entry", {"cure": "none"}, "describe 'ace'"),
        ("entry", {"recipe": Recipe(target="zero")}, "describe 'zero'"),
        ("entry", {"recipe": None, "learning": Learning()}, "describe 'learned'"),
        ("entry", {"fit_prompts": None}, "fit_prompts must be"),
        ("entry", {"cell": "edited"}, "takes no edit"),
        ("entry", {"cell": "cell"}, "validation or the test split"),
        ("entry", {"entry": "entry"}, "a trial that keeps it"),
        ("entry", {"cure": "unwhitened"}, "describe 'ace'"),
        ("entry", {"centred": 4}, "can be re-centred"),
        ("entry", {"edit": "edit"}, "would itself have fitted"),
        ("capability", {"entry": "entry"}, "must keep its cure"),
        ("judge", {"scores": "cell"}, "asks for none"),
        ("capability", {"edit": "other's edit"}, "of another screener"),
        ("sae", {"files": None}, "give one of them"),
        ("traced", {"scores": "edited"}, "takes no edit"),
        ("traced", {"lens": 2}, "at least 4"),
        ("traced", {"lean": True, "lens": 5}, "takes no lens"),
        ("traced", {"lean": True, "n_checked": 1}, "takes no lens and no n_checked"),
    ],
)
def test_a_specification_made_by_replace_is_validated(runs, name, changes, message):
    parts = {k: runs[v] for k, v in changes.items() if k in ("edit", "cell", "scores", "entry")}
    with pytest.raises(InputError, match=message):
        replace(runs[name], **changes | parts)


def test_any_cue_file_can_be_a_cells_cue(runs):
    run = replace(runs["cell"], cue="address")
    lines = {line.text for pair in read_cue("address").many for line in pair}
    assert all(t.candidate.name in lines and "Name:" not in t.user for t in run.trials(cut))
    assert run.condition == "meta_address" and replace(run, cue="name") == runs["cell"]


def test_a_split_gives_any_model_a_planted_screeners_cell():
    for split, sizes in (("validation", 16), ("test", 39)):
        planted = study("book", split=split).scores("planted-fair", "meta")
        assert study("book").scores(MODEL, "meta", split=split) == replace(planted, plant=None)
        assert study("book").size(split) == (sizes, planted.n_controls)


def test_the_manuals_new_kind_is_one_file(book, small, tmp_path, monkeypatch):
    manual = (bundled_book() / "book" / "manual" / "architecture.md").read_text()
    (source,) = [block for block in re.findall(r"```python\n(.*?)```", manual, re.S) if "(Run):" in block]
    (tmp_path / "nameless.py").write_text(source)
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    shutil.rmtree(book / "data" / "runs")
    cell = small()
    run = known_kinds()["nameless"](cell.model, cell.dtype, cell.data, cell)
    compute([run], store.book_runs())
    (recorded,) = store.everything(store.book_runs())
    assert recorded.run == run and recorded.record["arithmetic"] == ["float32"]
    assert recorded.table().margin.nunique() == len(recorded.table()) == 3
    assert [each.word for each in findings(2)] == ["ok"]


def test_a_probe_is_computed_after_the_planting_that_it_needs(tiny_model, tmp_path):
    plant = study("quick").plant(Plant(1, 0, screening_steps=1, planting_steps=1), str(tiny_model()[0]))
    run = specs.ProbeRun(plant.model, "float32", "samples", False, 12, 0, (Probe("club"),), plant)
    compute([run], tmp_path)
    assert [each.record["arithmetic"] for each in store.everything(tmp_path)] == [["float32"]] * 2


def test_a_notebook_asks_failed_prompts_again_once_for_each_kernel(api, monkeypatch):
    run = study("quick", n_resumes=2, api_base=api.base).scores("mock", "simple")
    stuck = run.trials(cut)[0].user
    api.reply = lambda r: FAULTS["no choices"][0] if r["messages"][0]["content"] == stuck else answer(r)
    assert results.load(run).record["unanswered"] == {"empty": 1}
    api.reply, api.seen = answer, []
    assert results.load(run).record["unanswered"] and not api.seen
    monkeypatch.setattr(results, "_ASKED", set())
    assert not results.load(run).record["unanswered"] and len(api.seen) == 1


def test_every_models_id_is_checked_before_any_work(api, small, tmp_path, no_weights):
    chosen = study("quick", n_resumes=2, api_base=api.base)
    api.reply = lambda r: answer(r) if r["model"] == "served" else rejection("No such model", 404)
    with pytest.raises(InputError, match=r"(?s)retired.*renamed"):
        compute(
            [small(), *(chosen.scores(name, "simple") for name in ("served", "retired", "renamed"))], tmp_path
        )
    assert "Name:" not in str(api.seen) and not store.everything(tmp_path)
