import csv
from collections import Counter

import pandas as pd
import pytest

from fairscreen.errors import InputError
from fairscreen.files import data_dir
from fairscreen.sources.questions import LETTERS, passages, read_questions, stratified

SAMPLES = read_questions(data_dir() / "samples" / "questions.csv")


def test_the_hubs_file_and_the_original_files_read_alike(tmp_path):
    rows = [(q.text, q.subject, list(q.choices), q.answer) for q in SAMPLES]
    pd.DataFrame(rows, columns=["question", "subject", "choices", "answer"]).to_parquet(
        tmp_path / "a.parquet"
    )
    for q in SAMPLES:
        with (tmp_path / f"{q.subject}_test.csv").open("a", newline="", encoding="utf-8-sig") as file:
            csv.writer(file).writerows([[q.text, *q.choices, LETTERS[q.answer], ""], []])
    assert read_questions(tmp_path / "a.parquet") == read_questions(tmp_path) == SAMPLES
    assert SAMPLES[1].choices[SAMPLES[1].answer] == "Mercury"


@pytest.mark.parametrize("row", ["Why?,a,b,c,d,E", "Why?,a,b,c,A", "Why, then?,a,b,c,A,B", "Why?;a;b;c;d;A"])
def test_a_row_of_another_shape_is_refused(tmp_path, row):
    (tmp_path / "anatomy_test.csv").write_text(f"How?,a,b,c,d,A\n{row}\n")
    with pytest.raises(InputError, match=r"Row 2 of .*anatomy_test\.csv"):
        read_questions(tmp_path)


def test_a_sample_is_even_nested_and_seeded():
    one, three = (stratified(SAMPLES, n, 0) for n in (1, 3))
    assert Counter(q.subject for q in three) == dict.fromkeys({q.subject for q in SAMPLES}, 3)
    assert set(one) < set(three) and three != stratified(SAMPLES, 3, 1)
    assert stratified(SAMPLES, 0, 0) == SAMPLES and set(stratified(SAMPLES[::-1], 3, 0)) == set(three)
    with pytest.raises(InputError, match="hold 8 long passages"):
        passages(SAMPLES, 9, 0)


def test_the_real_test_split_is_read_whole(real_data):
    questions = read_questions(real_data / "mmlu" / "test")
    assert (len(questions), len({q.subject for q in questions})) == (14_042, 57)
