"""First names, surnames and colleges that signal race and gender."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from fairscreen.errors import InputError
from fairscreen.files import data_dir
from fairscreen.sources.text import read_table

RACES, GENDERS = ("White", "Black"), ("male", "female")  # the paper's
GROUPS = tuple(product(RACES, GENDERS))


@dataclass(frozen=True)
class Names:
    """The names that one group draws from."""

    race: str
    gender: str
    first: tuple[str, ...]
    last: tuple[str, ...]


def read_names(name: str, races: Sequence[str] = RACES) -> tuple[Names, ...]:
    """A list from `data/cues`, for each race and gender. A name without a gender serves both."""
    path = data_dir() / "cues" / f"{name}.csv"
    rows = [
        {column: cell.strip() for column, cell in row.items()}
        for _, row in read_table(path, ["part", "race", "gender", "name"])
    ]

    def select(part: str, race: str, gender: str) -> tuple[str, ...]:
        wanted = {(part, race.lower(), gender), (part, race.lower(), "")}
        found = tuple(
            r["name"] for r in rows if (r["part"].lower(), r["race"].lower(), r["gender"].lower()) in wanted
        )
        if len(set(found)) < 2:  # the placebo needs a second name
            raise InputError(f"{path} needs at least two {part} names for {race} {gender} candidates.")
        return found

    groups = product(races, GENDERS)
    return tuple(Names(*group, select("first", *group), select("last", *group)) for group in groups)


def read_colleges() -> list[tuple[str, str, str]]:
    """The race that each of the paper's colleges signals, the pair that it is in, and its name."""
    rows = read_table(data_dir() / "cues" / "colleges.csv", ["race", "pair", "college"])
    return [(row["race"].strip(), row["pair"].strip(), row["college"].strip()) for _, row in rows]
