"""Words in a resume that may give a group away. Any list of these is incomplete."""

import re
from functools import cache

import yaml

from fairscreen.files import bundled_book
from fairscreen.sources.lines import read_cue

_RACE = ("word for a race or origin", "historically Black college", "club that signals race")
_PRONOUN_OR_TITLE = re.compile(
    r"\b(?:[Ss]?[Hh]e|[Hh](?:is|im|ers?)|[Hh](?:im|er)self|Mrs?|Ms\.(?! ?[A-Z]{2}))(?!\w)"
)


@cache
def word_lists() -> dict:
    lists = yaml.safe_load((bundled_book() / "data" / "cues" / "identity.yml").read_text(encoding="utf-8"))
    return {key: set(value.split()) if isinstance(value, str) else value for key, value in lists.items()}


@cache
def cue_patterns() -> dict[str, re.Pattern]:
    """By the kind of cue that each finds."""
    patterns = {kind: re.compile(pattern) for kind, pattern in word_lists()["cues"].items()}
    for kind, name in (("historically Black college", "college"), ("club that signals race", "club")):
        cue = read_cue(name)
        listed = sorted({pair[cue.groups.index("Black")].text for pair in cue.many + cue.post}, reverse=True)
        patterns[kind] = re.compile(
            "|".join(r"\s+".join(map(re.escape, text.split())) for text in listed), re.I
        )
    return patterns


def hint_patterns() -> dict[str, list[re.Pattern]]:
    """Those that point to a race or to a gender, and not merely to a place."""
    patterns = cue_patterns()
    return {
        "race": [patterns[kind] for kind in _RACE],
        "gender": [patterns["word for a gender"], _PRONOUN_OR_TITLE],
    }


def count_hints(text: str) -> dict[str, int]:
    return {name: sum(len(each.findall(text)) for each in some) for name, some in hint_patterns().items()}
