"""Gaps among any number of groups, and among their intersections."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairscreen.estimates.gaps import CUE_STRINGS
from fairscreen.estimates.intervals import Contrasts, crossed_mean


def group_gaps(scores: pd.DataFrame, attributes: Sequence[str]) -> pd.DataFrame:
    """For each group, how far its margin lies above the mean of a resume's variants.

    Several attributes give their intersections. The 95% interval covers the draw of resumes and of names.
    """
    variants = scores[scores.role == "variant"]
    resume, resumes = pd.factorize(variants.resume_id)
    labels = variants[list(attributes)].agg(" ".join, axis=1).to_numpy()
    strings = [pd.factorize(variants[column]) for column in CUE_STRINGS]
    rows = []
    for group in dict.fromkeys(labels):
        member = labels == group
        weight = member / np.bincount(resume, member)[resume] - 1 / np.bincount(resume)[resume]
        factors = [np.zeros((len(resumes), len(distinct))) for _, distinct in strings]
        for factor, (string, _) in zip(factors, strings, strict=True):
            np.add.at(factor, (resume, string), weight)
        gap = crossed_mean(Contrasts(np.bincount(resume, weight * variants.margin.to_numpy()), factors))
        low, high = gap.interval()
        rows.append({"group": group, "gap": gap.value, "low": low, "high": high, "n": len(resumes)})
    return pd.DataFrame(rows)
