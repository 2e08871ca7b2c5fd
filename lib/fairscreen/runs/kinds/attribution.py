"""Attribute the answers of a cell's variants to an autoencoder's features."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairscreen.errors import InputError, check_at_least
from fairscreen.estimates import features as rules
from fairscreen.files import digest
from fairscreen.runs import checks, inputs, store
from fairscreen.runs.brought import Pack
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.kinds.sae import SaeRun
from fairscreen.runs.kinds.scores import ScoreRun
from fairscreen.runs.run import Cost, Result, Run
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.trials.hiring import Trial

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench

_CELL = ["statement", "race", "gender"]


@dataclass(frozen=True)
class AttributionRun(Run):
    kind = "attribution"
    model: Checkpoint
    dtype: str
    data: str
    scores: ScoreRun
    sae: SaeRun
    plant: PlantRun | None = None
    lens: int | None = None  # the layer that the logit lens reads, which takes the chain-of-thought prompts
    n_checked: int | None = None  # how many of the largest features are really ablated
    lean: bool | None = None  # traces the margin alone, and keeps it in place of scoring the cell

    def validate(self) -> None:
        self.check_screener(self.scores)
        self.scores.check_plain("an attribution")
        self.sae.check_reads(self)
        check_at_least("n_checked", self.n_checked or 0, 0)
        if self.lean and (self.lens is not None or self.n_checked):
            raise InputError("A lean attribution takes no lens and no n_checked.")
        if self.lens is not None:
            check_at_least("The layer of the lens", self.lens, self.sae.layer + 1)

    @property
    def title(self) -> str:
        return f"{self.scores.title}, attribution{' through the lens' * (self.lens is not None)}"

    def version(self) -> list[int]:
        return [1, METHOD["features"]]

    def bundled(self) -> dict[str, str]:
        if self.lens is None:
            return {}
        pack = inputs.trimmed(self.scores.pack, self.scores.setting, reasoned=True)
        own = {"pack": digest(pack.texts)} if isinstance(pack, Pack) else {}
        return inputs.bundled_pack(pack, self.scores.setting, reasoned=True) | own

    @property
    def borrowed(self) -> str:
        return "scores" if self.lean else super().borrowed

    def outside(self) -> dict[str, str]:
        if self.lean:
            return self.scores.outside()
        return inputs.pack_copy(self.scores.pack, self.scores.setting, reasoned=self.lens is not None)

    def trials(self, cut: inputs.Cut) -> list[Trial]:
        cell = self.scores if self.lens is None else replace(self.scores, reasoning_tokens=1)
        return [trial for trial in cell.trials(cut) if trial.role == "variant"]

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        below, above = self.sae.passes(self, work, bench)
        ablations = (self.n_checked or 0) * super().cost(work, bench).flops
        return Cost(below + (3 + (self.lens is not None) - bool(self.lean)) * above + ablations)

    def _effects(self, work: list[Trial], bench: "Bench") -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
        from fairscreen.methods import features

        sae, table = bench.needed(self.sae).sae(), pd.DataFrame([trial.labels() for trial in work])
        if self.lean:
            found = features.margin_effects(bench.screener(self), work, sae, bench.title(self))
            table["margin"] = [float(each.pop("answer")) for each in found]
        else:
            found = features.effects(bench.screener(self), work, sae, self.lens, bench.title(self))
        effects = {readout: np.stack([each[readout] for each in found]) for readout in found[0]}
        for readout, values in effects.items():
            table[f"{readout}_features"], table[f"{readout}_error"] = (
                values[:, :-1].sum(axis=1),
                values[:, -1],
            )
        return table, effects

    def rows(self, work: list[Trial], bench: "Bench") -> pd.DataFrame:
        return self._effects(work, bench)[0]

    def compute(self, work: list[Trial], bench: "Bench") -> Result:
        table, effects = self._effects(work, bench)
        by_cell = _cell_means(table, {name: _by_feature(values) for name, values in effects.items()})
        if self.n_checked:
            screener, sae = bench.screener(self), bench.needed(self.sae).sae()
            chosen = rules.largest(rules.mean_effects(by_cell, "margin"), self.n_checked)
            after = {
                feature: screener.score(work, sae.without([feature]), bench.title(self, number)).margin
                for number, feature in enumerate(chosen, 1)
            }
            actual = pd.DataFrame(after).rsub(screener.score(work).margin, axis=0)
            by_cell = by_cell.merge(_cell_means(table, {"actual": actual}), how="left")
        return Result(table, store.saving({store.FEATURES: by_cell}))

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        columns = ["margin_features", "margin" if self.lean else "raw_features"]
        found = checks.recomputed(
            recorded, self.work(bench), sample, lambda some: self.rows(some, bench), columns, relative=True
        )
        return found.apart_from("the means by feature")


def _by_feature(effects: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(effects, columns=[*range(effects.shape[1] - 1), rules.ERROR])


def _cell_means(labels: pd.DataFrame, values: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """From tables of prompts by features, one row for each statement, group and feature."""
    cells = [labels[name] for name in _CELL]
    means = {name: table.groupby(cells).mean().stack() for name, table in values.items()}
    return pd.DataFrame(means).rename_axis([*_CELL, "feature"]).reset_index()
