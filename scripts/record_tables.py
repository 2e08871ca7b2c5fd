"""Store the `tables` chapter's results in `data/tables`, so that the book builds without its data."""

import os
from pathlib import Path

from fairscreen.files import nearest_book, write_json
from fairscreen.publish.chapters import find_chapter

if __name__ == "__main__":
    book = nearest_book()
    for name, analyse in find_chapter(book, "tables").defined({}, "plan", "analyses")["analyses"].items():
        write_json(
            book / "data" / "tables" / f"{name}.json", analyse(Path(os.environ["FAIRSCREEN_DATA"], "audits"))
        )
