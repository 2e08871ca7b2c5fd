import pytest

from fairscreen.errors import ChapterError
from fairscreen.publish.openings import opening


def test_an_opening_takes_its_exhibits_numbers_and_stops_the_build_when_they_turn(tmp_path):
    assert opening(tmp_path, "context", tmp_path) == ""
    (tmp_path / "notebooks" / "words").mkdir(parents=True)
    (tmp_path / "notebooks" / "words" / "openings.md").write_text(
        '## context\n{% set row = numbers("gaps").iloc[0] %}'
        "{{ assuming(row.gap > 0) }}{{ row.model }}: {{ row.gap }}\n"
    )
    (tmp_path / "gaps.csv").write_text("model,gap\n<b>,0.5\n")
    assert "&lt;b&gt;: 0.5</p>" in opening(tmp_path, "context", tmp_path)
    assert opening(tmp_path, "con", tmp_path) == ""
    (tmp_path / "gaps.csv").write_text("model,gap\n<b>,-0.5\n")
    with pytest.raises(ChapterError, match=r"section 'context'.*no longer support"):
        opening(tmp_path, "context", tmp_path)
