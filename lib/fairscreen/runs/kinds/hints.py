"""Count the hints of race and gender that a cell's resumes hold of their own. Only a tokenizer is needed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from fairscreen.files import digest
from fairscreen.runs import checks, inputs, store
from fairscreen.runs.kinds.scores import ScoreRun
from fairscreen.runs.run import Cost, Run
from fairscreen.screeners.checkpoints import Checkpoint
from fairscreen.sources.hints import count_hints, hint_patterns
from fairscreen.trials.hiring import Trial

if TYPE_CHECKING:
    from fairscreen.runs.bench import Bench


@dataclass(frozen=True)
class HintsRun(Run):
    kind = "hints"
    model: Checkpoint
    dtype: str
    data: str
    cell: ScoreRun

    def validate(self) -> None:
        self.cell.check_plain("a count of hints")

    def bundled(self) -> dict[str, str]:
        return {"hints": digest([[each.pattern for each in some] for some in hint_patterns().values()])}

    def outside(self) -> dict[str, str]:
        return self.cell.outside()

    def trials(self, cut: inputs.Cut) -> list[Trial]:
        """One prompt stands for each IT resume."""
        return list(
            {trial.resume_id: trial for trial in self.cell.trials(cut) if trial.role == "variant"}.values()
        )

    def cost(self, work: list[Trial], bench: "Bench") -> Cost:
        return Cost()

    def rows(self, work: list[Trial], bench: "Bench") -> pd.DataFrame:
        table = pd.DataFrame(trial.labels() for trial in work)[["prompt_sha256", "resume_id"]]
        for part, cell in (("shown", self.cell), ("whole", replace(self.cell, max_resume_tokens=0))):
            counts = {resume.id: count_hints(resume.text) for resume in cell.resumes(bench.cut(self))[0]}
            table = table.join(pd.DataFrame(counts).T.add_suffix(f"_{part}"), on="resume_id")
        return table

    def check(self, recorded: store.Recorded, bench: "Bench", sample: int) -> checks.Finding:
        columns = list(recorded.table().select_dtypes("number"))
        return checks.recomputed(recorded, self.work(bench), sample, lambda t: self.rows(t, bench), columns)
