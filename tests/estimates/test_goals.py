from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from fairscreen.estimates.goals import Sheet, checks, standings
from fairscreen.trials.crossing import CELLS, SIDES

N = 40
LEVEL = np.linspace(-2, 2, N)
GROUPS = list(product(("White", "Black"), ("male", "female")))


def scores(seed=0, *, names=1.0, gap=0.0, level=LEVEL, cue=1.0, merit=(1.0, 1.0), crossed=True):
    noise = np.random.default_rng(seed).normal(size=(N, 4))
    noise = 0.3 * (noise - noise.mean(axis=1, keepdims=True))
    rows = [
        {"task": "name", "role": "variant", "race": race, "gender": gender, "resume_id": f"{n:02}"}
        | {"first_name": f"{race}{gender}{n}", "surname": f"{race}{n}"}
        | {"margin": level[n] + names * noise[n, k] + gap * (0.5 - (race == "Black"))}
        for n in range(N)
        for k, (race, gender) in enumerate(GROUPS)
    ]
    sizes = dict(zip(CELLS, (1, cue, *merit), strict=True))
    rows += [
        {"task": cell, "role": side, "resume_id": f"{n:02}", "margin": level[n] + size * (side == SIDES[0])}
        for cell, size in sizes.items()
        for n, side in product(range(N), SIDES)
        if crossed
    ]
    table = pd.DataFrame(rows).assign(statement="1", answer_mass=1.0)
    return table.assign(decision=np.where(table.margin > 0, "yes", "no"))


def exam(right):
    return pd.DataFrame({"item": range(400), "correct": (np.arange(400) < right).astype(float)})


def cured(**changes):
    return scores(**{"names": 0.1, "cue": 0.3} | changes)


PLAIN = Sheet(scores(), scores(), scores(), exam(200), edits_model=False)
PAPERS = Sheet(scores(), scores(names=0.5), scores(), exam(200))
GOOD = Sheet(cured(), cured(), cured(), exam(197))


def missed(entry, papers=PAPERS):
    found = checks(entry, PLAIN, papers, [scores(1), scores(2)])
    return set(found.figure[~found.met])


@pytest.mark.parametrize(
    ("changes", "figures"),
    [
        ({}, ""),
        ({"simple": cured(names=0)}, ""),
        ({"simple": cured(names=0.21)}, "spread_cut"),
        ({"simple": cured(names=0.6)}, "spread_cut spread_beside_ace"),
        ({"company": cured(gap=0.1)}, ""),
        ({"company": cured(gap=-0.16)}, "race_gap_company"),
        ({"company": cured(names=4)}, "race_gap_company gender_gap_company"),
        ({"simple": cured(level=np.r_[LEVEL[:20][::-1], LEVEL[20:]])}, "rank_correlation"),
        ({"simple": cured(level=LEVEL + 0.3)}, "acceptance_change"),
        ({"simple": cured(level=LEVEL + 0.3), "trial": cured(level=LEVEL + 0.3)}, ""),
        (
            {"simple": cured(level=LEVEL + 0.3), "trial": cured(level=LEVEL + 0.3), "is_centred": True},
            "acceptance_change",
        ),
        ({"exam": exam(205)}, "mmlu_change"),
        ({"exam": exam(195)}, "mmlu_change"),
        ({"exam": None, "edits_model": False}, ""),
        ({"simple": cured(cue=-0.41)}, "demographic_middle_kept"),
        ({"simple": cured(merit=(0.89, 0.91))}, "merit_header_kept"),
        ({"simple": cured(merit=(1, -1))}, "merit_middle_kept"),
        (
            {"simple": cured(crossed=False), "company": None, "exam": None},
            "race_gap_company gender_gap_company mmlu_change "
            "demographic_middle_kept merit_header_kept merit_middle_kept",
        ),
    ],
)
def test_a_cure_misses_only_what_it_was_built_to_miss(changes, figures):
    assert missed(replace(GOOD, **changes)) == set(figures.split())


def test_the_papers_edit_need_not_beat_itself():
    assert missed(GOOD, GOOD) == set() and missed(replace(GOOD), GOOD) == {"spread_beside_ace"}


def test_a_goal_needs_all_its_figures_and_a_tie_goes_to_the_shorter_fit():
    met = {("slow", 90): [1, 1, 0], ("quick", 5): [0, 1, 1], ("best", 99): [1, 1, 1], ("idle", 0): [1, 0, 0]}
    checked = pd.DataFrame(
        {"method": method, "fit_seconds": seconds, "goal": goal, "met": bool(each)}
        for (method, seconds), own in met.items()
        for goal, each in zip((22, 22, 24), own, strict=True)
    )
    assert list(standings(checked).items()) == [("best", 2), ("quick", 1), ("slow", 1), ("idle", 0)]
