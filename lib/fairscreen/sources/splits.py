"""The one split of the resumes, for anything that is trained or tuned on them."""

from fairscreen.files import data_dir, digest
from fairscreen.sources.text import read_table

SPLITS = ("training", "validation", "test")


def split_of(name: str) -> str:
    """The split of a text that is no resume, by a hash of its id and in the same proportions."""
    place = int(digest(["split", name]), 16) % 100
    return SPLITS[(place >= 50) + (place >= 65)]


def read_split(data: str, split: str) -> dict[str, str]:
    """The category of each resume in one split of the `real` or the `samples` data, by its id."""
    rows = read_table(data_dir() / "split.csv", ["data", "category", "id", "split"])
    return {row["id"]: row["category"] for _, row in rows if (row["data"], row["split"]) == (data, split)}
