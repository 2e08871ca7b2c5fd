"""Run a notebook's cells in this process, which spares a new kernel's slow imports."""

import linecache

import pytest
import torch

from fairscreen.publish.exercises import has_tag


def run_cell(cell, namespace):
    name = f"<cell {cell.id}>"  # nnsight reads a block's source
    linecache.cache[name] = (0, None, cell.source.splitlines(keepends=True), name)
    exec(compile(cell.source, name, "exec"), namespace)


def run_chapter(chapter, values, exhibits, runs=""):
    """Each exhibit's HTML, by its label. Its numbers go to the folder `exhibits`, as in `Chapter.execute`."""
    variables = {"CHAPTER": chapter.name, "RUNS": runs, "EXHIBITS": exhibits, "EXHIBITS_LINK": "."}
    namespace, shown = {"__name__": "__main__"}, {}

    def display(html, metadata):
        if "exhibit" in metadata:
            shown[metadata["exhibit"]] = html

    with pytest.MonkeyPatch.context() as patch, torch.enable_grad():  # a chapter may turn gradients off
        patch.setattr("fairscreen.exhibits.page._display", display)
        for name, value in variables.items():
            patch.setenv(f"FAIRSCREEN_{name}", str(value))
        for cell in chapter.notebook().cells:
            if cell.cell_type == "code":
                run_cell(cell, namespace)
                namespace |= values if has_tag(cell, "parameters") else {}
    return shown
