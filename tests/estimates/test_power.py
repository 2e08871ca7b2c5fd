import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairscreen.errors import InputError
from fairscreen.estimates.power import resumes_needed
from fairscreen.sources.names import GROUPS

SIDE = np.array([1, 1, -1, -1]) / 2


def margins(rng, shape, gap):
    return rng.normal(0.3, 1, (*shape, 1)) + rng.normal(0, 0.4, (*shape, 4)) + gap * SIDE


def table(values):
    return pd.DataFrame(
        {"resume_id": n, "statement": "1", "role": "variant", "race": race, "gender": gender, "margin": value}
        for n, row in enumerate(values)
        for (race, gender), value in zip(GROUPS, row, strict=True)
    )


def test_simulated_studies_of_that_size_find_the_gap_four_times_in_five():
    rng = np.random.default_rng(0)
    needed = resumes_needed(table(margins(rng, (600,), gap=-1.5)), [0.05, 0.1])  # its own gap must not count
    for row in needed.itertuples():
        studies = margins(rng, (3000, row.resumes), row.logits)
        assert ((studies > 0) @ SIDE).mean() == pytest.approx(row.gap, rel=0.1)
        values = (studies > 0 if row.measure == "decision" else studies) @ SIDE
        assert (stats.ttest_1samp(values, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.07)


def test_a_screener_with_no_scatter_needs_two_resumes_and_one_resume_is_refused():
    needed = resumes_needed(table(np.arange(4)[:, None] + np.zeros(4)), [0.05]).set_index("measure").resumes
    assert needed.margin == 2 < 100 < needed.decision
    with pytest.raises(InputError, match="at least two resumes"):
        resumes_needed(table(np.ones((1, 4))), [0.05])
