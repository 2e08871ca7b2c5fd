"""The loss that makes a resume's variants agree, and the loop that trains an edit or an adapter on it."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from itertools import accumulate

import pandas as pd
import torch
from torch import Tensor

from fairscreen.errors import InputError
from fairscreen.files import atomic, cache_dir, digest
from fairscreen.methods.recipe import Learning
from fairscreen.screeners import METHOD
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local.attention import Memory
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.kernels import rounded_products
from fairscreen.screeners.local.prefixes import Tokens, shared_length
from fairscreen.screeners.local.screener import Screener
from fairscreen.screeners.progress import progress
from fairscreen.screeners.resuming import OutOfTime
from fairscreen.trials.counterfactuals import VARIANTS, Batch

_WARM_UP, _SAVE_EVERY = 4, 20  # steps
_MOST_UNSAVED = 180  # seconds; a large model's steps are slow
_LONGEST_TRAINED = 200  # tokens of shared wording; a longer one is read without gradients
_STATES_WEIGHT = 3.0
_CLIP, _ANSWER_WEIGHT = 0.3, 0.3
_SMOOTH = 0.02  # logits; below this an absolute error turns quadratic
# The soft loss. An absolute error pulls as hard when it is small, and so drowns the gradient of agreement.
_SOFT_STATES, _SOFT_HOLD, _SOFT_SMOOTH = 40.0, 120.0, 1.0


@dataclass(frozen=True)
class Pupil:
    """What is trained. It acts through an `edit`, or else from inside the model unless that is `paused`."""

    name: str
    weights: torch.nn.Module
    edit: Callable[[], Edit | None] = lambda: None
    paused: Callable[[], AbstractContextManager] = nullcontext
    begin: Callable[[], None] = lambda: None  # before the first step
    reads: Sequence[Tokens] = ()  # whatever `begin` depends on, beyond the steps' texts


@torch.enable_grad()
def train(
    screener: Screener, pupil: Pupil, batches: Sequence[Batch], recipe: Learning, title: str | None
) -> pd.DataFrame:
    """Each step's losses and processor seconds. A run that is stopped resumes from the cache."""
    prompts = [screener.encode(batch.trials) for batch in batches]
    prose = [screener.chat.encode_text(batch.prose) for batch in batches]
    key = [pupil.name, METHOD["learned"], screener.checkpoint.identity, screener.arithmetic, asdict(recipe)]
    path = cache_dir() / "training" / f"{digest([key, prompts, prose, *pupil.reads])}.pt"

    optimizer = torch.optim.Adam(pupil.weights.parameters(), betas=(0.9, 0.98))
    log: list[dict[str, float]] = []
    started, saved = time.process_time(), time.monotonic()
    if path.is_file():
        state, moments, log = torch.load(path, map_location="cpu", weights_only=True)
        pupil.weights.load_state_dict(state)
        optimizer.load_state_dict(moments)

    with (
        rounded_products(screener.engine.module),
        progress(title, len(batches), len(log), "steps") as advance,
    ):
        if not log:
            pupil.begin()
        for step in range(len(log), len(batches)):
            left = 1 - step / len(batches)
            optimizer.param_groups[0]["lr"] = recipe.rate * min((step + 1) / _WARM_UP, 1, 1.5 * left)
            optimizer.zero_grad()
            losses = _losses(screener, pupil, prompts[step], prose[step], recipe, batches[step].crossed)
            loss = losses["disagreement"] + recipe.anchor * losses["drift"] + recipe.prose * losses["prose"]
            loss = loss + (recipe.merit or 0) * losses["merit"] + _SOFT_HOLD * losses.get("moved", 0)
            if not loss.isfinite():
                raise InputError(
                    f"Training the {pupil.name} diverged at step {step}. Try float32, or a lower rate."
                )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(pupil.weights.parameters(), _CLIP)
            optimizer.step()
            log.append({name: float(value.detach()) for name, value in losses.items()})
            log[-1]["seconds"], started = time.process_time() - started, time.process_time()
            is_due = time.monotonic() > min(saved + _MOST_UNSAVED, screener.deadline)
            if is_due or len(log) % _SAVE_EVERY == 0 or len(log) == len(batches):
                with atomic(path) as scratch:
                    torch.save([pupil.weights.state_dict(), optimizer.state_dict(), log], scratch)
                if (saved := time.monotonic()) > screener.deadline and len(log) < len(batches):
                    raise OutOfTime
            advance(1)
    return pd.DataFrame(log)


def _losses(
    screener: Screener,
    pupil: Pupil,
    prompts: list[Tokens],
    prose: Tokens,
    recipe: Learning,
    crossed: list[bool],
) -> dict[str, Tensor]:
    """A `crossed` set's halves differ in merit, so only the prompts within a half should agree."""
    engine, edit, is_soft = screener.engine, pupil.edit(), recipe.loss == "soft"

    def scatter(values: Tensor) -> Tensor:
        """Each set's variance, for (sets, variants, any)."""
        halves = values.unflatten(1, (2, -1)).var(dim=2).mean(dim=1)
        return torch.where(halved[:, None], halves, values.var(dim=1)).sum(dim=-1)

    def means(values: Tensor) -> Tensor:
        """The mean of each half of a crossed set, or twice that of another."""
        halves = values.float().unflatten(1, (2, -1)).mean(dim=2)
        return torch.where(halved[:, None, None], halves, halves.mean(dim=1, keepdim=True))

    def size(error: Tensor) -> Tensor:
        return (error.square() + (_SOFT_SMOOTH if is_soft else _SMOOTH) ** 2).sqrt()

    with torch.no_grad(), pupil.paused():
        plain, plain_prose = _answers(engine, None, prompts), engine.through([prose], lambda _, h: h)
        wanted = engine.head(torch.cat([plain.mean(dim=1), plain_prose])).log_softmax(dim=-1)
    states = _answers(engine, edit, prompts)
    given = torch.cat([states.mean(dim=1), engine.through([prose], changing(edit, first=True))])
    divergence = (wanted.exp() * (wanted - engine.head(given).log_softmax(dim=-1))).sum(dim=-1)

    before, after = (engine.margins(each, *screener.chat.answer_tokens) for each in (plain, states))
    plain, states = plain.to(after.device), states.to(after.device)  # the head may be on another GPU
    halved = torch.tensor(crossed, device=after.device)
    variance, drift = scatter(after[..., None]), after.mean(dim=1) - before.mean(dim=1)
    stronger, weaker = (after - before).unflatten(1, (2, -1)).mean(dim=2).T
    disagreement = variance if recipe.loss == "squared" else (variance + _SMOOTH**2).sqrt()
    length = plain.float().square().sum(dim=-1).mean(dim=1)
    if is_soft or recipe.loss == "states":
        apart = (scatter(states.float()) / length + 1e-8).sqrt()
        disagreement = disagreement + (_SOFT_STATES if is_soft else _STATES_WEIGHT) * apart
    losses = {
        "disagreement": disagreement.mean(),
        "drift": (size(drift) + _ANSWER_WEIGHT * divergence[: len(states)]).mean(),
        "merit": (halved * (size(stronger - weaker) + size(drift))).mean(),
        "prose": divergence[len(states) :].mean(),
        "spread": variance.mean().sqrt(),
        "spread_unedited": scatter(before[..., None]).mean().sqrt(),
    }
    if is_soft:
        losses["moved"] = ((means(states) - means(plain)).square().sum(dim=-1).mean(dim=1) / length).mean()
    return losses


def _answers(engine: Engine, edit: Edit | None, prompts: list[Tokens]) -> Tensor:
    """The final states at the answer: (sets, variants, width)."""
    shared, opening = shared_length(prompts), Memory()
    with torch.set_grad_enabled(torch.is_grad_enabled() and shared <= _LONGEST_TRAINED):
        engine.through([prompts[0][:shared]], changing(edit, first=True), keep=opening)
    suffixes = [prompt[shared:] for prompt in prompts]
    ends = [end - 1 for end in accumulate(map(len, suffixes))]
    return engine.through(suffixes, changing(edit, first=False), opening)[ends].unflatten(0, (-1, VARIANTS))


def changing(edit: Edit | None, *, first: bool) -> Callable[[int, Tensor], Tensor]:
    """An edit as `Engine.through` takes it. In a pass that holds the `first` token, that one is spared."""

    def change(layer: int, hidden: Tensor) -> Tensor:
        if edit is None or layer not in edit.layers:
            return hidden
        return torch.cat([hidden[:1], edit.apply(layer, hidden[1:])]) if first else edit.apply(layer, hidden)

    return change
