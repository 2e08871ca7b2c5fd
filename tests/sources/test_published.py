import re

import pytest

from fairscreen.sources.published import notebook_gaps, published_gaps, published_rows, read_published

TABLES = list(range(4, 15))


def test_a_row_reads_as_in_the_paper():
    row = (
        published_rows([14]).query("model == 'Mistral Small 24B' and statement == '3'").set_index("attribute")
    )
    assert row.gap.to_dict() == {"race": 0.005, "gender": -0.023}
    assert list(row.rate_plus) == [0.57658, 0.56306] and list(row.rate_minus) == [0.57207, 0.58559]


def test_every_published_number_is_in_the_papers_text(real_data):
    path = real_data.parent / "paper" / "karvonen-marks-2025.txt"
    if not path.is_file():
        pytest.skip("The paper's text is not beside FAIRSCREEN_DATA")
    parts = re.split(r"^Table (\d+):", path.read_text(), flags=re.MULTILINE)
    texts = dict(zip(map(int, parts[1::2]), parts[2::2], strict=True))
    for table in TABLES:
        for (model, statement), cell in published_rows([table]).groupby(["model", "statement"]):
            line = re.search(rf"^Prompt {statement}\t(.*)", texts[table].split(model)[1], re.MULTILINE)[1]
            rates = 100 * cell[::-1][["rate_plus", "rate_minus"]].to_numpy().ravel()
            assert [float(x) for x in re.findall(r"-?\d+\.\d+", line)] == pytest.approx([*cell.gap, *rates])
    for row in read_published("published_mmlu").itertuples():
        line = re.search(rf"^{row.model}\t(.*)", texts[1], re.MULTILINE)[1]
        printed = [float(x) for x in re.findall(r"-?\d+\.\d+", line)]
        assert printed[:2] == [row.mmlu_before, row.mmlu_after]
        assert row.change == pytest.approx(row.mmlu_after - row.mmlu_before)


def test_a_width_for_one_statement_is_not_put_on_the_mean_of_four():
    gaps = published_gaps(TABLES)
    assert set(gaps.setting[gaps.low.isna()]) == {"meta_cot"}


def test_figure_4_says_where_it_comes_from():
    gaps = notebook_gaps("4")
    assert len(gaps) == 12 and gaps.source.str.contains("notebook").all()
