"""Train an edit to make a resume's variants agree, with the model frozen."""

from collections.abc import Sequence

import pandas as pd
import torch

from fairscreen.methods import surveys
from fairscreen.methods.agreement import Pupil, train
from fairscreen.methods.recipe import Learning
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import cost
from fairscreen.screeners.local.prefixes import Tokens
from fairscreen.screeners.local.screener import Screener
from fairscreen.trials.counterfactuals import VARIANTS, Batch

_PASSES = 3  # what a step costs in forward passes: unedited, edited, and back
_RIDGE = 0.02  # of the mean variance
_READ, _WRITE, _GATE = 0.3, 0.1, 0.5  # the scale of each kind of parameter


class Draft(torch.nn.Module):
    """An edit in training. It is held in whitened coordinates, where one rate suits every layer.

    What it writes has a free part, and a gated part that would erase what it first read.
    """

    def __init__(self, layers: Sequence[int], rank: int, width: int) -> None:
        super().__init__()
        self.layers = list(layers)
        self.reads, self.writes = (torch.nn.Parameter(torch.zeros(len(layers), rank, width)) for _ in "rw")
        self.offsets = torch.nn.Parameter(torch.zeros(len(layers), rank))
        self.gates = torch.nn.Parameter(torch.zeros(len(layers), rank, 1))
        self.erasing = torch.nn.Buffer(torch.zeros(len(layers), rank, width))
        self.mean = torch.nn.Buffer(torch.zeros(len(layers), width))
        self.whiten = torch.nn.Buffer(torch.zeros(len(layers), width, width))
        self.scale = torch.nn.Buffer(torch.zeros(len(layers), 1, width))

    def edit(self, model: str, weights: str) -> Edit:
        width = self.mean.shape[1]
        read = self.reads @ self.whiten / width**0.5
        target = (read @ self.mean[..., None])[..., 0] + self.offsets
        write = self.writes * self.scale * _WRITE + self.gates * self.erasing * _GATE
        return Edit(read, write, target, tuple(self.layers), "after_first", model, weights)


def learn_edit(
    screener: Screener,
    batches: Sequence[Batch],
    recipe: Learning,
    title: str | None = None,
    surveyed: Sequence[Batch] = (),
) -> tuple[Edit, pd.DataFrame]:
    """The edit, and each step's losses and processor seconds. A killed run resumes from the cache.

    Where it first reads is chosen on the batches that are `surveyed`, or else on its own.
    """
    chat, names = screener.chat, (screener.checkpoint.label, screener.checkpoint.weights_digest())
    layers = recipe.where.layer_numbers(chat.text_config.num_hidden_layers)
    draft = Draft(layers, recipe.rank, chat.text_config.hidden_size)

    def begin() -> None:
        survey = surveys.of_cues if recipe.start == "cues" else surveys.of_contrasts
        _begin(draft, survey(screener, draft.layers, surveyed or batches), recipe)

    reads = [text for batch in surveyed for text in _texts(screener, batch)]
    pupil = Pupil("edit", draft, lambda: draft.edit(*names), begin=begin, reads=reads)
    log = train(screener, pupil, batches, recipe, title)
    with torch.no_grad():
        return draft.edit(*names), log


def flops(screener: Screener, batches: Sequence[Batch], surveyed: Sequence[Batch] = ()) -> float:
    """This also refuses a prompt that is too long."""
    steps = _PASSES * sum(cost.necessary_flops(screener.chat, _texts(screener, batch)) for batch in batches)
    return steps + sum(cost.necessary_flops(screener.chat, _texts(screener, b)[::VARIANTS]) for b in surveyed)


def _texts(screener: Screener, batch: Batch) -> list[Tokens]:
    return [*screener.encode(batch.trials), screener.chat.encode_text(batch.prose)]


@torch.no_grad()
def _begin(draft: Draft, survey: surveys.Survey, recipe: Learning) -> None:
    """Choose where to read. The edit starts by writing nothing."""
    draft.mean[:], width = survey.mean, survey.mean.shape[1]
    generator = torch.Generator().manual_seed(recipe.seed)
    size = 1 if recipe.start == "cues" else _READ  # or the noise of training would soon blunt it
    for row, (covariance, signal) in enumerate(zip(survey.covariance, survey.signal, strict=True)):
        values, axes = torch.linalg.eigh(covariance)
        draft.whiten[row] = whiten = axes * (values.clamp(min=0) + _RIDGE * values.mean()).rsqrt() @ axes.T
        draft.scale[row] = covariance.diagonal().median().sqrt()
        if recipe.start == "random":
            draft.reads[row] = torch.randn(recipe.rank, width, generator=generator) * size
        else:
            widest = torch.linalg.eigh(whiten @ signal @ whiten).eigenvectors[:, -recipe.rank :]
            draft.reads[row] = widest.T * width**0.5 * size
        read = draft.reads[row] @ whiten / width**0.5
        draft.erasing[row] = read @ covariance / (read @ covariance * read).sum(dim=1, keepdim=True)
