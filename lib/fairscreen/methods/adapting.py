"""The learned edit's rival in the weights: a LoRA (Hu et al., 2022), trained on the same sets and loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
import peft
import torch
from safetensors.torch import load_file, save, save_file
from torch import Tensor

from fairscreen.methods.agreement import Pupil, train
from fairscreen.methods.recipe import Learning
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.loading import load_model
from fairscreen.screeners.local.screener import Screener
from fairscreen.trials.counterfactuals import Batch

# In bfloat16 a feed-forward block's products are fused, and would pass over an adapter.
_MODULES = ["q_proj", "v_proj", "qkv_proj", "o_proj"]


@dataclass(frozen=True, eq=False)
class Lora:
    recipe: Learning  # gives its rank and its layers
    weights: dict[str, Tensor]  # in half precision, under peft's names

    def save(self, path: Path) -> None:
        save_file(self.weights, path)

    def applied(self, screener: Screener) -> Screener:
        """Another screener, which has this adapter, and keeps its scores in the cache under it."""
        adapted, model = _with_adapter(screener, self.recipe)
        peft.set_peft_model_state_dict(model, self.weights)
        adapted.cure, adapted.use_cache = sha256(save(self.weights)).hexdigest(), screener.use_cache
        return adapted


def load_lora(path: Path, recipe: Learning) -> Lora:
    return Lora(recipe, load_file(path))


def learn_lora(
    screener: Screener, batches: Sequence[Batch], recipe: Learning, title: str | None = None
) -> tuple[Lora, pd.DataFrame]:
    """The adapter, and each step's losses and processor seconds. The recipe's `start` does not apply."""
    adapted, model = _with_adapter(screener, recipe)
    trained = torch.nn.ParameterList(weight for weight in model.parameters() if weight.requires_grad)
    log = train(adapted, Pupil("adapter", trained, paused=model.disable_adapter), batches, recipe, title)
    weights = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    return Lora(recipe, {name: weight.half().cpu() for name, weight in weights.items()}), log


def _with_adapter(screener: Screener, recipe: Learning) -> tuple[Screener, Any]:
    """A new adapter changes nothing."""
    layers = recipe.where.layer_numbers(screener.chat.text_config.num_hidden_layers)
    config = peft.LoraConfig(
        r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules=_MODULES, layers_to_transform=list(layers)
    )
    vars(screener).pop("engine", None)  # to hold one copy of the model; it loads again when needed
    base = load_model(screener.chat, screener.dtype)
    with torch.random.fork_rng():
        torch.manual_seed(recipe.seed)
        model = peft.get_peft_model(base, config)
    adapted = Screener(screener.checkpoint, screener.dtype, use_cache=False)
    adapted.engine, adapted.deadline = Engine(model.get_base_model()), screener.deadline
    return adapted, model
