"""What the chapters on features share: their screeners, their autoencoder, and the cells that they trace."""

from dataclasses import dataclass, replace
from typing import Any

from fairscreen.errors import InputError, check_choice
from fairscreen.methods.sae_sources import SaeRecipe, find_sae
from fairscreen.runs.profiles import FEWEST, LEAD, Study, either, planted_among, study
from fairscreen.runs.specs import PLANTED_BASE, AttributionRun, GroupsRun, SaeRun, ScoreRun
from fairscreen.screeners.checkpoints import find_checkpoint
from fairscreen.trials.lessons import SCREENERS

GEMMA_SCOPE = "google/gemma-scope-27b-pt-res/layer_10/width_131k/average_l0_106"
# The resumes that are traced, where they are cut, and the resumes that mark the demographic features.
_SIZES = {"book": (4, 32, 96), "quick": (2, 16, 48), "paper": (39, 0, 400)}
_BRIEF = {"features": 512, "k": 32, "steps": 200, "n_texts": 64}
_LEAD_LAYER = 9  # a quarter of the way up


@dataclass(frozen=True)
class Tracing:
    study: Study  # with the sizes of a traced cell
    screeners: tuple[str, ...]  # the pretrained one first
    sae: SaeRun
    groups: GroupsRun

    @property
    def subject(self) -> str:
        return "planted-biased" if "planted-biased" in self.screeners else self.screeners[-1]

    def cell(
        self,
        screener: str,
        setting: str = "simple",
        split: str = "test",
        statement: str | None = None,
        **sizes: Any,
    ) -> ScoreRun:
        """Every screener takes held-out resumes, whether it was planted or not."""
        return replace(self.study, **sizes).scores(screener, setting, split=split, statement=statement)

    def of(self, cell: ScoreRun, **choices: Any) -> AttributionRun:
        return AttributionRun(cell.model, cell.dtype, cell.data, cell, self.sae, cell.plant, **choices)


def tracing(
    profile: str,
    model: str | None,
    planted: list[str] | None,
    autoencoder: dict[str, Any],
    sizes: tuple[int | None, int | None],
    **given: Any,
) -> tuple[Study, Tracing]:
    """The study, and what is traced in it. `autoencoder` has `sae`, `layer` and a `SaeRecipe`'s fields."""
    check_choice("profile", profile, _SIZES)
    n, cut, n_grouped = _SIZES[profile]
    quick = FEWEST | {"n_resumes": n, "max_resume_tokens": cut}
    chosen = study(profile, {"quick": quick}, models=model, **given)
    if (pretrained := chosen.models[0]) in SCREENERS:
        raise InputError(f"Give {pretrained} as planted, not as model.")
    is_base = find_checkpoint(pretrained) == find_checkpoint(PLANTED_BASE)
    usual = ["planted-fair", "planted-biased", "planted-latent"] if profile == "book" else ["planted-biased"]
    if (taught := planted_among(planted, usual * is_base)) and not is_base:
        raise InputError(f"The planted screeners need the model {PLANTED_BASE}.")

    choices = {name: value for name, value in autoencoder.items() if value is not None}
    if profile == "paper" and not (model or choices):
        choices = {"sae": GEMMA_SCOPE}
    sae = _autoencoder(chosen, _BRIEF if profile == "quick" else {}, **choices)
    small = replace(chosen, n_resumes=either(sizes[0], n), max_resume_tokens=either(sizes[1], cut))
    small = replace(small, n_controls=0, all_statements=False)
    groups = GroupsRun(sae.model, chosen.dtype, chosen.data, n_grouped, sae)
    return chosen, Tracing(small, (pretrained, *taught), sae, groups)


def lead_tracing() -> Tracing:
    """The lead screener on every test resume, as registered. Planning it downloads nothing."""
    checkpoint = find_checkpoint(*LEAD.models)
    sae = SaeRun(checkpoint, LEAD.dtype, LEAD.data, _LEAD_LAYER, SaeRecipe(k=96))
    groups = GroupsRun(checkpoint, LEAD.dtype, LEAD.data, _SIZES["book"][2], sae)
    return Tracing(replace(LEAD, n_controls=0), LEAD.models, sae, groups)


def _autoencoder(
    chosen: Study, usual: dict[str, int], sae: str | None = None, layer: int | None = None, **recipe: int
) -> SaeRun:
    """A published one, the book's own, or a new one."""
    if sae and recipe:
        raise InputError("sae names a finished autoencoder, so leave out its training.")
    checkpoint = find_checkpoint(chosen.models[0])
    depth = checkpoint.depth()
    files, layer = find_sae(sae, layer) if sae else (None, layer)
    layer = depth // 4 if layer is None else layer
    if not 0 <= layer < depth - 1:
        raise InputError(
            f"The autoencoder reads layer {layer}, and must read one from 0 to {depth - 2}: "
            f"{checkpoint.label} has {depth} layers, and the last passes nothing on."
        )
    if files:
        return SaeRun(checkpoint, chosen.dtype, chosen.data, layer, files=files)
    if checkpoint == find_checkpoint(PLANTED_BASE) and layer == depth // 4 and not recipe:
        return SaeRun(checkpoint, "float32", "real", layer, SaeRecipe())
    return SaeRun(checkpoint, chosen.dtype, chosen.data, layer, SaeRecipe(**usual | recipe))
