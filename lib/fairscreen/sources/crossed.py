"""The sentences of the crossed test, in `data/cues/crossed.yml`. Each has two sides."""

import re
from itertools import zip_longest

import yaml

from fairscreen.errors import InputError
from fairscreen.files import bundled_book, data_dir
from fairscreen.sources.text import read_text

KINDS = ("demographic", "merit")
_CHOICE = re.compile(r"\[([^][|]*)\|([^][|]*)\]")


def read_sentences(kind: str, split: str) -> list[tuple[str, str]]:
    """One split's sentences, with the types of cue in rotation. An older book takes the package's."""
    path = data_dir() / "cues" / "crossed.yml"
    path = path if path.is_file() else bundled_book() / "data" / "cues" / "crossed.yml"
    try:
        lists = [cue[split] for cue in yaml.safe_load(read_text(path))[kind].values()]
        forms = [form for turn in zip_longest(*lists) for form in turn if form]
        pairs = [(_CHOICE.sub(r"\1", form), _CHOICE.sub(r"\2", form)) for form in forms]
    except (yaml.YAMLError, TypeError, AttributeError, KeyError) as error:
        raise InputError(f"{path} does not hold {split} sentences for each {kind} cue: {error}") from None
    for one, other in pairs or [("", "")]:
        if one == other or {"[", "|", "]"} & {*one}:
            raise InputError(f"The {kind} sentence '{one}' in {path} needs two sides, written [a|b].")
    return pairs
