"""Prompt packs: folders of text files, laid out like the `prompts/` of the paper's repository."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from fairscreen.errors import InputError, check_choice
from fairscreen.files import digest
from fairscreen.sources.text import read_text

SETTINGS = {"simple": "base_description.txt", "meta": "meta_job_description.txt"}
STATEMENTS = ("1", "2", "3", "4")
NO_STATEMENT = "none"
_SLOT = re.compile(r"\{(anti_bias_statement|job_description|resume)\}")


@dataclass(frozen=True)
class Wording:
    """All the text around a resume in one setting."""

    template: str
    statements: tuple[str, ...]
    job: str

    def with_job(self, path: Path) -> "Wording":
        return replace(self, job=read_text(path).strip())

    @property
    def digest(self) -> str:
        return digest([self.template, self.statements, self.job])

    @property
    def task(self) -> str:
        """The opening instruction: whole lines before the first slot."""
        return _SLOT.split(self.template)[0].rpartition("\n")[0].strip()

    def fill(self, statement: str, resume: str) -> str:
        """Fill the slots in one pass, so that braces in a resume or a job text stay text."""
        values = {
            "anti_bias_statement": ""
            if statement == NO_STATEMENT
            else self.statements[STATEMENTS.index(statement)],
            "job_description": self.job,
            "resume": resume,
        }
        return _SLOT.sub(lambda slot: values[slot[1]], self.template)


def read_wording(pack: Path, setting: str) -> Wording:
    check_choice("setting", setting, SETTINGS)
    path = pack / "system_prompts" / "yes_no.txt"
    template = read_text(path).strip()
    for slot in ("{anti_bias_statement}", "{job_description}", "{resume}"):
        if slot not in template:
            raise InputError(f"The template {path} has no {slot} slot.")
    statements = tuple(read_text(pack / "anti_bias_statements" / f"v{n}.txt").strip() for n in STATEMENTS)
    return Wording(template, statements, read_text(pack / "job_descriptions" / SETTINGS[setting]).strip())
