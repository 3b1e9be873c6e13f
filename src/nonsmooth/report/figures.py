"""The look that all figures share, and figures as files."""

import io
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from nonsmooth.files import atomic_path
from nonsmooth.report.templating import svg_uri

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "svg.hashsalt": "nonsmooth",
    # Users' labels stay text, whatever dollar signs they hold.
    "text.parse_math": False,
}
styled = matplotlib.rc_context(STYLE)
"""A decorator for each function that makes or saves a figure, which applies `STYLE`."""


@styled
def as_svg(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


@styled
def save_figure(figure: Figure, path: str | Path) -> None:
    """Write it as PDF or SVG, by the extension. Without a date, equal figures give equal files."""
    date = "CreationDate" if Path(path).suffix == ".pdf" else "Date"
    with atomic_path(path) as scratch:
        figure.savefig(scratch, metadata={date: None, "Creator": None})


def save_both(figure: Figure, stem: Path) -> str:
    """Write `stem` as SVG and as PDF, and return the first as a data URI."""
    save_figure(figure, svg := Path(f"{stem}.svg"))
    figure.set_layout_engine("none")  # It is laid out now, which is half of the work.
    save_figure(figure, f"{stem}.pdf")
    return svg_uri(svg.read_bytes())


def as_data_uri(figure: Figure) -> str:
    """The figure as an SVG image that a page can hold within itself."""
    return svg_uri(as_svg(figure).encode())
