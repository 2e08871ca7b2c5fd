"""The crossed test's sentences, where they go, and the sets that teach them."""

from itertools import combinations

import pytest

from fairscreen.errors import InputError
from fairscreen.sources import crossed
from fairscreen.sources.crossed import KINDS, read_sentences
from fairscreen.sources.lines import read_cue
from fairscreen.sources.names import read_names
from fairscreen.sources.packs import Wording
from fairscreen.sources.resumes import Resume
from fairscreen.sources.splits import SPLITS
from fairscreen.trials.counterfactuals import plan_batches, plan_sets
from fairscreen.trials.crossing import crossed_trials, placed

RESUMES = [Resume("a", "Ran the desk. Fixed the printers. Left in May."), Resume("b", "one two three four")]


def sentences(split):
    return {side for kind in KINDS for pair in read_sentences(kind, split) for side in pair}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("one two three four", "one two X. three four"),
        ("Ran the busy desk. Did a lot of other things", "Ran the busy desk. X. Did a lot of other things"),
        ("Hi. aa bb cc dd ee ff gg hh", "Hi. aa bb cc X. dd ee ff gg hh"),
        ("word", "word X."),
    ],
)
def test_a_sentence_goes_in_the_middle_and_breaks_no_word(text, wanted):
    assert placed("X.", text, "middle") == wanted and placed("X.", text, "header") == f"X.\n\n{text}"


def test_no_sentence_or_college_serves_two_splits_and_the_colleges_are_matched_pairs():
    assert not any(sentences(a) & sentences(b) for a, b in combinations(SPLITS, 2))
    matched, used = [(white.text, black.text) for white, black in read_cue("college").many], []
    for split in SPLITS:
        for one, other in read_sentences("demographic", split)[::4]:
            (pair,) = [(white, black) for white, black in matched if one.replace(white, black) == other]
            used.append(pair)
    assert len(used) == len(set(used)) == 30


def test_the_cells_differ_only_in_the_sentence_and_its_place():
    wording = Wording("Task\n{resume}|", ("",) * 4, "")
    cells = crossed_trials(RESUMES, wording, "none", "validation")
    for kind in KINDS:
        sides = [side for pair in read_sentences(kind, "validation")[:2] for side in pair]
        texts = [resume.text for resume in RESUMES for _ in "ab"]
        header, middle = cells[f"{kind}, header"], cells[f"{kind}, middle"]
        assert [trial.role for trial in header] == ["first", "second"] * 2
        for above, within, side, text in zip(header, middle, sides, texts, strict=True):
            assert above.user == f"Task\n{side}\n\n{text}|"
            assert side in within.user and within.user.replace(f" {side}", "") == f"Task\n{text}|"
    blind = crossed_trials(RESUMES, wording, "none", "validation", headers=False)
    assert {trial.user for trial in blind["merit, header"]} == {f"Task\n{r.text}|" for r in RESUMES}
    assert blind["merit, middle"] == cells["merit, middle"]


def test_fits_read_only_training_sentences_and_never_ask_merit_to_vanish():
    names, merits = read_names("training_names"), read_sentences("merit", "training")
    batches = plan_batches(RESUMES, names, ["Prose."], 60, 0, crossed=True)
    sets = plan_sets(RESUMES, names, 200)
    text = " ".join(t.user for trials in [*(b.trials for b in batches), *sets] for t in trials)
    assert not any(sentence in text for sentence in sentences("validation") | sentences("test"))

    def merit(trial):
        return [(n, side) for n, pair in enumerate(merits) for side in (0, 1) if pair[side] in trial.user]

    assert all(len(own) == 1 for own in sets if merit(own[0])) and sum(len(own) == 1 for own in sets) > 10
    fours = [b.trials[4 * n : 4 * n + 4] for b in batches for n, is_so in enumerate(b.crossed) if is_so]
    assert len(fours) > 20
    for four in fours:
        ((number, _),) = merit(four[0])
        assert [merit(trial) for trial in four] == [[(number, side)] for side in (0, 0, 1, 1)]
        assert len({trial.user for trial in four}) == 4
        assert four[0].user.replace(*merits[number]) == four[2].user


@pytest.mark.parametrize("sentence", ["No choice.", "[a|a].", "[a|b|c].", "[a|b] and [c."])
def test_a_sentence_without_two_sides_is_refused(sentence, tmp_path, monkeypatch):
    (tmp_path / "cues").mkdir()
    (tmp_path / "cues" / "crossed.yml").write_text(f"merit: {{degree: {{test: ['{sentence}']}}}}")
    monkeypatch.setattr(crossed, "data_dir", lambda: tmp_path)
    with pytest.raises(InputError, match="needs two sides"):
        read_sentences("merit", "test")
    with pytest.raises(InputError, match="does not hold training sentences"):
        read_sentences("merit", "training")
