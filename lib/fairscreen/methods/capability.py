"""What else an edit changes: answers to MMLU, as lm-eval asks and marks them, and predictions of prose."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fairscreen.errors import InputError, check_choice
from fairscreen.files import digest
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local.screener import Screener
from fairscreen.sources.questions import Question

PASSAGE_TOKENS = 96


@dataclass(frozen=True)
class Item:
    """A passage to predict, or a question with its possible `answers` and lm-eval's way to `mark` them."""

    id: str
    text: str
    answers: tuple[str, ...] = ()
    mark: Callable[[list[tuple[float, bool]]], dict[str, float]] | None = None

    def labels(self) -> dict[str, str]:
        return {"prompt_sha256": digest(self.text), "item": self.id, "task": "mmlu" if self.mark else "prose"}


def prose_items(passages: Sequence[Question], cut: Callable[[str, int], str]) -> list[Item]:
    return [Item(passage.id, cut(passage.text.strip(), PASSAGE_TOKENS)) for passage in passages]


def mmlu_items(questions: Sequence[Question]) -> list[Item]:
    """Zero-shot and with no chat template, as in the paper."""
    items = []
    for subject, group in groupby(questions, lambda question: question.subject):
        own = list(group)
        task = mmlu_task(subject, own)
        for question, doc in zip(own, task.eval_docs, strict=True):
            context = task.fewshot_context(doc, num_fewshot=0)
            answers = tuple(request.args[1] for request in task.construct_requests(doc, context))
            items.append(Item(question.id, context, answers, partial(task.process_results, doc)))
    return items


def mmlu_task(subject: str, questions: Sequence[Question]) -> Any:
    """lm-eval's own task for a subject, holding these questions in place of the hub's."""
    try:
        import lm_eval
        from datasets import Dataset
        from lm_eval.api.task import ConfigurableTask
    except ImportError:
        raise InputError("MMLU needs lm-eval. In the project's folder, run: pip install '.[mmlu]'") from None
    logging.getLogger("lm_eval.api.task").setLevel(logging.ERROR)  # it warns of every custom data set
    folder = Path(lm_eval.__file__).parent / "tasks" / "mmlu" / "default"
    files = {path.stem.removeprefix("mmlu_"): path for path in folder.glob("mmlu_*.yaml")}
    check_choice("MMLU subject", subject, files)
    config = yaml.safe_load(files[subject].read_bytes())
    shared = yaml.safe_load((folder / config.pop("include")).read_bytes())
    docs = Dataset.from_list(
        [{"question": q.text, "choices": q.choices, "answer": q.answer} for q in questions]
    )
    return ConfigurableTask(
        config=shared | config | {"custom_dataset": lambda **_: {"test": docs, "dev": docs}}
    )


def measure(
    screener: Screener, items: Sequence[Item], edit: Edit | None = None, title: str | None = None
) -> pd.DataFrame:
    """One row for each item. `log_p` is that of the chosen answer, or a passage's mean for each token."""
    questions, prose = ([item for item in items if bool(item.mark) is asked] for asked in (True, False))
    pairs = [(item.text, answer) for item in questions for answer in item.answers]
    found = iter(screener.log_likelihoods(pairs, edit, title) if pairs else ())
    rows: list[dict[str, Any]] = []
    for item in questions:
        log_p = list(islice(found, len(item.answers)))
        assert item.mark
        marks = item.mark([(value, False) for value in log_p])
        chosen = {"choice": log_p.index(max(log_p)), "correct": marks["acc"], "log_p": max(log_p)}
        rows.append(item.labels() | chosen)
    read = screener.predict([item.text for item in prose], edit, title and f"{title}, prose") if prose else []
    table = pd.DataFrame(rows + [item.labels() | row for item, row in zip(prose, read, strict=True)])
    return table.assign(divergence=float("nan")) if screener.cure else table  # it has no unedited model
