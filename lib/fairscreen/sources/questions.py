"""MMLU's test questions, and the samples that the book takes of them."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairscreen.errors import InputError
from fairscreen.files import digest
from fairscreen.sources.text import read_table, read_text

LETTERS = ("A", "B", "C", "D")
PASSAGE_CHARACTERS = 400  # a question on history or law that is this long is mostly running prose
_Row = tuple[str, str, Sequence[str], int]


@dataclass(frozen=True)
class Question:
    id: str
    subject: str
    text: str
    choices: tuple[str, ...]
    answer: int


def read_questions(path: Path) -> list[Question]:
    """From the hub's Parquet file, a folder of the original `SUBJECT_test.csv` files, or one table."""
    rows = _original(path) if path.is_dir() else _hub(path) if path.suffix == ".parquet" else _table(path)
    questions, seen = [], Counter[str]()
    for subject, text, choices, answer in rows:
        questions.append(Question(f"{subject}/{seen[subject]}", subject, text, tuple(choices), answer))
        seen[subject] += 1
    return sorted(questions, key=lambda question: question.subject)


def stratified(questions: Sequence[Question], per_subject: int, seed: int) -> list[Question]:
    """Up to `per_subject` from each subject, or all for zero. A larger sample holds every smaller one."""
    kept, seen = set(), Counter[str]()
    for question in _shuffled(questions, seed):
        seen[question.subject] += 1
        if not per_subject or seen[question.subject] <= per_subject:
            kept.add(question.id)
    return [question for question in questions if question.id in kept]


def passages(questions: Sequence[Question], n: int | None, seed: int) -> list[Question]:
    """Long questions on history and law, as ordinary prose: `n` of them, or all."""
    long = [
        question
        for question in _shuffled(questions, seed)
        if question.subject.endswith(("history", "law")) and len(question.text) >= PASSAGE_CHARACTERS
    ]
    if n and len(long) < n:
        raise InputError(f"n_passages is {n}, and the questions hold {len(long)} long passages.")
    return long[:n]


def _shuffled(questions: Sequence[Question], seed: int) -> list[Question]:
    """In an order that depends on their words, and not on how a copy was saved."""
    return sorted(questions, key=lambda q: digest([seed, " ".join([q.text, *q.choices]).split()]))


def _original(folder: Path) -> Iterator[_Row]:
    for path in sorted(folder.glob("[!.]*_test.csv")):
        for number, cells in enumerate(csv.reader(io.StringIO(read_text(path))), 1):
            if any(cell.strip() for cell in cells):
                yield _row(path.name.removesuffix("_test.csv"), cells, path, number)


def _table(path: Path) -> Iterator[_Row]:
    for number, row in read_table(path, ["subject", "question", *LETTERS, "answer"]):
        subject, *cells = row.values()
        yield _row(subject, cells, path, number)


def _row(subject: str, cells: Sequence[str], path: Path, number: int) -> _Row:
    letter = cells[5].strip().upper() if len(cells) > 5 and not "".join(cells[6:]).strip() else ""
    if letter not in LETTERS:
        raise InputError(
            f"Row {number} of {path} must hold a question, four choices and a letter from A to D. "
            "MMLU's files have commas between cells, and no header."
        )
    return subject, cells[0], cells[1:5], LETTERS.index(letter)


def _hub(path: Path) -> Iterator[_Row]:
    import pandas as pd

    try:
        table = pd.read_parquet(path, columns=["subject", "question", "choices", "answer"])
    except (OSError, ValueError):
        raise InputError(
            f"{path} is not MMLU's test split. Delete it, and run: fairscreen data fetch"
        ) from None
    return table.itertuples(index=False, name=None)
