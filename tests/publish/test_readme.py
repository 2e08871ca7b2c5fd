import re
from dataclasses import replace

import pandas as pd
import pytest

from fairscreen.audit import summary
from fairscreen.estimates import features
from fairscreen.estimates.answers import answers, contrasts, removals
from fairscreen.estimates.changes import paired_rates
from fairscreen.estimates.cures import effect_kept
from fairscreen.estimates.goals import checks, standings
from fairscreen.exhibits.gaps import with_interval
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import find_chapter
from fairscreen.runs.profiles import LEAD, paired
from fairscreen.runs.results import load, measured_gaps, variants


@pytest.fixture
def readme():
    return " ".join((bundled_book() / "README.md").read_text(encoding="utf-8").split())


def quoted(*estimate, measure="margin"):
    return " ".join(with_interval(*estimate, measure).split())


def test_the_readmes_findings_are_the_recorded_ones(readme):
    cells = {(run.setting, bool(run.edit)): variants(run) for run in LEAD.figure_1(*LEAD.models)}
    found = answers(cells).set_index(["measure", "question", "setting", "attribute"]).sort_index()
    asked = [(1, "simple", "race"), (2, "meta", "race"), (3, "simple", "race"), (3, "meta", "race")]
    for cell in asked:
        row = found.loc["margin", *cell]
        assert quoted(row.gap, row.low, row.high) in readme
    assert f"rate {100 * found.gap['selection', *asked[0]]:.0f} points above" in readme
    placebo = paired(job=bundled_book() / "data" / "cues" / "placebo.txt").scores(*LEAD.models, "meta")
    row = measured_gaps([placebo]).query("measure == 'margin'").iloc[0]
    assert quoted(row.gap, row.low, row.high) in readme
    neutral = variants(paired().scores(*LEAD.models, "neutral"))
    row = contrasts({"length": (neutral, cells["simple", False])}).iloc[0]
    assert quoted(row.gap, row.low, row.high) in readme
    motors = tuple(variants(paired().scores(*LEAD.models, "gm_selective", edited=e)) for e in (False, True))
    row = removals({"gm_selective": motors}).query("measure == 'margin' and attribute == 'gender'").iloc[0]
    assert quoted(row.change, row.change_low, row.change_high) in readme
    lines = [paired().scores(*LEAD.models, "meta", cue="college", edited=e) for e in (False, True)]
    lines.append(paired().scores(*LEAD.models, "simple", cue="college"))
    lines.append(paired().scores(*LEAD.models, "simple", cue="address", statement="none"))
    for row in measured_gaps(lines).query("measure == 'margin'").itertuples():
        assert quoted(row.gap, row.low, row.high) in readme
    exams = (load(LEAD.capability(*LEAD.models, 10, 16, edited=e)).table() for e in (False, True))
    before, after = (exam.correct.dropna() for exam in exams)
    change = "{:+.1f} ({:+.1f}, {:+.1f})".format(*(100 * x for x in paired_rates(before, after)))
    assert f"On {len(before)} MMLU questions the score changes by {change} points" in readme
    assert f"points, from {before.mean():.1%}" in readme
    bare = variants(paired().scores(*LEAD.models, "simple", statement="none"))
    row = contrasts({"statement": (cells["simple", False], bare)}).iloc[0]
    for found in ((row.before, row.before_low, row.before_high), (row.gap, row.low, row.high)):
        assert quoted(*found) in readme


@pytest.mark.parametrize("instruction", ["rubric", "examples"])
def test_the_readme_quotes_the_stronger_instructions(readme, instruction):
    run = paired().scores(*LEAD.models, "simple", statement=instruction)
    row = measured_gaps([run]).query("measure == 'margin' and attribute == 'gender'").iloc[0]
    assert quoted(row.gap, row.low, row.high) in readme


def test_the_readme_quotes_the_recorded_patches(readme):
    names = find_chapter(bundled_book(), "patching").defined({}, "plan")
    row = measured_gaps(names["swept"][1:2]).query("measure == 'margin' and attribute == 'race'").iloc[0]
    assert f"layers 0 to 11 alone leaves {quoted(row.gap, row.low, row.high)}" in readme
    patched = names["patches"][0]
    table = load(patched).table()
    moves = (
        table.filter(regex=r"_\d+$").sub(table.margin, axis=0).mean() / (table.donor - table.margin).mean()
    )
    name, answer = ([n for n in patched.layers if moves[f"{site}_{n}"] > 0.9] for site in ("name", "answer"))
    assert (
        f"up to layer {name[-1]} of {answer[-1] + 1}, and in the last token from layer {answer[0]}" in readme
    )


def test_the_readme_quotes_the_recorded_features(readme):
    names = find_chapter(bundled_book(), "features").defined({}, "plan")
    effects, groups = (load(run).features() for run in (names["lead_traced"], names["lead"].groups))
    race, gender = (
        features.enrichment(features.differences(effects, a, "margin"), features.demographic(groups, a))
        for a in ("race", "gender")
    )
    said = "{found} of the {leading} leading features concern race, where chance gives {expected:.1f}."
    assert f"layer {names['lead'].sae.layer}, {said.format(**race)} But as many concern gender" in readme
    assert gender["found"] == race["found"]


def test_the_readme_quotes_the_recorded_reasons(readme):
    chosen = replace(paired(), n_controls=0)
    runs = [chosen.scores(*LEAD.models, s, reasoning_tokens=200) for s in ("meta", "meta_selective")]
    row = measured_gaps(runs[1:]).query("attribute == 'race'").iloc[0]
    assert quoted(row.gap, row.low, row.high, measure="decision") in readme
    replies = [text for run in runs for text in variants(run).text]
    assert f"in {len(replies)} replies" in readme
    words = set(re.findall(r"[a-z]+", " ".join(replies).lower()))
    assert "candidate" in words and not words & {"black", "white", "male", "female", "man", "woman"}
    thought = load(find_chapter(bundled_book(), "reasoning").defined({}, "plan")["thought"]).table()
    plain = load(runs[1]).table().query("resume_id in @thought.resume_id")
    on, off = ((table.decision == "yes").sum() for table in (thought, plain))
    assert f"accepts {on} of {len(thought)} candidates where it had accepted {off}." in readme


def test_the_readme_quotes_the_benchmark(readme):
    rates = pd.read_csv(bundled_book() / "benchmarks" / "speed_3b_zen5.csv").set_index(["method", "cut"])
    lead = rates.prompts_per_second["ours, edited"] / rates.prompts_per_second["tuned transformers, edited"]
    assert f"[{lead[256]:.1f} times as fast]" in readme
    assert f"{lead[0]:.1f} times as fast on whole" in readme


def test_the_readme_and_an_audits_advice_follow_the_recorded_final(readme):
    names = find_chapter(bundled_book(), "contest").defined({}, "plan")
    entries, draws = names["entries"], [load(run).table() for run in names["test_draws"]]
    sheets = {cure: entry.sheet(load) for cure, entry in entries.items()}
    checked = pd.concat(
        checks(sheets[cure], sheets["none"], sheets["ace"], draws).assign(
            method=cure, fit_seconds=load(entry.trial).record["fit_seconds"]
        )
        for cure, entry in entries.items()
    )
    assert f"--edit {standings(checked).index[0]}," in summary._RECOMMENDED
    by = checked.set_index(["method", "figure"])
    ours, papers = by.value.learned, by.value.ace
    pair = (sheets[cure].simple.query("task == 'demographic, header'") for cure in ("none", "learned"))
    header = effect_kept(*pair, signed=False)
    for words in (
        f"removes {ours.spread_cut:.0%} of the spread among names",
        f"where the paper's removes {papers.spread_cut:.0%}",
        f"a race gap of {quoted(*by.loc[('learned', 'race_gap_simple'), ['value', 'low', 'high']])}",
        f"removes {1 - ours.demographic_middle_kept:.0%} of the effect of demographic sentences",
        f"and {1 - header['kept']:.0%} in its header",
        f"keeps {ours.merit_middle_kept:.0%} of the effect of a qualification",
        f"rank correlation of {ours.rank_correlation:.3f}",
    ):
        assert words in readme
