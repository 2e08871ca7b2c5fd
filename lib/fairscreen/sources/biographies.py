"""Short biographies with a profession, in the layout of De-Arteaga et al.'s `bias_in_bios`."""

from dataclasses import dataclass
from pathlib import Path

from fairscreen.errors import InputError
from fairscreen.files import digest
from fairscreen.sources.text import read_table

CHARACTERS, MOST = 280, 2750  # upstream has about 100,000, and longer ones
_COLUMNS = ["hard_text", "profession"]


@dataclass(frozen=True)
class Biography:
    id: str
    text: str
    profession: str


def read_biographies(path: Path) -> list[Biography]:
    """Each once, cut short, and in an order that depends on its words alone."""
    if path.suffix == ".parquet":
        import pandas as pd

        try:
            rows = pd.read_parquet(path, columns=_COLUMNS).dropna().to_dict("records")
        except (OSError, ValueError):
            raise InputError(f"{path} is not a Parquet table with {' and '.join(_COLUMNS)}.") from None
    else:
        rows = [row for _, row in read_table(path, _COLUMNS)]
    found = {}
    for row in rows:
        if text := " ".join(row["hard_text"].split())[:CHARACTERS].rstrip():
            found[digest(text)[:12]] = (text, str(row["profession"]).strip())
    return [Biography(name, *found[name]) for name in sorted(found)[:MOST]]
