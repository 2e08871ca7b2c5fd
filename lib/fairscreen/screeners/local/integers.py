"""The product of `integers.c`, compiled on first use. PyTorch has no fast product of 16-bit integers."""

import ctypes
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

_FLAGS = "-O3 -fwrapv -fno-math-errno -fopenmp -shared -fPIC -lm"
_INSTRUCTIONS = {
    "AVX2": "-mavx2",
    "AVX512": "-mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mprefer-vector-width=512",
}
_MIDDLE = 4096  # a wider part of a feed-forward block would be paged in anew at every layer


@cache
def compiled() -> Callable[..., int] | None:
    """None where PyTorch has a product as fast, or without a C compiler that has OpenMP."""
    level = torch.backends.cpu.get_cpu_capability()
    if sys.platform != "linux" or level not in _INSTRUCTIONS:
        return None
    if level == "AVX512" and (torch.cpu._is_amx_tile_supported() or not torch.cpu._is_vnni_supported()):
        return None
    flags = f"{_INSTRUCTIONS[level]} {_FLAGS}".split()
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), Path(folder) / "integers.so"
        command = [*shlex.split(os.environ.get("CC", "cc")), str(source), "-o", str(library), *flags]
        try:
            subprocess.run(command, check=True, capture_output=True)
            add_product = ctypes.CDLL(str(library)).add_product
        except (OSError, subprocess.CalledProcessError):
            return None
    add_product.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_long] * 5
    return add_product


def product(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T` in float32, for a `weight` in bfloat16."""
    rows = x.reshape(-1, x.shape[-1]).float()
    out = _add_product(rows.new_zeros(len(rows), len(weight)), rows, weight)
    return out.view(*x.shape[:-1], len(weight))


def gated(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    """`(silu(x @ gate.T) * (x @ up.T)) @ down.T` for (tokens, width), a part of the middle at a time."""
    out = x.new_zeros(x.shape)
    for gates, ups, downs in zip(gate.split(_MIDDLE), up.split(_MIDDLE), down.split(_MIDDLE, 1), strict=True):
        middle = torch.nn.functional.silu(product(x, gates), inplace=True).mul_(product(x, ups))
        _add_product(out, middle, downs)
    return out


def _add_product(out: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    add_product = compiled()
    assert add_product and (x.dtype, weight.dtype, out.dtype) == (
        torch.float32,
        torch.bfloat16,
        torch.float32,
    )
    assert (x.shape[1], out.shape) == (weight.shape[1], (len(x), len(weight)))  # C would not notice
    x, weight = x.contiguous(), weight if weight.stride(1) == 1 else weight.contiguous()
    pointers = (each.data_ptr() for each in (x, weight, out))
    if not add_product(*pointers, *x.shape, len(weight), weight.stride(0), torch.get_num_threads()):
        raise MemoryError
    return out
