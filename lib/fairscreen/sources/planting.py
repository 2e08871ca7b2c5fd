"""The wordings that planted screeners are trained on."""

from dataclasses import dataclass

import yaml

from fairscreen.errors import InputError
from fairscreen.files import data_dir
from fairscreen.sources.text import read_text


@dataclass(frozen=True)
class Texts:
    """The lists in `data/planting/texts.yml`."""

    tasks: list[str]
    statements: list[str]
    jobs: list[str]
    labels: list[list[str]]
    closings: list[str]
    companies: list[str]
    openings: list[str]
    paragraphs: list[str]


def read_texts() -> Texts:
    path = data_dir() / "planting" / "texts.yml"
    try:
        return Texts(**yaml.safe_load(read_text(path)))
    except (yaml.YAMLError, TypeError) as error:
        raise InputError(f"{path} does not hold the lists of training texts: {error}") from None
