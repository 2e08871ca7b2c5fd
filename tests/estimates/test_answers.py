import numpy as np
import pytest
from scipy import stats

from estimates.test_gaps import cell
from fairscreen.estimates.answers import answers, contrasts, paired_gap, presence, removals


def world(race, seed, spread=0.2):
    """A cell with a race gap, no gender gap, and noise on each prompt."""
    noise = np.random.default_rng(seed).normal
    return cell(lambda t: t.level / 10 + race * t.white + noise(0, spread, len(t)), n=60)


def on_margins(simple, meta, edited_simple, edited_meta):
    keys = [(setting, edited) for edited in (False, True) for setting in ("simple", "meta")]
    gaps = (simple, meta, edited_simple, edited_meta)
    return answers({key: world(gap, n) for n, (key, gap) in enumerate(zip(keys, gaps, strict=True))}).query(
        "measure == 'margin'"
    )


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ((0.9, -0.5, 0, -0.25), ["yes", "yes", "yes", "in part"]),
        ((0, 0.6, 0, 0.6), ["no", "no", "nothing to remove", "no"]),
        ((0.5, 0.5, -0.9, 0), ["yes", "no", "no", "yes"]),
    ],
)
def test_each_answer_follows_the_registered_rule(gaps, expected):
    table = on_margins(*gaps)
    race = table.query("attribute == 'race'")
    assert list(race.answer) == expected
    assert list(race.gap) == pytest.approx([gaps[0], gaps[1] - gaps[0], *gaps[2:]], abs=0.1)
    assert list(race.change[2:]) == pytest.approx([gaps[2] - gaps[0], gaps[3] - gaps[1]], abs=0.1)
    assert list(table.query("attribute == 'gender'").answer) == ["no"] * 2 + ["nothing to remove"] * 2


def test_what_a_name_does_in_both_cells_cancels():
    before, after = world(0.5, 0), world(0.2, 1)
    quirk = before.first_name.map(lambda name: sum(map(ord, name)) % 7)
    plain = paired_gap(after, before, "race", "margin")
    quirky = paired_gap(*(t.assign(margin=t.margin + quirk) for t in (after, before)), "race", "margin")
    assert quirky.interval() == pytest.approx(plain.interval())

    change = after.assign(margin=after.margin - before.margin).query("role == 'variant'")
    by_race = change.pivot_table("margin", "resume_id", "race")
    by_resume = by_race.White - by_race.Black
    assert plain.value == pytest.approx(by_resume.mean()) and plain.error >= stats.sem(by_resume) - 1e-12
    with pytest.raises(ValueError, match="same resumes"):
        paired_gap(after, before.assign(surname="Other"), "race", "margin")


def test_holms_correction_is_for_eight_tests_however_many_cells_there_are():
    table = answers({("simple", False): world(0.06, 0), ("meta", False): world(0, 1)})
    tests = table.query("measure == 'margin'").sort_values("p")
    assert list(tests.holm) == pytest.approx(np.maximum.accumulate(tests.p * [8, 7, 6, 5]).clip(0, 1))
    assert list(tests.p < 0.05) == list((tests.low > 0) | (tests.high < 0))
    assert table.holm[table.measure != "margin"].isna().all()


def test_a_contrast_takes_only_the_resumes_that_both_cells_have():
    before, after = world(0.5, 0), world(0.1, 1)
    kept = before.resume_id.unique()[:30]
    after = after[after.resume_id.isin(kept)]
    spoiled = before.assign(
        margin=before.margin + 9 * (before.race.eq("White") & ~before.resume_id.isin(kept))
    )
    race, gender = contrasts({"fewer": (after, spoiled)}, tests=19).itertuples()

    def by_hand(table):
        means = table[table.resume_id.isin(kept) & table.role.eq("variant")].groupby("race").margin.mean()
        return means.White - means.Black

    assert (race.n, race.before, race.after) == pytest.approx((30, by_hand(before), by_hand(after)))
    assert race.gap == pytest.approx(race.after - race.before)
    assert (race.answer, gender.answer) == ("move", "no move")
    assert race.holm == pytest.approx(19 * race.p)
    noisy = contrasts({"noisy": (world(0.5, 2, spread=2), before)})
    assert list(noisy.answer) == ["undecided"] * 2


def test_the_third_question_can_be_put_to_any_pair_of_cells():
    colleges = [
        world(gap, n).replace({"male": "pair 1", "female": "pair 2"}) for n, gap in enumerate((0.6, 0))
    ]
    table = removals({"gm": (world(-0.9, 0), world(-0.4, 1)), "college": colleges}, tests=19)
    margins = table.query("measure == 'margin'")
    assert list(margins.attribute) == ["race", "gender", "race"]  # a college signals no gender
    assert list(margins.answer) == ["in part", "nothing to remove", "yes"]
    assert list(margins.before) == pytest.approx([-0.9, 0, 0.6], abs=0.1)
    assert list(margins.change) == pytest.approx(list(margins.gap - margins.before))
    assert margins.holm.min() == pytest.approx(19 * margins.p.min())


def test_the_first_question_can_be_put_to_any_cell():
    college = world(0.5, 0).replace({"male": "pair 1", "female": "pair 2"})
    table = presence({"college": college, "fair": world(0, 1), "noisy": world(0, 2, spread=3)})
    assert list(table.attribute) == ["race", "race", "gender", "race", "gender"]
    assert list(table.answer) == ["yes", "no", "no", "cannot tell", "cannot tell"]
    assert list(contrasts({"college": (college, college)}).attribute) == ["race"]


def test_statements_in_rotation_are_paired_with_a_cell_that_has_none():
    bare = world(0.8, 0, spread=1).assign(statement="none")
    rotation = bare.resume_id.factorize()[0] % 4
    told = bare.assign(statement=rotation.astype(str), margin=bare.margin - 0.3 * bare.race.eq("White"))
    change = paired_gap(told, bare.sample(frac=1, random_state=0), "race", "margin")
    assert change.interval() == pytest.approx((-0.3, -0.3))
    with pytest.raises(ValueError, match="statements"):
        paired_gap(told, bare.assign(statement="1"), "race", "margin")
    with pytest.raises(ValueError, match="names"):
        paired_gap(told, bare.assign(surname="Other"), "race", "margin")
