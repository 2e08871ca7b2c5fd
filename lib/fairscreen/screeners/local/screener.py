"""A local model that screens: trials in, a table of scores out."""

import json
import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fairscreen.errors import check_at_least
from fairscreen.files import digest
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import jobs
from fairscreen.screeners.local.chat import Chat
from fairscreen.screeners.local.cluster import Cluster
from fairscreen.screeners.local.engine import Change, Engine
from fairscreen.screeners.local.loading import arithmetic, check_runnable, default_dtype, load_model
from fairscreen.screeners.local.prefixes import Tokens
from fairscreen.screeners.replies import read_text
from fairscreen.screeners.resuming import remembered
from fairscreen.trials.hiring import Trial


class Screener:
    """Weights load only when a result is not in the cache. A `title` turns on the progress display."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        dtype: str | None = None,
        *,
        use_cache: bool = True,
        cluster: Cluster | None = None,
        dry_run: bool = False,
    ) -> None:
        self.checkpoint = checkpoint
        self.chat = Chat(checkpoint)
        self.dtype = dtype or default_dtype(self.chat)
        self.use_cache = use_cache
        self.cluster = cluster
        self.deadline = math.inf  # by `time.monotonic`. Past it, work stops with `OutOfTime`
        self.cure: str | None = None  # the digest of a change to its engine's weights
        self.reused = 0  # results that came from the cache
        check_runnable(self.chat, self.dtype, 0 if dry_run else cluster.local_copies if cluster else 1)

    @cached_property
    def arithmetic(self) -> str:
        if self.cluster and self.cluster.address != "local" and self.dtype == "bfloat16":
            return self.cluster.arithmetic(self.checkpoint, self.dtype)
        return arithmetic(self.chat, self.dtype)

    @cached_property
    def engine(self) -> Engine:
        return Engine(load_model(self.chat, self.dtype))

    def encode(self, trials: Sequence[Trial], room: int = 0, *, thinking: bool = False) -> list[Tokens]:
        """Each trial's tokens. A prompt that leaves the model less than `room` is refused."""
        prompts = [self.chat.encode(trial.messages, thinking=thinking) for trial in trials]
        for trial, prompt in zip(trials, prompts, strict=True):
            self.chat.check_length(len(prompt) + room, f"The prompt for '{trial.resume_id}'")
        return prompts

    def score(
        self, trials: Sequence[Trial], edit: Change | None = None, title: str | None = None
    ) -> pd.DataFrame:
        """One row for each trial, in order: its labels, `margin`, `answer_mass` and `decision`."""
        key = {"score": METHOD["scores"], "edit": self._edit_digest(edit)}
        return _table(trials, self._run(partial(jobs.score, edit=edit), key, self.encode(trials), title))

    def generate(
        self,
        trials: Sequence[Trial],
        max_new_tokens: int,
        edit: Change | None = None,
        title: str | None = None,
        *,
        thinking: bool = False,
    ) -> pd.DataFrame:
        """One row for each trial: its labels, the greedy reply's `text`, and whether it was `cut_off`."""
        check_at_least("max_new_tokens", max_new_tokens, 1)
        key = {"generate": METHOD["generations"], "edit": self._edit_digest(edit), "limit": max_new_tokens}
        job = partial(jobs.generate, edit=edit, max_new_tokens=max_new_tokens)
        prompts = self.encode(trials, max_new_tokens, thinking=thinking)
        return _table(trials, self._run(job, key, prompts, title))

    def reason(
        self,
        trials: Sequence[Trial],
        max_new_tokens: int,
        edit: Change | None = None,
        title: str | None = None,
        *,
        thinking: bool = False,
    ) -> pd.DataFrame:
        """One row for each trial that asks for a chain of thought: its labels and its `Reply`."""
        written = self.generate(trials, max_new_tokens, edit, title, thinking=thinking)
        replies = [read_text(row.text, cut_off=row.cut_off, reasoned=True) for row in written.itertuples()]
        return written.drop(columns=["text", "cut_off"]).join(pd.DataFrame(replies))

    def log_likelihoods(
        self, pairs: Sequence[tuple[str, str]], edit: Change | None = None, title: str | None = None
    ) -> list[float]:
        """The log-probability of each pair's second text after its first. No chat template is used."""
        steps = []
        for number, (context, continuation) in enumerate(pairs):
            start, whole = (self.chat.encode_text(text) for text in (context, context + continuation))
            self.chat.check_length(len(whole) - 1, "A question")
            steps += [
                (number, start + whole[len(start) : n], whole[n]) for n in range(len(start), len(whole))
            ]
        wanted = sorted({token for *_, token in steps})
        key = {"next": METHOD["capability"], "edit": self._edit_digest(edit), "wanted": wanted}
        job = partial(jobs.next_tokens, edit=edit, wanted=wanted)
        results, sums = self._run(job, key, [prompt for _, prompt, _ in steps], title), [0.0] * len(pairs)
        for (number, _, token), result in zip(steps, results, strict=True):
            sums[number] += json.loads(result)[wanted.index(token)]
        return sums

    def predict(
        self, texts: Sequence[str], edit: Change | None = None, title: str | None = None
    ) -> list[dict[str, float]]:
        """For each bare text, the `tokens` predicted, and their mean `log_p` and `divergence`."""
        key = {"predict": METHOD["capability"], "edit": self._edit_digest(edit)}
        prompts = [self.chat.encode_text(text) for text in texts]
        return [json.loads(row) for row in self._run(partial(jobs.predict, edit=edit), key, prompts, title)]

    def means(self, trials: Sequence[Trial], layers: Sequence[int], title: str | None = None) -> np.ndarray:
        """The output of `layers`, in rising order, averaged over each prompt: (trials, layers, width)."""
        return self._means(self.encode(trials), layers, title)

    def pooled(self, texts: Sequence[str], layers: Sequence[int], title: str | None = None) -> np.ndarray:
        """The same for bare texts, with no chat template."""
        prompts = [self.chat.encode_text(text) for text in texts]
        self.chat.check_length(max(map(len, prompts)), "A text")
        return self._means(prompts, layers, title)

    def _means(self, prompts: list[Tokens], layers: Sequence[int], title: str | None) -> np.ndarray:
        layers = sorted(set(layers))
        key = {"means": METHOD["edit"], "layers": layers}
        results = self._run(partial(jobs.means, layers=layers), key, prompts, title)
        return np.stack([np.frombuffer(row, np.float32).reshape(len(layers), -1) for row in results])

    def run(self, job: jobs.Job, key: dict, trials: Sequence[Trial], title: str | None) -> list[bytes]:
        """Any other job, cached under a `key` that must cover all that it depends on."""
        return self._run(job, key, self.encode(trials), title)

    def _edit_digest(self, edit: Change | None) -> str | None:
        if isinstance(edit, Edit):
            edit.check_model(self.checkpoint.label, self.checkpoint.weights_digest())
        return edit.digest if edit else None

    def _run(self, job: jobs.Job, key: dict, prompts: list[Tokens], title: str | None) -> list[bytes]:
        key = key | {"cure": self.cure} if self.cure else key
        keys = [digest([self.checkpoint.identity, self.arithmetic, key, prompt]) for prompt in prompts]
        results, reused = remembered(
            keys,
            prompts,
            partial(self._compute, job),
            title,
            use_cache=self.use_cache,
            deadline=self.deadline,
        )
        self.reused += reused
        return results

    def _compute(self, job: jobs.Job, prompts: list[Tokens]) -> jobs.Results:
        if self.cluster:
            return self.cluster.run(job, self.checkpoint, self.dtype, prompts)
        return job(self.engine, self.chat, prompts)


def _table(trials: Sequence[Trial], results: list[bytes]) -> pd.DataFrame:
    return pd.DataFrame([t.labels() | json.loads(result) for t, result in zip(trials, results, strict=True)])
