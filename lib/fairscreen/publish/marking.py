"""A course folder for nbgrader, in which each exercise's check is worth a point."""

import shutil
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from fairscreen.publish.exercises import has_tag

_CONFIG = """c = get_config()
c.CourseDirectory.course_id = "fairscreen"
c.ClearSolutions.enabled = False  # these notebooks hold starters, and no solutions
c.OverwriteCells.add_missing_cells = True  # a check that was deleted still runs
c.IgnorePattern.enabled, c.IgnorePattern.pattern = True, "."  # a library's warning costs no point
c.Execute.timeout = 600
"""


def marked(cells: Sequence[Any]) -> list[Any]:
    """With nbgrader's metadata on each starter and each check."""
    cells, label = deepcopy(list(cells)), None
    for cell in cells:
        label = cell.metadata.get("label", label)
        if (is_check := has_tag(cell, "check")) or has_tag(cell, "starter"):
            cell.metadata["nbgrader"] = {
                "schema_version": 3,
                "grade_id": f"{label}-check" if is_check else label,
                "grade": is_check,
                "locked": is_check,
                "solution": not is_check,
                "task": False,
            } | ({"points": 1} if is_check else {})
    return cells


def write_course(students: Path, names: Sequence[str], to: Path) -> None:
    """An assignment for each of these notebooks. nbgrader runs a submission beside its assignment's files."""
    for name in names:
        (folder := to / "source" / name).mkdir(parents=True)
        shutil.copy(students / f"{name}.ipynb", folder)
        if name == "lab":
            shutil.copytree(students / "screeners", folder / "screeners")
    to.mkdir(exist_ok=True)
    (to / "nbgrader_config.py").write_text(_CONFIG, encoding="utf-8")
