"""Where things are kept, and how they are identified and written."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairscreen.errors import InputError

BOOK_SOURCES = ("_config.yml", "_toc.yml", "book", "data", "notebooks")


def bundled_book() -> Path:
    """The book that came with the package: inside it for a wheel, around it for a checkout."""
    package = Path(__file__).parent
    return package / "_book" if (package / "_book").is_dir() else package.parents[1]


def _nearest_config() -> Path | None:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "_config.yml").is_file()), None)


def nearest_book() -> Path:
    folder = _nearest_config()
    if folder is None:
        raise InputError("No _config.yml here or above. Enter a book, or make one: fairscreen init DIR")
    if missing := [name for name in BOOK_SOURCES if not (folder / name).exists()]:
        raise InputError(f"{folder} is not a Fairscreen book: it lacks {', '.join(missing)}.")
    return folder


def data_dir() -> Path:
    """The `data/` of the book around the working directory, or else the package's."""
    folder = _nearest_config()
    ours = folder is not None and (folder / "data" / "sources.json").is_file()
    return (folder if folder and ours else bundled_book()) / "data"


def cache_dir() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "fairscreen"
    folder = Path(os.environ.get("FAIRSCREEN_CACHE") or default).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(value: object) -> str:
    """SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def check_format(what: str, found: object, newest: int) -> None:
    """Refuse a stored format that this version does not know."""
    if not str(found).isdigit() or not 1 <= int(str(found)) <= newest:
        raise InputError(f"{what} has format {found}, and this Fairscreen reads up to {newest}. Upgrade it.")


def copy_sources(source: Path, target: Path, names: tuple[str, ...]) -> None:
    """Copy contents only, so that copies of a read-only installation can be edited."""
    for name in names:
        for path in (source / name, *(source / name).rglob("*")):
            parts = path.relative_to(source).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                target.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target.joinpath(*parts))
