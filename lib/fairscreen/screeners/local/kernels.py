"""Faster arithmetic on x86 processors.

PyTorch sends float32 products to MKL, which on AMD processors with AVX-512 reaches under half the speed of
the oneDNN kernels that PyTorch also ships. Its fused attention has the same limit. Both are replaced here.
On Intel's processors, and without AVX-512, MKL's product is the faster one and is kept.
"""

import ctypes
import math
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

KeysValues = tuple[Tensor, Tensor]  # each (key heads, tokens, head width)
HAS_ONEDNN = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_CPU_INFO = Path("/proc/cpuinfo")
_IS_AMD = "AuthenticAMD" in (_CPU_INFO.read_text() if _CPU_INFO.is_file() else platform.processor())
PREFERS_ONEDNN = HAS_ONEDNN and _IS_AMD and torch.backends.cpu.get_cpu_capability() == "AVX512"
_PREFIX_ROWS = 1152  # queries per block: enough to keep the kernel busy, few enough to stay in cache
_CAUSAL_TOKENS = 192  # half of each diagonal block is wasted, so these are smaller
_GATED_TOKENS = 512  # a larger block of tokens no longer stays in cache
_AMX_TOKENS = 32  # a block that is no multiple of this is a quarter slower
_FEW_ROWS = 32  # below this, compiling a oneDNN kernel for a new shape costs more than it saves


def is_fast(x: Tensor) -> bool:
    """oneDNN's product has no gradient of its own."""
    return HAS_ONEDNN and x.is_cpu and x.dtype == torch.float32 and not torch.is_grad_enabled()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if PREFERS_ONEDNN and is_fast(x):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return torch.nn.functional.linear(x, weight, bias)


def rounded_product(x: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.bfloat16().contiguous(), weight, None, "none", [], "").float()


def rounded_gated(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """`(silu(x @ gate.T) * (x @ up.T)) @ down.T` for (tokens, width), with the wide middle in bfloat16.

    oneDNN rearranges its second matrix at every call, so the weights go first and the tokens second.
    """
    product, out = torch.ops.mkldnn._linear_pointwise, torch.empty_like(x)
    padded = torch.nn.functional.pad(x.bfloat16(), (0, 0, 0, -len(x) % _AMX_TOKENS)).contiguous()
    for rows, into in zip(padded.split(_GATED_TOKENS), out.split(_GATED_TOKENS), strict=True):
        middle = product.binary(up, product(gate, rows, None, "swish", [], ""), rows, None, "mul")
        into.copy_(product(down, middle.T, None, "none", [], "").T[: len(into)])
    return out


class _Rounded(torch.autograd.Function):
    """A product with constant weights, whose gradient is one more product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, transposed: Tensor) -> Tensor:
        ctx.transposed = transposed
        return rounded_product(x, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return rounded_product(gradient, ctx.transposed), None, None


class Linear(torch.nn.Linear):
    rounded: tuple[Tensor, Tensor] | None = None  # the weight and its transpose, in bfloat16

    def forward(self, input: Tensor) -> Tensor:
        if self.rounded:
            product = _Rounded.apply(input, *self.rounded)
            return product if self.bias is None else product + self.bias
        return linear(input, self.weight, self.bias)


@contextmanager
def rounded_products(model: Any) -> Iterator[None]:
    """For training through frozen weights: multiply in bfloat16, where the processor does so twice as fast.

    Activations stay in float32 between products. The weights take twice their memory meanwhile.
    """
    able = torch.cpu._is_avx512_bf16_supported()
    modules = [m for m in model.modules() if able and type(m) is Linear and m.weight.is_cpu]
    try:
        for module in modules:
            weight = module.weight.detach().bfloat16()
            module.rounded = (weight.contiguous(), weight.T.contiguous())
        yield
    finally:
        for module in modules:
            module.rounded = None


def use_fast_linear(model: Any) -> None:
    """Send a model's products through `linear`. Its parameters keep their names, shapes and values."""
    if not PREFERS_ONEDNN or model.dtype != torch.float32:
        return
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.__class__ = Linear
            if module is not model.get_output_embeddings():  # often tied to the embeddings, read by row
                module.weight.data = module.weight.data.T.contiguous().T  # the order that oneDNN reads


def keep_freed_memory() -> None:
    """Stop glibc from returning each activation to the system, to be faulted in again a layer later."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 * 2**20)
        libc.mallopt(trim_threshold, 256 * 2**20)


def merged_attention(
    query: Tensor,
    counts: Sequence[int],
    prefix: KeysValues | None,
    own: Sequence[KeysValues],
    scale: float,
    *,
    rounded: bool = False,
) -> Tensor | None:
    """Attend to a shared prefix and causally within each suffix, without joining their keys.

    `query` is (heads, tokens, width): for each suffix, its last `counts[i]` tokens. Weights are left
    unnormalised, so the parts merge by addition. Not subtracting each row's maximum saves two passes over
    the scores but can leave float32's range. The result is then None, and the caller uses plain attention.
    With `rounded`, the products with the prefix are in bfloat16.
    """
    heads, tokens, width = query.shape
    key_heads = own[0][0].shape[0]
    share = heads // key_heads
    # The heads that share a key head become rows of one matrix. exp2 is faster than exp.
    q = query.new_empty(key_heads, tokens, share, width)
    torch.mul(query.unflatten(0, (key_heads, share)).transpose(1, 2), scale * math.log2(math.e), out=q)
    q = q.flatten(1, 2)
    mixed, total = torch.empty_like(q), q.new_empty(q.shape[:2])
    visible = torch.ones(_CAUSAL_TOKENS, _CAUSAL_TOKENS).tril_().repeat_interleave(share, dim=0)

    start = 0
    for count, (keys, values) in zip(counts, own, strict=True):
        if count == 1:  # as in writing a reply, where a call for each head would take most of the time
            rows = slice(start * share, (start + 1) * share)
            weights = (q[:, rows] @ keys.mT).exp2_()
            total[:, rows], mixed[:, rows] = weights.sum(dim=2), weights @ values
            start += 1
            continue
        for first in range(0, count, _CAUSAL_TOKENS):
            size = min(_CAUSAL_TOKENS, count - first)
            rows = slice((start + first) * share, (start + first + size) * share)
            seen = keys.shape[1] - count + first + size
            for head in range(key_heads):
                weights = _product(q[head, rows], keys[head, :seen]).exp2_()
                weights[:, -size:].mul_(visible[: size * share, :size])
                torch.sum(weights, dim=1, out=total[head, rows])
                mixed[head, rows] = _product(weights, values[head, :seen].T)
        start += count

    if prefix is not None and rounded:
        flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        mean, log_total = flash(*(x[None].bfloat16() for x in (q, *prefix)), scale=math.log(2))
        weight = log_total[0].exp()
        total.add_(weight)
        mixed.addcmul_(mean[0], weight[..., None])
    elif prefix is not None:
        for head in range(key_heads):
            for first in range(0, tokens * share, _PREFIX_ROWS):
                rows = slice(first, first + _PREFIX_ROWS)
                weights = _product(q[head, rows], prefix[0][head]).exp2_()
                total[head, rows].add_(weights.sum(dim=1))
                mixed[head, rows].add_(_product(weights, prefix[1][head].T))

    least, most = total.aminmax()
    if not 2.0**-90 < least <= most < 2.0**100:
        return None
    out = query.new_empty(tokens, key_heads, share, width)
    shape = (key_heads, tokens, share, -1)
    torch.div(mixed.view(shape), total.view(shape), out=out.transpose(0, 1))
    return out.flatten(1, 2)


def _product(x: Tensor, weight: Tensor) -> Tensor:
    return linear(x, weight) if len(x) >= _FEW_ROWS else x @ weight.T
