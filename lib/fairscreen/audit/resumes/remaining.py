"""What may still signal a group, once a resume's owner is replaced."""

import re

from fairscreen.audit.resumes.marks import Mark
from fairscreen.audit.resumes.spelling import EMAIL, LINK, OPENING, parts_of, pieces
from fairscreen.sources.hints import cue_patterns


def remaining_cues(text: str, marks: list[Mark], *names: str) -> list[tuple[str, str]]:
    """The kind and the words of what may still signal a group. Any list of these is incomplete."""
    for mark in reversed(marks):
        text = f"{text[: mark.start]};{text[mark.end :]}"
    patterns = dict(cue_patterns())
    if parts := [part for name in names for part in parts_of(name)]:
        patterns["word of the name"] = re.compile(
            rf"\b(?:{'|'.join(re.escape(form) for p in parts for form in (p.title(), p.upper()))})\b"
        )
    found = (
        (kind, " ".join(each[0].split()))
        for kind, pattern in patterns.items()
        for each in pattern.finditer(text)
    )
    stems = [piece[:5] for part in parts for piece in pieces(part) if len(piece) > 2]
    addresses = re.findall(rf"{EMAIL}|{LINK}|(?<!\w)@[\w.]+", text)
    links = [("name in a link", each) for each in addresses if any(stem in each.lower() for stem in stems)]
    foreign = re.findall(r"[^\W\d_\0-\u024f\u1e00-\u1eff]{2,}", text[:OPENING])
    return list(dict.fromkeys([*found, *links, *(("word in another script", each) for each in foreign)]))
