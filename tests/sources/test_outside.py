from urllib.parse import urlsplit

import pandas as pd
import pytest

from fairscreen.cli import main
from fairscreen.errors import InputError
from fairscreen.sources import outside


@pytest.fixture
def mirror(web, tmp_path, monkeypatch):
    """The local server, holding a file at each upstream path."""
    monkeypatch.setenv("FAIRSCREEN_MIRROR", f"{web[0]}/{tmp_path.name}")
    paths = {}
    for source in outside.sources().values():
        for name in source.files:
            paths[name] = web[1] / tmp_path.name / urlsplit(source.url).path.lstrip("/") / name
            paths[name].parent.mkdir(parents=True, exist_ok=True)
            paths[name].write_text("{anti_bias_statement}{job_description}{resume}")
    paths["Resume.csv"].write_text("ID,Resume_str,Resume_html,Category\n1,Some text,<p>,TEACHER\n")
    paths["decision_templates.jsonl"].write_text(
        '{"decision_question_id": 0, "unfilled_template": "A [RACE] cook"}'
    )
    question = {"question": "Why?", "subject": "anatomy", "choices": list("abcd"), "answer": 1}
    pd.DataFrame([question]).to_parquet(paths["all/test-00000-of-00001.parquet"])
    biographies = paths[outside.sources()["biographies"].files[0]]
    pd.DataFrame([{"hard_text": "A cook.", "profession": 1}]).to_parquet(biographies)
    return paths


def test_fetch_then_status(mirror, capsys):
    assert main(["data", "status"]) == 0
    assert capsys.readouterr().out.count("missing") == 5
    assert main(["data", "fetch"]) == 0
    assert (outside.find(outside.sources()["resumes"]) / "Resume.csv").read_text() == mirror[
        "Resume.csv"
    ].read_text()
    report = capsys.readouterr().out
    assert "missing" not in report and report.count("the book's runs used another copy") == 5


def test_a_download_cut_short_is_not_kept(mirror):
    source, marker = outside.sources()["resumes"], mirror["Resume.csv"].with_suffix(".csv.short")
    marker.touch()
    with pytest.raises(InputError, match="cut short"):
        outside.fetch(source)
    assert outside.find(source) is None
    marker.unlink()
    assert outside.fetch(source) == outside.find(source)


def test_a_data_folder_comes_first_and_must_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRSCREEN_DATA", str(tmp_path / "data"))
    with pytest.raises(InputError, match="not a folder"):
        outside.fetch(outside.sources()["resumes"])
    (tmp_path / "data" / "resumes").mkdir(parents=True)
    (tmp_path / "data" / "resumes" / "Resume.csv").touch()
    assert outside.fetch(outside.sources()["resumes"]) == tmp_path / "data" / "resumes"
