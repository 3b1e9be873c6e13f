from functools import partial

import pytest
from openpyxl import Workbook


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a file of the test's own folder."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def save_rows(folder, kind, rows, stem="table"):
    if kind == "workbook":
        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path := folder / f"{stem}.xlsx")
        return path
    separator, decimal = ";," if kind == "decimal commas" else ",."
    lines = (
        separator.join(str(c).replace(".", decimal) if type(c) is float else str(c) for c in row)
        for row in rows
    )
    (path := folder / f"{stem}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def save_csv(tmp_path):
    """Save rows of cells as a plain CSV file."""
    return partial(save_rows, tmp_path, "plain")


@pytest.fixture(params=["plain", "decimal commas", "workbook"])
def save(request, tmp_path):
    """Save rows of cells in each way that a spreadsheet does."""
    return partial(save_rows, tmp_path, request.param)
