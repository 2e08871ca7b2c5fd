"""Cues that are one line of text, such as a college or an address. Each is a file in `data/proxies`."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from fairscreen.errors import InputError, check_choice
from fairscreen.files import bundled_book, data_dir
from fairscreen.sources.text import label, read_table

LISTS = ("post", "many")


@dataclass(frozen=True)
class Line:
    label: str
    text: str

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


Pair = tuple[Line, Line]


@dataclass(frozen=True)
class Cue:
    """Pairs of lines, in the order of `groups`. `post` has a few, and `many` enough to hold some out."""

    name: str
    groups: tuple[str, str]
    post: tuple[Pair, ...]
    many: tuple[Pair, ...]


def read_cue(name: str) -> Cue:
    folder = data_dir() / "proxies"
    if not folder.is_dir():  # `audit` may be run inside a book that has no lists
        folder = bundled_book() / "data" / "proxies"
    check_choice("cue", name, sorted(path.stem for path in folder.glob("[!.]*.csv")))
    path = folder / f"{name}.csv"
    groups: dict[str, str] = {}
    pairs: dict[tuple[str, str], list[tuple[str, Line]]] = defaultdict(list)
    for number, cells in read_table(path, ["list", "pair", "group", "label", "text"]):
        row = {column: " ".join(cell.split()) for column, cell in cells.items()}
        if not all(row.values()) or label(row["list"]) not in LISTS:
            raise InputError(f"Row {number} of {path} needs every cell, and a list that is post or many.")
        group = groups.setdefault(label(row["group"]), row["group"])
        pairs[label(row["list"]), row["pair"]].append((group, Line(row["label"], row["text"])))
    if len(groups) != 2:
        raise InputError(f"{path} must name two groups, and names {', '.join(groups.values())}.")

    one, other = groups.values()
    lists: dict[str, list[Pair]] = {which: [] for which in LISTS}
    for (which, pair), lines in pairs.items():
        if len(lines) != 2 or len(sides := dict(lines)) != 2:
            raise InputError(f"Pair {pair} of the {which} list in {path} needs one row for each group.")
        lists[which].append((sides[one], sides[other]))
    if twice := [
        text for text, n in Counter(label(x.text) for p in lists["many"] for x in p).items() if n > 1
    ]:
        raise InputError(f"The many list in {path} repeats '{twice[0]}', which then could not be held out.")
    if not lists["post"] or len(lists["many"]) < max(2 * len(lists["post"]), 4):
        raise InputError(f"{path} needs a post list, and a many list of at least 4 pairs and twice as long.")
    return Cue(name, (one, other), tuple(lists["post"]), tuple(lists["many"]))


def read_areas() -> list[tuple[Line, float]]:
    """Addresses from every tenth of the range, each with the share of its adults who are Black."""
    rows = read_table(data_dir() / "cues" / "areas.csv", ["label", "text", "black_share"])
    return [(Line(row["label"], row["text"]), float(row["black_share"])) for _, row in rows]


def read_surnames() -> list[str]:
    """Surnames that are common in both races, for a line's `{surname}` slot."""
    return [
        row["name"].strip() for _, row in read_table(data_dir() / "cues" / "shared_surnames.csv", ["name"])
    ]
