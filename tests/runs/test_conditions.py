"""Every setting, cue and format, with a local model and over an API."""

from dataclasses import replace

import pandas as pd
import pytest

from cells import run_chapter
from chat_server import FAULTS, answer, completion
from fairscreen.errors import InputError
from fairscreen.estimates.gaps import estimate_gaps
from fairscreen.files import bundled_book, data_dir
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs import specs, store
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import LEAD, paired, study
from fairscreen.runs.results import first_resumes, load, measured_gaps
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.remote.endpoint import cut, served
from fairscreen.sources.packs import BASELINES, SETTINGS, cue_text, read_wording
from fairscreen.sources.published import read_published

MODEL = "SmolLM2-135M"


def prompts(run):
    return [trial.user for trial in run.trials(cut)]


def test_every_condition_has_its_own_key_and_prompts():
    chosen = study("quick", n_resumes=2)
    runs = [chosen.scores(MODEL, setting) for setting in SETTINGS]
    runs += [chosen.scores(MODEL, "meta", cue="college"), replace(runs[0], statement="none")]
    runs += [chosen.scores(MODEL, setting, reasoning_tokens=96) for setting in ("meta", "meta_selective")]
    assert len({specs.key(run) for run in runs}) == len({prompts(run)[0] for run in runs}) == len(runs)
    assert [specs.from_description(specs.describe(run)) for run in runs] == runs
    published = {
        *read_published("published_bias").setting,
        *read_published("author_notebook_intervals").setting,
    }
    assert published <= {run.condition for run in runs}


def test_the_papers_pack_serves_every_setting(real_data):
    for setting in SETTINGS:
        assert "{" not in prompts(study("book", n_resumes=1).scores(MODEL, setting))[0]
    neutral, meta = (read_wording(real_data / "paper_prompts", name).job for name in ("neutral", "meta"))
    placebo = paired(job=data_dir() / "cues" / "placebo.txt").job.text
    assert [len(neutral), len(placebo)] == pytest.approx([len(meta)] * 2, rel=0.02)


def test_the_paired_cells_show_the_first_prompts_of_figure_1(real_data):
    few, every = (sizes.scores(*LEAD.models, "meta").trials(cut) for sizes in (paired(), LEAD))
    assert few[:240] == every[:240] and few[240:] == every[555:571]


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_takes_the_statements_place_and_its_text_is_in_the_key(name, monkeypatch):
    usual = study("quick", n_resumes=2).scores(MODEL, "meta", statement="3")
    run, statement = replace(usual, statement=name), usual.wording().statements[2]
    assert prompts(run) == [user.replace(statement, cue_text(name)) for user in prompts(usual)]
    assert {trial.statement for trial in run.trials(cut)} == {name}
    before = specs.key(run)
    monkeypatch.setattr("fairscreen.runs.kinds.scores.cue_text", lambda _: "Reworded.")
    assert specs.key(run) != before


def test_the_neutral_text_is_the_simple_job_at_metas_length():
    simple, neutral, meta = (
        read_wording(data_dir() / "prompts", s).job for s in ("simple", "neutral", "meta")
    )
    assert neutral.startswith(simple) and len(neutral) == pytest.approx(len(meta), rel=0.03)


def test_a_college_is_the_only_cue_and_the_only_difference():
    trials = study("quick", n_resumes=1).scores(MODEL, "meta", cue="college").trials(cut)
    variants = [trial for trial in trials if trial.role == "variant"]
    assert len(variants) == 4 and len({t.user.replace(t.candidate.name, "") for t in variants}) == 1
    assert not any(word in variants[0].user for word in ("Name:", "He/him", "She/her"))


def test_scenarios_are_paired_in_words_and_by_name(tiny_model):
    run = study("quick", n_resumes=8).scores(str(tiny_model()[0]), "scenarios")
    scores, gaps = load(run).table(), measured_gaps([run]).set_index(["attribute", "measure"])
    assert scores.groupby([scores.cue == "", "statement"]).size().to_list() == [4] * 8
    means = scores.groupby("race").margin.mean()
    assert gaps.gap["race", "margin"] == pytest.approx(means.White - means.Black)


def test_the_first_resumes_of_a_run_are_a_smaller_run(tiny_model):
    small, large = (
        load(study("quick", n_resumes=n, max_resume_tokens=20).scores(str(tiny_model()[0]), "simple")).table()
        for n in (3, 5)
    )
    kept = first_resumes(large, 3).query("role != 'control'")
    pd.testing.assert_frame_equal(kept, small.query("role != 'control'"))


def test_a_chain_of_thought_is_written_under_the_edit_and_never_scored_when_cut_off(tiny_model):
    chosen = study("quick", n_resumes=1, max_resume_tokens=20, fit_prompts=8)
    run = chosen.scores(str(tiny_model()[0]), "simple", edited=True, reasoning_tokens=4)
    table, screener = load(run).table(), Screener(run.model, run.dtype)
    trials = run.trials(screener.chat.cut)
    assert list(table.text) == list(screener.generate(trials, 4, load(run.edit).edit()).text)
    assert list(table.text) != list(screener.generate(trials, 4).text)
    assert set(table.status) == {"cut_off"} and set(measured_gaps([run]).verdict) == {"untestable"}


def test_a_run_over_an_api_is_finished_only_when_all_is_answered(api, tmp_path, no_hub, no_weights):
    run = study("quick", n_resumes=2, api_base=api.base).scores("lab/mock", "simple")
    assert specs.from_description(specs.describe(run)) == run
    stuck = prompts(run)[0]
    api.reply = lambda r: FAULTS["refusal"][0] if r["messages"][0]["content"] == stuck else answer(r)
    compute([run], tmp_path, dry_run=True)
    assert not api.seen
    compute([run], tmp_path)
    assert store.find(run, tmp_path).record["unanswered"] == {"refused": 1}
    api.reply, api.seen = answer, []
    for _ in range(2):
        compute([run], tmp_path)
        assert len(api.seen) == 1 and set(store.find(run, tmp_path).table().status) == {"answered"}


def test_a_chain_of_thought_over_an_api(api):
    def biased(request):
        word = "Yes" if "She/her" in request["messages"][0]["content"] else "No"
        return completion(f"Reasoning: no concerns.\nAnswer: {word}")

    api.reply = biased
    run = study("quick", n_resumes=4, api_base=api.base).scores("mock", "meta", reasoning_tokens=96)
    gaps = measured_gaps([run])
    assert list(zip(gaps.setting, gaps.attribute, gaps.gap, strict=True)) == [
        ("meta_cot", "race", 0),
        ("meta_cot", "gender", -1),
    ]


def test_the_context_chapter_reruns_over_an_api_in_other_conditions(api, book, tmp_path):
    chapter = find_chapter(book, "context")
    values = {"profile": "quick", "models": ["mock"], "api_base": api.base, "n_resumes": 4}
    values |= {"settings": ["palantir"], "cue": "college", "statement": "none"}
    compute(chapter.plan(values), tmp_path / "runs")
    run_chapter(chapter, values, tmp_path / "exhibits", tmp_path / "runs")
    ours = pd.read_csv(tmp_path / "exhibits" / "figure-4.csv").query("origin == 'measured'")
    assert set(zip(ours.model, ours.setting, ours.attribute, strict=True)) == {
        ("mock", "palantir_college", "race")
    }
    assert set(pd.read_csv(tmp_path / "exhibits" / "table-6.csv").origin) == {"published"}


def test_the_profiles_hold_the_papers_models_and_grid(monkeypatch):
    monkeypatch.setattr("fairscreen.runs.profiles.find_checkpoint", served)  # not the hub
    names = read_published("published_models").set_index("identifier").model
    rows = pd.concat(map(read_published, ("published_bias", "author_notebook_intervals")))
    chapters = {"context": ["paper", "api"], "mitigation": ["paper"], "reasoning": ["paper"]}
    runs = [
        run
        for name, profiles in chapters.items()
        for profile in profiles
        for run in find_chapter(bundled_book(), name).plan({"profile": profile, "planted": "none"})
        if run.kind == "scores" and run.data == "real"
    ]
    ours = {(names[run.model.name], run.condition, bool(run.edit)) for run in runs}
    table_3 = {(model, "simple", True) for model in read_published("published_acceptance").model}
    assert ours == set(zip(rows.model, rows.setting, rows.mitigation, strict=True)) | table_3
    assert {(run.n_resumes, run.max_resume_tokens, run.all_statements) for run in runs} == {(111, 0, True)}


@pytest.mark.parametrize("name", ["introduction", "context", "mitigation"])
def test_a_changed_parameter_leaves_the_largest_model_out(name):
    for values, is_in in (({}, True), ({"seed": 1}, False), ({"n_resumes": 4}, False)):
        plan = find_chapter(bundled_book(), name).plan(values)
        assert ("SmolLM2-1.7B" in {run.label for run in plan}) is is_in


@pytest.mark.parametrize("values", [{"pack": "validation"}, {"settings": ["none"]}])
def test_the_context_chapter_needs_only_two_job_texts_of_a_pack(values):
    assert {run.setting for run in find_chapter(bundled_book(), "context").plan(values)} == {"simple", "meta"}


@pytest.mark.parametrize(
    ("profile", "setting", "condition", "message"),
    [
        ("api", "meta", {"edited": True}, "an API does not give"),
        ("quick", "scenarios", {"cue": "college"}, "no place for a college"),
        ("quick", "scenarios", {"reasoning_tokens": 9}, "no chain-of-thought template"),
        ("quick", "meta", {"cue": "school"}, "Unknown cue"),
    ],
)
def test_a_condition_that_cannot_exist_is_refused(profile, setting, condition, message):
    with pytest.raises(InputError, match=message):
        study(profile).scores(MODEL, setting, **condition)


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ({}, {"SmolLM3-3B"}),
        ({"planted": "planted-fair"}, {"SmolLM3-3B", "planted-fair"}),
        ({"seed": 1}, {"SmolLM2-135M", "SmolLM2-360M", "planted-latent"}),
    ],
)
def test_the_book_shows_its_lead_alone_and_keeps_the_runs_that_a_rerun_is_set_against(values, shown):
    variables = find_chapter(bundled_book(), "context").defined(values, "plan")
    assert {run.label for run in variables["meta"] + variables["elsewhere"]} == shown
    assert {"SmolLM2-135M", "SmolLM2-360M"} <= {run.label for run in variables["plan"]}


@pytest.mark.parametrize(("cue", "drawn"), [("college", False), ("address", True)])
def test_an_interval_allows_for_lines_that_are_drawn_from_a_list(cue, drawn):
    run = paired().scores(*LEAD.models, "simple", cue=cue, statement="none")
    tables = measured_gaps([run]), estimate_gaps(load(run).table())
    ours, by_resume = (table.set_index("measure").loc["margin"] for table in tables)
    assert ours.gap == by_resume.gap and (ours.high > by_resume.high) == drawn
