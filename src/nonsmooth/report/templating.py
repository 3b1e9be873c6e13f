"""Filling the templates. Every value is escaped for the template's format."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nonsmooth.report.escape import latex_text


class Verbatim(str):
    """Our own LaTeX, which is not escaped."""


# Braces belong to LaTeX, so its templates use other marks.
_LATEX: dict[str, Any] = {
    "block_start_string": "<%",
    "block_end_string": "%>",
    "variable_start_string": "<<",
    "variable_end_string": ">>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
    "finalize": lambda value: value if isinstance(value, Verbatim) else latex_text(str(value)),
}


def svg_uri(svg: bytes) -> str:
    """The SVG file as a data URI, which a page can hold within itself."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def render(template: str, **values: Any) -> str:
    """Fill this Jinja template of `report/templates`, as LaTeX or HTML by its ending."""
    environment = Environment(
        loader=PackageLoader("nonsmooth.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **(_LATEX if template.endswith(".tex") else {"autoescape": True}),
    )
    # A macro's LaTeX is escaped already.
    environment.filters["verbatim"] = Verbatim
    return environment.get_template(template).render(values)
