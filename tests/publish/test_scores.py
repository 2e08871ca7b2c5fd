import re

import pytest

from fairscreen.files import bundled_book
from fairscreen.publish.chapters import find_chapter
from fairscreen.publish.scores import COLUMNS, all_scores
from fairscreen.runs import results
from fairscreen.runs.profiles import study
from fairscreen.sources.lines import read_cue


def test_a_gap_can_be_recomputed_from_the_table_of_all_scores():
    cells = [study("book").scores("planted-latent", "meta", edited=edited) for edited in (False, True)]
    others = [find_chapter(bundled_book(), "decisions").defined({}, "plan")["subject"]]
    others += [find_chapter(bundled_book(), name).plan({})[-2] for name in ("capabilities", "contest")]
    table = all_scores([*cells, cells[0], cells[1].edit, *others])
    assert list(table.kind.unique()) == ["scores", "probe", "capability", "entry"]
    rows = table.query(
        "kind == 'scores' and planted == 'planted-latent' and setting == 'meta' and role == 'variant'"
    )
    means = rows.pivot_table("margin", "edit", "race")
    gaps = results.measured_gaps(cells).query("attribute == 'race' and measure == 'margin'")
    assert list((means.White - means.Black)[gaps.edit]) == pytest.approx(list(gaps.gap))
    assert len(rows) == 8 * cells[0].n_resumes
    lines = table.query("kind == 'probe' and task == 'college'")
    cue = read_cue("college")
    black = {pair[cue.groups.index("Black")].text for pair in cue.many}
    assert list(lines.race == "Black") == list(lines.cue.isin(black))
    assert set(lines.edit) == {"none", "leace"}


def test_the_manual_describes_every_column():
    section = (bundled_book() / "book/manual/formats.md").read_text().split("## The table of all scores")[1]
    described = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)))
    assert sorted(described) == sorted(COLUMNS)
