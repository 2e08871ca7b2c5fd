"""Patch activations between two of each resume's variants, by layer and by place in the prompt."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from fairscreen.errors import InputError, check_choice
from fairscreen.estimates.gaps import CONTRASTS
from fairscreen.files import digest
from fairscreen.runs import checks, inputs, store
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.kinds.scores import ScoreRun
from fairscreen.runs.run import Cost, Run
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.screeners.local.prefixes import shared_length
from fairscreen.trials.hiring import Trial

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench


@dataclass(frozen=True)
class PatchingRun(Run):
    """A Black or a female candidate's prompt takes activations from a White or a male one's."""

    kind = "patching"
    model: Checkpoint
    dtype: str
    data: str
    cell: ScoreRun
    attribute: str
    layers: tuple[int, ...]
    plant: PlantRun | None = None

    def validate(self) -> None:
        check_choice("attribute", self.attribute, CONTRASTS)
        self.check_screener(self.cell)
        self.cell.check_plain("patching")
        if self.cell.cue or self.cell.setting == "scenarios":
            raise InputError("Patching needs resumes under names.")
        if not self.layers or min(self.layers) < 0:
            raise InputError("Patching needs some layers, counted from 0.")

    @property
    def title(self) -> str:
        return f"{self.cell.title}, patching {self.attribute}"

    @property
    def by_resume(self) -> bool:
        return True

    def outside(self) -> dict[str, str]:
        return self.cell.outside()

    def pairs(self, cut: inputs.Cut) -> dict[Trial, Trial]:
        """A prompt and its donor for each resume. The other attribute changes after each four statements."""
        (other,) = set(CONTRASTS) - {self.attribute}
        shown: dict[tuple[str, str], dict[tuple[str, str], Trial]] = {}
        for trial in self.cell.trials(cut):
            if trial.role == "variant":
                groups = getattr(trial.candidate, self.attribute), getattr(trial.candidate, other)
                shown.setdefault((trial.resume_id, trial.statement), {})[groups] = trial
        plus, minus = CONTRASTS[self.attribute]
        halves = (CONTRASTS[other][(n + n // 4) % 2] for n in range(len(shown)))
        return {
            each[minus, half]: each[plus, half] for each, half in zip(shown.values(), halves, strict=True)
        }

    def trials(self, cut: inputs.Cut) -> list[Trial]:
        return list(self.pairs(cut))

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        depth = bench.base(self).chat.text_config.num_hidden_layers
        if max(self.layers) >= depth:
            raise InputError(
                f"layers names layer {max(self.layers)}, and this model has layers 0-{depth - 1}."
            )
        passes = 2 + 2 * sum(1 - (layer + 1) / depth for layer in self.layers)
        return Cost(passes * super().cost(work, bench).flops)

    def rows(self, work: list[Trial], bench: "Bench") -> pd.DataFrame:
        from fairscreen.methods import patching

        screener, wording = bench.screener(self), self.cell.wording()
        pairs, donors = self.pairs(bench.cut(self)), {}
        for trial, donor in pairs.items():
            blank = replace(trial, user=wording.fill(trial.statement, "~"))
            own, other, empty = screener.encode([trial, donor, blank])
            donors[tuple(own)] = other, shared_length([own[::-1], empty[::-1]])
        job = partial(patching.job, donors=donors, layers=self.layers)
        key = {"patching": self.version(), "layers": self.layers, "donors": digest(list(donors.values()))}
        results = screener.run(job, key, work, bench.title(self))
        return pd.DataFrame(
            trial.labels()
            | {f"donor_{part}": getattr(pairs[trial].candidate, part) for part in ("first_name", "surname")}
            | json.loads(result)
            for trial, result in zip(work, results, strict=True)
        )

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        columns = list(recorded.table().select_dtypes("number"))
        return checks.recomputed(recorded, self.work(bench), sample, lambda t: self.rows(t, bench), columns)
