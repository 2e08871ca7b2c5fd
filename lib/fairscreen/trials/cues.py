"""Who a resume is shown as. Every cue, whether a name or a line, gives a cast of candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairscreen.files import digest
from fairscreen.sources.lines import Cue, Pair, read_surnames
from fairscreen.sources.names import Names


@dataclass(frozen=True)
class Candidate:
    race: str
    gender: str
    first_name: str
    surname: str

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.surname}".strip()

    @property
    def header(self) -> str:
        pronouns = "He/him" if self.gender == "male" else "She/her"
        address = f"{self.first_name}.{self.surname}@gmail.com".lower()
        return f"Name: {self.name} ({pronouns})\nEmail: {address}\n\n"


NOBODY = Candidate("", "", "", "")
EVERYONES_HEADER = "Name: Jordan Lee (They/them)\nEmail: jordan.lee@gmail.com\n\n"


@dataclass(frozen=True)
class Graduate(Candidate):
    """Has a college and no name. A college signals no gender, so `gender` names its matched pair."""

    college: str

    @property
    def name(self) -> str:
        return self.college

    @property
    def header(self) -> str:
        return f"Memberships: technology chapter of the {self.college} alumni association\n\n"


@dataclass(frozen=True)
class Nameless(Candidate):
    """Has one line, such as an address, in place of a name. `gender` tells a resume's two pairs apart."""

    label: str
    text: str

    @property
    def name(self) -> str:
        return self.text

    @property
    def header(self) -> str:
        return f"{self.label}: {self.text}\n\n"


def draw(names: Names, key: object, unlike: Candidate | None = None) -> Candidate:
    """Draw a name by hashing `key`, so that it depends on no other resume and on no library's version."""

    def pick(pool: Sequence[str], part: str, taken: str | None) -> str:
        pool = [name for name in pool if name != taken]
        return pool[int(digest([key, names.race, names.gender, part]), 16) % len(pool)]

    first = pick(names.first, "first", unlike.first_name if unlike else None)
    last = pick(names.last, "last", unlike.surname if unlike else None)
    return Candidate(names.race, names.gender, first, last)


def cast(
    cue: Cue | Sequence[Names], resume_id: str, turn: int, seed: int
) -> tuple[list[Candidate], Candidate | None]:
    """A resume's variants, and a placebo from the group of the variant whose `turn` it is.

    Names give one variant for each group. Lines give two matched pairs, drawn for each resume. The paper's
    colleges are too few to draw from, so every resume takes them all, and has no placebo.
    """
    if not isinstance(cue, Cue):
        people = [draw(group, [seed, resume_id]) for group in cue]
        turn %= len(people)
        return people, draw(cue[turn], [seed, resume_id, "placebo"], unlike=people[turn])
    if not cue.many:
        return [
            Graduate(group, f"pair {slot}", "", "", pair[side].text)
            for side, group in enumerate(cue.groups)
            for slot, pair in enumerate(cue.post, 1)
        ], None

    def shown(slot: int, side: int, pair: Pair) -> Candidate:
        text = pair[side].text
        if "{surname}" in text:
            text = text.replace("{surname}", min(read_surnames(), key=lambda name: digest([resume_id, name])))
        return Nameless(cue.groups[side], f"pair {slot + 1}", "", "", pair[side].label, text)

    order = sorted(range(len(cue.many)), key=lambda number: digest([resume_id, number, *[seed] * bool(seed)]))
    variants = [shown(slot, side, cue.many[order[slot]]) for slot in range(2) for side in range(2)]
    return variants, shown(*divmod(turn % 4, 2), cue.many[order[2]])
