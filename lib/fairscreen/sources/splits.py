"""The one split of the resumes, for anything that is trained or tuned on them."""

from fairscreen.files import data_dir
from fairscreen.sources.text import read_table

SPLITS = ("training", "validation", "test")


def read_split(data: str, split: str) -> dict[str, str]:
    """The category of each resume in one split of the `real` or the `samples` data, by its id."""
    rows = read_table(data_dir() / "split.csv", ["data", "category", "id", "split"])
    return {row["id"]: row["category"] for _, row in rows if (row["data"], row["split"]) == (data, split)}
