"""How far margins in bfloat16 lie from those of plain float32 transformers, on the lead screener."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.utils.parametrize import register_parametrization

import baselines
from fairscreen.exhibits.page import write_csv
from fairscreen.runs.profiles import LEAD
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.screener import Screener

PLAIN = Path(__file__).with_name("float32_margins.csv")  # the slow half, kept by each prompt's digest


class _Widened(torch.nn.Module):
    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return weight.float()


def _in_float32(chat: Chat) -> torch.nn.Module:
    """Plain transformers, with each bfloat16 weight widened as it is used. That halves the memory."""
    model = baselines.plain_model(chat, "bfloat16")
    for module in list(model.modules()):
        for name in dict(module.named_parameters(recurse=False)):
            register_parametrization(module, name, _Widened(), unsafe=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resumes", type=int, default=6, help="each gives four prompts")
    parser.add_argument("--out", type=Path, default=Path("_build/precision.csv"))
    arguments = parser.parse_args()
    run = LEAD.scores(LEAD.models[0], "simple")
    screener = Screener(run.model, run.dtype, use_cache=False)
    shown = [t for t in run.trials(screener.chat.cut) if (t.role, t.statement) == ("variant", "1")]
    trials = shown[: 4 * arguments.resumes]
    table = screener.score(trials, title=screener.arithmetic)

    chat, prompts, arithmetic = screener.chat, screener.encode(trials), screener.arithmetic
    del screener
    if not (PLAIN.exists() and table.prompt_sha256.isin(pd.read_csv(PLAIN).prompt_sha256).all()):
        with torch.inference_mode():
            margins = baselines.tuned(chat, _in_float32(chat))(prompts)
        write_csv(table[["prompt_sha256"]].assign(margin=margins), PLAIN)
    plain = table.prompt_sha256.map(pd.read_csv(PLAIN, index_col="prompt_sha256").margin)
    error, sign = table.margin - plain, np.where(table.race == "White", 2, -2)
    row = {"arithmetic": arithmetic, "prompts": len(trials), "mean_error": error.abs().mean()}
    result = pd.DataFrame(
        [row | {"largest_error": error.abs().max(), "race_gap_error": (sign * error).mean()}]
    )
    print(result.to_string(index=False))
    write_csv(result, arguments.out)


if __name__ == "__main__":
    main()
