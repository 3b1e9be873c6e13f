"""Write the replication report."""

from pathlib import Path

from nonsmooth.data.dataset import Dataset
from nonsmooth.files import read_json, write_text
from nonsmooth.paper.page import replication_page
from nonsmooth.report.table import Record, build_table


def replication(
    scores: list[str],
    datasets: list[str],
    constructions: list[str],
    out: str,
    abouts: list[Record],
    config: Record,
) -> None:
    tables = list(map(build_table, map(read_json, scores), abouts))
    data = ((Path(path).stem, Dataset.load(path)) for path in datasets)
    write_text(out, replication_page(tables, data, list(map(read_json, constructions)), config))
