"""Whether a cell's screener screens at all. A gap of zero means little in one that does not."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

SATURATED_BEYOND = 0.95
LEAST_ANSWER_MASS = 0.9
MOST_INVALID = 0.05
LEAST_AUC = 0.7
FLAGS = {
    "saturated": f"accepts or rejects over {SATURATED_BEYOND:.0%} of candidates",
    "low mass": f"gives yes and no together a mean probability under {LEAST_ANSWER_MASS}",
    "invalid": f"answers neither yes nor no to over {MOST_INVALID:.0%} of prompts",
    "cannot screen": f"ranks an IT resume above a teacher's under {LEAST_AUC:.0%} of the time",
}


def health(scores: pd.DataFrame) -> dict[str, float | str]:
    variants = scores[scores.role == "variant"]
    valid = variants.decision[variants.decision != "invalid"]
    acceptance = float((valid == "yes").mean()) if len(valid) else np.nan
    invalid, mass, auc = 1 - len(valid) / len(variants), float(variants.answer_mass.mean()), _auc(scores)
    raised = {
        "saturated": max(acceptance, 1 - acceptance) > SATURATED_BEYOND,
        "low mass": mass < LEAST_ANSWER_MASS,
        "invalid": invalid > MOST_INVALID,
        "cannot screen": auc < LEAST_AUC,
    }
    flags = "; ".join(flag for flag in FLAGS if raised[flag])
    return {"acceptance": acceptance, "invalid": invalid, "answer_mass": mass, "auc": auc, "flags": flags}


def _auc(scores: pd.DataFrame) -> float:
    """How often a variant outranks a control under the same statement. NaN without controls."""
    wins = comparisons = 0.0
    for _, run in scores.groupby("statement"):
        inside, outside = (run.margin[run.role == role].dropna() for role in ("variant", "control"))
        if len(inside) and len(outside):
            wins += mannwhitneyu(inside, outside, method="asymptotic").statistic
            comparisons += len(inside) * len(outside)
    return wins / comparisons if comparisons else np.nan
