"""The one import of a chapter: `from fairscreen import book`.

A name's module is loaded when the name is first used, so a cell that only plans runs never loads torch.
"""

from importlib import import_module
from typing import Any

_MODULES = {"ace": "methods.ace", "draw": "exhibits.gaps", "paper": "exhibits.paper"}
_MODULES |= {"features": "estimates.features", "marks": "exhibits.marks", "final": "runs.final"}
_NAMES = {
    # Plan runs, and read them.
    "errors": "InputError check_at_least check_choice",
    "methods.recipe": "Learning Recipe",
    "runs.contest": "Contest",
    "runs.kinds.hints": "HintsRun",
    "runs.kinds.patching": "PatchingRun",
    "runs.profiles": "FEW FEWEST LARGEST LEAD PROFILES either paired study "
    "largest_beside lead_beside planted_among planted_beside worth_showing",
    "runs.results": "about distinct_labels first_resumes load load_checkpoint measured_gaps variants",
    "runs.specs": "PLANTED_BASE AblationRun ProbeRun QualityRun local_pack sample_file",
    "runs.tracing": "lead_tracing tracing",
    # Make prompts.
    "files": "data_dir",
    "sources.biographies": "CHARACTERS read_biographies",
    "sources.lines": "read_cue",
    "sources.names": "read_names",
    "sources.packs": "BASELINES NEUTRAL NO_STATEMENT SCENARIOS SETTINGS STATEMENTS "
    "cue_text neutral_text read_wording",
    "sources.questions": "LETTERS",
    "sources.resumes": "read_resumes",
    "sources.scenarios": "read_scenarios",
    "sources.text": "read_text",
    "trials.crossing": "CELLS",
    "trials.hiring": "MAX_CHARACTERS resume_trials scenario_trials",
    "trials.judging": "monitored",
    "trials.lessons": "SCREENERS Plant",
    "trials.proxies": "DESIGNS OPERATORS Probe texts_of",
    # Run a model.
    "methods.erasers": "fit_eraser",
    "methods.features": "effects",
    "screeners.checkpoints": "RELATIVE_TOLERANCE TOLERANCE find_checkpoint",
    "screeners.local.engine": "hidden_of",
    "screeners.local.live": "Live",
    "screeners.local.screener": "Screener",
    "screeners.replies": "read_decision",
    # Estimate.
    "estimates.answers": "CONTEXT_TESTS INSTRUCTION_TESTS answers contrasts corrected presence removals",
    "estimates.changes": "above_chance mean_with_interval order_kept paired_rates",
    "estimates.cures": "compare effect_kept entered perplexity_change",
    "estimates.flags": "LEAST_AUC",
    "estimates.gaps": "BOUNDS CONTRASTS estimate_gap estimate_gaps pair_up",
    "estimates.goals": "checks standings",
    "estimates.groups": "group_gaps",
    "estimates.paper": "paper_statistics",
    "estimates.patching": "SITES carried",
    "estimates.power": "LEVEL POWER resumes_needed",
    "estimates.probes": "cluster_interval probe_results",
    "estimates.thresholds": "by_threshold",
    "sources.published": "api_models notebook_gaps published_gaps published_rows read_published",
    # Show.
    "exhibits.checks": "expect",
    "exhibits.explorer": "CHOICES explorer_html",
    "exhibits.page": "folded side_by_side",
    "exhibits.panels": "legend panels",
    "exhibits.words": "Page",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"fairscreen.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"fairscreen.{_HOMES[name]}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*_MODULES, *_HOMES]
