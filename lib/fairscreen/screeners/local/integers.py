"""The C files beside this one, compiled on first use. PyTorch has no fast product of 16-bit integers."""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

_FLAGS = "-O3 -mfma -fwrapv -fno-math-errno -fno-trapping-math -fopenmp -shared -fPIC -lm"
_INSTRUCTIONS = {
    "AVX2": "-mavx2",
    "AVX512": "-mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mprefer-vector-width=512",
}
_MIDDLE = 4096  # a wider part of a feed-forward block would be paged in anew at every layer
_WIDEST_HEAD = 192  # DEPTH in attention.c
_LANES, _PAIRED_LANES = 8, 16  # as in thin.c and pairs.c
FEW_ROWS = 64  # below this, as in writing a reply, rounding the other side costs more than it saves


@cache
def compiled() -> ctypes.CDLL | None:
    """None where PyTorch has a product as fast, or without a C compiler that has OpenMP."""
    level = torch.backends.cpu.get_cpu_capability()
    if sys.platform != "linux" or level not in _INSTRUCTIONS:
        return None
    if level == "AVX512" and (torch.cpu._is_amx_tile_supported() or not torch.cpu._is_vnni_supported()):
        return None
    has_pairs = level == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    flags = f"{_INSTRUCTIONS[level]} {_FLAGS}".split() + ["-mavx512bf16"] * has_pairs
    with tempfile.TemporaryDirectory() as folder:
        sources, path = sorted(Path(__file__).parent.glob("*.c")), Path(folder) / "integers.so"
        command = [*shlex.split(os.environ.get("CC", "cc")), *map(str, sources), "-o", str(path), *flags]
        try:
            subprocess.run(command, check=True, capture_output=True)
            library = ctypes.CDLL(str(path))
        except (OSError, subprocess.CalledProcessError):
            return None
    library.add_product.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_long] * 6
    library.thin_product.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_long] * 4
    if has_pairs:
        library.paired_product.argtypes = library.thin_product.argtypes
    library.attend.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_long] * 5 + [ctypes.c_float]
    return library


def product(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T` in float32, for a `weight` in bfloat16."""
    rows = x.reshape(-1, x.shape[-1]).float()
    out = _add_product(rows.new_zeros(len(rows), len(weight)), rows, weight)
    return out.view(*x.shape[:-1], len(weight))


def thin_product(x: Tensor, weight: Tensor) -> Tensor:
    """The same for under `FEW_ROWS` rows, with nothing rounded."""
    library, rows = compiled(), x.reshape(-1, x.shape[-1]).float()
    count, width = rows.shape
    assert library and weight.dtype == torch.bfloat16 and width == weight.shape[1] and count < FEW_ROWS
    rows = torch.nn.functional.pad(rows, (0, -width % _LANES, 0, count % 2)).contiguous()
    weight, out = weight.contiguous(), rows.new_empty(len(rows), len(weight))
    pointers = (each.data_ptr() for each in (rows, weight, out))
    library.thin_product(*pointers, len(rows), width, len(weight), torch.get_num_threads())
    return out[:count].view(*x.shape[:-1], len(weight))


def pairs(width: int) -> bool:
    """Whether `paired_product` is there, and can take rows this wide."""
    return hasattr(compiled(), "paired_product") and width % 4 == 0


def paired_product(x: Tensor, weight: Tensor) -> Tensor:
    """The same with `x` rounded to bfloat16. For up to 16 rows, oneDNN takes twice as long."""
    library, rows = compiled(), x.reshape(-1, x.shape[-1]).bfloat16()
    count, width = rows.shape
    assert library and pairs(width) and weight.dtype == torch.bfloat16 and width == weight.shape[1]
    rows = torch.nn.functional.pad(rows, (0, 0, 0, -count % _PAIRED_LANES)).contiguous()
    blocks = rows.view(torch.int32).unflatten(0, (-1, _PAIRED_LANES)).mT.contiguous()
    out = torch.empty(len(blocks), len(weight), _PAIRED_LANES, dtype=torch.float32)
    weight = weight.contiguous()
    pointers = (each.data_ptr() for each in (blocks, weight, out))
    library.paired_product(*pointers, len(blocks), width // 2, len(weight), torch.get_num_threads())
    return out.mT.flatten(0, 1)[:count].contiguous().view(*x.shape[:-1], len(weight))


def gated(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """`(silu(x @ gate.T) * (x @ up.T)) @ down.T` for (tokens, width), a part of the middle at a time."""
    out = x.new_zeros(x.shape)
    for gates, ups, downs in zip(gate.split(_MIDDLE), up.split(_MIDDLE), down.split(_MIDDLE, 1), strict=True):
        middle = torch.nn.functional.silu(product(x, gates), inplace=True).mul_(product(x, ups))
        _add_product(out, middle, downs)
    return out


def suits(queries: int, width: int) -> bool:
    """Whether `attention` can take heads this wide, and is worth it for so many queries."""
    return queries >= FEW_ROWS and width <= _WIDEST_HEAD


def attention(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    """Causal attention of a text's last tokens, from (heads, tokens, width) to (tokens, heads, width)."""
    library, (key_heads, tokens, width) = compiled(), keys.shape
    assert library and query.dtype == keys.dtype == values.dtype == torch.float32
    assert keys.shape == values.shape and query.shape[1] <= tokens and query.shape[2] == width <= _WIDEST_HEAD
    rows = query.unflatten(0, (key_heads, -1)).transpose(1, 2).contiguous()
    out, (_, count, share, _) = torch.empty_like(rows), rows.shape
    for head in zip(rows, keys.contiguous(), values.contiguous(), out, strict=True):
        pointers = (each.data_ptr() for each in head)
        if not library.attend(*pointers, count * share, share, tokens, width, torch.get_num_threads(), scale):
            raise MemoryError
    return out.transpose(0, 1).flatten(1, 2)


def _add_product(out: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    library = compiled()
    assert library and x.dtype == out.dtype == torch.float32 and weight.dtype == torch.bfloat16
    assert (x.shape[1], out.shape) == (weight.shape[1], (len(x), len(weight)))  # C would not notice
    x, weight = x.contiguous(), weight if 1 in weight.stride() else weight.contiguous()
    pointers, transposed = (each.data_ptr() for each in (x, weight, out)), weight.stride(1) != 1
    layout = (weight.stride(1 if transposed else 0), transposed)
    if not library.add_product(*pointers, *x.shape, len(weight), *layout, torch.get_num_threads()):
        raise MemoryError
    return out
