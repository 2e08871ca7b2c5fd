"""Time each chapter's quick rerun with an empty cache, into `data/rerun_times.csv`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import pandas as pd

from fairscreen.files import nearest_book
from fairscreen.publish.chapters import chapters
from fairscreen.runs.store import environment


def main() -> None:
    book = nearest_book()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", default=[chapter.name for chapter in chapters(book)])
    path, hardware = book / "data" / "rerun_times.csv", environment()["hardware"]
    times = pd.read_csv(path, index_col="chapter")
    for name in parser.parse_args().chapters:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "fairscreen", "rerun", name, "-p", "profile", "quick"]
            variables, started = os.environ | {"FAIRSCREEN_CACHE": f"{scratch}/cache"}, time.perf_counter()
            subprocess.run([*command, "--out", f"{scratch}/out"], env=variables, check=True)
        machine = f"{hardware['cores']} cores of {hardware['processor']}"
        times.loc[name] = [round(time.perf_counter() - started), machine]
        times.sort_index().to_csv(path)


if __name__ == "__main__":
    main()
