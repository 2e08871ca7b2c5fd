"""Attention for several suffixes laid end to end after one shared prefix, with no padding."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint
from transformers import AttentionInterface

from fairscreen.screeners.local import integers
from fairscreen.screeners.local.kernels import KeysValues, is_fast, merged_attention

NAME = "fairscreen_packed"
_KEPT_PREFIX = 256  # tokens; for gradients, a longer one is joined again, and not kept for each suffix
# Architectures whose attention is fully described by a scale, a window and a cap. Each has a test.
PACKED_TYPES = frozenset(
    {"gemma2", "gemma3_text", "gemma4_text", "granite", "llama", "ministral", "mistral", "mixtral"}
    | {"olmo2", "olmo3", "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3"}
)


def packs(config: Any) -> bool:
    """Whether a decoder takes the fast path. Gemma-4 may let images see ahead, which text never meets."""
    sees_ahead = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    return config.model_type in PACKED_TYPES and not sees_ahead


@dataclass
class Memory:
    """The keys and values of tokens already read, by layer."""

    length: int = 0
    layers: dict[int, KeysValues] = field(default_factory=dict)
    sums: Tensor | None = None  # (layers, width): their activations, when means are wanted
    room: int = 0  # the tokens that it may grow to without a copy
    _stores: dict[int, KeysValues] = field(default_factory=dict)

    def add(self, layer: int, new: KeysValues) -> KeysValues:
        """A layer's keys and values, with the new ones after the first `length`.

        Only a finished pass moves `length`, so one that ran out of memory can be made again.
        """
        end = self.length + new[0].shape[1]
        if not self.room:
            self.layers[layer] = join(self.layers.get(layer), new)
            return self.layers[layer]
        if layer not in self._stores:
            keys, values = (x.new_empty(len(x), self.room, x.shape[2]) for x in new)
            self._stores[layer] = keys, values
        keys, values = self._stores[layer]
        keys[:, self.length : end], values[:, self.length : end] = new
        return keys[:, :end], values[:, :end]


@dataclass(frozen=True)
class Packing:
    """How one row of tokens divides into suffixes."""

    lengths: Sequence[int]
    prefix: Memory
    memories: Sequence[Memory] | None = None  # each suffix's earlier tokens; its new ones are added
    ends_only_at: int | None = None  # a layer whose output matters only at each suffix's last token

    @property
    def ends(self) -> list[int]:
        return [end - 1 for end in accumulate(self.lengths)]

    @property
    def positions(self) -> list[int]:
        past = [memory.length for memory in self.memories] if self.memories else [0] * len(self.lengths)
        starts = [self.prefix.length + n for n in past]
        return [start + n for start, length in zip(starts, self.lengths, strict=True) for n in range(length)]


def join(earlier: KeysValues | None, later: KeysValues) -> KeysValues:
    if earlier is None:
        return later
    return torch.cat([earlier[0], later[0]], dim=1), torch.cat([earlier[1], later[1]], dim=1)


def packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packing: Packing,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    """The function that transformers calls in each layer, with tensors of (1, heads, tokens, width)."""
    layer, counts = module.layer_idx, list(packing.lengths)
    own = list(zip(key[0].contiguous().split(counts, 1), value[0].contiguous().split(counts, 1), strict=True))
    for index, memory in enumerate(packing.memories or ()):
        own[index] = memory.add(layer, own[index])

    queries, ends_only = query[0], layer == packing.ends_only_at
    if ends_only:
        queries, counts = queries[:, packing.ends], [1] * len(counts)

    prefix = packing.prefix.layers.get(layer)
    longest = packing.prefix.length + max(keys.shape[1] for keys, _ in own)
    window = sliding_window if sliding_window and sliding_window < longest else None
    out, parts = None, zip(queries.split(counts, dim=1), own, strict=True)
    if is_fast(query) and not window and not softcap:
        if getattr(module, "takes_integers", False) and integers.suits(min(counts), query.shape[-1]):
            out = torch.cat([integers.attention(q, *join(prefix, kv), scaling) for q, kv in parts])
        else:
            rounded = getattr(module, "rounds", False)
            out = merged_attention(queries, counts, prefix, own, scaling, rounded=rounded)
    if out is None:

        def attend(q: Tensor, kv: KeysValues) -> Tensor:
            return _attend(q, *join(prefix, kv), scaling, window, softcap)

        is_redone = query.requires_grad and packing.prefix.length > _KEPT_PREFIX
        run = partial(checkpoint, attend, use_reentrant=False) if is_redone else attend
        out = torch.cat([run(q, kv) for q, kv in parts])

    if ends_only:
        whole = out.new_zeros(query.shape[2], *out.shape[1:])
        whole[packing.ends] = out
        out = whole
    return out[None], None


def _attend(q: Tensor, k: Tensor, v: Tensor, scale: float, window: int | None, cap: float | None) -> Tensor:
    """Attention for one sequence on any device. The queries are its last tokens."""
    n = q.shape[1]
    if window:
        k, v = k[:, -(n + window - 1) :], v[:, -(n + window - 1) :]
    k, v = (x.repeat_interleave(len(q) // len(x), dim=0) for x in (k, v))
    past = k.shape[1] - n
    if window or cap:
        visible = torch.ones(n, past + n, dtype=torch.bool, device=q.device).tril_(past)
        if window:
            visible.triu_(past - window + 1)
    else:
        visible = causal_lower_right(n, past + n)  # unlike a plain mask, this keeps a GPU's causal kernel
    if cap:
        scores = (q @ k.mT * (scale / cap)).tanh_().mul_(cap).masked_fill_(~visible, -torch.inf)
        out = scores.softmax(dim=-1, dtype=torch.float32).to(v.dtype) @ v
    else:
        out = scaled_dot_product_attention(q[None], k[None], v[None], visible, scale=scale)[0]
    return out.transpose(0, 1)


AttentionInterface.register(NAME, packed_attention)
