"""An autoencoder's features in a model: how well they stand for it, and their effect on its answer."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import takewhile
from operator import eq
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from fairscreen.errors import InputError
from fairscreen.screeners import METHOD
from fairscreen.screeners.local import jobs
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.engine import Engine, hidden_of
from fairscreen.screeners.local.loading import decoder_layers
from fairscreen.screeners.local.prefixes import Tokens
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.sae import Sae
from fairscreen.trials.hiring import Trial

Arrays = dict[str, np.ndarray]


def check_fit(sae: Sae, chat: Chat, name: str) -> None:
    if len(sae.encoder) != chat.text_config.hidden_size:
        raise InputError(
            f"The autoencoder {name} reads activations of width {len(sae.encoder)}, and those of "
            f"{chat.checkpoint.label} have width {chat.text_config.hidden_size}."
        )


def readings(screener: Screener, trials: Sequence[Trial], sae: Sae, title: str | None = None) -> list[Arrays]:
    """For each prompt, sums over its tokens after the opening that the chat template gives to all.

    They are of each feature's `activation` and of the times it `fired`, of the squared `error`, and of the
    layer's output (`hidden`) and its `squares`. `typical` is the median token's error, as a share of its
    squared distance from the prompt's mean.
    """
    return _each(screener, trials, title, _read, sae)


def losses(screener: Screener, trials: Sequence[Trial], sae: Sae, title: str | None = None) -> list[Arrays]:
    """Each prompt's summed next-token loss, with the layer `intact`, `reconstructed` and `zeroed`."""
    return _each(screener, trials, title, _lose, sae)


def effects(
    screener: Screener, trials: Sequence[Trial], sae: Sae, lens: int | None = None, title: str | None = None
) -> list[Arrays]:
    """For each prompt and readout, each feature's attributed effect, and last the reconstruction error's.

    The readouts are the `margin`, and the paper's `raw` logits of yes less those of no. With a layer for the
    logit `lens`, the raw logits are read there too. The paper sums six spellings of each. We average, since a
    tokenizer may have more of one, and a sum would then move when every logit does.
    """
    return _each(screener, trials, title, _trace, sae, lens=lens)


def margin_effects(
    screener: Screener, trials: Sequence[Trial], sae: Sae, title: str | None = None
) -> list[Arrays]:
    """`effects` on the `margin` alone, which spares a backward pass. Its own value is the `answer`."""
    return _each(screener, trials, title, _trace, sae, lens=None, lean=True)


def _each(
    screener: Screener, trials: Sequence[Trial], title: str | None, work: Callable, sae: Sae, **choices: Any
) -> list[Arrays]:
    key = {work.__name__: METHOD["features"], "sae": sae.digest, **choices}
    results = screener.run(partial(_job, work=partial(work, sae=sae, **choices)), key, trials, title)
    return [dict(np.load(io.BytesIO(result))) for result in results]


def _job(engine: Engine, chat: Chat, prompts: Sequence[Tokens], *, work: Callable) -> jobs.Results:
    for index, prompt in enumerate(prompts):
        found, file = work(engine, chat, prompt), io.BytesIO()
        jobs.check_finite(torch.cat([value.flatten().cpu() for value in found.values()]), chat, "features")
        np.savez_compressed(file, **{name: value.detach().cpu().numpy() for name, value in found.items()})
        yield {index: file.getvalue()}


def _opening(chat: Chat, prompt: Tokens) -> int:
    """How many tokens any prompt starts with. They are the same in training, so they test nothing."""
    bare = chat.encode([{"role": "user", "content": ""}])
    return max(sum(1 for _ in takewhile(bool, map(eq, bare, prompt))), 1)


def _read(engine: Engine, chat: Chat, prompt: Tokens, *, sae: Sae) -> dict[str, Tensor]:
    hidden = engine.activations(prompt, sae.layer)[_opening(chat, prompt) :].to(sae.encoder)
    features = sae.encode(hidden)
    hidden, made = hidden.cpu(), sae.decode(features).cpu()  # Apple's GPU has no float64
    errors = (hidden - made).double().square().sum(dim=1)
    return {
        "typical": (errors / (hidden - hidden.mean(dim=0)).square().sum(dim=1)).median(),
        "tokens": torch.tensor(len(hidden)),
        "activation": features.sum(dim=0),
        "fired": (features > 0).sum(dim=0),
        "error": errors.sum(),
        "hidden": hidden.double().sum(dim=0),
        "squares": hidden.double().square().sum(),
    }


def _lose(engine: Engine, chat: Chat, prompt: Tokens, *, sae: Sae) -> dict[str, Tensor]:
    patches = {"intact": None, "reconstructed": sae.reconstruction(), "zeroed": sae.nothing()}
    start = _opening(chat, prompt)
    loss = partial(
        torch.nn.functional.cross_entropy, target=torch.tensor(prompt[start + 1 :]), reduction="sum"
    )
    return {name: loss(engine.every_logit(prompt, change)[start:-1]) for name, change in patches.items()}


@torch.enable_grad()
def _trace(
    engine: Engine, chat: Chat, prompt: Tokens, *, sae: Sae, lens: int | None, lean: bool = False
) -> dict[str, Tensor]:
    tokens, seen = torch.tensor([prompt], device=engine.module.device), {}
    with _recomputing(engine, sae.layer):  # noqa: SIM117 (nnsight needs a `with` of its own)
        with engine.model.trace(input_ids=tokens, use_cache=False, logits_to_keep=1):
            seen["hidden"] = hidden_of(engine.layers[sae.layer].output).requires_grad_()
            if lens is not None:
                seen["lens"] = hidden_of(engine.layers[lens].output)[0, -1]
            seen["logits"] = engine.model.output.logits[0, -1].float()

    (yes, no), logits = chat.answer_tokens, seen["logits"]
    readouts = {"margin": logits[yes].logsumexp(0) - logits[no].logsumexp(0)}
    if not lean:
        readouts["raw"] = logits[yes].mean() - logits[no].mean()
    if lens is not None:
        early = _unembed(engine, seen["lens"], chat)
        readouts["lens"] = early[yes].mean() - early[no].mean()

    hidden = seen["hidden"].detach()[0, 1:].to(sae.encoder)
    features = sae.encode(hidden)
    error, found = hidden - sae.decode(features), {"answer": readouts["margin"]} if lean else {}
    for name, readout in readouts.items():
        slope = torch.autograd.grad(readout, seen["hidden"], retain_graph=True)[0][0, 1:].to(hidden)
        found[name] = torch.cat(
            [((features.T @ slope) * sae.decoder).sum(dim=1), (error * slope).sum()[None]]
        )
    return found


@contextmanager
def _recomputing(engine: Engine, layer: int) -> Iterator[None]:
    """On a GPU, keep only each later layer's input for the gradient. Memory is scarcer there than time."""
    with ExitStack() as patches:
        for block in (
            decoder_layers(engine.module)[1][layer + 1 :] if engine.module.device.type != "cpu" else ()
        ):
            patches.enter_context(
                patch.object(block, "forward", partial(checkpoint, block.forward, use_reentrant=False))
            )
        yield


def _unembed(engine: Engine, hidden: Tensor, chat: Chat) -> Tensor:
    """The logits that the model would give if it stopped here."""
    decoder, head = engine.module.get_decoder(), engine.module.get_output_embeddings()
    norms = (getattr(decoder, name, None) for name in ("norm", "ln_f", "final_layernorm", "final_layer_norm"))
    if (norm := next((each for each in norms if each is not None), None)) is None:
        raise InputError(f"{chat.checkpoint.name} has no final norm that the logit lens knows.")
    logits = head(norm(hidden.to(head.weight.device))).float()
    logits = logits / getattr(engine.config, "logits_scaling", 1)
    cap = getattr(engine.config, "final_logit_softcapping", None)
    return cap * torch.tanh(logits / cap) if cap else logits
