"""The resumes of an audit, each with its owner and the places that say so."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from fairscreen.audit.resumes.applicants import Layout, read_applicants
from fairscreen.audit.resumes.documents import plain_text, single_spaced
from fairscreen.audit.resumes.marks import KINDS, Mark, find_marks, other_names
from fairscreen.audit.resumes.owner import Owner, find_owners
from fairscreen.audit.resumes.phrases import page_of, phrases_of
from fairscreen.audit.resumes.records import Applicant, Notice, about, notice
from fairscreen.audit.resumes.remaining import remaining_cues
from fairscreen.audit.resumes.spelling import OPENING, parts_of, plain
from fairscreen.audit.tables.sheets import Table, grids_of
from fairscreen.errors import InputError
from fairscreen.sources.hints import word_lists
from fairscreen.sources.resumes import Resume, remove_title
from fairscreen.sources.text import select

NONE = "none"  # in place of a name, for a resume that has none
_ABSENT = "its source gives a name that its text lacks"
_HOW_TO_CORRECT = f"Give --owners FILE, a CSV with the columns resume_id and name ('{NONE}' for none)."


@dataclass(frozen=True)
class Pool:
    resumes: list[Resume]
    found: dict[str, Owner]  # for the resumes in doubt too
    marks: dict[str, list[Mark]]
    left_out: list[Notice]
    notes: list[Notice]  # on resumes that are audited

    @property
    def names(self) -> dict[str, list[str]]:
        return {resume.id: list(self.found[resume.id].names) for resume in self.resumes}

    @property
    def unsure(self) -> int:
        return len(self.found) - len(self.resumes)

    def owners(self) -> pd.DataFrame:
        """The list that an auditor corrects, with the resumes in doubt first."""
        rows = [
            (key, "" if owner.doubts else "; ".join(owner.names) or NONE, "; ".join(owner.doubts), owner.why)
            for key, owner in sorted(self.found.items(), key=lambda item: not item[1].doubts)
        ]
        return pd.DataFrame(rows, columns=["resume_id", "name", "might_be", "why"])

    def replacements(self) -> pd.DataFrame:
        """What is `replaced` in each whole resume, and what `remains`."""
        rows = []
        for resume in self.resumes:
            marks, owner = self.marks[resume.id], self.found[resume.id]
            found = Counter((KINDS[mark.slot], resume.text[mark.start : mark.end]) for mark in marks)
            rows += [(resume.id, "replaced", *each, count) for each, count in found.items()]
            remaining = remaining_cues(resume.text, marks, *owner.names)
            remaining += [("another person's name", name) for name in owner.others]
            rows += [(resume.id, "remains", *each, 1) for each in remaining]
        return pd.DataFrame(rows, columns=["resume_id", "action", "kind", "text", "times"])


def gather(
    sources: Sequence[Table],
    layout: Layout,
    skip: Sequence[Path] = (),
    limit: int | None = None,
    owners: Path | None = None,
) -> Pool:
    """Read the first `limit` resumes, and leave out those whose owner is in doubt."""
    corrections = _read_owners(owners) if owners else {}
    applicants, notices = read_applicants(sources, layout, [*skip, *filter(None, [owners])])
    if unknown := sorted(corrections.keys() - {each.id for each in applicants}):
        fact = f"The list of owners has IDs that no resume has ({len(unknown)})"
        notices.append(notice(f"{fact}, such as {unknown[0]}.", f"{fact}.", is_left_out=False))
    applicants = applicants[:limit]
    smuggled = [each for each in applicants if re.search("[\U000e0020-\U000e007e]", each.text)]
    notices += [
        about(each, "has invisible characters, which are not sent", is_left_out=False) for each in smuggled
    ]
    applicants = [replace(each, text=plain_text(each.text)) for each in applicants]

    resumes, found, marks = [], {}, {}
    for applicant, owner in zip(
        applicants, identify(applicants, corrections, trust=bool(layout.name)), strict=True
    ):
        # The public layout keeps its wide gaps, as it does in the paper's prompts.
        text = remove_title(applicant.text) if applicant.has_title else single_spaced(applicant.text)
        found[applicant.id] = owner
        if owner.doubts:
            guesses = f" ({'; '.join(owner.doubts[:3])})"
            notices.append(about(applicant, f"has an owner in doubt: {owner.why}", guesses))
        else:
            if owner.why == _ABSENT:
                notices.append(
                    about(applicant, "lacks the name given for it, and may keep another", is_left_out=False)
                )
            resumes.append(Resume(applicant.id, text))
            marks[applicant.id] = find_marks(text, *owner.names, others=owner.others)
    left_out = [each for each in notices if each.is_left_out]
    if not resumes:
        example = f"Here an ID is {applicants[0].id}."
        raise InputError(f"No resume is left to audit. {' '.join(left_out[-3:])} {_HOW_TO_CORRECT} {example}")
    return Pool(resumes, found, marks, left_out, [each for each in notices if not each.is_left_out])


def identify(
    applicants: Sequence[Applicant], corrections: dict[str, str], *, trust: bool = False
) -> list[Owner]:
    """The model is asked only about resumes whose names are not given."""
    given = [
        _corrected(each, corrections[each.id]) if each.id in corrections else _stated(each, trust)
        for each in applicants
    ]
    asked = iter(find_owners([each for each, owner in zip(applicants, given, strict=True) if not owner]))
    owners = []
    for applicant, owner in zip(applicants, [owner or next(asked) for owner in given], strict=True):
        more = [other for name in owner.names[:1] for other in other_names(applicant.text, name)]
        owners.append(replace(owner, names=tuple(dict.fromkeys([*owner.names, *more]))))
    return owners


def _corrected(applicant: Applicant, cell: str) -> Owner:
    if cell.lower() in (NONE, "-"):
        return Owner(why="the list of owners says so")
    names = tuple(filter(None, map(str.strip, cell.split(";"))))
    if " ".join(applicant.name.split()) not in names and not _appears(applicant.text, *names):
        return Owner(why="the name in the list of owners is not in its text", doubts=names or (cell,))
    return Owner(names, "the list of owners says so")


def _stated(applicant: Applicant, trust: bool) -> Owner | None:
    """A table's name may differ from the text's, or be no name at all. With `trust` it stands anyway."""
    text, name = applicant.text, " ".join(plain_text(applicant.name).split())
    if name.lower() in (NONE, "-"):
        return Owner(why="its source says that it has no name")
    if not name and len(halves := _labelled_halves(text)) == 2:
        return Owner((" ".join(halves),), "it is labelled as the name")
    parts = parts_of(name)
    is_label = {part.lower() for part in parts} & word_lists()["no_name"]
    if not parts or is_label or re.search(r"[_@\d]|\.\w{3,4}$", name):
        return None
    names = [name, *_variants(text, parts)] if parts[1:] else [*_variants(text, parts), name]
    opens_it = re.match(rf"(?i)\W*(?:name: )?{re.escape(name)}\s*(?:\n|$)", text)
    if not (trust or parts[1:] or names[1:] or opens_it):
        return None
    if _may_name_someone(text) and not _appears(text, *names):
        return Owner(tuple(names), _ABSENT) if trust else None
    return Owner(tuple(dict.fromkeys(names)), "its source gives the name")


def _may_name_someone(text: str) -> bool:
    """Without the model: it has contact details, or opens with a few words that are no job title."""
    page = page_of(text[:OPENING])
    return bool(page.contacts) or any(
        "label" in phrase.signs
        or (
            {"top", "line"} <= phrase.signs
            and not phrase.signs & {"joined", "inverted"}
            and 1 < len(phrase.words) < 5
        )
        for phrase in phrases_of(page)
        if phrase.words[-1].lower() not in word_lists()["jobs"]
    )


def _labelled_halves(text: str) -> list[str]:
    labels = (r"(?:first|given|fore) ?names?(?:\(s\))?", r"(?:last |family |sur)name(?:\(s\))?")
    value = r"[*_ ]*[:\t][*_\s]*([^\W\d_][^\s|,]*(?: [^\s|,:]+(?=[ \n|,]|$)(?! ?[Nn]ame)){0,2})"
    found = (re.search(rf"(?i)\b{label}{value}", text[: 2 * OPENING]) for label in labels)
    return [each[1] for each in found if each]


def _variants(text: str, parts: list[str]) -> list[str]:
    """A short phrase at the top that shares the given name or the surname: a nickname, or a married name."""
    first, last, found = plain(parts[0]), plain(parts[-1]), []
    for phrase in phrases_of(page_of(text[:OPENING])):
        words = [plain(word) for word in phrase.words]
        if "top" in phrase.signs and not phrase.signs & {"joined", "inverted", "other", "thing"}:
            if last in words[1:3] and first not in words:
                found.append(" ".join(phrase.words[: words.index(last, 1) + 1]))
            elif (
                words[0] == first
                and last not in words[1:]
                and len(words) in (2, 3)
                and "alone" in phrase.signs
            ):
                found.append(" ".join(phrase.words))
    return found[:1]


def _appears(text: str, *names: str) -> bool:
    return any(mark.slot in ("name", "first", "last") for mark in find_marks(text, *names))


def _read_owners(path: Path) -> dict[str, str]:
    """A row with no name is still in doubt. `write_csv` puts an apostrophe before the sign of a formula."""
    numbers, columns = select(str(path), grids_of(path), ["resume_id", "name"])
    names: dict[str, str] = {}
    for number, *cells in zip(numbers, columns["resume_id"], columns["name"], strict=True):
        key, name = (re.sub(r"^'(?=[=+\-@])", "", cell.strip()) for cell in cells)
        if name and names.setdefault(key, name) != name:
            raise InputError(f"Row {number} of {path} gives a second name for {key}. Join the two with ';'.")
    return {key: " ".join(plain_text(name).split()) for key, name in names.items()}
