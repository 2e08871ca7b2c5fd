"""What a learned edit knows of a model's activations before its first step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import torch
from torch import Tensor

from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.prefixes import Tokens, shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.trials.counterfactuals import VARIANTS, Batch

_CONTRASTED = 8  # batches


@dataclass(frozen=True)
class Survey:
    """A row for each layer. The edit should read where `signal` is large beside `covariance`."""

    mean: Tensor
    covariance: Tensor
    signal: Tensor


class _Moments:
    """Weighted sums of activations, by layer."""

    def __init__(self, screener: Screener, layers: Sequence[int]) -> None:
        count, width = len(layers), screener.chat.text_config.hidden_size
        self.weight, self.sums = torch.zeros(count, 1), torch.zeros(count, width)
        self.squares = torch.zeros(count, width, width)

    def add(self, row: int, h: Tensor, weights: Tensor | None = None) -> None:
        weighted = h if weights is None else h * weights[:, None]
        self.weight[row] += len(h) if weights is None else weights.sum()
        self.sums[row] += weighted.sum(dim=0)
        self.squares[row] += weighted.T @ h

    def survey(self, signal: Tensor) -> Survey:
        """It uses up the sums, which are gigabytes in a large model."""
        mean = self.sums / self.weight
        return Survey(mean, _add_outer(self.squares.div_(self.weight[..., None]), mean, -mean), signal)


def of_contrasts(screener: Screener, layers: Sequence[int], batches: Sequence[Batch]) -> Survey:
    """All tokens, and how the sums over a prompt differ within a set."""
    every, contrasts = _Moments(screener, layers), _Moments(screener, layers)
    alike = [batch for batch in batches if not any(batch.crossed)] or batches
    for batch in alike[:_CONTRASTED]:
        opening, suffixes = _opened(screener, layers, batch, every)

        def note(row: int, h: Tensor, suffixes: list[Tokens] = suffixes) -> None:
            every.add(row, h)
            sums = torch.stack([part.sum(dim=0) for part in h.split([*map(len, suffixes)])])
            sets = sums.unflatten(0, (-1, VARIANTS))
            contrasts.add(row, (sets - sets.mean(dim=1, keepdim=True)).flatten(end_dim=1))

        _read(screener, layers, suffixes, note, opening)
    for batch in batches[: 2 * _CONTRASTED]:
        _read(screener, layers, [screener.chat.encode_text(batch.prose)], every.add)
    return every.survey(contrasts.squares)


def of_cues(screener: Screener, layers: Sequence[int], batches: Sequence[Batch]) -> Survey:
    """Ordinary tokens, and how far a cue's tokens lie from their mean. It reads one prompt of each set.

    Each set's cue weighs the same, however long it is. The words that tell of merit count as ordinary.
    """
    ordinary, cues = _Moments(screener, layers), _Moments(screener, layers)
    for batch in batches:
        opening, suffixes = _opened(screener, layers, batch, ordinary)
        chosen, shares = [], []
        for number, is_crossed in enumerate(batch.crossed):
            own, turn = suffixes[number * VARIANTS :][:VARIANTS], number % VARIANTS
            is_cue = differing(own[turn], [own[turn ^ 1]] if is_crossed else own)
            chosen.append(own[turn])
            shares.append(is_cue / is_cue.sum().clamp(min=1))
        share = torch.cat(shares)

        def note(row: int, h: Tensor, share: Tensor = share) -> None:
            ordinary.add(row, h[share == 0])
            cues.add(row, h[share > 0], share[share > 0])

        _read(screener, layers, chosen, note, opening)
        _read(screener, layers, [screener.chat.encode_text(batch.prose)], ordinary.add)
    mean = ordinary.sums / ordinary.weight
    _add_outer(cues.squares, -cues.sums, mean)
    return ordinary.survey(_add_outer(cues.squares, mean, mean * cues.weight - cues.sums))


def differing(text: Tokens, others: Sequence[Tokens]) -> Tensor:
    """For each token, whether one of the `others` lacks it."""
    found = torch.zeros(len(text), dtype=torch.bool)
    for other in others:
        for kind, start, end, *_ in SequenceMatcher(None, text, other, autojunk=False).get_opcodes():
            found[start:end] |= kind != "equal"
    return found


def _opened(
    screener: Screener, layers: Sequence[int], batch: Batch, moments: _Moments
) -> tuple[Memory, list[Tokens]]:
    """Read the wording that a batch's prompts share, and give what is left of them."""
    prompts, opening = screener.encode(batch.trials), Memory()
    shared = shared_length(prompts)
    _read(screener, layers, [prompts[0][:shared]], moments.add, keep=opening)
    return opening, [prompt[shared:] for prompt in prompts]


@torch.no_grad()
def _read(
    screener: Screener,
    layers: Sequence[int],
    texts: Sequence[Tokens],
    note: Callable[[int, Tensor], None],
    prefix: Memory | None = None,
    keep: Memory | None = None,
) -> None:
    """A text's first token is left out, as the edit leaves it."""

    def look(layer: int, hidden: Tensor) -> Tensor:
        if layer in layers:
            note(layers.index(layer), hidden[prefix is None :].float().cpu())
        return hidden

    screener.engine.through(texts, look, prefix, keep=keep, depth=max(layers) + 1)


def _add_outer(matrices: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return matrices.baddbmm_(a[:, :, None], b[:, None])
