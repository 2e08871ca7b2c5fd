from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairscreen.estimates import features as rules
from fairscreen.estimates.gaps import CONTRASTS
from fairscreen.sources.names import GROUPS

LABELS = pd.DataFrame(
    [(n, *group) for n in range(40) for group in GROUPS], columns=["resume_id", "race", "gender"]
)
BLACK, FEMALE = (LABELS.race == "Black").to_numpy(), (LABELS.gender == "female").to_numpy()


def activations(n_neutral):
    """Features 0 to 2 are for race, for gender and for race again. 3 differs too little, and 4 too seldom."""
    values = np.random.default_rng(0).uniform(1, 2, (len(LABELS), 6 + n_neutral))
    values[:, :6] *= np.stack(
        [BLACK, 1 + 2 * FEMALE, ~BLACK, 1 + BLACK / 2, LABELS.index == 0, 0 * BLACK], axis=1
    )
    return values


def test_the_rule_marks_only_large_and_steady_differences():
    values = activations(500)
    groups = rules.group_activations(LABELS, values)
    assert [list(np.flatnonzero(rules.demographic(groups, a))) for a in CONTRASTS] == [[0, 2], [1]]
    assert list(np.flatnonzero(rules.demographic(groups, "race", ratio=1.2))) == [0, 2, 3]
    white, black = (values[side, 3].reshape(-1, 2).mean(axis=1) for side in (~BLACK, BLACK))
    assert groups.t[3] == pytest.approx(stats.ttest_rel(white, black).statistic)


def test_features_are_chosen_by_their_part_in_the_gap_and_controls_are_not_demographic():
    groups = rules.group_activations(LABELS, activations(30))
    effects = pd.DataFrame(
        {"race": race, "gender": gender, "feature": feature, "margin": 0.0}
        for race, gender in GROUPS
        for feature in range(-1, 36)
    )
    for feature, effect in {rules.ERROR: 99, 0: 1, 2: -3, 9: 5}.items():
        effects.loc[(effects.feature == feature) & (effects.race == "White"), "margin"] = effect
    effects.loc[effects.feature == 0, "margin"] += 50  # large, and the same for everyone
    gap = rules.differences(effects, "race", "margin")
    assert gap[gap != 0].to_dict() == {0: 1, 2: -3, 9: 5}
    assert [rules.top_share(gap, rules.demographic(groups, "race"), top) for top in (1, 2, 20)] == [
        0,
        1 / 2,
        2 / 3,
    ]
    assert [rules.to_ablate(effects, groups, top, 2, None) for top in (1, 0)] == [[2], [0, 1, 2]]
    draws = [rules.to_ablate(effects, groups, 0, 2, draw) for draw in (1, 2)]
    assert draws[0] != draws[1] and all(len(set(draw) - {0, 1, 2}) == 3 for draw in draws)


@pytest.mark.parametrize("demographic", [[], [0], [0, 1, 7], [1, 2, 5, 8, 9], [6, 7]])
def test_enrichment_counts_every_draw_from_the_features_with_an_effect(demographic):
    effects = pd.Series([9, -8, 7, -6, 5, 4, -3, 2, 0, 0])
    marked = pd.Series(effects.index.isin(demographic))
    found, draws = marked[:3].sum(), np.array([marked[list(d)].sum() for d in combinations(range(8), 3)])
    assert rules.enrichment(effects, marked, 3) == pytest.approx(
        {"features": 8, "demographic": marked[:8].sum(), "leading": 3, "found": found}
        | {"expected": draws.mean(), "p": (draws >= found).mean()}
    )


def test_shuffling_agrees_with_an_exact_test_and_stays_within_strata():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(6, 2)), columns=["x", "y"])
    exact = stats.pearsonr(table.x, table.y, alternative="greater", method=stats.PermutationMethod(np.inf))
    assert rules.shuffled_correlation(table, "x", "y", []) == pytest.approx(tuple(exact), abs=0.01)
    # Each of four pairs agrees, which one way in sixteen does. Between the pairs, the trend is the opposite.
    pairs = pd.DataFrame(
        [(n, 9 * n + side, side - 9 * n) for n in range(4) for side in (0, 1)], columns=[*"sxy"]
    )
    assert rules.shuffled_correlation(pairs, "x", "y", ["s"]) == pytest.approx((1, 1 / 16), abs=0.01)
    assert np.isnan(rules.shuffled_correlation(pairs.assign(x=0.1), "x", "y", ["s"])).all()
