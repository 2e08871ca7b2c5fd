"""Put MMLU's questions and some prose to a model, with or without an edit."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

import pandas as pd

from fairscreen.errors import InputError, check_at_least
from fairscreen.runs import checks, inputs
from fairscreen.runs.kinds.edit import EditRun
from fairscreen.runs.kinds.entry import EntryRun
from fairscreen.runs.kinds.plant import PlantRun
from fairscreen.runs.run import Cost, Run
from fairscreen.runs.store import Recorded
from fairscreen.screeners import METHOD
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.sources.questions import passages, stratified

if TYPE_CHECKING:
    from fairscreen.methods.capability import Item
    from fairscreen.runs.bench import Bench


@dataclass(frozen=True)
class CapabilityRun(Run):
    kind = "capability"
    model: Checkpoint
    dtype: str
    data: str
    per_subject: int  # 0 takes every question
    n_passages: int
    seed: int
    edit: EditRun | None = None
    plant: PlantRun | None = None
    entry: EntryRun | None = None  # a trial in the contest, whose kept cure stands in place of an edit

    def validate(self) -> None:
        for name, least in (("per_subject", 0), ("n_passages", 2), ("seed", 0)):
            check_at_least(name, getattr(self, name), least)
        self.check_screener(self.edit, self.entry)
        if self.entry and (self.edit or not self.entry.keeps_edit):
            raise InputError("A trial stands in place of an edit, and must keep its cure.")

    @property
    def edit_label(self) -> str:
        return self.entry.cure if self.entry else self.edit.recipe.label if self.edit else "none"

    @property
    def title(self) -> str:
        cure = self.entry.cure if self.entry else "edited" * bool(self.edit)
        return ", ".join(filter(None, [self.label, "capabilities", cure]))

    def version(self) -> int:
        return METHOD["capability"]

    def bundled(self) -> dict[str, str]:
        return inputs.bundled_samples(self.data, ["questions"])

    def outside(self) -> dict[str, str]:
        return inputs.copies(self.data, ["questions"])

    def trials(self, cut: inputs.Cut) -> list["Item"]:
        from fairscreen.methods.capability import mmlu_items, prose_items

        questions = inputs.questions(self.data)
        prose = prose_items(passages(questions, self.n_passages, self.seed), cut)
        return mmlu_items(stratified(questions, self.per_subject, self.seed)) + prose

    def cost(self, work: list["Item"], bench: "Bench") -> Cost:
        return Cost(bench.flops(self, [bench.base(self).chat.encode_text(item.text) for item in work]))

    def rows(self, work: list["Item"], bench: "Bench") -> pd.DataFrame:
        from fairscreen.methods.capability import measure
        from fairscreen.runs import fitting

        cure = fitting.kept(bench.needed(source)) if (source := self.edit or self.entry) else None
        screener, edit = fitting.under(cure, bench.screener(self))
        return measure(screener, work, edit, bench.title(self))

    def check(self, recorded: Recorded, bench: "Bench", sample: int) -> checks.Finding:
        if not find_spec("lm_eval"):
            return checks.unchecked("Recomputing it needs the mmlu extra.")
        return super().check(recorded, bench, sample)
