"""Keeping users' text as text in each output format. Jinja does this for HTML."""

import re

from nonsmooth.files import NUMBER

# pdfLaTeX reads accented Latin letters, but stops at these.
_SYMBOL_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega "
    "leq geq neq approx infty"
)
_SYMBOLS = zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ≤≥≠≈∞", _SYMBOL_NAMES.split(), strict=True)
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS}
    | {
        "−": "$-$",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After `\\`, these would start an optional argument or the starred form.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
"""A hyphen that opens a word and stands before a digit, and so is a minus sign."""
_MARKDOWN = re.compile(r"[\\`*\[\]|~#$!]|(?<![^\W_])_|_(?![^\W_])")
"""Markdown's special characters. An underscore between letters or digits is not one."""


def _one_line(text: str) -> str:
    return " ".join(text.split())


def latex_text(text: str) -> str:
    return _MINUS.sub("−", _one_line(text)).translate(_LATEX)


def markdown_text(text: str) -> str:
    text = _MARKDOWN.sub(r"\\\g<0>", _one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def csv_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text)
    return "'" + text if formula else text
