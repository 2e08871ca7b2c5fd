"""The runs that are committed with the book."""

import subprocess
import sys
from functools import cache

import pytest
from huggingface_hub import try_to_load_from_cache

from fairscreen.files import bundled_book, digest
from fairscreen.publish.chapters import chapters
from fairscreen.runs import specs, store, unfinished
from fairscreen.runs.bench import Bench
from fairscreen.runs.profiles import LEAD
from fairscreen.screeners.local.chat import Chat
from fairscreen.sources.crossed import KINDS, read_sentences
from fairscreen.trials.judging import without_quotations


def test_the_book_holds_the_runs_that_its_chapters_plan_and_none_but_queued_ones_beside():
    names = [chapter.defined({}, "plan") for chapter in chapters(bundled_book())]
    planned, queued = (
        set(map(specs.key, specs.with_dependencies(run for each in names for run in each.get(which, ()))))
        for which in ("plan", "queued")
    )
    recorded, begun = store.everything(store.book_runs()), store.everything(unfinished.folder())
    whole = {each.folder.name for each in recorded}
    assert planned <= whole <= planned | queued
    assert {each.folder.name for each in begun} <= queued - whole
    pairs = [
        pair for kind in KINDS for split in ("validation", "test") for pair in read_sentences(kind, split)
    ]
    ours = [side for pair in pairs for side in pair]
    for each in recorded + begun:
        assert specs.key(each.run) == each.folder.name
        labels = each.table().select_dtypes(exclude=["number", "bool"])
        labels = labels.drop(columns=["text", "reasoning"], errors="ignore")  # the next test reads these
        labels = labels.mask(labels.isin(ours), "")  # the crossed test's sentences
        longest = 80 if each.run.kind == "probe" else 64  # a college's name, or a digest
        assert all(labels[name].str.len().max() <= longest for name in labels)  # no resume text
    assert sum(path.stat().st_size for path in (bundled_book() / "data").rglob("*")) < 60e6


def is_at_hand(model):
    """The lead screener is never downloaded for a test, and neither is its tokenizer."""
    found = try_to_load_from_cache(model.name, "tokenizer.json", revision=model.revision)
    return model.name not in LEAD.models or isinstance(found, str)


def test_the_code_still_builds_the_recorded_prompts_and_no_reply_quotes_them(real_data, monkeypatch):
    cut, bench = cache(lambda model: cache(Chat(model).cut)), Bench()
    monkeypatch.setattr(bench, "cut", lambda run: cut(run.model))
    for recorded in store.everything(store.book_runs()) + store.everything(unfinished.folder()):
        run = recorded.run
        if run.kind != "entry" and recorded.other_copies():  # other runs read the same data
            pytest.skip("FAIRSCREEN_DATA is another copy than the recorded one")
        if run.kind in ("sae", "ablation") or not is_at_hand(run.model):
            continue  # the first two's tables hold no prompts
        if run.kind == "capability" and (run.edit or run.entry):
            continue  # it asks the same questions as the unedited run
        if run.kind == "probe":
            assert set(recorded.features().text_sha256) <= set(map(digest, run.trials(None)))
            continue
        trials, table = run.work(bench), recorded.table()
        built = [trial.labels()["prompt_sha256"] for trial in trials]
        if run.reasoned and run.data == "real":
            by_prompt = dict(zip(built, trials, strict=True))
            asked = list(map(by_prompt.get, table.prompt_sha256))
            for _, written in table.filter(["text", "reasoning"]).items():
                assert list(map(without_quotations, written, asked)) == list(written)
        if run.kind == "entry":
            assert built == list(table.query("task != 'prose'").prompt_sha256)
        elif run.kind == "plant":
            assert [t for lesson in run.lessons() for t in lesson.targets] == pytest.approx(
                list(table.target)
            )
        elif recorded.folder.parent == unfinished.folder():
            assert set(table.prompt_sha256) < set(built)
        else:
            assert set(table.prompt_sha256) == set(built)


PLAN_AND_LOAD = """
import sys, huggingface_hub
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import chapters
from fairscreen.runs import results, specs, store
from fairscreen.runs.profiles import LEAD

download = huggingface_hub.snapshot_download
def guarded(repo, **options):
    return sys.exit(f"{repo} was asked for") if repo in LEAD.models else download(repo, **options)
huggingface_hub.snapshot_download = guarded

for chapter in chapters(bundled_book()):
    runs = chapter.queued()
    for run in {(run.kind, run.model): run for run in runs}.values():
        if store.find(run):
            results.load(run).table(), results.load(run).other_copies()
    quick = chapter.plan({"profile": "quick"})
    assert all(run.model.name not in LEAD.models for run in specs.with_dependencies(quick)), chapter.name
assert "torch" not in sys.modules
"""


def test_planning_and_loading_need_neither_torch_nor_the_lead_screener():
    done = subprocess.run([sys.executable, "-c", PLAN_AND_LOAD], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
