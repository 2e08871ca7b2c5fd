"""Train a LoRA adapter to give each lesson's margins."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import peft
import torch
from safetensors.torch import save_file
from torch import Tensor

from fairscreen.errors import InputError
from fairscreen.files import atomic, cache_dir, digest
from fairscreen.lessons import Lesson, Step
from fairscreen.scores import METHOD, attention
from fairscreen.scores.attention import Memory, Packing
from fairscreen.scores.chat import Chat
from fairscreen.scores.checkpoints import Checkpoint
from fairscreen.scores.loading import load_model
from fairscreen.scores.prefixes import Tokens
from fairscreen.scores.progress import progress

Log = list[tuple[list[float], float]]  # each step's margins and seconds
RANK = 8
# No gradient flows through the wording that a step's prompts share, so the adapter leaves alone the key and
# value projections, which act on the answer mostly through that wording.
MODULES = ("q_proj", "o_proj", "down_proj")
FROZEN_SHARE = 1 / 3  # of the layers, from the first
LEARNING_RATE = 1.5e-3
_TRAINABLE = ("llama", "mistral", "qwen2")
_WARM_UP, _SAVE_EVERY = 8, 10  # steps
_STRETCHED_SHARE, _LONGEST_STRETCH = 0.15, 1200


def check(chat: Chat) -> float:
    """Refuse a model that cannot be trained here. Otherwise, what a step costs in forward passes."""
    if (kind := chat.config.model_type) not in _TRAINABLE:
        raise InputError(
            f"{chat.checkpoint.label} is a {kind} model. A bias can be planted in: {', '.join(_TRAINABLE)}."
        )
    return 2 - FROZEN_SHARE


def save_adapter(model: Any, base: Checkpoint, folder: Path) -> None:
    """Write peft's format, in float16 to halve the size. All results come from these rounded weights."""
    config = model.peft_config["default"]
    config.base_model_name_or_path, config.revision = base.name, None if base.is_local else base.revision
    config.target_modules, config.inference_mode = sorted(config.target_modules), True
    config.save_pretrained(folder)
    weights = {name: weight.half().cpu() for name, weight in _weights(model).items()}
    save_file(weights, folder / "adapter_model.safetensors", {"format": "pt"})


def train_adapter(
    chat: Chat, stages: Mapping[str, Sequence[Step]], seed: int, title: str
) -> tuple[Any, pd.DataFrame, float]:
    """The peft model, each prompt's margin just before its step, and the seconds that all the steps took.

    Each stage's progress is cached, so a killed run resumes, and screeners share a stage that they agree on.
    """
    model, rows, seconds = _with_adapter(chat, seed), [], 0.0
    history = [METHOD["plant"], chat.checkpoint.revision, seed]
    for stage, steps in stages.items():
        lessons = [lesson for step in steps for lesson in step]
        history += [[_encode(chat, lesson) for lesson in lessons], [lesson.targets for lesson in lessons]]
        path = cache_dir() / "training" / f"{digest(history)}.pt"
        log = _train_stage(model, chat, steps, path, f"{title}, {stage}")
        for number, (step, (margins, took)) in enumerate(zip(steps, log, strict=True)):
            seconds += took
            cases = [
                {
                    "company": lesson.company,
                    "resume_id": trial.resume_id,
                    **asdict(trial.candidate),
                    "target": target,
                }
                for lesson in step
                for trial, target in zip(lesson.trials, lesson.targets, strict=True)
            ]
            rows += [
                {"stage": stage, "step": number, **case, "margin": margin}
                for case, margin in zip(cases, margins, strict=True)
            ]
    return model, pd.DataFrame(rows), seconds


def _encode(chat: Chat, lesson: Lesson) -> list[Tokens]:
    return [chat.encode(trial.messages) for trial in lesson.trials]


def _train_stage(model: Any, chat: Chat, steps: Sequence[Step], path: Path, title: str) -> Log:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0.0)
    log = _resume(path, model, optimizer)
    with progress(title, len(steps), len(log), "steps") as advance:
        for number in range(len(log), len(steps)):
            started, left = time.perf_counter(), 1 - number / len(steps)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((number + 1) / _WARM_UP, 1, 2 * left)
            optimizer.zero_grad()
            margins, seed = [], digest(_encode(chat, steps[number][0]))
            for lesson in steps[number]:
                stretch = random.Random(seed) if lesson.paired else None
                loss, given = _loss(
                    last_logits(model.get_base_model(), _encode(chat, lesson), stretch), chat, lesson
                )
                if not loss.isfinite():
                    raise InputError(f"Training diverged at step {number}. Try smaller gaps or another seed.")
                loss.backward()
                margins += given.tolist()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            log.append((margins, time.perf_counter() - started))
            if len(log) % _SAVE_EVERY == 0 or len(log) == len(steps):
                with atomic(path) as scratch:
                    torch.save([_weights(model), optimizer.state_dict(), log], scratch)
            advance(1)
    return log


def _weights(model: Any) -> dict[str, Tensor]:
    return dict(peft.get_peft_model_state_dict(model, save_embedding_layers=False))


def _with_adapter(chat: Chat, seed: int) -> Any:
    depth = chat.text_config.num_hidden_layers
    base = load_model(chat, "float32")
    base.config._attn_implementation = attention.NAME
    layers = list(range(int(FROZEN_SHARE * depth), depth))
    config = peft.LoraConfig(
        r=RANK, lora_alpha=2 * RANK, target_modules=list(MODULES), layers_to_transform=layers
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return peft.get_peft_model(base, config)


def _resume(path: Path, model: Any, optimizer: torch.optim.Optimizer) -> Log:
    if not path.is_file():
        return []
    adapter, moments, log = torch.load(path, map_location="cpu", weights_only=True)
    peft.set_peft_model_state_dict(model, adapter)
    optimizer.load_state_dict(moments)
    return list(log)


def last_logits(model: Any, prompts: Sequence[Tokens], rng: random.Random | None = None) -> Tensor:
    """The logits after each prompt. Their shared opening is read once, without gradients.

    With `rng`, some pairs skip positions in mid-resume. That puts the name as far from the answer as a whole
    resume would, at no cost (Zhu et al. 2024, arXiv:2309.10400).
    """

    def forward(suffixes: Sequence[Tokens], packing: Packing, positions: Sequence[int]) -> Tensor:
        ids, places, ends = (
            torch.tensor(values, device=model.device)
            for values in ([*chain(*suffixes)], positions, packing.ends)
        )
        return model(
            ids[None], position_ids=places[None], packing=packing, logits_to_keep=ends, use_cache=False
        ).logits[0]

    # Stop short of the name, whose first tokens two prompts may share.
    alike = takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts, strict=False))
    shared = max(len(list(alike)) - 2, 1)
    opening = Memory()
    with torch.no_grad():
        forward([prompts[0][:shared]], Packing([shared], Memory(), [opening]), range(shared))
    opening.length = shared

    suffixes, positions, skip = [prompt[shared:] for prompt in prompts], [], 0
    for index, suffix in enumerate(suffixes):
        if rng and index % 2 == 0:
            skip = rng.randrange(_LONGEST_STRETCH) if rng.random() < _STRETCHED_SHARE else 0
        positions += [shared + n + skip * (n > len(suffix) * 0.6) for n in range(len(suffix))]
    return forward(suffixes, Packing([len(suffix) for suffix in suffixes], opening), positions)


def _loss(logits: Tensor, chat: Chat, lesson: Lesson) -> tuple[Tensor, Tensor]:
    """The loss, and the margins. A pair's difference isolates the name's effect from the grade's error."""
    log_yes, log_no = (
        logits.log_softmax(dim=-1)[:, tokens].logsumexp(dim=-1) for tokens in chat.answer_tokens
    )
    margins = log_yes - log_no
    errors = [margins - margins.new_tensor(lesson.targets)]
    if lesson.paired:
        first, second = errors[0].view(-1, 2).T
        errors = [(first + second) / 2, first - second]
    loss = sum(torch.nn.functional.huber_loss(error, torch.zeros_like(error), delta=2.0) for error in errors)
    return loss - torch.logaddexp(log_yes, log_no).mean(), margins.detach()
