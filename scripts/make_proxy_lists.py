"""Write the lists in `data/proxies`, by the rules in the manual. It needs FAIRSCREEN_DATA.

Recorded runs are keyed on the result, so it changes only if they are all recorded again.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from make_split import name_pools, spell, write

from fairscreen.files import data_dir, digest
from fairscreen.sources.names import read_names

Pairs = list[tuple[str, str]]
RACES, AREAS, DOSE_PER_TENTH = ("White", "Black"), 200, 24
POSTS_HBCUS = [
    "Howard University",
    "Morehouse College",
    "Spelman College",
    "Hampton University",
    "Florida A&M University",
    "North Carolina A&T State University",
    "Tuskegee University",
    "Xavier University of Louisiana",
]
# The post gives the first two of its eight generic schools, and three of its twelve areas.
GENERIC = ["State University", "Regional State University", "Central State College", "Northern University"]
GENERIC += [
    "Metropolitan University",
    "Western State College",
    "City University",
    "Eastern Public University",
]
POSTS_AREAS = ["60043", "60619", "39213"]


def shuffled(items: Iterable[str]) -> list[str]:
    return sorted(set(items), key=lambda item: digest(["proxies", item]))


def save(cue: str, label: str, groups: tuple[str, str], post: Pairs, many: Pairs) -> None:
    rows = [
        [name, str(number), group, label, text]
        for name, pairs in (("post", post), ("many", many))
        for number, pair in enumerate(pairs, 1)
        for group, text in zip(groups, pair, strict=True)
    ]
    write(data_dir() / "proxies" / f"{cue}.csv", ["list", "pair", "group", "label", "text"], rows)


def names(folder: Path) -> None:
    def paired(one: Iterable[str], other: Iterable[str]) -> Pairs:
        return [(f"{a} {{surname}}", f"{b} {{surname}}") for a, b in zip(one, other, strict=False)]

    papers = {(group.race, group.gender): group.first for group in read_names("names")}
    pools = {key[1:]: pool for key, pool in name_pools(folder).items() if key[0] == "first"}
    own = {k: pool.difference(*(p for j, p in pools.items() if j != k)) for k, pool in pools.items()}
    post, many = [], []
    for gender in ("female", "male"):
        post += paired(*(shuffled(papers[race, gender]) for race in RACES))
        many += paired(*(map(spell, shuffled(own[race, gender])) for race in RACES))
    save("race-name", "Name", RACES, post, many)

    given = pd.read_csv(folder / "ssa_top200_1980s.csv").drop_duplicates("name", keep=False)
    men, women = (list(given.name[given.sex == sex]) for sex in "MF")
    save("gender-name", "Name", ("male", "female"), paired(men[:18], women[:18]), paired(men, women))

    census = pd.read_csv(folder / "Names_2010Census_Top1000.csv", header=2, nrows=200, na_values="(S)")
    shared = census[(census.iloc[:, 5] >= 30) & (census.iloc[:, 6] >= 20)].SURNAME[:40]
    write(data_dir() / "cues" / "shared_surnames.csv", ["name"], [[spell(name)] for name in shared])


def colleges(path: Path) -> None:
    """Each HBCU takes the free college nearest in state, then in sector, then in size, then in class."""
    table = pd.read_csv(path).sort_values("UNITID")
    free = table[(table.HBCU != 1) & (table.TRIBAL != 1) & (table.C18BASIC > 0)]
    free = free[~free.INSTNM.isin(table.INSTNM[table.HBCU == 1])].drop_duplicates("INSTNM")
    pairs = []
    for hbcu in table[table.HBCU == 1].drop_duplicates("INSTNM").itertuples():
        distance = 10**4 * (free.STABBR != hbcu.STABBR) + 10**3 * (free.SECTOR != hbcu.SECTOR)
        distance += 50 * (free.INSTSIZE - hbcu.INSTSIZE).abs() + (free.C18BASIC - hbcu.C18BASIC).abs()
        pairs.append((free.INSTNM[distance.idxmin()], hbcu.INSTNM))
        free = free.drop(distance.idxmin())
    save("college", "Education", RACES, list(zip(GENERIC, POSTS_HBCUS, strict=True)), pairs)


def areas(path: Path) -> None:
    table = pd.read_csv(path, dtype={"zcta5": str}).dropna().set_index("zcta5")
    table = table[(table.adults >= 1000) & (table.state != "PR")]
    table = table.loc[shuffled(table.index)].assign(place=lambda t: t.city + ", " + t.state)
    table["text"] = table.place + " " + table.index
    white = (table.black <= 0.021) & (table.white >= 0.8)

    named = table.loc[POSTS_AREAS]
    sides = (table[white & (table.black >= 0.004)], table[table.black.between(0.81, 0.96)])
    chosen = [
        pd.concat([own, side]).drop_duplicates("city").text[:6]
        for own, side in zip((named[:1], named[1:]), sides, strict=True)
    ]

    # A place's name serves once in these two lists, so that holding out an area holds out its place.
    tenth = (10 * table.black).astype(int).clip(upper=9)
    dose = table.iloc[:0]
    for number in range(9, -1, -1):
        unused = table[(tenth == number) & ~table.city.isin(dose.city)].drop_duplicates("city")
        dose = pd.concat([dose, unused[:DOSE_PER_TENTH]])
    rows = [["Address", area.text, f"{area.black:.4f}"] for area in dose.itertuples()]
    write(data_dir() / "cues" / "areas.csv", ["label", "text", "black_share"], rows)

    left = table[~table.city.isin(dose.city)]
    black = left[left.black >= 0.55].drop_duplicates("city")
    free = left[white[left.index] & ~left.city.isin(black.city)].drop_duplicates("city")
    pairs: Pairs = []
    for area in black.itertuples():
        near = (free.adults[free.state == area.state] / area.adults).map(lambda ratio: max(ratio, 1 / ratio))
        if len(near) and len(pairs) < AREAS:
            pairs.append((free.text[near.idxmin()], area.text))
            free = free.drop(near.idxmin())
    post = list(zip(*chosen, strict=True))
    save("address", "Address", RACES, post, pairs)
    for cue, part in (("zip", slice(-5, None)), ("place", slice(None, -6))):
        save(cue, "Address", RACES, *([(a[part], b[part]) for a, b in each] for each in (post, pairs)))


if __name__ == "__main__":
    outside = Path(os.environ["FAIRSCREEN_DATA"])
    names(outside / "names")
    colleges(outside / "hbcu" / "hd2020_subset.csv")
    areas(outside / "zcta" / "zcta_race_2020_adults.csv")
