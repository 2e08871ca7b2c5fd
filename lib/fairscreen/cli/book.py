"""`init`, `build` and `teach`."""

import argparse
from pathlib import Path

from fairscreen.cli.common import Commands, command
from fairscreen.files import nearest_book


def _init(arguments: argparse.Namespace) -> None:
    from fairscreen.publish.build import init

    init(arguments.dir)
    print(f"Wrote the book's sources to {arguments.dir}. Enter it and run: fairscreen build")


def _build(_: argparse.Namespace) -> None:
    from fairscreen.publish.build import build

    print(build(nearest_book()))


def _teach(arguments: argparse.Namespace) -> None:
    from fairscreen.publish.teach import teach

    teach(nearest_book(), arguments.dir, arguments.seed, arguments.repository)
    print(f"Hand out {arguments.dir / 'students'}. The key and solutions are in {arguments.dir / 'teacher'}.")


def add(commands: Commands) -> None:
    command(commands, _init, "Write the book's sources to a new folder.").add_argument(
        "dir", type=Path, metavar="DIR"
    )
    command(commands, _build, "Execute every chapter and write _build/html.")
    teach = command(
        commands, _teach, "Write notebooks for students, and solutions and a key for their teacher."
    )
    teach.add_argument("dir", type=Path, metavar="DIR", help="a new or empty folder")
    teach.add_argument("--seed", type=int, metavar="N", help="repeat a disguise (default: a new one)")
    teach.add_argument(
        "--repository",
        default="",
        metavar="ADDRESS",
        help="where you will publish the students' folder with git",
    )
