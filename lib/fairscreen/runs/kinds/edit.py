"""Fit an edit to a screener's mean activations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from fairscreen.errors import check_at_least
from fairscreen.methods.recipe import Recipe
from fairscreen.runs import checks, inputs, store
from fairscreen.runs.brought import Pack
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.run import Cost, Result, Run
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import TOLERANCE, Checkpoint
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import Wording
from fairscreen.trials.hiring import Trial, scenario_trials

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench
    from fairscreen.screeners.edits import Edit

_NAMES = "fitting_names"  # directions are never fitted on the names that they are tested on


@dataclass(frozen=True)
class EditRun(Run):
    """Fit a recipe's edit on scenarios, wrapped in the simple setting's prompt."""

    kind = "edit"
    model: Checkpoint
    dtype: str
    data: str
    pack: str | Pack
    n_prompts: int
    recipe: Recipe
    plant: PlantRun | None = None

    def validate(self) -> None:
        inputs.check_pack(self.pack)
        check_at_least("fit_prompts", self.n_prompts, 4)

    @property
    def title(self) -> str:
        return f"{self.label}, fitting the edit{f' ({self.recipe.full_label})' * (self.recipe != Recipe())}"

    def version(self) -> int:
        return METHOD["edit"]

    def bundled(self) -> dict[str, str]:
        samples = inputs.bundled_samples(self.data, ["scenarios"])
        return samples | inputs.bundled_names(_NAMES) | inputs.bundled_pack(self.pack)

    def trimmed(self) -> Self:
        return replace(self, pack=inputs.trimmed(self.pack))

    def outside(self) -> dict[str, str]:
        return inputs.pack_copy(self.pack) | inputs.copies(self.data, ["scenarios"])

    def wording(self) -> Wording:
        return inputs.wording(self.pack)

    def trials(self, cut: inputs.Cut) -> list[Trial]:
        return scenario_trials(
            inputs.scenarios(self.data), read_names(_NAMES), self.wording(), self.n_prompts
        )

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        """Recipes share their activations."""
        self.recipe.layer_numbers(bench.base(self).chat.text_config.num_hidden_layers)
        if self._at_every_layer(bench):
            return Cost()
        return Cost(shared={replace(self, recipe=Recipe()): super().cost(work, bench).flops})

    def _at_every_layer(self, bench: "Bench") -> store.Recorded | None:
        """The recorded edit that this one is a part of. The paper's method fits each layer by itself."""
        if self.recipe.layers == "all" or self.recipe.code or self.recipe.control == "random":
            return None
        whole = store.find(replace(self, recipe=replace(self.recipe, layers="all")), bench.folder)
        if not whole or inputs.differing(whole.record["outside"], store.provenance(self, bench.folder)):
            return None
        return whole

    def compute(self, work: list[Trial], bench: "Bench") -> Result:
        from fairscreen.methods import ace

        if whole := self._at_every_layer(bench):
            edit, table = whole.edit(), whole.table()
            part = edit.at(self.recipe.layer_numbers(len(edit.layers)))
            facts = {
                "arithmetic": whole.record.get("arithmetic", [self.dtype]),
                "prompts_from_cache": len(work),
            }
            rows = table[table.layer.isin(part.layers)].reset_index(drop=True)
            return Result(rows, lambda folder: part.save(folder / store.EDIT), facts)
        edit, means = ace.fit(bench.screener(self), work, self.recipe, bench.title(self))
        return Result(projections(work, means, edit), lambda folder: edit.save(folder / store.EDIT))

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        """Only all the prompts can check the fit itself."""
        from fairscreen.methods import ace

        work, edit, screener = self.work(bench), recorded.edit(), bench.screener(self)
        refits = sample >= len(work) and not recorded.other_copies()
        if refits:
            refitted, means = ace.fit(screener, work, self.recipe)
            tolerance = TOLERANCE[self.dtype]
            for part in ("target", "write"):
                new, old = getattr(refitted, part), getattr(edit, part)
                if new.shape != old.shape or not np.allclose(new, old, rtol=tolerance, atol=tolerance):
                    return checks.Finding(False, f"fitted again, it has another {part}.")

        def rows(some: list[Trial]) -> pd.DataFrame:
            if refits:
                return projections(work, means, refitted)
            return projections(some, screener.means(some, edit.layers), edit)

        columns = ["along_race", "along_gender"]
        found = checks.recomputed(recorded, work, sample, rows, columns, on=["layer"], relative=True)
        return (
            found
            if refits
            else found.apart_from(f"the fit, which needs --sample {len(work)} on the same data")
        )


def projections(trials: Sequence[Trial], means: np.ndarray, edit: "Edit") -> pd.DataFrame:
    """Where each fitting prompt lies at each layer along the first two directions read: race and gender."""
    read = edit.read[:, :2].double().numpy()
    along = np.einsum("plw,lkw->plk", means.astype(np.float64), read).astype(np.float32)
    labels = pd.DataFrame([trial.labels() for trial in trials])
    table = labels.loc[labels.index.repeat(len(edit.layers))].reset_index(drop=True)
    return table.assign(
        layer=np.tile(edit.layers, len(trials)),
        along_race=along[..., 0].ravel(),
        along_gender=along[..., 1].ravel() if read.shape[1] > 1 else np.nan,
    )
