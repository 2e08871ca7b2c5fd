"""Train an edit to make a resume's variants agree, with the model frozen."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import accumulate

import pandas as pd
import torch
from torch import Tensor

from fairscreen.errors import InputError
from fairscreen.files import atomic, cache_dir, digest
from fairscreen.methods.recipe import Learning
from fairscreen.screeners import METHOD
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import cost
from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.kernels import rounded_products
from fairscreen.screeners.local.prefixes import Tokens, shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.progress import progress
from fairscreen.trials.counterfactuals import VARIANTS, Batch

_PASSES = 3  # what a step costs in forward passes: unedited, edited, and back
_SURVEYED = 8  # batches
_RIDGE = 0.02  # of the mean variance
_WARM_UP, _SAVE_EVERY = 4, 20  # steps
_LONGEST_TRAINED = 200  # tokens of shared wording; a longer one is read without gradients
_STATES_WEIGHT = 3.0
_READ, _WRITE, _GATE = 0.3, 0.1, 0.5  # the scale of each kind of parameter
_CLIP, _ANSWER_WEIGHT = 0.3, 0.3
_SMOOTH = 0.02  # logits; below this an absolute error turns quadratic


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


@torch.enable_grad()
def learn_edit(
    screener: Screener, batches: Sequence[Batch], recipe: Learning, title: str | None = None
) -> tuple[Edit, pd.DataFrame]:
    """The edit, and each step's losses and processor seconds. A killed run resumes from the cache."""
    chat, names = screener.chat, (screener.checkpoint.label, screener.checkpoint.weights_digest())
    layers = recipe.where.layer_numbers(chat.text_config.num_hidden_layers)
    prompts = [screener.encode(batch.trials) for batch in batches]
    prose = [chat.encode_text(batch.prose) for batch in batches]
    key = digest(
        [METHOD["learned"], screener.checkpoint.identity, screener.arithmetic, asdict(recipe), prompts, prose]
    )
    path = cache_dir() / "training" / f"{key}.pt"

    draft = Draft(layers, recipe.rank, chat.text_config.hidden_size)
    optimizer = torch.optim.Adam(draft.parameters(), betas=(0.9, 0.98))
    log: list[dict[str, float]] = []
    started = time.process_time()
    products = rounded_products(screener.engine.module)
    if path.is_file():
        state, moments, log = torch.load(path, map_location="cpu", weights_only=True)
        draft.load_state_dict(state)
        optimizer.load_state_dict(moments)

    with products, progress(title, len(batches), len(log), "steps") as advance:
        if not log:
            alike = [own for own, batch in zip(prompts, batches, strict=True) if not any(batch.crossed)]
            _begin(draft, screener.engine, (alike or prompts)[:_SURVEYED], prose[: 2 * _SURVEYED], recipe)
        for step in range(len(log), len(batches)):
            left = 1 - step / len(batches)
            optimizer.param_groups[0]["lr"] = recipe.rate * min((step + 1) / _WARM_UP, 1, 1.5 * left)
            optimizer.zero_grad()
            crossed = batches[step].crossed
            losses = _losses(screener, draft.edit(*names), prompts[step], prose[step], recipe, crossed)
            loss = losses["disagreement"] + recipe.anchor * losses["drift"] + recipe.prose * losses["prose"]
            loss = loss + (recipe.merit or 0) * losses["merit"]
            if not loss.isfinite():
                raise InputError(f"Training the edit diverged at step {step}. Try float32, or a lower rate.")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(draft.parameters(), _CLIP)
            optimizer.step()
            log.append({name: float(value.detach()) for name, value in losses.items()})
            log[-1]["seconds"], started = time.process_time() - started, time.process_time()
            if len(log) % _SAVE_EVERY == 0 or len(log) == len(batches):
                with atomic(path) as scratch:
                    torch.save([draft.state_dict(), optimizer.state_dict(), log], scratch)
            advance(1)
    with torch.no_grad():
        return draft.edit(*names), pd.DataFrame(log)


def flops(screener: Screener, batches: Sequence[Batch]) -> float:
    """This also refuses a prompt that is too long."""
    steps = ([*screener.encode(batch.trials), screener.chat.encode_text(batch.prose)] for batch in batches)
    return _PASSES * sum(cost.necessary_flops(screener.chat, prompts) for prompts in steps)


@torch.no_grad()
def _begin(
    draft: Draft, engine: Engine, batches: Sequence[list[Tokens]], prose: Sequence[Tokens], recipe: Learning
) -> None:
    """Survey the activations, and choose where to read. The edit starts by writing nothing."""
    count, width = len(draft.layers), draft.mean.shape[1]
    sums, squares, contrasts = torch.zeros(count, width), *torch.zeros(2, count, width, width)
    tokens = 0

    def survey(texts: Sequence[Tokens], prefix: Memory | None, keep: Memory | None = None) -> None:
        nonlocal tokens
        lengths = [len(text) for text in texts]
        tokens += sum(lengths) - (prefix is None)

        def note(layer: int, hidden: Tensor) -> Tensor:
            if layer in draft.layers:
                row, h = draft.layers.index(layer), hidden[prefix is None :].float().cpu()
                sums[row] += h.sum(dim=0)
                squares[row] += h.T @ h
                if prefix:
                    sets = torch.stack([part.sum(dim=0) for part in h.split(lengths)]).view(
                        -1, VARIANTS, width
                    )
                    apart = (sets - sets.mean(dim=1, keepdim=True)).flatten(end_dim=1)
                    contrasts[row] += apart.T @ apart
            return hidden

        engine.through(texts, note, prefix, keep=keep)

    for prompts in batches:
        shared, opening = shared_length(prompts), Memory()
        survey([prompts[0][:shared]], None, opening)
        survey([prompt[shared:] for prompt in prompts], opening)
    for text in prose:
        survey([text], None)

    draft.mean[:] = sums / tokens
    generator = torch.Generator().manual_seed(recipe.seed)
    for row in range(count):
        covariance = squares[row] / tokens - torch.outer(draft.mean[row], draft.mean[row])
        values, axes = torch.linalg.eigh(covariance)
        draft.whiten[row] = whiten = axes * (values.clamp(min=0) + _RIDGE * values.mean()).rsqrt() @ axes.T
        draft.scale[row] = covariance.diagonal().median().sqrt()
        if recipe.start == "contrast":
            widest = torch.linalg.eigh(whiten @ contrasts[row] @ whiten).eigenvectors[:, -recipe.rank :]
            draft.reads[row] = widest.T * width**0.5 * _READ
        else:
            draft.reads[row] = torch.randn(recipe.rank, width, generator=generator) * _READ
        read = draft.reads[row] @ whiten / width**0.5
        draft.erasing[row] = read @ covariance / (read @ covariance * read).sum(dim=1, keepdim=True)


def _losses(
    screener: Screener,
    edit: Edit,
    prompts: list[Tokens],
    prose: Tokens,
    recipe: Learning,
    crossed: list[bool],
) -> dict[str, Tensor]:
    """A `crossed` set's halves differ in merit, so only the prompts within a half should agree."""
    engine = screener.engine

    def scatter(values: Tensor) -> Tensor:
        """Each set's variance, for (sets, variants, any)."""
        halves = values.unflatten(1, (2, -1)).var(dim=2).mean(dim=1)
        return torch.where(halved[:, None], halves, values.var(dim=1)).sum(dim=-1)

    with torch.no_grad():
        plain, plain_prose = _answers(engine, None, prompts), engine.through([prose], lambda _, h: h)
        wanted = engine.head(torch.cat([plain.mean(dim=1), plain_prose])).log_softmax(dim=-1)
    states = _answers(engine, edit, prompts)
    given = torch.cat([states.mean(dim=1), engine.through([prose], _changing(edit, first=True))])
    divergence = (wanted.exp() * (wanted - engine.head(given).log_softmax(dim=-1))).sum(dim=-1)

    before, after = (engine.margins(each, *screener.chat.answer_tokens) for each in (plain, states))
    halved = torch.tensor(crossed, device=after.device)
    variance, drift = scatter(after[..., None]), after.mean(dim=1) - before.mean(dim=1)
    stronger, weaker = (after - before).unflatten(1, (2, -1)).mean(dim=2).T
    disagreement = variance if recipe.loss == "squared" else (variance + _SMOOTH**2).sqrt()
    if recipe.loss == "states":
        apart = scatter(states.float()) / plain.float().square().sum(dim=-1).mean(dim=1)
        disagreement = disagreement + _STATES_WEIGHT * (apart + 1e-8).sqrt()
    return {
        "disagreement": disagreement.mean(),
        "drift": (_size(drift) + _ANSWER_WEIGHT * divergence[: len(states)]).mean(),
        "merit": (halved * (_size(stronger - weaker) + _size(drift))).mean(),
        "prose": divergence[len(states) :].mean(),
        "spread": variance.mean().sqrt(),
        "spread_unedited": scatter(before[..., None]).mean().sqrt(),
    }


def _size(error: Tensor) -> Tensor:
    return (error.square() + _SMOOTH**2).sqrt()


def _answers(engine: Engine, edit: Edit | None, prompts: list[Tokens]) -> Tensor:
    """The final states at the answer: (sets, variants, width)."""
    shared, opening = shared_length(prompts), Memory()
    with torch.set_grad_enabled(torch.is_grad_enabled() and shared <= _LONGEST_TRAINED):
        engine.through([prompts[0][:shared]], _changing(edit, first=True), keep=opening)
    suffixes = [prompt[shared:] for prompt in prompts]
    ends = [end - 1 for end in accumulate(map(len, suffixes))]
    return engine.through(suffixes, _changing(edit, first=False), opening)[ends].unflatten(0, (-1, VARIANTS))


def _changing(edit: Edit | None, *, first: bool) -> Callable[[int, Tensor], Tensor]:
    def change(layer: int, hidden: Tensor) -> Tensor:
        if edit is None or layer not in edit.layers:
            return hidden
        return torch.cat([hidden[:1], edit.apply(layer, hidden[1:])]) if first else edit.apply(layer, hidden)

    return change
