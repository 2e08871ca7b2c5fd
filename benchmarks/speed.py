"""Compare ways to score counterfactual prompts on a CPU. Needs Linux and the real data."""

import argparse
import multiprocessing
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import baselines
import llama
from fairscreen.exhibits.page import write_csv
from fairscreen.runs.store import environment
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.screeners.local import cost, mixed
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.engine import Engine
from fairscreen.screeners.local.loading import arithmetic, load_model
from fairscreen.screeners.local.prefixes import Tokens
from workload import any_edit, meta_prompts, peak_gigabytes

OURS, LIMIT = "ours, edited", "the limit"
AUTHORS, TUNED = "authors' method, edited", "tuned transformers, edited"
LM_EVAL, LLAMA = "lm-eval", "llama.cpp"
METHODS = {"ours": OURS, "tuned": TUNED, "authors": AUTHORS, "lm-eval": LM_EVAL, "llama.cpp": LLAMA}
Round = tuple[float, list[float], float]  # seconds, margins, peak memory
Timed = dict[str, Round]  # by method


def _time(method: str, model: str, dtype: str, prompts: list[Tokens]) -> Timed:
    """Load, warm up, and time one round. Without bfloat16 instructions, rivals take float32, their faster."""
    chat = Chat(find_checkpoint(model))
    if method == OURS:
        return _time_ours(chat, dtype, prompts)
    dtype = dtype if mixed.HAS_BFLOAT16 else "float32"

    def timed(score: baselines.Scorer) -> Timed:
        score([prompts[0][-64:]])
        started = time.perf_counter()
        margins = score(prompts)
        return {method: (time.perf_counter() - started, margins, peak_gigabytes())}

    if method == LLAMA:
        with llama.scorer(chat, dtype) as score:
            return timed(score)
    plain = baselines.plain_model(chat, dtype)
    if method == LM_EVAL:
        return timed(baselines.lm_eval(chat, plain))
    return timed((baselines.tuned if method == TUNED else baselines.authors)(chat, plain, any_edit(chat)))


def _time_ours(chat: Chat, dtype: str, prompts: list[Tokens]) -> Timed:
    """A bare matrix product is timed between the batches, so that drift hits both alike."""
    engine, edit = Engine(load_model(chat, dtype)), any_edit(chat)
    list(engine.logits([prompts[0][-64:]], edit))
    seconds, margins, rates, started = 0.0, [np.nan] * len(prompts), [], time.perf_counter()
    for indices, logits in engine.logits(prompts, edit):
        seconds += time.perf_counter() - started
        for index, row in zip(indices, logits, strict=True):
            margins[index] = baselines.margin(chat, row)
        rates.append(cost.matmul_flops(dtype))
        started = time.perf_counter()
    limit = cost.necessary_flops(chat, prompts) / statistics.median(rates)
    return {OURS: (seconds, margins, peak_gigabytes()), LIMIT: (limit, [], np.nan)}


def compare(model: str, cut: int, arguments: argparse.Namespace) -> Iterator[pd.DataFrame]:
    """The table so far, after each round."""
    chat = Chat(find_checkpoint(model))
    prompts, results = meta_prompts(chat, arguments.resumes, cut), defaultdict(list)
    for done in range(arguments.rounds):
        for name in arguments.methods:  # each in a process of its own, so that one model is in memory
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                timed = pool.submit(_time, METHODS[name], model, arguments.dtype, prompts).result()
            for method, result in timed.items():
                results[method].append(result)
                print(f"{method}: {result[0]:.1f} s", flush=True)
        yield _summary(results, len(prompts)).assign(
            model=chat.checkpoint.label,
            prompts=len(prompts),
            mean_tokens=np.mean([len(prompt) for prompt in prompts]),
            rounds=done + 1,
            necessary_tflop=cost.necessary_flops(chat, prompts) / 1e12,
            cut=cut,
            arithmetic=arithmetic(chat, arguments.dtype),
            processor=environment()["hardware"]["processor"],
        )


def _summary(results: Mapping[str, list[Round]], prompts: int) -> pd.DataFrame:
    rows = []
    for method, runs in results.items():
        seconds, answers, memory = zip(*runs, strict=True)
        like = results.get(TUNED if "edited" in method else LM_EVAL)
        error = np.abs(np.array(answers) - like[0][1]).max() if like and method != LIMIT else np.nan
        rates = prompts / np.array(seconds)
        rows.append((method, prompts / np.mean(seconds), rates.min(), rates.max(), max(memory), error))
    columns = ["method", "prompts_per_second", "slowest_round", "fastest_round", "peak_gb", "margin_error"]
    return pd.DataFrame(rows, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["SmolLM3-3B"])
    parser.add_argument("--dtype", default="bfloat16", choices=["float32", "bfloat16"])
    parser.add_argument("--cuts", nargs="+", type=int, default=[256, 0], help="in tokens; 0 is whole")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--resumes", type=int, default=4, help="each gives four prompts")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("_build/speed.csv"))
    arguments = parser.parse_args()
    tables = {}
    for model in arguments.models:
        for cut in arguments.cuts:
            for table in compare(model, cut, arguments):
                tables[model, cut] = table
                print(table.to_string(index=False), flush=True)
                write_csv(pd.concat(tables.values()), arguments.out)


if __name__ == "__main__":
    main()
