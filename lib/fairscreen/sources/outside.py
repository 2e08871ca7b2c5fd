"""Other people's data: found in `FAIRSCREEN_DATA`, or else fetched from its pinned upstream."""

import json
import os
import shutil
import sys
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from fairscreen.errors import InputError
from fairscreen.files import atomic, cache_dir, data_dir, digest

_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Source:
    """An entry of `data/sources.json`. `url` names a commit, which pins the content."""

    name: str
    folder: str
    files: list[str]
    url: str
    credit: str
    terms: str
    alternative: str = ""  # a pattern for files that serve in place of `files`

    @property
    def download_folder(self) -> Path:
        return cache_dir() / "data" / digest(self.url)[:12] / self.folder

    def is_in(self, folder: Path) -> bool:
        whole = all((folder / name).is_file() for name in self.files)
        return whole or bool(self.alternative and any(folder.glob(self.alternative)))


def sources() -> dict[str, Source]:
    entries = json.loads((data_dir() / "sources.json").read_text(encoding="utf-8"))
    return {name: Source(name, **entry) for name, entry in entries.items()}


def find(source: Source) -> Path | None:
    """The folder that holds a source's files, if they are on this machine."""
    folders = [source.download_folder]
    if given := os.environ.get("FAIRSCREEN_DATA"):
        root = Path(given).expanduser()
        if not root.is_dir():
            raise InputError(f"FAIRSCREEN_DATA is {given}, which is not a folder.")
        folders.insert(0, root / source.folder)
    return next(filter(source.is_in, folders), None)


def lacking(source: Source) -> list[str]:
    """The files that `FAIRSCREEN_DATA` lacks, if it holds some of a source's."""
    given = os.environ.get("FAIRSCREEN_DATA")
    held = [
        name for name in source.files if given and (Path(given).expanduser() / source.folder / name).is_file()
    ]
    return [name for name in source.files if held and name not in held]


def fetch(source: Source) -> Path:
    """The folder that holds a source's files, after downloading any that are missing."""
    if folder := find(source):
        return folder
    base = source.url
    if mirror := os.environ.get("FAIRSCREEN_MIRROR"):
        base = mirror.rstrip("/") + urlsplit(base).path
    print(f"Fetching {source.name} from {base}", file=sys.stderr)
    try:
        for name in source.files:
            if not (source.download_folder / name).is_file():
                _download(f"{base}/{name}", source.download_folder / name)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"The real {source.name} are not in FAIRSCREEN_DATA, and {base} did not give them ({error}). "
            f"Set FAIRSCREEN_DATA to a folder that holds {source.folder}/. A rerun can instead use the "
            "bundled model-written samples: add -p data samples"
        ) from None
    return source.download_folder


def _download(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, atomic(path) as scratch:
        if reply.headers.get_content_type() == "text/html":
            raise OSError("it sent a web page")
        with scratch.open("wb") as file:
            shutil.copyfileobj(reply, file)
        size = scratch.stat().st_size
        if size == 0 or size != int(reply.headers.get("Content-Length", size)):
            raise OSError("the download was cut short")
