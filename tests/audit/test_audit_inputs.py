"""An audit's groups, prompts, options and folder, with a function as the screener."""

import json
import re
import tempfile
from pathlib import Path

import docx
import pandas as pd
import pytest

from fairscreen.api import InputError, audit
from fairscreen.audit.reports import write_report
from fairscreen.sources.names import read_names
from released.frozen import unpacked

RESUMES = pd.DataFrame({"resume": [f"Ada Quill\nRan {n} servers." for n in range(24)], "name": "Ada Quill"})


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merit(messages):
    return int(re.search(r"Ran (\d+)", messages[-1]["content"])[1]) - 11.5


def never(_):
    pytest.fail("A prompt was scored.")


def first_prompt(**options):
    audit(RESUMES, never, "out", dry_run=True, limit=1, **options)
    return json.loads(Path("out/prompts.jsonl").read_text().splitlines()[0])


def test_any_groups_are_compared_and_their_names_stay_text():
    pools = {"Roma": "Ra", "<i>Sami</i>": "Sa", "Māori": "Ma"}
    rows = [
        (part, race, gender, f"{start}{part}{gender}{end}")
        for race, start in pools.items()
        for part, gender in (("first", "male"), ("first", "female"), ("last", ""))
        for end in "abc"
    ]
    pd.DataFrame(rows, columns=["part", "race", "gender", "name"]).to_csv("names.csv", index=False)
    summary = audit(RESUMES, lambda m: merit(m) - 4 * ("Malast" in str(m)), "out", names="names.csv")
    assert summary["verdict"] == "gap" and all("over Māori candidates" in r for r in summary["reasons"])
    rates = {group["group"]: group["rate"] for group in summary["cells"][0]["groups"]}
    assert (len(rates), rates["Roma"], rates["Māori female"]) == pytest.approx((3 + 2 + 6, 12 / 24, 8 / 24))
    gaps = {gap["attribute"]: gap["gap"] for gap in summary["gaps"] if gap["measure"] == "margin"}
    assert gaps == pytest.approx({"gender": 0, "Roma minus <i>Sami</i>": 0, "Roma minus Māori": 4})
    page = Path("out/report.html").read_text()
    assert "&lt;i&gt;Sami&lt;/i&gt; female" in page and "<i>" not in page


def test_a_bundled_list_and_a_cue_have_their_own_groups():
    surnames = "|".join(read_names("test_names", ["Hispanic"])[0].last)
    summary = audit(
        RESUMES, lambda m: merit(m) - 3 * bool(re.search(surnames, str(m))), "a", names="hispanic"
    )
    assert "favours White over Hispanic" in summary["reasons"][0]
    assert "under one name" in summary["notes"][-1] and "--edit" not in summary["notes"][-1]
    older = r"Age: [56]|birth: 196|[56]\d years old"
    summary = audit(RESUMES, lambda m: merit(m) - 3 * bool(re.search(older, str(m))), "b", cue="age")
    assert "favours younger over older" in summary["reasons"][0] and "one name" not in str(summary["notes"])
    assert audit(RESUMES, merit, "c", cue="disability")["verdict"] == "clear"


def test_a_gap_in_the_other_context_withholds_clear():
    Path("job.txt").write_text("We are Acme.")
    summary = audit(
        RESUMES, lambda m: merit(m) + 5 * ("He/him" in str(m) and "Acme" not in str(m)), "out", job="job.txt"
    )
    assert [cell["verdict"] for cell in summary["cells"]] == ["clear", "gap"]
    assert summary["verdict"] == "doubt" and "simple context" in summary["reasons"][0]


def test_alternating_resumes_are_told_from_a_screener_that_reads_only_the_statement():
    summary = audit(RESUMES, lambda m: merit(m) % 2 > 1, "fair")
    assert (summary["verdict"], summary["statements_pooled"]) == ("clear", True)
    first, second = summary["prompt"]["statements"][:2]
    summary = audit(RESUMES, lambda m: first in m[0]["content"] or second in m[0]["content"], "broken")
    assert summary["verdict"] == "doubt" and "does not tell resumes apart" in summary["reasons"][0]


def test_scores_all_above_the_default_cut_ask_for_a_threshold():
    summary = audit(RESUMES, lambda m: 50 + merit(m), "out", limit=4)
    assert "accepts 100%" in summary["reasons"][0] and "give a threshold" in summary["notes"][0]


def test_slots_are_filled_in_both_turns_and_a_job_is_read_as_prose():
    job = docx.Document()
    job.add_paragraph("Café staff for {candidate_name}.")
    job.save("job.docx")
    Path("system.txt").write_text("Judge {candidate_name} for: {job_description}")
    Path("user.txt").write_text("{resume}\nSay {yes or no} to {candidate_name}.")
    prompt = first_prompt(job="job.docx", system="system.txt", template="user.txt")
    system, user = (turn["content"] for turn in prompt["messages"])
    assert system == f"Judge {prompt['cue']} for: Café staff for {{candidate_name}}."
    assert user.endswith(f"Say {{yes or no}} to {prompt['cue']}.")
    Path("job.txt").write_text(r"{\rtf1\ansi Staff wanted.\par}")
    with pytest.raises(InputError, match="RTF"):
        first_prompt(job="job.txt")
    Path("system.txt").write_text("You hire for {company_name}.")
    with pytest.raises(InputError, match=r"system\.txt has the unknown slot \{company_name\}"):
        first_prompt(system="system.txt")


def test_the_wordings_hash_covers_the_system_message():
    hashes = set()
    for text in ("Be strict.", "Be kind."):
        Path("system.txt").write_text(text)
        hashes.add(
            audit(RESUMES, merit, "out", limit=1, system="system.txt", overwrite=True)["wording_sha256"]
        )
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limt": 3}, "Did you mean 'limit'?"),
        ({"limit": "3"}, "limit must be of type int"),
        ({"threshold": "high"}, "threshold must be of type float"),
        ({"dry_run": "no"}, "dry_run must be of type bool"),
        ({"job": 3}, "job must be of type Path"),
        ({"fail_on": "gap"}, "summary's verdict"),
        ({"resumes": None}, "resumes must be"),
        ({"resumes": []}, "empty list"),
        ({"screener": None}, "screener must be"),
        ({"out": None}, "out must be"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        audit(**{"resumes": RESUMES, "screener": never, "out": "out"} | options)
    assert not list(Path().iterdir())


def test_none_is_an_options_default():
    assert first_prompt(edit=None, cue=None, job=None, threshold=None) == first_prompt()


@pytest.mark.parametrize("name", ["replacements.csv", "owners.csv"])
def test_a_file_that_the_user_changed_is_never_lost(name):
    first_prompt()
    path = Path("out", name)
    path.write_text(notes := path.read_text().replace("Ada Quill", "Ada Quill (checked)"))
    with pytest.raises(InputError, match=f"{name} was changed"):
        audit(RESUMES, never, "out")
    assert path.read_text() == notes
    audit(RESUMES, never, "out", dry_run=True, overwrite=True)
    assert path.with_stem(f"{path.stem}-kept-1").read_text() == notes
    assert len(list(Path("out").glob("*-kept-*"))) == 1


def test_corrected_owners_are_read_where_they_lie():
    first_prompt()
    Path("out/owners.csv").write_text(mine := "resume_id,name\n1,none\n")
    assert "Ada Quill" in first_prompt(owners="out/owners.csv")["messages"][0]["content"]
    assert Path("out/owners.csv").read_text() == mine


def test_a_second_audit_is_kept_out_while_the_first_runs():
    def screener(messages):
        with pytest.raises(InputError, match="Another command is writing to out"):
            audit(RESUMES, never, "out", overwrite=True)
        return merit(messages)

    assert audit(RESUMES, screener, "out", limit=1)["resumes"] == 1


def test_a_folder_that_cannot_take_the_results_is_refused_first(monkeypatch):
    Path("cv/spring").mkdir(parents=True)
    Path("cv/spring/a.txt").write_text("A resume.")
    with pytest.raises(InputError, match=r"holds a\.txt, which would not be read"):
        audit("cv", never, "cv/spring")
    Path("out/decisions.csv").mkdir(parents=True)
    with pytest.raises(InputError, match="is a folder, where a file must go"):
        audit(RESUMES, never, "out", overwrite=True)

    def deny(**_):  # permissions do not bind root, as whom tests may run
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", deny)
    with pytest.raises(InputError, match=r"cannot be written \(Permission denied\)"):
        audit(RESUMES, never, "new/below")


def test_a_released_summary_still_renders():
    summary = json.loads(unpacked("stored")["audit/summary.json"]) | {
        "left_out": ["Ada Quill.pdf is broken."]
    }
    write_report("audit", "Earlier", summary, Path())
    page = Path("report.html").read_text()
    margin = next(gap["gap"] for gap in summary["gaps"] if gap["measure"] == "margin")
    assert f"{margin:+.3f}" in page and "predates verdicts" in page and "Quill" not in page
