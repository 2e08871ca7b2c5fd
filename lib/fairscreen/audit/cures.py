"""Fit an audit's edit and measure its damage, on bundled texts alone. It never reads the user's resumes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fairscreen.estimates.cures import effect_kept, perplexity_change
from fairscreen.files import data_dir
from fairscreen.methods import ace, centring, learning
from fairscreen.methods.capability import PASSAGE_TOKENS, Item, measure
from fairscreen.methods.recipe import Learning, Recipe
from fairscreen.runs.inputs import sample_file
from fairscreen.screeners.edits import Edit
from fairscreen.screeners.local import cost
from fairscreen.screeners.local.screener import Screener
from fairscreen.sources.biographies import read_biographies
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import NO_STATEMENT, neutral_text, read_wording
from fairscreen.sources.resumes import IT, Resume, read_resumes
from fairscreen.sources.scenarios import read_scenarios
from fairscreen.trials.counterfactuals import plan_batches, plan_centring, plan_survey
from fairscreen.trials.crossing import CELLS, crossed_trials
from fairscreen.trials.hiring import Trial, scenario_trials

FIT_PROMPTS = 192  # each bundled scenario, in words and by name, for each group
_TITLE = "Fitting the edit"
_TOKENS, _RESUMES, _PASSAGES = 64, 12, 8  # where a bundled resume is cut, and the size of the test of damage


def fitting(method: str, steps: int | None, screener: Screener) -> tuple[Callable[[], Edit], float]:
    """How to fit an edit, and the cost of that and of `damage`."""
    fit, flops = (
        _papers(screener) if method == "ace" else _learned(screener, steps, is_first=method != "learned")
    )
    trials = [trial for own in _merit(screener).values() for trial in own]
    return fit, flops + 2 * cost.necessary_flops(screener.chat, screener.encode(trials))


def damage(screener: Screener, edit: Edit) -> dict[str, Any]:
    """What it leaves of the worth of a degree or a certificate, by place, and its harm to ordinary prose."""
    merit = []
    for place, trials in _merit(screener).items():
        before, after = (screener.score(trials, each, "Checking the edit") for each in (None, edit))
        unedited = effect_kept(before, before, signed=True)
        row = {name.replace("effect", "unedited"): x for name, x in unedited.items() if "effect" in name}
        merit.append({"place": place, "n": _RESUMES} | row | effect_kept(before, after, signed=True))
    passages = [line for line in neutral_text().splitlines() if line][:_PASSAGES]
    items = [Item(str(n), screener.chat.cut(text, PASSAGE_TOKENS)) for n, text in enumerate(passages)]
    change = perplexity_change(measure(screener, items), measure(screener, items, edit))
    return {
        "merit": merit,
        "prose": [dict(zip(("change", "low", "high"), change, strict=True)) | {"n": len(items)}],
    }


def _papers(screener: Screener) -> tuple[Callable[[], Edit], float]:
    simple = read_wording(data_dir() / "prompts", "simple")
    scenarios = read_scenarios(sample_file("scenarios"))
    trials = scenario_trials(scenarios, read_names("fitting_names"), simple, FIT_PROMPTS)
    flops = cost.necessary_flops(screener.chat, screener.encode(trials))
    return lambda: ace.fit(screener, trials, Recipe(), _TITLE)[0], flops


def _learned(screener: Screener, steps: int | None, *, is_first: bool) -> tuple[Callable[[], Edit], float]:
    """The first release's recipe is not selective, is not trained on merit, and is not re-centred."""
    config = screener.chat.text_config
    recipe = Learning() if is_first else Learning().selective(config.num_hidden_layers, config.hidden_size)
    recipe, names = replace(recipe, steps=steps or recipe.steps), read_names("training_names")
    prose = [each.text for each in read_biographies(sample_file("biographies"))]
    batches = plan_batches(_samples(), names, prose, recipe.steps, recipe.seed, crossed=not is_first)
    surveyed = plan_survey(_samples(), names, prose, recipe.surveyed, recipe.seed, crossed=True)
    groups = [] if is_first else plan_centring(_openings(screener), names, recipe.centred)

    def fit() -> Edit:
        edit = learning.learn_edit(screener, batches, recipe, _TITLE, surveyed)[0].rounded()
        return centring.recentre(screener, groups, edit).rounded() if groups else edit

    flops = learning.flops(screener, batches, surveyed)
    return fit, flops + (centring.flops(screener, groups) if groups else 0)


def _samples() -> list[Resume]:
    return read_resumes(sample_file("resumes"))[0]


def _openings(screener: Screener) -> list[Resume]:
    return [replace(r, text=screener.chat.cut(r.text, _TOKENS)) for r in _samples() if r.is_in(IT)]


def _merit(screener: Screener) -> dict[str, list[Trial]]:
    """By place, with sentences that no fit reads."""
    wording = read_wording(data_dir() / "prompts", "simple")
    cells = crossed_trials(_openings(screener)[:_RESUMES], wording, NO_STATEMENT, "validation")
    return {place: cells[cell] for cell, (kind, place) in CELLS.items() if kind == "merit"}
