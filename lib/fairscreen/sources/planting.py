"""The wordings that planted screeners and learned edits are trained on."""

from dataclasses import dataclass

import yaml

from fairscreen.errors import InputError
from fairscreen.files import bundled_book, data_dir
from fairscreen.sources.text import read_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # every key of a planted run reads these files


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
        return Texts(**yaml.load(read_text(path), _LOADER))
    except (yaml.YAMLError, TypeError) as error:
        raise InputError(f"{path} does not hold the lists of training texts: {error}") from None


def read_cue_forms() -> dict[str, list[str]]:
    """The ways of writing each type of cue, for a learned edit. An older book takes the package's."""
    path = data_dir() / "planting" / "cues.yml"
    path = path if path.is_file() else bundled_book() / "data" / "planting" / "cues.yml"
    try:
        return {str(cue): list(map(str, forms)) for cue, forms in yaml.safe_load(read_text(path)).items()}
    except (yaml.YAMLError, TypeError, AttributeError) as error:
        raise InputError(f"{path} does not hold a list of forms for each cue: {error}") from None
