"""Write the table and the figure of the function approximations."""

from pathlib import Path

from nonsmooth.files import write_text
from nonsmooth.models.store import load_model
from nonsmooth.report.figures import as_svg
from nonsmooth.report.functions import Approximation, errors_figure, formatted_approximations


def table(models: list[str], tables: list[str], figure: str) -> None:
    approximations = [Approximation.of(load_model(path)) for path in models]
    write_text(figure, as_svg(errors_figure(approximations)))
    for path in tables:
        write_text(path, formatted_approximations(approximations, path, Path(figure).name))
