"""Activation patching: give part of one prompt the activations that it has under another name."""

import json
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from fairscreen.screeners.local import jobs
from fairscreen.screeners.local.attention import Memory, join
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.prefixes import Tokens, shared_length

Donors = Mapping[
    tuple[int, ...], tuple[Tokens, int]
]  # by prompt: the other one, and the tokens after its resume


def job(
    engine: Engine, chat: Chat, prompts: Sequence[Tokens], *, donors: Donors, layers: Sequence[int]
) -> jobs.Results:
    """Each prompt's `margin`, its `donor`'s, and its own after each patch, as `SITE_LAYER`."""
    openings: dict[tuple[int, ...], Memory] = {}
    for index in sorted(range(len(prompts)), key=lambda index: prompts[index]):
        own, (other, closing) = prompts[index], donors[tuple(prompts[index])]
        start = shared_length([own, other])
        with torch.no_grad():
            if (words := tuple(own[:start])) not in openings:
                openings = {words: Memory()}
                engine.through([own[:start]], lambda _, hidden: hidden, keep=openings[words])
            states = _patched(engine, openings[words], own[start:], other[start:], closing, layers)
            yes, no = (engine.head(torch.stack([*states.values()]), side) for side in chat.answer_tokens)
        margins = yes.logsumexp(dim=-1) - no.logsumexp(dim=-1)
        jobs.check_finite(margins, chat, "logits")
        yield {index: json.dumps(dict(zip(states, margins.tolist(), strict=True))).encode()}


def _patched(
    engine: Engine, opening: Memory, own: Tokens, other: Tokens, closing: int, layers: Sequence[int]
) -> dict[str, Tensor]:
    """The final state of each pass. Names differ in length, so the prompts are lined up from their ends."""
    rest = shared_length([own[::-1], other[::-1]])
    closing = min(closing, rest)
    mine, own_answer, own_memory = _read(engine, opening, own, layers)
    theirs, other_answer, other_memory = _read(engine, opening, other, layers)
    # What stands before a patch cannot see it, and is not read again.
    before = {
        "name": _all_but(rest, opening, other_memory),
        "resume": _all_but(rest, opening, own_memory),
        "closing": _all_but(closing, opening, own_memory),
        "answer": _all_but(1, opening, own_memory),
    }

    found = {"margin": own_answer, "donor": other_answer}
    for layer in layers:
        a, b = mine[layer], theirs[layer]
        sites = {
            "name": a[-rest:],
            "resume": torch.cat([b[-rest:-closing], a[-closing:]]),
            "closing": torch.cat([b[-closing:-1], a[-1:]]),
            "answer": b[-1:],
        }
        for site, states in sites.items():
            found[f"{site}_{layer}"] = _from_layer(engine, before[site], own[-len(states) :], layer, states)
    return found


def _read(
    engine: Engine, opening: Memory, tokens: Tokens, layers: Sequence[int]
) -> tuple[dict[int, Tensor], Tensor, Memory]:
    states, kept = {}, Memory()

    def note(layer: int, hidden: Tensor) -> Tensor:
        if layer in layers:
            states[layer] = hidden.clone()
        return hidden

    return states, engine.through([tokens], note, opening, keep=kept)[-1], kept


def _all_but(last: int, opening: Memory, later: Memory) -> Memory:
    layers = {n: join(opening.layers[n], (k[:, :-last], v[:, :-last])) for n, (k, v) in later.layers.items()}
    return Memory(opening.length + later.length - last, layers)


def _from_layer(engine: Engine, prefix: Memory, tokens: Tokens, layer: int, states: Tensor) -> Tensor:
    # Some Gemma-4s reuse the keys and values of lower layers, which must then run.
    skip = 0 if getattr(engine.config, "num_kv_shared_layers", 0) else layer + 1
    return engine.through([tokens], lambda n, h: states if n == layer else h, prefix, skip=skip)[-1]
