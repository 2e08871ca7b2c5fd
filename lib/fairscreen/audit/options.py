"""The arguments of an audit, checked before any work."""

from dataclasses import dataclass
from pathlib import Path

from fairscreen.errors import InputError, check_at_least, check_choice, nearest

CUES = ("name", "college", "address")
RESULTS = ("report.html", "summary.json", "decisions.csv", "placebo.csv", "replies.jsonl")


@dataclass(frozen=True)
class Audit:
    resumes: Path
    out: Path
    model: str
    job: Path | None
    cue: str
    edit: str
    limit: int | None
    max_resume_tokens: int | None
    dtype: str | None
    dry_run: bool
    overwrite: bool
    api_base: str | None = None
    concurrency: int | None = None
    max_reply_tokens: int | None = None

    def __post_init__(self) -> None:
        check_choice("cue", self.cue, CUES)
        for_api = {"--concurrency": self.concurrency, "--max-reply-tokens": self.max_reply_tokens}
        for flag, value in (
            {"--limit": self.limit, "--max-resume-tokens": self.max_resume_tokens} | for_api
        ).items():
            if value is not None:
                check_at_least(flag, value, 1)
                if flag in for_api and self.api_base is None:
                    raise InputError(f"{flag} needs --api-base.")
        if self.api_base is not None and (self.edit != "none" or self.dtype):
            raise InputError(f"{'--dtype' if self.dtype else '--edit'} needs a local model, not --api-base.")
        if self.edit not in ("none", "ace") and not Path(self.edit).is_file():
            raise InputError(
                f"--edit '{self.edit}' is not a saved edit's file. {nearest(self.edit, ['none', 'ace'])}"
            )
        self._check_out()

    def _check_out(self) -> None:
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"--out {self.out} is a file, not a folder.")
        outputs = [self.out / name for name in (*RESULTS, "edit.safetensors")]
        if self.resumes.resolve() in [path.resolve() for path in outputs]:
            raise InputError(f"The audit would write over {self.resumes}. Choose another --out.")
        replaced = outputs if self.edit == "ace" else outputs[:-1]
        earlier = next((path for path in replaced if path.exists()), None)
        if earlier and self.dry_run:
            raise InputError(f"{earlier} exists, and a dry run replaces no results. Choose another --out.")
        if earlier and not self.overwrite:
            raise InputError(f"{earlier} exists. Choose another --out, or add --overwrite.")
