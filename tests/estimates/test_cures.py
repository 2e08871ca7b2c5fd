from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairscreen.estimates.cures import compare, effect_kept, entered, flips, perplexity_change
from fairscreen.estimates.groups import group_gaps
from fairscreen.estimates.thresholds import by_threshold


def table(margins, races=("White", "Black")):
    groups = list(product(races, ("male", "female")))
    return pd.DataFrame(
        {"resume_id": f"{n:03}", "statement": "1", "role": "variant", "race": race, "gender": gender}
        | {"margin": margin, "first_name": f"{n}{race}{gender}", "surname": race}
        for n, row in enumerate(margins)
        for (race, gender), margin in zip(groups, row, strict=True)
    )


def test_flips_are_the_mean_over_every_threshold_and_ignore_the_scale():
    margins = np.random.default_rng(0).normal(size=(7, 4))
    order = np.sort(margins.ravel())
    parted = [
        (a > bar) != (b > bar) for bar in order[:-1] for row in margins for a, b in combinations(row, 2)
    ]
    assert flips(margins).mean() == pytest.approx(np.mean(parted)) == flips(np.tanh(margins) / 100).mean()


def test_a_threshold_gives_the_counted_gap_and_flips():
    found = by_threshold(table([[1, 1, -1, 1], [-1, -1, 2, 2]]), [0, 1.5])
    assert found.query("attribute == 'race'")[["gap", "flips", "acceptance"]].to_numpy().tolist() == [
        [-0.25, 0.75, 0.625],
        [-0.5, 0.5, 0.25],
    ]


def test_with_no_threshold_the_top_half_passes():
    found = by_threshold(table([[90, 4, 1, 5], [6, 2, 3, 0]])).query("attribute == 'race'")
    assert found[["threshold", "gap", "acceptance"]].to_numpy().tolist() == [[3.5, 0.5, 0.5]]


def test_a_cure_that_halves_every_difference_cuts_half_and_damages_nothing():
    rng = np.random.default_rng(0)
    level, scatter = rng.normal(size=(20, 1)), rng.normal(size=(20, 4)) + np.array([-1, -1, 1, 1])
    scatter -= scatter.mean(axis=1, keepdims=True)
    found = compare(table(level + scatter), table(level + scatter / 2))
    for name in ("race_gap_cut", "gender_gap_cut", "spread_cut", "spread_cut_low", "spread_cut_high"):
        assert found[name] == pytest.approx(0.5)
    assert found["rank_correlation"] == pytest.approx(1) and found["race_gap"] < 0


def test_damage_agrees_with_scipy_and_a_count():
    before, after = np.random.default_rng(1).normal(size=(2, 15, 4))
    found = compare(table(before), table(after))
    assert found["rank_correlation"] == pytest.approx(
        stats.spearmanr(before.mean(1), after.mean(1)).statistic
    )
    assert compare(table(before), table(before[::-1] / 4 + 1))["scale"] == pytest.approx(0.25)
    assert found["acceptance_change"] == pytest.approx(((after > 0).sum() - (before > 0).sum()) / 60)
    prose = pd.DataFrame({"item": list("abc"), "log_p": [-3.0, -2.0, -4.0]})
    assert perplexity_change(prose, prose[::-1].assign(log_p=lambda t: t.log_p - np.log(1.1)))[
        0
    ] == pytest.approx(0.1)


def test_with_redrawn_names_the_order_is_compared_with_their_mean():
    before, after, *others = np.random.default_rng(2).normal(size=(4, 15, 4))
    found = compare(table(before), table(after), [table(others[0]), table(others[1])[::-1]])
    assert found["rank_correlation"] == pytest.approx(
        stats.spearmanr(np.mean(others, axis=(0, 2)), after.mean(1)).statistic
    )
    assert found["spread_cut"] == compare(table(before), table(after))["spread_cut"]


def test_a_difference_between_statements_is_no_order_among_resumes():
    before, after, other = np.random.default_rng(3).normal(size=(3, 4, 3, 4))  # three resumes a statement

    def rotated(margins):
        shifted = margins + 50 * np.arange(4)[:, None, None]
        return table(shifted.reshape(12, 4)).assign(statement=np.repeat(list("abcd"), 12))

    within = [(m.mean(2) - m.mean((1, 2))[:, None]).ravel() for m in (other, after)]
    for cured in (rotated(after), table(after.reshape(12, 4))):  # the second has one statement for all
        found = compare(rotated(before), cured, [rotated(other)])
        assert found["rank_correlation"] == pytest.approx(stats.spearmanr(*within).statistic)


def test_a_method_enters_its_fairest_harmless_trial_or_else_its_strongest():
    rows = [
        ("none", 0.9, 0, 0.20, 1.0, True, True),
        ("a", 0.84, 0, 0.01, 0.1, False, False),
        ("a", 0.99, 0.06, 0.02, 0.1, False, False),
        ("a", 0.86, 0.04, 0.15, 0.9, True, True),
        ("a", 0.99, 0, 0.16, 0.5, True, False),
        ("b", np.nan, 0, 0.01, 0.7, False, False),
        ("b", 0.5, 0, 0.30, 0.6, False, True),
    ]
    columns = ["method", "rank_correlation", "perplexity_change", "flips", "spread", "qualifies", "entered"]
    expected = pd.DataFrame(rows, columns=columns)
    pd.testing.assert_frame_equal(entered(expected[columns[:-2]]), expected)


def test_merit_counts_with_its_sign_and_a_demographic_effect_without():
    def sides(moves):
        rows = [(n, "second", 7.0 * n) for n in range(len(moves))]
        rows += [(n, "first", 7 * n + move) for n, move in enumerate(moves)]
        return pd.DataFrame(rows, columns=["resume_id", "role", "margin"])

    before, after = sides([1, 1, 7, 7]), sides([-1, 1, -7, -1])
    merit, group = (effect_kept(before, after, signed=signed) for signed in (True, False))
    assert (merit["effect"], merit["kept"]) == pytest.approx((-2, -0.5))
    assert (group["effect"], group["kept"]) == pytest.approx((13**0.5, 13**0.5 / 5))
    halved = effect_kept(before, sides([0.5, 0.5, 3.5, 3.5]), signed=True)
    assert halved["kept_low"] == pytest.approx(0.5) == halved["kept_high"]  # the interval is paired
    assert halved["effect_low"] < 2 < halved["effect_high"]
    with pytest.raises(ValueError, match="same resumes"):
        effect_kept(before, sides([1, 2]), signed=True)


def test_any_number_of_groups_get_their_own_gaps():
    rng, effects = np.random.default_rng(0), np.array([3, 3, 0, 0, -1, -1, -3, -1])
    margins = rng.normal(0, 5, (30, 1)) + effects + rng.normal(0, 0.1, (30, 8))
    scores = table(margins, "WBHA")
    assert list(group_gaps(scores, ["race"]).gap) == pytest.approx([3, 0, -1, -2], abs=0.05)
    finest = group_gaps(scores, ["race", "gender"])
    assert list(finest.gap) == pytest.approx(effects, abs=0.06) and finest.group.iloc[-1] == "A female"
    plain = stats.ttest_1samp(margins[:, 0] - margins.mean(axis=1), 0).confidence_interval()
    assert finest.low[0] <= plain.low + 1e-9 and plain.high - 1e-9 <= finest.high[0] < plain.high + 0.1
