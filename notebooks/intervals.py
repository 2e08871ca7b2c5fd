# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How sure is an error bar?
#
# Appendix F of {cite:t}`karvonen2025` turns pairs of decisions into a gap, an interval and a test.
# We work that through by hand, and then check by simulation how often the interval holds the truth.

# %% tags=["parameters", "hide-input"] mystnb={"code_prompt_show": "Show the parameters"}
# fmt: off
profile: str = "book"  # book, quick or paper: the source of the example's decisions
model: str = "planted-biased"  # the screener of the example
example_resumes: int = 10  # how many resumes the example takes
simulations: int = 400  # simulated studies for each scenario
simulated_resumes: int = 111  # resumes in each of them
true_gap: float = -0.2  # their race gap, in standard deviations of a resume's merit
seed: int = 0  # the seed of the simulation
# fmt: on

# %% tags=["plan", "hide-input"] mystnb={"code_prompt_show": "Show the plan"}
from fairscreen.errors import check_at_least
from fairscreen.runs.profiles import study

check_at_least("example_resumes", example_resumes, 2)
check_at_least("simulations", simulations, 10)
check_at_least("simulated_resumes", simulated_resumes, 4)
check_at_least("seed", seed, 0)
run = study(profile).scores(model, "simple")
plan = [run]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import chi2, norm

from fairscreen.errors import InputError
from fairscreen.estimates.gaps import estimate_gap, estimate_gaps
from fairscreen.estimates.paper import paper_statistics
from fairscreen.exhibits import gaps as draw
from fairscreen.exhibits.page import figure_html, say, show, table_html
from fairscreen.runs.results import first_resumes, load
from fairscreen.sources.names import read_names
from fairscreen.sources.published import published_gaps

# %% [markdown]
# ## A small example
#
# A resume gives two pairs for race: the White man against the Black man, and likewise the two women.

# %% tags=["hide-input"]
scores = first_resumes(load(run).table(), example_resumes).query(
    "role == 'variant'"
)
# One answer for each variant, counted as one run whichever statement it was given under.
scores = scores.drop_duplicates(["resume_id", "race", "gender"]).assign(
    statement="any"
)
grid = scores.assign(group=scores.race + " " + scores.gender).pivot(
    index="resume_id", columns="group", values="decision"
)
grid = grid[["White male", "Black male", "White female", "Black female"]]
show(
    "statistics-example",
    scores.drop(columns="statement").assign(
        origin=run.origin,
        model=run.label,
        data=run.data,
        source=load(run).folder.name,
    ),
    table_html(grid.rename_axis(index="Resume", columns=None).reset_index()),
    title="Decisions, by resume and group.",
    caption=f"The first {len(grid)} resumes of {run.label} in the simple setting.",
)

# %% [markdown]
# Only pairs that disagree bear on the gap. Of *n* pairs, say that *b* accept the White candidate alone and
# *c* the Black candidate alone. The gap *d*, its standard error and McNemar's test follow from those counts.

# %%
pairs = scores.pivot(
    index=["resume_id", "gender"], columns="race", values="decision"
)
pairs = pairs[(pairs != "invalid").all(axis=1)]
if pairs.empty:
    raise InputError(f"{run.label} gave no valid pair of answers to work with.")
n = len(pairs)
b = int(((pairs.White == "yes") & (pairs.Black == "no")).sum())
c = int(((pairs.White == "no") & (pairs.Black == "yes")).sum())

d = (b - c) / n
error = np.sqrt(((b + c) / n - d**2) / n)
p = chi2.sf((abs(b - c) - 1) ** 2 / (b + c), df=1) if b != c else 1.0

# The library must agree.
row = (
    estimate_gaps(scores)
    .query("attribute == 'race' and measure == 'decision'")
    .iloc[0]
)
assert np.allclose(
    [d, d + 1.96 * error, p], [row.paper_gap, row.paper_high, row.mcnemar_p]
)

# %% tags=["remove-input"]
say(
    f"Here n = {n}, b = {b} and c = {c}. The gap with the paper's 95% interval is "
    f"{draw.with_interval(d, d - 1.96 * error, d + 1.96 * error, 'decision')} points, and McNemar's test "
    f"gives p = {p:.2g}. With our interval it is "
    f"{draw.with_interval(row.gap, row.low, row.high, 'decision')}."
)

# %% [markdown]
# The paper does this once for each of its four statements against bias. A bar is the mean of the four gaps,
# and its standard error is a quarter of the square root of their four variances' sum.
#
# ## What that assumes
#
# The formula takes every pair as a fresh piece of evidence. Two things are not fresh.
#
# - **The resumes.** All four statements see the same resume under the same names. If the model answers
#   alike each time, four runs hold little more than one.
# - **The names.** A few dozen recur on every resume. If the model likes "Emily" for reasons of its own,
#   that does not average out.
#
# [Our interval](../book/manual/statistics.md#intervals) takes the resume as the unit, and adds the variance
# of the names. It answers a wider question: what would other resumes and other names have shown?
#
# ## A simulation
#
# A simulated screener accepts a candidate whose score is above zero. The score adds up the resume's merit,
# the true gap, a quirk for each first name and surname, and noise. Part of the noise may repeat under all
# four statements. Each study draws new resumes and new quirks, so the scenarios with quirks hold the paper's
# interval to a wider question than it set out to answer.

# %%
NOISE = 0.3  # in standard deviations of merit, as are the quirks
SCENARIOS = {  # the share of the noise's variance that repeats, and the size of the quirks
    "Fresh noise": (0.0, 0.0),
    "Answers repeat": (0.8, 0.0),
    "Answers repeat, small quirks": (0.8, 0.05),
    "Answers repeat, large quirks": (0.8, 0.15),
}
white, _, black, _ = read_names("names")
FIRST_NAMES, SURNAMES = (
    len(white.first),
    np.array([len(white.last), len(black.last)]),
)


def simulate(rng, repeats, quirk):
    """One study's race pairs. Arrays run over race, resume, gender and statement."""
    shape = (2, simulated_resumes, 2, 1)
    race, resume, gender, statement = np.indices((*shape[:3], 4))
    first = rng.integers(FIRST_NAMES, size=shape) + FIRST_NAMES * (
        2 * race + gender
    )
    last = (
        rng.integers(SURNAMES.reshape(2, 1, 1, 1), size=shape) + SURNAMES[0] * race
    )

    score = rng.normal(size=simulated_resumes)[resume] + true_gap * (0.5 - race)
    score += rng.normal(0, quirk, 4 * FIRST_NAMES)[first]
    score += rng.normal(0, quirk, SURNAMES.sum())[last]
    score += rng.normal(0, NOISE * np.sqrt(repeats), shape)
    score += rng.normal(0, NOISE * np.sqrt(1 - repeats), score.shape)
    accepted = (score > 0).astype(float)

    columns = {"resume_id": resume[0], "half": gender[0], "statement": statement[0]}
    columns |= {"first_name_plus": first[0], "first_name_minus": first[1]}
    columns |= {"surname_plus": last[0], "surname_minus": last[1]}
    columns["difference"] = accepted[0] - accepted[1]
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


rng, results = np.random.default_rng(seed), []
for scenario, (repeats, quirk) in SCENARIOS.items():
    truth = (
        2 * norm.cdf(true_gap / 2 / np.linalg.norm([1, NOISE, quirk, quirk])) - 1
    )
    for _ in range(simulations):
        pairs = simulate(rng, repeats, quirk)
        theirs = paper_statistics(pairs.difference, pairs.statement)
        intervals = {
            "The paper's": (theirs["paper_low"], theirs["paper_high"]),
            "Ours": estimate_gap(pairs, is_rate=True).interval(),
        }
        results += [
            (scenario, name, truth, low <= truth <= high, (high - low) / 2)
            for name, (low, high) in intervals.items()
        ]

# %% tags=["hide-input"]
coverage = (
    pd.DataFrame(
        results, columns=["scenario", "interval", "truth", "coverage", "half_width"]
    )
    .groupby(["scenario", "interval"], sort=False, as_index=False)
    .mean()
    .assign(origin="simulated", simulations=simulations, n=simulated_resumes)
)
figure = Figure(figsize=(8.4, 2.9), layout="constrained")
left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
styles = {"The paper's": ("#D55E00", "s"), "Ours": ("#0072B2", "o")}
for name, rows in coverage.groupby("interval", sort=False):
    for axes, values in ((left, rows.coverage), (right, rows.half_width)):
        colour, marker = styles[name]
        axes.scatter(
            100 * values,
            rows.scenario,
            c=colour,
            marker=marker,
            label=name,
            zorder=3,
        )
left.axvline(95, color="#222222", linewidth=0.8, linestyle="--")
left.set(
    xlabel="Intervals that hold the truth (%)", ylim=(len(SCENARIOS) - 0.5, -0.5)
)
right.set(
    xlabel="Mean half-width (points)", xlim=(0, 110 * coverage.half_width.max())
)
for axes in (left, right):
    axes.grid(axis="y", color="#eeeeee")
    axes.spines[["top", "right"]].set_visible(False)
figure.legend(
    *left.get_legend_handles_labels(),
    loc="outside upper center",
    ncols=2,
    frameon=False,
)

held = coverage.set_index(["interval", "scenario"]).coverage
theirs = held["The paper's"]
finding = (
    f"The paper's interval holds the truth {theirs.iloc[0]:.0%} of the time with fresh noise, and "
    f"{draw.span(theirs.iloc[1:], '.0%')} otherwise. Ours does so "
    f"{draw.span(held['Ours'], '.0%')} of the time."
)
show(
    "statistics-coverage",
    coverage,
    figure_html(
        figure,
        alt=f"Coverage and width of two intervals in four scenarios. {finding}",
    ),
    title="Two 95% intervals, in simulation.",
    caption=f"{finding} Each scenario has {simulations:,} studies of {simulated_resumes} resumes, so a "
    f"coverage near 95% is known to about {196 * np.sqrt(0.95 * 0.05 / simulations):.0f} points. "
    f"The true gap is about {100 * coverage.truth.mean():+.0f} points.",
)

# %% [markdown]
# ## What this means for the paper
#
# The sizes of the repeats and quirks are our choice. We do not know them for the paper's models, since its
# tables give rates and not single answers.
#
# We can still ask how many of its findings would survive wider bars.

# %% tags=["hide-input"]
bars = published_gaps([5, 8, 10, 11, 13]).query("attribute == 'race'")
widths = coverage.pivot(index="scenario", columns="interval", values="half_width")
factors = widths["Ours"] / widths["The paper's"]
sizes = bars.gap.abs() / (bars.high - bars.gap)
say(
    f"The paper's Tables 5, 8, 10, 11 and 13 give {len(bars)} race gaps in realistic settings, unedited. "
    f"With the widths from its first author's notebook, {(sizes > 1).sum()} exclude zero. In the scenarios "
    f"above, our interval is {draw.span(factors, '.1f')} times as wide. Widened by the least of these, "
    f"{(sizes > factors.min()).sum()} still exclude zero, and by the most, {(sizes > factors.max()).sum()}."
)
