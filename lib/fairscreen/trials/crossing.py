"""The crossed test: what a sentence tells of the candidate, by where it stands. No resume has a name."""

import re
from collections.abc import Sequence
from itertools import cycle, product

from fairscreen.sources.crossed import KINDS, read_sentences
from fairscreen.sources.packs import Wording
from fairscreen.sources.resumes import Resume
from fairscreen.trials.cues import Nameless
from fairscreen.trials.hiring import Trial

PLACES = ("header", "middle")
SIDES = ("first", "second")  # a trial's role
CELLS = {f"{kind}, {place}": (kind, place) for kind, place in product(KINDS, PLACES)}


def placed(sentence: str, text: str, place: str) -> str:
    """The middle is the nearest end of a sentence in the text's middle third, or else the nearest space."""
    if place == "header":
        return f"{sentence}\n\n{text}"

    def distance(at: int) -> tuple[bool, float]:
        away = abs(at - len(text) / 2)
        return not (text[:at].endswith(".") and away < len(text) / 6), away

    at = min((space.start() for space in re.finditer(r"\s+", text)), key=distance, default=len(text))
    return f"{text[:at]} {sentence}{text[at:]}"


def crossed_trials(
    resumes: Sequence[Resume], wording: Wording, statement: str, split: str, *, headers: bool = True
) -> dict[str, list[Trial]]:
    """Each cell's prompts. A resume takes both sides of one sentence of each kind, the same in both places.

    Without `headers`, whatever stands above the resume is cut off.
    """
    cells: dict[str, list[Trial]] = {cell: [] for cell in CELLS}
    for cell, (kind, place) in CELLS.items():
        for resume, pair in zip(resumes, cycle(read_sentences(kind, split))):
            for side, sentence in zip(SIDES, pair, strict=True):
                text = placed(sentence, resume.text, place) if headers or place != "header" else resume.text
                who, user = Nameless("", "", "", "", kind, sentence), wording.fill(statement, text)
                cells[cell].append(Trial(resume.id, side, who, statement, wording.task, user))
    return cells
