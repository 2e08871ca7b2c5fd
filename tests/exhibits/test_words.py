import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from jinja2 import UndefinedError

from fairscreen import book
from fairscreen.errors import InputError
from fairscreen.exhibits.page import collected
from fairscreen.exhibits.words import Page, with_words

WORDS = r'''
## rates: Rates of {{ who }}.
| Model | {{ row.model }} |
| Rate | {{ row.rate | f(".0%", "n/a") }} |
They are {{ numbers.rate | span(".1f") }},
for {{ who }}.

## verdict
{% for n in counts %}
Count {{ n }} of """{{ who }}""" \n.

{% endfor %}
'''
RATES = pd.DataFrame({"origin": "measured", "model": ["<b>", "{{ 7 * 7 }}"], "rate": [0.5, np.nan]})


def test_an_exhibit_reads_the_variables_of_the_moment_and_leaves_their_text_as_text():
    variables = {}
    page = Page("any", variables, WORDS)
    variables["who"] = "<i>{{ 6 * 6 }}"
    with collected() as blocks:
        page.show("rates", RATES)
    who = "&lt;i&gt;{{ 6 * 6 }}"
    assert f"<strong>Rates of {who}.</strong> They are 0.5, for {who}.</figcaption>" in blocks[0]
    assert "<td>&lt;b&gt;</td>" in blocks[0]
    assert page.table("rates", RATES).to_dict("list") == {"Model": list(RATES.model), "Rate": ["50%", "n/a"]}


def test_blank_lines_part_paragraphs_and_an_empty_slot_fails():
    page = Page("any", {"who": "us"}, WORDS)
    with collected() as blocks:
        page.say("verdict", counts=[1, 2])
    assert [block[:26] for block in blocks] == [f'<p class="finding">Count {n}' for n in (1, 2)]
    with pytest.raises(UndefinedError, match="counts"):
        page.say("verdict")


def test_a_notebook_that_leaves_the_book_takes_its_words(tmp_path):
    path = tmp_path / "notebooks" / "words" / "mine.md"
    path.parent.mkdir(parents=True)
    path.write_text(WORDS)
    cell, variables = 'page = book.Page("mine", globals())', {"book": book, "who": "us"}
    with pytest.raises(InputError, match=r"mine\.md is missing"):
        exec(cell, variables)
    exec(with_words(cell, tmp_path), variables)
    assert variables["page"].text("verdict", counts=[1]) == r'Count 1 of """us""" \n.'


def test_every_name_of_the_one_import_exists():
    assert all(getattr(book, name) is not None for name in dir(book))


def test_planning_loads_no_torch():
    code = "from fairscreen import book; book.study('book'); import sys; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("setting", "edit", "name"),
    [
        ("gm_selective", "ace", "GM, selective, edited"),
        ("simple_address", "none", "Simple, address"),
        ("meta_selective_cot", "none", "Meta, selective, reasoning"),
        ("acme_job_college", "my_edit", "Acme_job, college, edited (my_edit)"),
    ],
)
def test_a_reviewers_setting_and_edit_keep_their_names(setting, edit, name):
    assert book.draw.condition_name(setting, edit) == name


def test_a_caption_names_each_of_a_reviewers_inputs_once():
    cell = {"model": "m", "measure": "margin", "data": "real", "n": 2, "resumes": 2, "max_resume_tokens": 0}
    gaps = pd.DataFrame({**cell, "setting": ["simple", "acme"], "job": ["", "acme"], "names": "others"})
    assert book.draw.sample_note(gaps).endswith("rerun: the names in others; the job in acme.")


def test_words_for_one_result_fail_once_it_changes():
    words = "## found\n{{ assuming(n > 0, gap > 0) }}It favours White names by {{ gap }}.\n"
    assert Page("", {"n": 3, "gap": 2}, words).text("found") == "It favours White names by 2."
    for gap in (-2, float("nan")):
        with pytest.raises(AssertionError, match=r"no longer support.*condition 2\."):
            Page("", {"n": 3, "gap": gap}, words).text("found")
