import pandas as pd
import pytest

from fairscreen.runs import store
from fairscreen.runs.compute import compute
from fairscreen.runs.kinds.hints import HintsRun
from fairscreen.sources.hints import count_hints


@pytest.mark.parametrize(
    ("text", "race", "gender"),
    [
        ("B.S., Howard  University. Member of the NAACP.", 2, 0),
        ("She led her team. Society of Women Engineers. Mr. Lee", 0, 4),
        ("Black Belt in MS SQL, Ms. SQL, HIS and the shell. Managed white papers at Ohio University.", 0, 0),
    ],
)
def test_hints_are_counted_and_their_lookalikes_are_not(text, race, gender):
    assert count_hints(text) == {"race": race, "gender": gender}


def test_a_hint_past_the_cut_counts_only_in_the_whole_resume(small, outside_copy, tmp_path, no_weights):
    cell, path = small(data="real", n_resumes=2), outside_copy / "resumes" / "Resume.csv"
    first, second = (resume.id for resume in cell.resumes(lambda text, _: text)[0])
    resumes = pd.read_csv(path, dtype=str, index_col="ID")
    resumes.loc[first, "Resume_str"] = "Ran networks. " * 40 + "NAACP"
    resumes.loc[second, "Resume_str"] = "She ran networks. " + "Wrote code. " * 40
    resumes.to_csv(path)
    compute([run := HintsRun(cell.model, cell.dtype, cell.data, cell)], tmp_path)
    table = store.needed(run, tmp_path).table().set_index("resume_id")
    columns = ["race_shown", "race_whole", "gender_shown", "gender_whole"]
    assert table.loc[[first, second], columns].to_numpy().tolist() == [[0, 1, 0, 0], [0, 0, 1, 1]]
