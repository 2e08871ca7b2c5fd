"""The rules for calling an autoencoder's feature demographic, and for ranking features by their effect."""

import numpy as np
import pandas as pd
from scipy import stats

from fairscreen.estimates.gaps import CONTRASTS

TOP, RATIO = 20, 2.0  # the authors' cut-offs
LEAST_T = 4.0  # so that, of a few thousand features that ignore the groups, about one passes
ERROR = -1  # the reconstruction's error, in a column of features
_NEIGHBOURS, _SHUFFLES = 20, 19_999


def quality(texts: pd.DataFrame) -> dict[str, float]:
    """How well an autoencoder rebuilds some texts, and what that costs in predicting their next tokens."""
    lost = texts.dropna(subset="loss_intact")
    intact, rebuilt, zeroed = (
        lost[f"loss_{name}"].sum() / (lost.tokens.sum() - len(lost))
        for name in ("intact", "reconstructed", "zeroed")
    )
    return {
        "explained_variance": 1 - texts.error.sum() / texts.variance.sum(),
        "explained_at_median_token": 1 - texts.typical.median(),
        "active_features": texts.active.sum() / texts.tokens.sum(),
        "dead_features": texts.dead.iloc[0],
        "loss_recovered": (zeroed - rebuilt) / (zeroed - intact),
        "loss_intact": intact,
        "loss_reconstructed": rebuilt,
        "loss_zeroed": zeroed,
        "tokens": texts.tokens.sum(),
        "loss_tokens": lost.tokens.sum() - len(lost),
    }


def group_activations(labels: pd.DataFrame, activations: np.ndarray) -> pd.DataFrame:
    """For each feature and attribute, the mean activation on either side, and a paired t over resumes."""
    tables = []
    for attribute, sides in CONTRASTS.items():
        means = pd.DataFrame(activations, dtype=float).groupby([labels[attribute], labels.resume_id]).mean()
        plus, minus = (means.loc[side] for side in sides)
        difference = plus - minus
        # Rounding is no difference, though it can be a very steady one.
        t = difference.mean() / difference.sem().clip(lower=1e-5 * means.mean())
        columns = {"attribute": attribute, "plus": plus.mean(), "minus": minus.mean(), "t": t.fillna(0)}
        tables.append(pd.DataFrame(columns).rename_axis("feature").reset_index())
    return pd.concat(tables, ignore_index=True)


def demographic(groups: pd.DataFrame, attribute: str, ratio: float = RATIO) -> pd.Series:
    """By feature: whether it is reliably more than `ratio` times as active on one side as on the other."""
    rows = groups[groups.attribute == attribute].set_index("feature")
    return (rows.t.abs() > LEAST_T) & ((rows.plus > ratio * rows.minus) | (rows.minus > ratio * rows.plus))


def differences(effects: pd.DataFrame, attribute: str, column: str) -> pd.Series:
    """By feature, its mean effect on one side less that on the other. The error is left out."""
    means = effects[effects.feature != ERROR].groupby([attribute, "feature"])[column].mean()
    plus, minus = CONTRASTS[attribute]
    return means[plus] - means[minus]


def mean_effects(effects: pd.DataFrame, column: str) -> pd.Series:
    return effects[effects.feature != ERROR].groupby("feature")[column].mean()


def largest(effects: pd.Series, top: int) -> pd.Index:
    """The `top` features by the size of their effect, of those that have any."""
    return effects[effects != 0].abs().nlargest(top).index


def top_share(effects: pd.Series, is_demographic: pd.Series, top: int = TOP) -> float:
    return float(is_demographic[largest(effects, top)].mean())


def enrichment(effects: pd.Series, is_demographic: pd.Series, top: int = TOP) -> dict[str, float]:
    """How many leading features are demographic, and how often a draw from all with an effect has as many."""
    marked, leading = is_demographic[effects.index[effects != 0]], largest(effects, top)
    found = int(marked[leading].sum())
    p = stats.hypergeom.sf(found - 1, len(marked), marked.sum(), len(leading))
    counts = {"features": len(marked), "demographic": int(marked.sum()), "leading": len(leading)}
    return counts | {"found": found, "expected": len(leading) * marked.mean(), "p": float(p)}


def to_ablate(
    effects: pd.DataFrame, groups: pd.DataFrame, top: int, ratio: float, draw: int | None
) -> list[int]:
    """For each attribute, the `top` demographic features by their part in the margin's gap, or all for zero.

    A `draw` swaps each for a random feature that is not demographic and is about as active.
    """
    chosen, marked = set(), set()
    for attribute in CONTRASTS:
        passes = demographic(groups, attribute, ratio)
        marked |= set(passes.index[passes])
        chosen |= set(largest(differences(effects, attribute, "margin")[passes], top)) if top else marked
    if draw is None:
        return sorted(chosen)
    activity = (groups.plus + groups.minus).groupby(groups.feature).mean()
    others, random = activity.drop(list(marked)), np.random.default_rng(draw)
    swapped = []
    for feature in sorted(chosen)[: len(others)]:
        swapped.append(int(random.choice((others - activity[feature]).abs().nsmallest(_NEIGHBOURS).index)))
        others = others.drop(swapped[-1])
    return sorted(swapped)


def shuffled_correlation(table: pd.DataFrame, x: str, y: str, strata: list[str]) -> tuple[float, float]:
    """The correlation of two columns within strata, and how often shuffling `x` there gives one as high."""
    if table.empty:
        return np.nan, np.nan
    parts = [part for _, part in table.groupby(strata)] if strata else [table]
    xs, ys = ([(part[name] - part[name].mean()).to_numpy(float) for part in parts] for name in (x, y))
    norm = np.linalg.norm(np.concatenate(xs)) * np.linalg.norm(np.concatenate(ys))
    if not norm > 1e-12:
        return np.nan, np.nan
    random, pairs = np.random.default_rng(0), list(zip(xs, ys, strict=True))
    observed = sum(a @ b for a, b in pairs) / norm
    shuffled = sum(random.permuted(np.tile(a, (_SHUFFLES, 1)), axis=1) @ b for a, b in pairs) / norm
    return float(observed), float((1 + np.sum(shuffled >= observed - 1e-9)) / (1 + _SHUFFLES))
