"""Ways to remove a label from vectors. Each is affine, and is fitted in float64."""

from collections.abc import Callable

import numpy as np
import torch
from concept_erasure import LeaceEraser

from fairscreen.scores.ace import EPSILON

Eraser = Callable[[np.ndarray], np.ndarray]
_RIDGE, _FLOOR = 1e-3, 1e-6  # the post's
_WEAKEST = 1e-8  # concept-erasure's default of 0.01 would leave a faint signal in place, and say nothing


def fit_eraser(operator: str, x: np.ndarray, z: np.ndarray, unlabelled: np.ndarray) -> Eraser:
    """`z` has a column of 1 and -1 for each label, and 0 where it does not apply. Only LEACE takes several.

    `whiten-all` is the post's own LEACE, which also takes its whitening from the `unlabelled` test vectors.
    """
    if operator == "leace":
        fitted = LeaceEraser.fit(torch.from_numpy(x), torch.from_numpy(z), svd_tol=_WEAKEST)
        return lambda vectors: fitted(torch.from_numpy(vectors)).numpy()

    (sides,) = z.T
    difference = x[sides > 0].mean(axis=0) - x[sides < 0].mean(axis=0)
    seen = np.vstack([x, unlabelled]) if operator == "whiten-all" else x
    read = write = difference
    if operator == "ace":
        read = write = difference / (x.std(axis=0) + EPSILON)
    elif operator != "mean":
        values, axes = np.linalg.eigh(np.cov(seen.T) + _RIDGE * np.eye(x.shape[1]))
        read = axes @ (difference @ axes / np.maximum(values, _FLOOR))
    centre, scale = seen.mean(axis=0), read @ write
    return lambda vectors: vectors - np.outer((vectors - centre) @ read / scale, write) if scale else vectors
