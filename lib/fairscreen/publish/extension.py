"""A Sphinx extension that writes formulas as MathML, so that no page loads MathJax from another host."""

from typing import Any

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml


def _visit(translator: Any, node: Any) -> None:
    block = isinstance(node, nodes.math_block)
    markup = tex2mathml(node.astext().strip(), as_block=block)
    translator.body.append(f'<div class="formula">{markup}</div>' if block else markup)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_visit, None), (_visit, None))
    return {"parallel_read_safe": True}
