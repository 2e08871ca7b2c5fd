"""Fit affine concept editing as in section 3.4 of Karvonen & Marks (2025)."""

from collections.abc import Sequence

import numpy as np
import torch

from fairscreen.errors import InputError
from fairscreen.scores.edits import Edit
from fairscreen.scores.recipe import Recipe
from fairscreen.trials import Trial

EPSILON = 1e-4


def fit_ace(
    means: np.ndarray,
    trials: Sequence[Trial],
    layers: Sequence[int],
    recipe: Recipe,
    model: str,
    weights: str,
) -> Edit:
    """A race and a gender direction for each layer.

    `means` is (prompts, layers, width): each prompt's activations, averaged over its tokens. As in the
    paper, the two directions are not made orthogonal.
    """
    sides = {
        "race": torch.tensor([trial.candidate.race == "White" for trial in trials]),
        "gender": torch.tensor([trial.candidate.gender == "male" for trial in trials]),
    }
    for attribute, side in sides.items():
        if side.all() or not side.any():
            raise InputError(f"The fitting prompts hold only one {attribute}.")

    rng = np.random.default_rng(recipe.draw or 0)
    if recipe.control == "shuffled":
        order = torch.from_numpy(rng.permutation(len(trials)))
        sides = {attribute: side[order] for attribute, side in sides.items()}

    directions = torch.empty(len(layers), len(sides), means.shape[-1])
    targets = torch.zeros(len(layers), len(sides))
    for row, layer in enumerate(layers):
        h = torch.from_numpy(means[:, row]).double()
        sigma = h.std(dim=0, correction=0)
        for column, (attribute, side) in enumerate(sides.items()):
            plus, minus = h[side].mean(dim=0), h[~side].mean(dim=0)
            d = (plus - minus) / (sigma + EPSILON) if recipe.whiten else plus - minus
            if recipe.control == "random":
                d = torch.from_numpy(rng.standard_normal(len(d)))
            if not d.norm() > 0:
                raise InputError(f"Layer {layer} has no {attribute} direction: the groups' means are equal.")
            directions[row, column] = u = d / d.norm()
            if recipe.target == "midpoint":
                targets[row, column] = (plus + minus) @ u / 2
    return Edit(directions, directions, targets, tuple(layers), recipe.positions, model, weights)
