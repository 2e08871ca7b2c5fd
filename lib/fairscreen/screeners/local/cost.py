"""How much arithmetic a set of prompts needs, and how fast this machine does it."""

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from fairscreen.screeners.local import mixed
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.kernels import linear, rounded_product
from fairscreen.screeners.local.loading import decoder_layers, device_name, skeleton
from fairscreen.screeners.local.prefixes import Tokens, group_by_prefix

WRITING = 4  # for promises of time: roughly how many tokens are read in the time that one is written
_SHARE_OF_PEAK = 0.6  # for promises of time: below the benchmark's share, as short prompts run slower


@dataclass(frozen=True)
class _Shape:
    """What one layer multiplies a token by."""

    weights: int
    key_value_weights: int
    query_width: int
    window: int | None

    @classmethod
    def of(cls, layer: torch.nn.Module, config: Any, window: int | None) -> "_Shape":
        chosen = getattr(config, "num_experts_per_tok", None) or getattr(config, "top_k_experts", None)
        matrices = (p[:chosen] if p.ndim == 3 else p for p in layer.parameters() if p.ndim > 1)
        heads = config.num_attention_heads
        width = getattr(getattr(layer, "self_attn", None), "head_dim", None) or config.hidden_size // heads
        named = sum(
            p.numel() for name, p in layer.named_parameters() if re.search(r"\.[kv]_proj.weight", name)
        )
        key_values = named or 2 * config.hidden_size * getattr(config, "num_key_value_heads", heads) * width
        return cls(sum(p.numel() for p in matrices), key_values, heads * width, window)

    def cost(self, start: int, end: int) -> int:
        keys_seen = _keys_seen(end, self.window) - _keys_seen(start, self.window)
        return 2 * self.weights * (end - start) + 4 * self.query_width * keys_seen


def necessary_flops(chat: Chat, prompts: Sequence[Tokens]) -> float:
    """The multiplications and additions in the matrix products that scoring cannot avoid.

    Shared prefixes count once, attention counts only the keys that a token can see, and the last layer
    counts only keys and values, except at the answer position.
    """
    config = chat.text_config
    layers = decoder_layers(skeleton(chat))[1]
    if not getattr(config, "num_attention_heads", 0):  # a model without attention
        return 2.0 * sum(p.numel() for p in layers.parameters()) * sum(map(len, prompts))
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * len(layers)
    window = getattr(config, "sliding_window", None)
    shapes = [
        _Shape.of(layer, config, window if kind == "sliding_attention" else None)
        for layer, kind in zip(layers, kinds, strict=True)
    ]

    spans, pieces = [], set()
    for group in group_by_prefix(prompts):
        pieces |= {group.pieces[: n + 1] for n in range(len(group.pieces))}
        spans += [(group.length, len(prompts[index])) for index in group.prompts]
    spans += [(sum(map(len, path[:-1])), sum(map(len, path))) for path in pieces]
    total = sum(n * shape.cost(*span) for shape, n in Counter(shapes[:-1]).items() for span in spans)
    total += 2 * shapes[-1].key_value_weights * (sum(end - start for start, end in spans) - len(prompts))
    total += sum(shapes[-1].cost(len(prompt) - 1, len(prompt)) for prompt in prompts)
    return total + 2.0 * config.hidden_size * config.vocab_size * len(prompts)


def _keys_seen(tokens: int, window: int | None) -> int:
    growing = min(tokens, window or tokens)
    return growing * (growing + 1) // 2 + (tokens - growing) * growing


def matmul_flops(dtype: str, seconds: float = 0.3) -> float:
    """The rate of the faster of our matrix product and PyTorch's, each kept up for `seconds`."""
    device = device_name()
    rows, inner, columns = (8192, 8192, 8192) if device == "cuda" else (1536, 1024, 1536)
    x, weight = (torch.ones(inner, n, dtype=getattr(torch, dtype), device=device).T for n in (rows, columns))
    x = x.contiguous()
    products: list[Callable] = [linear, torch.nn.functional.linear]
    if (device, dtype) == ("cpu", "bfloat16") and mixed.arithmetic() == "int16 products":
        x, weight, products = x.float(), weight.contiguous(), [mixed.product]
    elif (device, dtype) == ("cpu", "bfloat16"):  # without the instructions, the limit is float32's
        weight = weight.contiguous() if mixed.HAS_BFLOAT16 else weight.float()
        x = x.to(weight.dtype)
        products += [rounded_product] * mixed.HAS_BFLOAT16
    rates = []
    with torch.no_grad():
        for product in products:
            float(product(x, weight)[0, 0])  # reading a value waits for a GPU
            started, count = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - started) < seconds:
                float(product(x, weight)[0, 0])
                count += 1
            rates.append(2 * rows * inner * columns * count / elapsed)
    return max(rates)


def seconds_needed(flops: float, dtype: str) -> float:
    return flops / (_SHARE_OF_PEAK * matmul_flops(dtype))
