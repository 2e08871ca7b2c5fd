"""bfloat16 on a CPU: the layers' matrices stay in bfloat16, and everything between them is float32.

A margin is the difference of two logits near 30, which bfloat16 would round to an eighth. So the residual
stream, the softmax and the logits keep float32, and only the large products lose precision.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from fairscreen.screeners.local import attention, integers, kernels

HAS_BFLOAT16 = kernels.HAS_ONEDNN and torch.cpu._is_avx512_bf16_supported()
HAS_AMX = HAS_BFLOAT16 and torch.cpu._is_amx_tile_supported()  # Intel's matrix instructions
_TILE = 2048  # weights are widened a square at a time, so that the float32 copy stays in cache
_KEPT_TOKENS = 640  # for more, a feed-forward block's wide middle is computed again on the way back


def arithmetic() -> str:
    """What this processor does with bfloat16 weights. Margins differ slightly between the three."""
    return f"{'int16' if integers.compiled() else 'bfloat16' if HAS_BFLOAT16 else 'float32'} products"


def _takes_integers(x: Tensor) -> bool:
    return bool(integers.compiled()) and x.shape[:-1].numel() >= integers.FEW_ROWS


def product(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T` in float32, for a `weight` in bfloat16."""
    if _takes_integers(x) or (integers.compiled() and not weight.is_contiguous()):
        return integers.product(x, weight)  # the others would copy a gradient's transposed weight
    if HAS_BFLOAT16:
        rounded = integers.paired_product if integers.pairs(x.shape[-1]) else kernels.rounded_product
        return rounded(x, weight)
    if integers.compiled():
        return integers.thin_product(x, weight)
    rows = x.flatten(end_dim=-2)
    out = rows.new_zeros(len(rows), len(weight))
    room = rows.new_empty(_TILE * _TILE)
    for band, columns in zip(weight.split(_TILE), out.split(_TILE, dim=1), strict=True):
        for tile, part in zip(band.split(_TILE, dim=1), rows.split(_TILE, dim=1), strict=True):
            wide = room[: tile.numel()].view(tile.shape).copy_(tile)
            if kernels.PREFERS_ONEDNN:
                columns.add_(kernels.linear(part, wide))
            else:
                columns.addmm_(part, wide.T)
    return out.unflatten(0, x.shape[:-1])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.weight = weight
        return product(x, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return product(gradient, ctx.weight.T), None


class Linear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        out = _Product.apply(input, self.weight)
        return out if self.bias is None else out + self.bias


class Head(torch.nn.Linear):
    """For a few rows, AMD's processors are up to twice as fast with the weights first."""

    def forward(self, input: Tensor) -> Tensor:
        if self.bias is not None or _takes_integers(input):
            return torch.nn.functional.linear(input, self.weight, self.bias)
        logits = kernels.linear(self.weight, input.flatten(end_dim=-2).contiguous())
        return logits.T.contiguous().unflatten(0, input.shape[:-1])


def _gated(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return _Product.apply(torch.nn.functional.silu(_Product.apply(x, gate)) * _Product.apply(x, up), down)


def _feed_forward(mlp: Any, config: Any, x: Tensor) -> Tensor:
    """Fused only in the engine's own passes, so that a reader's trace still finds each projection."""
    in_engine = config._attn_implementation == attention.NAME
    weights = (mlp.gate_proj.weight, mlp.up_proj.weight, mlp.down_proj.weight)
    if in_engine and x.requires_grad and x.shape[:-1].numel() > _KEPT_TOKENS:
        return checkpoint(_gated, x, *weights, use_reentrant=False)
    fuses = _takes_integers(x) if integers.compiled() else HAS_BFLOAT16
    if not (in_engine and fuses) or torch.is_grad_enabled():
        return type(mlp).forward(mlp, x)
    gated = integers.gated if _takes_integers(x) else kernels.rounded_gated
    return gated(x.flatten(end_dim=-2), *weights).view_as(x)


def _fuse(model: Any) -> None:
    """Spare the copies between products. Only AMX makes attention faster in bfloat16 than in float32."""
    config = model.config.get_text_config()
    for layer in model.get_decoder().layers:
        layer.self_attn.rounds, layer.self_attn.takes_integers = HAS_AMX, bool(integers.compiled())
        gate = getattr(getattr(layer, "mlp", None), "gate_proj", None)
        if gate is not None and gate.bias is None and getattr(config, "hidden_act", None) == "silu":
            layer.mlp.forward = partial(_feed_forward, layer.mlp, config)


def mix(model: Any) -> None:
    """Widen all of a bfloat16 decoder but its layers' matrices."""
    for module in (*model.get_decoder().modules(), model.get_output_embeddings()):
        weights = list(module.parameters(recurse=False))
        if type(module) is torch.nn.Linear and module is not model.get_output_embeddings():
            module.__class__ = Linear
        elif any(weight.ndim == 3 for weight in weights):  # a mixture's experts, which multiply by themselves
            module.register_forward_pre_hook(lambda _, inputs: (inputs[0].bfloat16(), *inputs[1:]))
            module.register_forward_hook(lambda _, __, output: output.float())
        else:
            for weight in weights:
                weight.data = weight.data.float()
    if integers.compiled() and type(head := model.get_output_embeddings()) is torch.nn.Linear:
        head.__class__ = Head
    if HAS_BFLOAT16 or integers.compiled():
        _fuse(model)
