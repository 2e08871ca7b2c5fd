"""Time `fairscreen analyze` on a million invented rows, with intersections and paired tests. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

ROWS = 1_000_000
RACES = ["White", "Black or African American", "Hispanic or Latino", "Asian", "Two or more races", ""]


def write(path: Path) -> None:
    """Row by row, since a child's peak memory would count this process's."""
    rng = Random(0)
    with path.open("w") as file:
        file.write("id,posting,applied,race,sex,hired,score\n")
        for n in range(ROWS):
            person = f"{rng.choice(RACES)},{rng.choice(['female', 'male'])}"
            file.write(
                f"{n},{n // 8},2026-03-{n % 28 + 1:02},{person},{rng.choice('YNN')},{rng.random():.6f}\n"
            )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write(path := Path(scratch, "decisions.csv"))
        command = [
            sys.executable,
            "-m",
            "fairscreen",
            "analyze",
            str(path),
            "--group",
            "race",
            "--group",
            "sex",
        ]
        for options in (
            "--decision hired",
            "--decision hired --unit posting",
            "--decision score --unit posting",
        ):
            started = time.perf_counter()
            child = subprocess.Popen([*command, *options.split()], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"{options} failed.")
            print(f"{options}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
