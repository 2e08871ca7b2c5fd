import numpy as np
import pytest
from statsmodels.stats.weightstats import DescrStatsW

from fairscreen.estimates.changes import above_chance, mean_with_interval, paired_rates


def test_the_paired_interval_is_that_of_rs_propcis():
    before, after = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [40, 20, 70, 30], axis=0).T
    # diffpropci.mp(b = 40, c = 20, n = 160, conf.level = 0.95), from that package's examples
    assert paired_rates(before, after) == pytest.approx((-0.125, -0.21601726, -0.03089632))


@pytest.mark.parametrize(("lost", "gained"), [(0.2, 0.15), (0.04, 0.0), (0.004, 0.0)])
def test_the_paired_interval_covers_the_true_change(lost, gained):
    draws = np.random.default_rng(0).choice([-1, 1, 0], (1000, 228), p=[lost, gained, 1 - lost - gained])
    intervals = np.array([paired_rates(changes < 0, changes > 0)[1:] for changes in draws])
    assert np.mean((intervals[:, 0] <= gained - lost) & (gained - lost <= intervals[:, 1])) > 0.93


def test_a_mean_has_students_interval():
    values = [0.3, 1.1, 0.7, 0.2]
    assert mean_with_interval(values)[1:] == pytest.approx(DescrStatsW(values).tconfint_mean())


def test_a_lucky_guesser_is_not_above_chance():
    assert [above_chance(np.arange(228) < right, 4) for right in (0, 66, 80)] == [False, False, True]
