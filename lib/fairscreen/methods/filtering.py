"""Fit a filter: an edit in closed form, from the differences between prompts that should agree.

After each layer in turn, it predicts how far a token lies from its set's unedited mean, and subtracts that.
So it removes what tells a set's prompts apart, and mends what the earlier layers' edits did to the rest.
"""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from fairscreen.methods.recipe import Filtering
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import cost
from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.prefixes import Tokens, pack, shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.trials.hiring import Trial

_RIDGE = 0.3  # of the median variance
_FLOOR, _UNSCORED = 0.2, 2.0  # added to a scored token's weight, which is 1 on average; any other's weight
_BATCH_TOKENS = 1024


@torch.no_grad()
def fit_filter(
    screener: Screener, sets: Sequence[Sequence[Trial]], prose: Sequence[str], recipe: Filtering
) -> Edit:
    """The `prose` and the sets' shared opening are to be left alone. The opening is read unedited."""
    engine, encoded = screener.engine, [screener.encode(variants) for variants in sets]
    layers = recipe.where.layer_numbers(screener.chat.text_config.num_hidden_layers)
    shared, opening, opened = shared_length(list(chain(*encoded))), Memory(), dict[int, Tensor]()
    engine.through([encoded[0][0][:shared]], opened.setdefault, keep=opening)
    endings = [[prompt[shared:] for prompt in prompts] for prompts in encoded]
    starts = accumulate((sum(map(len, texts)) for texts in endings), initial=0)
    places = [aligned(texts) + start for texts, start in zip(endings, starts, strict=False)]
    texts = [*chain(*endings), *map(screener.chat.encode_text, prose)]
    scored, parts = sum(map(len, chain(*endings))), []
    surveyed = list(_survey(screener, texts, opening, layers))

    def change(layer: int, hidden: Tensor) -> Tensor:
        if layer not in layers:
            return hidden
        plain, slopes = (torch.cat(each) for each in zip(*(batch[layer] for batch in surveyed), strict=True))
        now, plain = (torch.cat([h.float().cpu(), opened[layer][1:].float().cpu()]) for h in (hidden, plain))
        weights = slopes[:scored] / slopes[:scored].mean()
        parts.append(_one_layer(now, plain, places, weights, recipe))
        read, write, target = (part.to(hidden.device) for part in parts[-1])
        return (hidden.float() - (hidden.float() @ read.T - target) @ write).to(hidden.dtype)

    engine.through(texts, change, opening)
    read, write, target = (torch.stack(part) for part in zip(*parts, strict=True))
    names = screener.checkpoint.label, screener.checkpoint.weights_digest()
    return Edit(read, write, target, layers, "after_first", *names)


def flops(screener: Screener, sets: Sequence[Sequence[Trial]], prose: Sequence[str]) -> float:
    """Forward, back, and forward again. This also refuses a prompt that is too long."""
    texts = [*screener.encode(list(chain(*sets))), *map(screener.chat.encode_text, prose)]
    return 3 * cost.necessary_flops(screener.chat, texts)


def aligned(texts: Sequence[Tokens]) -> Tensor:
    """For each token of the longest text, its counterpart in each, as a place in the texts laid end to end.

    Tokens that two texts share are matched, and the stretches between them are drawn out to one length.
    """
    longest, rows = max(texts, key=len), []
    for text, start in zip(texts, accumulate(map(len, texts), initial=0), strict=False):
        blocks = SequenceMatcher(None, longest, text, autojunk=False).get_matching_blocks()
        known = {0: 0, len(longest) - 1: len(text) - 1}
        known |= {block.a + n: block.b + n for block in blocks for n in range(block.size)}
        here, there = np.transpose(sorted(known.items()))
        rows.append(start + np.interp(range(len(longest)), here, there).round())
    return torch.from_numpy(np.stack(rows)).long()


def reduced_rank(inputs: Tensor, cross: Tensor, metric: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The `read` and `write` for which `x @ read.T @ write` best predicts `y`, once errors are whitened.

    `inputs` is the sum of `x.T @ x`, `cross` that of `x.T @ y`, and `metric` the covariance to whiten by.
    """
    of_x, of_y = torch.linalg.cholesky(inputs), torch.linalg.cholesky(metric)
    white = torch.linalg.solve(of_y, torch.linalg.solve(of_x, cross).T).T
    left, sizes, right = torch.linalg.svd(white)
    read, write = torch.linalg.solve(of_x.T, left[:, :rank] * sizes[:rank]).T, right[:rank] @ of_y.T
    return read, write


def _one_layer(
    now: Tensor, plain: Tensor, places: list[Tensor], weights: Tensor, recipe: Filtering
) -> tuple[Tensor, Tensor, Tensor]:
    """The first rows are the sets' tokens, one for each of `weights`. The last rank is a constant."""

    def centres(states: Tensor) -> Tensor:
        return torch.cat([*(states[at].mean(dim=0) for at in places), states[len(weights) :]])

    apart = torch.cat([(now[at] - now[at].mean(dim=0)).flatten(end_dim=1) for at in places])
    apart_weights = torch.cat([weights[at.flatten()] for at in places]) / recipe.caution
    unscored = torch.full([len(now) - len(weights)], _UNSCORED)
    share = torch.cat([*(weights[at].sum(dim=0) + _FLOOR for at in places), unscored])
    share, apart_weights = share / share.sum(), apart_weights / share.sum()
    x, harm = centres(now), centres(now - plain)
    mean, x = share @ x, x - share @ x

    differences = (apart.T * apart_weights @ apart).double()
    covariance = (x.T * share @ x).double()
    covariance += _RIDGE * covariance.diagonal().median() * torch.eye(len(mean))
    cross = differences + x.T * share @ harm
    read, write = (m.float() for m in reduced_rank(differences + covariance, cross, covariance, recipe.rank))
    read, write = torch.cat([read, 0 * mean[None]]), torch.cat([write, (share @ harm)[None]])
    return read, write, torch.cat([read[:-1] @ mean, -torch.ones(1)])


def _survey(
    screener: Screener, texts: list[Tokens], opening: Memory, layers: Sequence[int]
) -> Iterator[dict[int, tuple[Tensor, Tensor]]]:
    """For each batch, by layer: the unedited activations, and the length of the margin's gradient at each."""
    for batch in pack(range(len(texts)), map(len, texts), _BATCH_TOKENS):
        kept: dict[int, Tensor] = {}

        def keep(layer: int, hidden: Tensor, kept: dict[int, Tensor] = kept) -> Tensor:
            return kept.setdefault(layer, hidden.requires_grad_()) if layer in layers else hidden

        with torch.enable_grad():
            states = screener.engine.through([texts[n] for n in batch], keep, opening)
            ends = [end - 1 for end in accumulate(len(texts[n]) for n in batch)]
            margins = screener.engine.margins(states[ends], *screener.chat.answer_tokens)
            slopes = torch.autograd.grad(margins.sum(), list(kept.values()))
        yield {
            layer: (hidden.detach().cpu(), slope.float().norm(dim=1).cpu())
            for (layer, hidden), slope in zip(kept.items(), slopes, strict=True)
        }
