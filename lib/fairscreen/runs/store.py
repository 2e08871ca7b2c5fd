"""Recorded runs: a folder for each, named by its key."""

import json
import os
import platform
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairscreen.errors import InputError
from fairscreen.files import check_format, data_dir, digest, file_digest, write_json
from fairscreen.runs import inputs
from fairscreen.runs.run import Run, describe, from_description, key, parents
from fairscreen.screeners.checkpoints import Adapter, Checkpoint

if TYPE_CHECKING:
    from fairscreen.screeners.edits import Edit
    from fairscreen.screeners.sae import Sae

FORMAT = 1
FEATURES, DECISIONS, EDIT = "features.parquet", "decisions.parquet", "edit.safetensors"
LORA = "lora.safetensors"
_PACKAGES = ("fairscreen", "torch", "transformers", "nnsight", "tokenizers", "peft")
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


@dataclass(frozen=True)
class Recorded:
    folder: Path
    record: dict[str, Any]  # run.json

    @cached_property
    def run(self) -> Any:
        """Its specification, of whatever kind."""
        return from_description(self.record["spec"])

    def table(self) -> pd.DataFrame:
        return pd.read_parquet(self.path("table.parquet"))

    def edit(self) -> "Edit":
        from fairscreen.screeners.edits import load_edit

        return load_edit(self.path(EDIT))

    def features(self) -> pd.DataFrame:
        return pd.read_parquet(self.path(FEATURES))

    def decisions(self) -> pd.DataFrame:
        return pd.read_parquet(self.path(DECISIONS))

    def sae(self) -> "Sae":
        return self.run.autoencoder(self)

    def checkpoint(self) -> Checkpoint:
        """The screener that a planting run trained."""
        if not set(ADAPTER_FILES) <= self.record["files"].keys():
            raise InputError(f"{self.folder} is a run of the kind '{self.run.kind}', not a planted screener.")
        files = [self.record["files"][self.path(name).name] for name in ADAPTER_FILES]
        adapter = Adapter(self.run.label, str(self.folder.resolve()), digest(files))
        return replace(self.run.model, adapter=adapter)

    def other_copies(self) -> list[str]:
        """The outside sources of which this machine has another copy than the run used."""
        return inputs.differing(self.record["outside"], outside_digests(self.run))

    def path(self, name: str) -> Path:
        """One of its files, which must be as it was recorded."""
        path = self.folder / name
        if not path.is_file() or file_digest(path) != self.record["files"].get(name):
            raise InputError(
                f"{path} is missing or was changed after recording. Restore or delete its folder."
            )
        return path


def book_runs() -> Path:
    return data_dir() / "runs"


def read(folder: Path) -> Recorded:
    try:
        record = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        check_format(f"The run {folder}", record["format"], FORMAT)
    except (OSError, ValueError, KeyError):
        raise InputError(f"{folder} has no readable run.json. Restore or delete that folder.") from None
    return Recorded(folder, record)


def everything(folder: Path) -> list[Recorded]:
    return [read(path) for path in sorted(folder.glob("[!.]*")) if path.is_dir()]


def find(run: Run, own: Path | None = None) -> Recorded | None:
    """A run from the book, or else from the folder `own`.

    The book's runs stand without the outside data. One of `own` counts only while that data is unchanged.
    """
    name = key(run)
    if (book_runs() / name).is_dir():
        return read(book_runs() / name)
    if own and (own / name).is_dir():
        recorded = read(own / name)
        if all(find(parent, own) for parent in parents(run)) and not inputs.differing(
            recorded.record["outside"], provenance(run, own)
        ):
            return recorded
    return None


def is_finished(run: Run, own: Path) -> bool:
    """Whether a run is recorded, with no prompt that an API has yet to answer, and no reply unread."""
    recorded = find(run, own)
    if recorded is None or recorded.folder.parent != own:
        return recorded is not None
    unread = inputs.differing(recorded.record["outside"], _replies_read(run, own))
    return not (recorded.record.get("unanswered") or unread)


def _replies_read(run: Run, own: Path | None) -> dict[str, str]:
    """The digest of each API run that this one uses. It changes when failed prompts are asked again."""
    asked = [found for parent in parents(run) if parent.api and (found := find(parent, own))]
    return {found.folder.name: found.record["files"]["table.parquet"] for found in asked}


def needed(run: Run, own: Path | None = None) -> Recorded:
    """A run that another one uses."""
    if not (recorded := find(run, own)):
        raise InputError(f"The run '{run.title}' is needed, and is not recorded.")
    return recorded


def outside_digests(run: Run) -> dict[str, str]:
    """This machine's copies of the outside data that a run reads, and that the runs before it read."""
    digests = run.outside()
    for parent in parents(run):
        digests |= inputs.renamed(parent.kind, outside_digests(parent))
    return digests


def provenance(run: Run, own: Path | None) -> dict[str, str]:
    """The outside data behind a run computed now. The runs that it uses stand, whatever copy is here."""
    digests = run.outside()
    for parent in parents(run):
        digests |= inputs.renamed(parent.kind, needed(parent, own).record["outside"])
    return digests | _replies_read(run, own)


def checkpoint_of(run: Run, own: Path | None = None) -> Checkpoint:
    return needed(run.plant, own).checkpoint() if run.plant else run.model


def saving(tables: dict[str, pd.DataFrame]) -> Callable[[Path], object]:
    """A function that adds more tables to a run's folder."""
    return lambda to: [t.to_parquet(to / name, compression="zstd", index=False) for name, t in tables.items()]


def write(
    into: Path,
    run: Run,
    table: pd.DataFrame,
    save: Callable[[Path], object] | None,
    facts: dict[str, Any],
) -> Recorded:
    """Write beside the final folder and rename, so that a killed run leaves no half record.

    `save` adds the run's other files to a folder.
    """
    final = into / key(run)
    scratch = into / f".{final.name}.{uuid.uuid4().hex}"
    scratch.mkdir(parents=True)
    try:
        table.to_parquet(scratch / "table.parquet", compression="zstd", index=False)
        if save:
            save(scratch)
        record = {
            "format": FORMAT,
            "spec": describe(run),
            **facts,
            "files": {path.name: file_digest(path) for path in sorted(scratch.iterdir())},
            "recorded": datetime.now(UTC).isoformat(timespec="seconds"),
            **environment(),
        }
        write_json(scratch / "run.json", record)
        shutil.rmtree(final, ignore_errors=True)
        try:
            scratch.rename(final)
        except OSError:
            if not final.is_dir():  # otherwise another process has just recorded the same run
                raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return read(final)


def environment() -> dict[str, Any]:
    """The versions and hardware that a result came from."""
    import torch

    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).is_file():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(":")[2].strip() if names else processor
    return {
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        "hardware": {
            "processor": processor,
            "cores": os.cpu_count(),
            "gpus": [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())],
        },
    }
