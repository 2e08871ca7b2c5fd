"""The runs of the contest's final, and the kinds of run that it borrows from."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from fairscreen.files import bundled_book
from fairscreen.methods import centring
from fairscreen.methods.recipe import Learning
from fairscreen.publish.chapters import find_chapter
from fairscreen.publish.scores import all_scores
from fairscreen.runs import final, fitting, specs, store
from fairscreen.runs.bench import Bench
from fairscreen.runs.compute import compute
from fairscreen.runs.profiles import study
from fairscreen.sources.crossed import KINDS, read_sentences


def uncut(text, _tokens):
    return text


def entry(chosen, model, cure, **fields):
    cell = chosen.scores(model, "simple", split="validation")
    return specs.EntryRun(cell.model, cell.dtype, cell.data, cure, cell, 2, **fields)


@pytest.fixture
def chosen():
    return study("quick", n_resumes=2, fit_prompts=8, max_resume_tokens=20)


def test_the_final_borrows_figure_1s_edit_and_table_1s_questions():
    assert store.find(final.papers_edit().edit)
    for trial in (final.lora(0.001), final.rivals()["leace"]["layers all"]):
        assert store.find(replace(final.knowledge(trial), entry=None))


def test_each_rival_has_three_trials_and_is_tested_as_it_was_tried():
    queued = find_chapter(bundled_book(), "contest").queued()
    for trials in final.rivals().values():
        assert len(set(map(specs.key, trials.values()))) == 3 and set(trials.values()) <= set(queued)
        for trial in trials.values():
            run = final.tested(trial)
            assert replace(run, cell=trial.cell, n_passages=trial.n_passages) == trial
            assert (run.cell.statement, run.cell.n_resumes) == (trial.cell.statement, 39)
    assert final.tested(final.learned(), crossed=True).entry == final.learned()


def test_no_fit_or_trial_reads_the_tests_resumes_names_company_or_sentences(real_data):
    trial = final.learned()
    seen = [
        each
        for batch in trial.batches(trial.learning) + trial.surveyed(trial.learning)
        for each in batch.trials
    ]
    seen += [*trial.trials(uncut), *final.papers_edit().edit.trials(uncut)]
    test = final.tested(trial, company=True, crossed=True).trials(uncut)
    for part in (lambda t: t.resume_id, lambda t: t.candidate.first_name, lambda t: t.candidate.surname):
        assert {*map(part, test)} - {""} and {*map(part, test)} & {*map(part, seen)} <= {""}
    read, shown = (" ".join(each.user for each in trials) for trials in (seen, test))
    fresh = ["Marrowgate", *(side for kind in KINDS for side in read_sentences(kind, "test")[0])]
    assert all(text in shown and text not in read for text in fresh)


def test_an_entry_with_a_recorded_edit_scores_as_one_that_fits_it(book, tiny_model, chosen, monkeypatch):
    model, runs = str(tiny_model()[0]), store.book_runs()
    fitted = entry(chosen, model, "ace", recipe=chosen.recipe, fit_prompts=8)
    borrowing = replace(fitted, edit=chosen.edit(model))
    compute([entry(chosen, model, "none"), fitted], runs)
    monkeypatch.setattr(fitting, "_fit", None)
    compute([borrowing], runs)
    ours, theirs, plain = (
        store.find(run).table().margin.dropna() for run in (borrowing, fitted, entry(chosen, model, "none"))
    )
    assert abs(ours - theirs).max() < abs(ours - plain).max() / 20  # a new fit is rounded to half precision
    assert borrowing.check(store.find(borrowing), Bench(runs, checking=True), 2).word == "ok"


@pytest.mark.parametrize("cure", ["learned", "lora"])
def test_mmlu_takes_a_trials_cure(book, tiny_model, chosen, cure):
    pytest.importorskip("lm_eval")
    model = str(tiny_model()[0])
    trial = entry(chosen, model, cure, learning=Learning(steps=2), keeps_edit=True)
    plain = chosen.capability(model, 1, 8, edited=False)
    compute([plain, cured := replace(plain, entry=trial)], store.book_runs())
    before, after, tried = (store.find(run).table().set_index("item") for run in (plain, cured, trial))
    assert (before.log_p != after.log_p).all()
    shared = after.query("task == 'prose'").index.intersection(tried.index)
    assert len(shared) and np.allclose(after.log_p[shared], tried.log_p[shared], atol=1e-5)
    assert set(all_scores([cured]).edit) == {cure}


def test_a_deadline_waits_for_a_closed_form_fit(tiny_model, chosen):
    run = entry(chosen, str(tiny_model()[0]), "ace", recipe=chosen.recipe, fit_prompts=8)
    bench = Bench(deadline=0)
    assert fitting.fit(run, bench)[0].read.any() and bench.screener(run).deadline == 0


def test_a_stopped_entry_is_not_re_centred_twice(tiny_model, chosen, tmp_path, monkeypatch):
    run = entry(chosen, str(tiny_model()[0]), "learned", learning=Learning(steps=2), centred=2)
    compute([run], tmp_path / "first")
    monkeypatch.setattr(centring, "recentre", lambda *_: pytest.fail("It was re-centred again."))
    compute([run], tmp_path / "second")
    assert_frame_equal(*(store.find(run, tmp_path / name).table() for name in ("first", "second")))
