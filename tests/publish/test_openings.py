import pytest

from fairscreen.errors import ChapterError
from fairscreen.publish.openings import open_pages, opening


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


def test_a_page_in_the_contents_opens_with_its_section_and_needs_its_exhibit(tmp_path):
    for folder in ("notebooks/words", "book", "exhibits"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "notebooks/words/openings.md").write_text(
        '## discussion\n{{ numbers("gaps").gap[0] }}\n## dropped\n{{ assuming(false) }}\n'
    )
    (tmp_path / "_toc.yml").write_text("root: book/discussion\n")
    for name in ("discussion", "dropped"):
        (tmp_path / "book" / f"{name}.md").write_text("# Title\n\nText.\n")
    with pytest.raises(ChapterError, match=r"section 'discussion'.*gaps\.csv"):
        open_pages(tmp_path, tmp_path)
    (tmp_path / "exhibits/gaps.csv").write_text("gap\n0.5\n")
    open_pages(tmp_path, tmp_path)
    title, answer, text = (tmp_path / "book/discussion.md").read_text().split("\n\n")
    assert (title, text) == ("# Title", "Text.\n") and answer.endswith("0.5</p>")
