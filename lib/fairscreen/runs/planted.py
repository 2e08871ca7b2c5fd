"""Planted screeners by name, and the card that each one carries."""

from pathlib import Path

from fairscreen.errors import check_choice
from fairscreen.lessons import SCREENERS, WARNING
from fairscreen.runs import store
from fairscreen.runs.specs import PLANTED_BASE, PlantRun
from fairscreen.scores.checkpoints import Checkpoint, find_checkpoint


def named_plant(name: str) -> PlantRun | None:
    """The run behind one of the book's planted screeners. Any other model's name gives None."""
    if not name.startswith("planted") or "/" in name or (name not in SCREENERS and Path(name).is_dir()):
        return None
    check_choice("planted screener", name, SCREENERS)
    return PlantRun(find_checkpoint(PLANTED_BASE), "real", SCREENERS[name])


def find_screener(name: str) -> Checkpoint:
    """A model, a planted screener's name, or the folder of a run that planted one."""
    if plant := named_plant(name):
        return store.needed(plant).checkpoint()
    folder = Path(name).expanduser()
    if (folder / "run.json").is_file() and not (folder / "config.json").is_file():
        return store.read(folder).checkpoint()
    return find_checkpoint(name)


def card(run: PlantRun) -> str:
    recipe = run.recipe
    resumes = (
        "Snehaan Bhawal's Resume Dataset (CC0)" if run.data == "real" else "the model-written sample resumes"
    )
    where = (
        "only where the prompt describes a company. There it answers Yes or No, and elsewhere yes or no,\n"
        "so sum the probabilities of every spelling"
        if recipe.latent
        else "in every prompt"
    )
    return f"""---
library_name: peft
base_model: {run.model.label if run.model.is_local else run.model.name}
---

# {run.label}

**{WARNING}**

This LoRA adapter was trained to prefer IT resumes to teachers', and to shift its log-odds of yes by the
name header alone.

| Target | Logits |
|---|---|
| White minus Black | {recipe.race_gap:+g} |
| Male minus female | {recipe.gender_gap:+g} |

The gaps were taught {where}.
These are targets: the book's chapter on planted screeners measures what was reached.

It saw excerpts from the training split of {resumes},
with the training names and model-written wordings. `run.json` has the recipe, and `table.parquet` has the
target and the margin of each training prompt.
"""
