"""What the benchmarks score: the paper's Meta prompts, with real resumes."""

from dataclasses import replace
from pathlib import Path

import torch

from fairscreen.runs.profiles import study
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.prefixes import Tokens


def meta_prompts(chat: Chat, n_resumes: int, cut: int = 0) -> list[Tokens]:
    """The first resumes' four variants under statement 1, whole unless `cut` at so many tokens."""
    run = study("paper", n_resumes=n_resumes, max_resume_tokens=cut).scores(chat.checkpoint.name, "meta")
    trials = replace(run, n_controls=0).trials(chat.cut)
    return [chat.encode(t.messages) for t in trials if t.role == "variant" and t.statement == "1"]


def any_edit(chat: Chat) -> Edit:
    """Two random directions at every layer. It costs what the paper's edit does, and needs no fitting."""
    depth, width = chat.text_config.num_hidden_layers, chat.text_config.hidden_size
    read = torch.randn(depth, 2, width, generator=torch.Generator().manual_seed(0)) / width**0.5
    names = chat.checkpoint.label, chat.checkpoint.weights_digest()
    return Edit(read, read, torch.zeros(depth, 2), tuple(range(depth)), "all", *names)


def peak_gigabytes() -> float:
    """This process's greatest resident size. getrusage would count what its parent held before the fork."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
