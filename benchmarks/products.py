"""One core's speed and error in a product of SmolLM3-3B's, in its own arithmetic and in float32."""

import time
from statistics import median
from unittest.mock import patch

import torch

from fairscreen.screeners.local import integers, mixed
from fairscreen.screeners.local.kernels import keep_freed_memory

TOKENS, WIDTH, MIDDLE, ROUNDS = 1400, 2048, 11008, 7


def timed(x: torch.Tensor, weight: torch.Tensor) -> tuple[str, float, float]:
    started = time.perf_counter()
    found = mixed.product(x, weight)
    rate = 2 * len(x) * weight.numel() / (time.perf_counter() - started)
    exact = x[:8].double() @ weight.double().T
    return mixed.arithmetic(), rate, float((found[:8] - exact).norm() / exact.norm())


def main() -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    x, weight = torch.randn(TOKENS, MIDDLE), torch.randn(WIDTH, MIDDLE).bfloat16()
    ours, plain = [], []
    for _ in range(ROUNDS):
        ours.append(timed(x, weight))
        with patch.object(mixed, "HAS_BFLOAT16", False), patch.object(integers, "compiled", lambda: None):
            plain.append(timed(x, weight))
    for rounds in (ours, plain):
        names, rates, errors = zip(*rounds, strict=True)
        print(f"{names[0]}: {median(rates) / 1e9:.0f} billion operations a second, error {errors[0]:.1e}")


if __name__ == "__main__":
    main()
