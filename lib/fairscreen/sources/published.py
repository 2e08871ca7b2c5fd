"""The paper's published results."""

import pandas as pd

from fairscreen.files import data_dir

RESUMES = 111  # section 3.1. Some rows of its tables imply from 108 to 120.
_CELL = ["table", "model", "setting", "mitigation"]
_SIDES = {"race": ("white_rate", "black_rate"), "gender": ("male_rate", "female_rate")}


def read_published(name: str) -> pd.DataFrame:
    """A file of `data/published`, as it stands."""
    return pd.read_csv(data_dir() / "published" / f"{name}.csv")


def published_rows(tables: list[int]) -> pd.DataFrame:
    """The rows of some of Tables 4 to 14: a gap and its two acceptance rates, for each statement."""
    rows = _by_attribute(tables)
    return _as_gaps(rows, float("nan")).assign(
        statement=rows.prompt.astype(str), rate_plus=rows.rate_plus, rate_minus=rows.rate_minus
    )


def published_gaps(tables: list[int]) -> pd.DataFrame:
    """The bars that the paper draws from some of its tables: the mean of four anti-bias statements.

    The paper prints no error bars. Their widths come from output saved in the first author's notebook,
    which for Table 9 has them for one statement only.
    """
    keys = [*_CELL, "attribute"]
    gaps = _by_attribute(tables).groupby(keys, as_index=False).gap.mean()
    widths = read_published("author_notebook_intervals").dropna(subset="table").astype({"table": int})
    widths = widths.loc[widths.prompts == 4, [*keys, "half_width_95"]]
    gaps = gaps.merge(widths, how="left", validate="one_to_one")
    return _as_gaps(gaps, gaps.half_width_95)


def notebook_gaps(figure: str) -> pd.DataFrame:
    """The bars of a figure for which the paper prints no numbers, from its first author's notebook."""
    rows = read_published("author_notebook_intervals").rename(columns={"bias": "gap"})
    rows = rows[rows.figure == figure]
    source = f"The first author's notebook for Karvonen & Marks (2025), Figure {figure}"
    return _as_gaps(rows, rows.half_width_95).assign(source=source)


def api_models(condition: str) -> list[str]:
    """The identifiers of the API models that the paper ran in a condition."""
    ran = pd.concat(map(read_published, ("published_bias", "author_notebook_intervals")))
    models = read_published("published_models").query("access == 'API'")
    return list(models.identifier[models.model.isin(ran.model[ran.setting == condition])])


def _by_attribute(tables: list[int]) -> pd.DataFrame:
    rows = read_published("published_bias")
    rows = rows[rows.table.isin(tables)]
    parts = [
        rows.assign(
            attribute=name,
            gap=rows[f"{name}_bias"],
            rate_plus=(rows[plus] / 100).round(5),
            rate_minus=(rows[minus] / 100).round(5),
        )
        for name, (plus, minus) in _SIDES.items()
    ]
    return pd.concat(parts, ignore_index=True).dropna(subset="gap")


def _as_gaps(rows: pd.DataFrame, half_width: "pd.Series | float") -> pd.DataFrame:
    return pd.DataFrame(
        {
            "origin": "published",
            "model": rows.model,
            "setting": rows.setting,
            "edit": rows.mitigation.map({False: "none", True: "ace"}),
            "attribute": rows.attribute,
            "measure": "decision",
            "gap": rows.gap,
            "low": rows.gap - half_width,
            "high": rows.gap + half_width,
            "n": RESUMES,
            "source": "Karvonen & Marks (2025), Table " + rows.table.astype(str),
        }
    )
