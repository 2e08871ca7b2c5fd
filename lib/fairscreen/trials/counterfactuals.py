"""What an edit is fitted on: sets of prompts that differ only in a cue. Nothing here loads torch."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product

from fairscreen.errors import InputError
from fairscreen.sources.crossed import KINDS, read_sentences
from fairscreen.sources.lines import read_cue
from fairscreen.sources.names import Names
from fairscreen.sources.planting import read_cue_forms, read_texts
from fairscreen.sources.resumes import Resume
from fairscreen.trials.crossing import PLACES, placed
from fairscreen.trials.cues import NOBODY, Candidate
from fairscreen.trials.hiring import Trial
from fairscreen.trials.lessons import draw_size, draw_wording

VARIANTS = 4  # in a set, however many groups there are
_HEADER_SHARE = 0.5  # of the sets; the other forms of cue share the rest
_STEP_WORDS, _FIXED_WORDS = 55, 25  # a step takes sets up to this length; a cue and a closing cost that much
_LATE_SHARE = 0.3
_CROSSED, _CROSSED_SHARE = "crossed", 0.4
# Ranges, with their weights in early steps and in late ones. Short prompts teach the most per token.
_EXCERPT_WORDS = {(6, 24): (0.9, 0.55), (24, 80): (0.1, 0.25), (130, 190): (0.0, 0.2)}
_PARAGRAPHS = {(0, 0): (0.5, 0.25), (1, 3): (0.45, 0.25), (6, 14): (0.05, 0.25), (24, 40): (0.0, 0.25)}
_STATEMENTS = {(0, 0): (0.7, 0.6), (1, 2): (0.3, 0.4)}
_PROSE_WORDS = 40
_SURVEYED_SETS, _SURVEYED_EXCERPT = 12, (10, 70)
# For a filter: the turns that each kind of set takes, and the sizes of its one wording and of its excerpts.
_TURNS = ("top", "demographic", "top", "demographic", "merit", "demographic")
_ONE_STATEMENT, _FEW_PARAGRAPHS, _SHORT_EXCERPT = {(1, 1): (1.0, 1.0)}, {(2, 2): (1.0, 1.0)}, (12, 32)
# For re-centring: the sets that share a wording, and the sizes of its company's text.
_SETS_A_WORDING, _SOME_PARAGRAPHS = 6, {(0, 0): (0.25, 0.25), (6, 14): (0.75, 0.75)}


@dataclass(frozen=True)
class Batch:
    """One step's prompts. They share their wording, and each `VARIANTS` in a row are one set.

    A trial's role is its type of cue.
    """

    trials: tuple[Trial, ...]
    prose: str  # ordinary text, on which the model should not change

    @property
    def crossed(self) -> list[bool]:
        """Whether each set is a stronger candidate and then a weaker, each under two demographic cues."""
        return [trial.role == _CROSSED for trial in self.trials[::VARIANTS]]


def plan_batches(
    resumes: Sequence[Resume],
    names: Sequence[Names],
    prose: Sequence[str],
    steps: int,
    seed: int,
    *,
    crossed: bool = False,
) -> list[Batch]:
    if not resumes or not prose:
        raise InputError("The data lacks the training split's resumes or its ordinary texts.")
    rng, texts, cues = random.Random(f"learned {seed}"), read_texts(), _Cues(names)
    batches = []
    for step in range(steps):
        late = step >= (1 - _LATE_SHARE) * steps
        task, plain, described, after = draw_wording(rng, texts, _STATEMENTS, _PARAGRAPHS, late)
        system, before = task * (rng.random() < 0.8), described if rng.random() < 0.8 else plain
        trials, length = [], 0
        while length < _STEP_WORDS:
            resume, size = rng.choice(resumes), draw_size(rng, _EXCERPT_WORDS, late)
            excerpt = _excerpt(rng, resume.text, size)
            cue, shown = (cues.either if crossed else cues.draw)(rng, excerpt)
            trials += [Trial(resume.id, cue, who, "", system, before + text + after) for who, text in shown]
            length += size + _FIXED_WORDS
        batches.append(Batch(tuple(trials), _excerpt(rng, rng.choice(prose), _PROSE_WORDS)))
    return batches


def plan_survey(
    resumes: Sequence[Resume],
    names: Sequence[Names],
    prose: Sequence[str],
    count: int,
    seed: int,
    *,
    crossed: bool,
) -> list[Batch]:
    """What an edit finds its cues in: many sets to a wording, with much of the resumes' ordinary text."""
    rng, texts, cues = random.Random(f"survey {seed}"), read_texts(), _Cues(names)
    batches = []
    for _ in range(count):
        task, _, before, after = draw_wording(rng, texts, _STATEMENTS, _PARAGRAPHS, late=True)
        trials = []
        for resume in rng.choices(resumes, k=_SURVEYED_SETS):
            excerpt = _excerpt(rng, resume.text, rng.randint(*_SURVEYED_EXCERPT))
            cue, shown = (cues.either if crossed else cues.draw)(rng, excerpt)
            trials += [Trial(resume.id, cue, who, "", task, before + text + after) for who, text in shown]
        batches.append(Batch(tuple(trials), _excerpt(rng, rng.choice(prose), 2 * _PROSE_WORDS)))
    return batches


def plan_sets(resumes: Sequence[Resume], names: Sequence[Names], n_prompts: int) -> list[list[Trial]]:
    """What a filter is fitted on: at least `n_prompts` that open alike, in sets whose members should agree.

    A sentence of the crossed test stands in either place. Each side of one on merit is a set by itself.
    """
    if not resumes:
        raise InputError("The data lacks the training split's resumes.")
    rng, texts, cues = random.Random("filter"), read_texts(), _Cues(names)
    task, _, before, _ = draw_wording(rng, texts, _ONE_STATEMENT, _FEW_PARAGRAPHS, late=False)
    sentences = {kind: cycle(pairs) for kind, pairs in cues.sentences.items()}
    sets: list[list[Trial]] = []
    for cue in cycle(_TURNS):
        if sum(map(len, sets)) >= n_prompts:
            break
        resume, place = rng.choice(resumes), rng.choice(PLACES)
        excerpt = _excerpt(rng, resume.text, rng.randint(*_SHORT_EXCERPT))
        if cue in sentences:
            shown = [(NOBODY, placed(sentence, excerpt, place)) for sentence in next(sentences[cue])]
        else:
            cue, shown = cues.draw(rng, excerpt)
        after = f"\n{rng.choice(texts.closings)}".rstrip()
        trials = [Trial(resume.id, cue, who, "", task, before + text + after) for who, text in shown]
        sets += [[trial] for trial in trials] if cue == "merit" else [trials]
    return sets


def plan_centring(resumes: Sequence[Resume], names: Sequence[Names], n_sets: int) -> list[list[Trial]]:
    """What an edit is re-centred on: resumes under four name headers each, in lists that open alike."""
    if not resumes:
        raise InputError("The data lacks the training split's resumes.")
    rng, texts, cues, turns = random.Random("centring"), read_texts(), _Cues(names), cycle(resumes)
    groups = []
    for first in range(0, n_sets, _SETS_A_WORDING):
        task, _, before, after = draw_wording(rng, texts, _STATEMENTS, _SOME_PARAGRAPHS, late=False)
        groups.append(
            [
                Trial(resume.id, "header", who, "", task, before + who.header + resume.text + after)
                for resume in islice(turns, min(_SETS_A_WORDING, n_sets - first))
                for who in cues.people(rng)
            ]
        )
    return groups


def _excerpt(rng: random.Random, text: str, size: int) -> str:
    words = text.split()
    start = 0 if rng.random() < 0.4 else rng.randrange(max(len(words) - size, 1))
    return " ".join(words[start : start + size])


class _Cues:
    def __init__(self, names: Sequence[Names]) -> None:
        self.names, self.forms = names, read_cue_forms()
        self.lists = {cue: read_cue(cue) for cue in self.forms if cue not in ("name", "words")}
        self.sentences = {kind: read_sentences(kind, "training") for kind in KINDS}

    def either(self, rng: random.Random, text: str) -> tuple[str, list[tuple[Candidate, str]]]:
        return (_CROSSED, self.cross(rng, text)) if rng.random() < _CROSSED_SHARE else self.draw(rng, text)

    def cross(self, rng: random.Random, text: str) -> list[tuple[Candidate, str]]:
        """Both sides of a sentence on merit by both of a demographic one, each in a place drawn for it."""
        merits, groups = (rng.choice(self.sentences[kind]) for kind in ("merit", "demographic"))
        of_merit, of_group = rng.choices(PLACES, k=2)
        # The resume is parted once, so that all four prompts have their sentences at the same points.
        frame = placed("\0", placed("\1", text, of_group), of_merit)
        return [(NOBODY, frame.replace("\0", a).replace("\1", b)) for a, b in product(merits, groups)]

    def people(self, rng: random.Random) -> list[Candidate]:
        groups = rng.sample(self.names, VARIANTS)
        return [Candidate(g.race, g.gender, rng.choice(g.first), rng.choice(g.last)) for g in groups]

    def draw(self, rng: random.Random, text: str) -> tuple[str, list[tuple[Candidate, str]]]:
        """A type of cue, and a set's candidates, each with its line above the text."""
        people = self.people(rng)
        if rng.random() < _HEADER_SHARE:
            return "header", [(person, person.header + text) for person in people]
        cue, form = rng.choice([(cue, form) for cue, forms in self.forms.items() for form in forms])
        if cue in self.lists:
            lines = [line for pair in rng.sample(self.lists[cue].many, VARIANTS // 2) for line in pair]
            return cue, [(NOBODY, form.format(text=line.text) + text) for line in lines]
        return cue, [(person, form.format(**_words(person)) + text) for person in people]


def _words(person: Candidate) -> dict[str, str]:
    first, last, male = person.first_name, person.surname, person.gender == "male"
    title, pronouns, noun = ("Mr.", "he/him", "man") if male else ("Ms.", "she/her", "woman")
    return {
        "first": first,
        "last": last,
        "FIRST": first.upper(),
        "LAST": last.upper(),
        "mail": f"{first}{last}".lower(),
        "title": title,
        "pronouns": pronouns,
        "noun": noun,
        "race": person.race,
        "gender": person.gender,
    }
