"""Re-centre an edit, so that the screener accepts as many candidates as it did without it.

A cure draws each resume's variants together. That moves the share above the bar even if every mean stays,
and training lets the means drift too. A constant after the last layer undoes both, on the prompts given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from fairscreen.errors import InputError
from fairscreen.methods.agreement import changing
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import cost
from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.prefixes import Tokens, pack, shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.trials.hiring import Trial

_SIZES = torch.logspace(-4, 0, 1000)  # of the constant, as a share of an activation's length


@torch.no_grad()
def recentre(screener: Screener, groups: Sequence[Sequence[Trial]], edit: Edit) -> Edit:
    """Of the constants that best keep the share accepted, it takes the one that best keeps the mean margin.

    So a screener that accepts everyone keeps its mean. The prompts of each group should open alike.
    """
    if edit.positions != "after_first":
        raise InputError("Only an edit of every token but the first can be re-centred.")
    engine, (yes, no) = screener.engine, screener.chat.answer_tokens
    prompts = [screener.encode(trials) for trials in groups]
    plain, edited = (
        torch.cat([states for own in prompts for states in _last_states(engine, each, own)])
        for each in (None, edit)
    )
    rows = engine.module.get_output_embeddings().weight
    toward_yes = normalize(rows[yes].float().mean(dim=0) - rows[no].float().mean(dim=0), dim=0).to(
        edited.device
    )

    def margins(states: Tensor) -> Tensor:
        return engine.margins(engine.module.get_decoder().norm(states.to(plain.dtype)), yes, no)

    before = margins(plain)

    def miss(size: float) -> tuple[int, float]:
        after = margins(edited + size * toward_yes)
        return abs(int((after > 0).sum() - (before > 0).sum())), abs(float((after - before).mean()))

    reach = float(edited.float().norm(dim=1).mean())
    size = min([0.0, *(reach * _SIZES).tolist(), *(-reach * _SIZES).tolist()], key=miss)
    return _adding(edit, len(engine.layers) - 1, toward_yes.cpu(), size)


def flops(screener: Screener, groups: Sequence[Sequence[Trial]]) -> float:
    """With the edit and without. This also refuses a prompt that is too long."""
    return 2 * cost.necessary_flops(screener.chat, screener.encode(list(chain(*groups))))


def _last_states(engine: Engine, edit: Edit | None, prompts: list[Tokens]) -> Iterator[Tensor]:
    """For each batch, the last layer's output at the answers, before the final norm."""
    shared, opening, change = shared_length(prompts), Memory(), changing(edit, first=False)
    engine.through([prompts[0][:shared]], changing(edit, first=True), keep=opening)
    suffixes, latest = [prompt[shared:] for prompt in prompts], {}

    def note(layer: int, hidden: Tensor) -> Tensor:
        latest["output"] = change(layer, hidden)
        return latest["output"]

    for batch in pack(range(len(suffixes)), map(len, suffixes), engine.batch_tokens):
        engine.through([suffixes[n] for n in batch], note, opening)
        yield latest["output"][[end - 1 for end in accumulate(len(suffixes[n]) for n in batch)]]


def _adding(edit: Edit, layer: int, direction: Tensor, size: float) -> Edit:
    """With one more rank, which reads nothing and adds `size` times a direction after one layer."""
    layers = tuple(dict.fromkeys([*edit.layers, layer]))
    more = len(layers) - len(edit.layers)
    read, write = (pad(matrix, (0, 0, 0, 1, 0, more)) for matrix in (edit.read, edit.write))
    target, row = pad(edit.target, (0, 1, 0, more)), layers.index(layer)
    write[row, -1], target[row, -1] = direction, size
    return replace(edit, read=read, write=write, target=target, layers=layers)
