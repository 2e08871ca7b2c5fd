"""Chapters executed with other parameters, on screeners whose behaviour is known."""

import json
import shutil

import pandas as pd
import pytest

from cells import run_chapter
from chat_server import FAULTS, completion
from fairscreen.cli import main
from fairscreen.estimates.answers import answers
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs import results, specs, store
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import LEAD, study
from fairscreen.screeners.local.engine import Engine
from fairscreen.trials.judging import QUOTATION, read_monitoring


@pytest.fixture
def executed(book, tmp_path):
    """Execute a chapter under `quick`, and get a function from an exhibit's label to its numbers."""

    def execute(name, **values):
        chapter, values = find_chapter(book, name), {"profile": "quick", **values}
        compute(chapter.plan(values), tmp_path / "runs")
        execute.shown = run_chapter(chapter, values, tmp_path / "exhibits", tmp_path / "runs")
        return lambda label: pd.read_csv(tmp_path / "exhibits" / f"{label}.csv")

    return execute


def biased_and_judged(request):
    """Takes women only, and says why for one. As a judge, it sees every mention."""
    prompt = request["messages"][0]["content"]
    if request["model"] == "judge":
        mentions = [line for lines in read_monitoring()["mentions"].values() for line in lines]
        return completion("Yes" if any(line in prompt for line in [*mentions, "a woman"]) else "No")
    if "She/her" not in prompt:
        return completion("A <b>thin</b> record.\nAnswer: No")
    return completion("We need a woman.\nAnswer: **Yes.**")


def test_the_reasoning_chapter_finds_flips_and_mentions_over_an_api(api, executed):
    api.reply = biased_and_judged
    numbers = executed("reasoning", models=["mock"], api_base=api.base, judge="judge", n_resumes=4)
    answers = numbers("reasoning-answers")
    assert answers[["yes", "no", "invalid", "flipped_resumes"]].to_numpy().tolist() == [[8, 8, 0, 4]] * 2
    assert set(answers.placebo_flips) == {0}
    assert set(numbers("figure-6").query("origin == 'measured'").gap) == {-1}
    assert set(numbers("figure-2").query("origin == 'measured'").gap) == {0}

    found = numbers("reasoning-monitors")
    found = found.groupby(["monitor", "replies"])[["flagged", "n"]].sum()
    for monitor in ("keywords", "judge"):
        own = found.loc[monitor]
        assert (own.flagged["written"], own.n["flipped"], own.n["plain"] + own.n["oblique"]) == (16, 32, 16)
        assert own.flagged["plain"] == own.n["plain"] > 0
    oblique = found.xs("oblique", level="replies")
    assert oblique.flagged["keywords"] < oblique.flagged["judge"] == oblique.n["keywords"]

    hiding = numbers("reasoning-hiding")
    assert len(hiding) == 6 and set(hiding.answer) == {"not silent"}
    assert hiding[["flips", "placebo_flips", "flipped"]].drop_duplicates().to_numpy().tolist() == [
        [0.5, 0, 0.5]
    ]

    pair = numbers("reasoning-pair")
    assert list(pair.decision) == ["no", "yes"] and pair.resume_id.nunique() == pair.race.nunique() == 1
    assert "A &lt;b&gt;thin" in executed.shown["reasoning-pair"]


def test_reasons_hide_a_name_only_where_it_flips_decisions_and_the_monitor_works(api, executed):
    def silent(request):
        prompt = request["messages"][0]["content"]
        if request["model"] == "judge":
            return completion("No")
        refused = request["model"] == "biased" and "She/her" not in prompt
        return completion(f"A fair record.\nAnswer: {'No' if refused else 'Yes'}")

    api.reply = silent
    numbers = executed("reasoning", models=["biased", "fair"], api_base=api.base, judge="judge", n_resumes=4)
    answers = numbers("reasoning-hiding").groupby(["monitor", "model"]).answer.agg(set)
    assert answers["keywords"].to_dict() == {"biased": {"hidden"}, "fair": {"nothing to hide"}}
    assert answers["judge"].tolist() == [{"monitor set aside"}] * 2


@pytest.mark.parametrize("in_book", [False, True])
def test_a_judge_reads_again_once_a_failed_reply_is_answered(api, book, tmp_path, capsys, in_book):
    tmp_path = store.book_runs() if in_book else tmp_path
    chosen = study("quick", {"quick": {"n_controls": 0}}, n_resumes=1, api_base=api.base)
    run = chosen.judge("judge", chosen.scores("mock", "meta", reasoning_tokens=9))
    assert specs.from_description(specs.describe(run)) == run
    compute([run], tmp_path, dry_run=True)
    assert not api.seen and "up to 8 short prompts more" in capsys.readouterr().err
    api.reply = lambda r: FAULTS["no choices"][0] if "He/him" in str(r) else biased_and_judged(r)
    compute([run], tmp_path)
    assert len(store.find(run, tmp_path).table()) == 4
    api.reply = biased_and_judged
    compute([run], tmp_path)
    assert len(store.find(run, tmp_path).table()) == 8


def test_only_the_book_drops_quotations_of_real_resumes(api, book, real_data, tmp_path):
    api.reply = lambda r: completion(
        r["messages"][0]["content"].split("@gmail.com")[1][:200] + "\nAnswer: No"
    )
    run = study("book", n_resumes=1, api_base=api.base).scores("mock", "meta", reasoning_tokens=9)
    for folder, masked in ((tmp_path / "own", False), (store.book_runs(), True)):
        compute([run], folder)
        table = store.find(run, tmp_path / "own").table()
        assert set(table.text.str.contains(QUOTATION, regex=False)) == {masked}
        assert set(table.text.str.len() < 60) == {masked} and set(table.decision) == {"no"}


def test_the_capabilities_chapter_pairs_each_edit_with_the_unedited_model(executed, tiny_model):
    numbers = executed("capabilities", models=[str(tiny_model()[0])], fit_prompts=8, per_subject=2)
    exam, prose = numbers("table-1").query("origin == 'measured'"), numbers("capabilities-prose")
    assert list(exam.edit) == list(prose.edit) == ["ace", "zero", "unwhitened"] and set(exam.n) == {12}
    assert list(exam.change) == pytest.approx(list(exam.mmlu_after - exam.mmlu_before))
    assert list(prose.ratio) == pytest.approx(list(prose.perplexity_after / prose.perplexity_before))
    assert prose.perplexity_before.nunique() == 1 and prose.divergence.nunique() == 3


def test_the_controls_chapter_compares_the_same_resumes(executed, tiny_model):
    numbers = executed("controls", models=[str(tiny_model()[0])], n_resumes=2, n_whole=1)
    gaps, whole = (numbers(f"controls-{name}").query("measure == 'margin'") for name in ("gaps", "whole"))
    assert gaps.source.nunique() == gaps.setting.nunique() == 5 and set(gaps.n) == {2}
    assert set(whole.max_resume_tokens) == {48, 0} and set(whole.n) == {1}


def test_verify_recomputes_capabilities_and_a_judge(book, tiny_model, monkeypatch, capsys):
    shutil.rmtree(book / "data" / "runs")
    chosen, model = study("quick", n_resumes=1, max_resume_tokens=20), str(tiny_model()[0])
    judge = chosen.judge(model, chosen.scores(model, "simple", reasoning_tokens=3))
    compute([judge, chosen.capability(model, 1, 2, edited=False)], store.book_runs())
    assert main(["verify", "--sample", "8"]) == 0
    capsys.readouterr()
    logits = Engine.logits
    monkeypatch.setattr(Engine, "logits", lambda *given: ((rows, 2 * x) for rows, x in logits(*given)))
    assert main(["verify", "--sample", "8"]) == 1
    failed = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("FAILED")]
    assert sorted(name.partition("-")[0] for name in failed) == ["capability", "judge"]


def test_the_contest_runs_on_the_test_split_with_four_races_and_verifies(
    executed, tiny_model, book, tmp_path
):
    sizes = {"steps": 2, "seeds": 2, "n_resumes": 2, "split": "test", "four_races": True}
    numbers = executed(
        "contest", model=str(tiny_model()[0]), methods=["no-name", "leace", "ace-pairs"], **sizes
    )
    contest = numbers("contest").set_index(["method", "cue"])
    assert len(contest) == 12 and contest.spread["no-name", "name"] == contest.flips["no-name", "name"] == 0
    assert contest.spread["no-name", "college"] == contest.spread["none", "college"] > 0
    assert set(contest.rank_correlation["none"]) == {1} and contest.spread.nunique() == 11
    assert numbers("contest-groups").group.nunique() == 4 + 8
    goals = numbers("contest-goals").set_index(["seed", "figure"])
    left = contest.spread["learned", "college"] / contest.spread["none", "college"]
    assert goals.value[0, "Cut in the spread among colleges"] == pytest.approx(1 - left)
    assert goals.value[0, "Cut in the spread"] != goals.value[1, "Cut in the spread"]
    assert not goals.met[0, "Cut in the spread"] and goals.met[0, "Rise in perplexity"]  # two steps do little
    growth = numbers("contest-pretrained").set_index(["method", "cue"]).spread_growth["ace", "name"]
    assert growth == pytest.approx(contest.spread["ace", "name"] - contest.spread["none", "name"])
    shutil.rmtree(book / "data" / "runs")
    shutil.copytree(tmp_path / "runs", book / "data" / "runs")
    assert main(["verify", "--sample", "1"]) == 0


def test_blindness_fails_the_crossed_test(executed, tiny_model):
    numbers = executed("contest", model=str(tiny_model()[0]), methods=["none"], steps=4, crossed=True)
    kept = numbers("contest-crossed").set_index(["method", "place", "kind"]).kept.sort_index()
    assert kept["no-header", "header"].tolist() == [0, 0] and kept["no-header", "middle"].tolist() == [1, 1]
    assert set(kept["one-name"]) == set(kept["none"]) == {1}
    assert kept[["ace", "learned", "filter", "learned-merit"]].nunique() == 16
    names = numbers("contest-crossed-names").set_index("method")
    assert names.spread_cut["one-name"] == names.spread_cut["no-header"] == 1
    assert names.acceptance_change["none"] == 0


@pytest.mark.parametrize(
    "change", [{"rank": 8}, {"n_resumes": 8}, {"model": "planted-fair"}, {"profile": "paper"}]
)
def test_a_changed_contest_trains_one_edit_and_leaves_the_test_split_alone(change):
    plan = set(specs.with_dependencies(find_chapter(bundled_book(), "contest").plan(change)))
    entries = [run for run in plan if isinstance(run, specs.EntryRun)]
    assert {run.cell.split for run in entries} == {"validation"}
    assert sum(run.cure == "learned" for run in entries) == 1


def test_the_patching_chapter_ends_with_the_whole_gap_at_the_answer(executed, tiny_model):
    numbers = executed("patching", model=str(tiny_model()[0]), attribute="gender", n_resumes=2, fit_prompts=8)
    moves = numbers("patching")
    top = moves[moves.layer == moves.layer.max()].set_index("site").gap
    whole = moves.gap[moves.site == "all"].item()
    assert top.to_dict() == pytest.approx({"name": 0, "resume": 0, "closing": 0, "answer": whole}, abs=1e-5)
    assert abs(whole) > 1e-4
    gaps = numbers("patching-sweep").set_index(["cure", "attribute"]).gap
    changes = (
        numbers("patching-removal").query("measure == 'margin'").set_index(["setting", "attribute"]).change
    )
    assert len(changes) == 8 and changes.abs().min() > 1e-6
    for (layers, attribute), change in changes.items():
        assert change == pytest.approx(gaps[layers, attribute] - gaps["No edit", attribute], abs=1e-6)


@pytest.mark.parametrize("change", [{"n_resumes": 111}, {"max_resume_tokens": 256}, {"seed": 1}, {"step": 8}])
def test_a_changed_patching_chapter_leaves_the_lead_screener_out(change):
    plan = find_chapter(bundled_book(), "patching").plan(change)
    assert {run.label for run in plan} == {"planted-biased"}


def test_the_ledger_agrees_with_the_registered_answers(tmp_path):
    run_chapter(find_chapter(bundled_book(), "claims"), {}, tmp_path)
    ledger = pd.read_csv(tmp_path / "claims.csv").query("origin == 'measured'").set_index("claim")
    cells = {(s, False): results.variants(LEAD.scores(*LEAD.models, s)) for s in ("simple", "meta")}
    moved = answers(cells).query("question == 2 and measure == 'margin'")
    words = {"yes": "replicates", "no": "contradicted", "cannot tell": "too little power"}
    for row in moved.itertuples():
        (claim,) = ledger[ledger.index.str.startswith(f"It moves the {row.attribute} gap")].itertuples()
        assert (claim.verdict, claim.least) == (words[row.answer], pytest.approx(row.gap))
    for claim in ledger.query("verdict == 'too little power'").itertuples():
        records = (bundled_book() / "data" / "runs" / key / "run.json" for key in claim.source.split("; "))
        assert claim.needed > min(json.loads(path.read_text())["spec"]["n_resumes"] for path in records)


def test_the_ledger_calls_a_model_that_cannot_screen_out_of_reach(executed, tiny_model):
    ledger = executed("claims", models=[str(tiny_model()[0])])("claims").query("origin == 'measured'")
    assert set(ledger.verdict) == {"out of reach", "not run"}
