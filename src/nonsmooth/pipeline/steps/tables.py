"""Write a scenario's table, and the summary of all scenarios."""

from nonsmooth.files import read_json, write_text
from nonsmooth.report.formats import formatted
from nonsmooth.report.summary import overview_markdown, summary_csv
from nonsmooth.report.table import Record, build_table


def table(score: str, outs: list[str], about: Record) -> None:
    built = build_table(read_json(score), about)
    for path in outs:
        write_text(path, formatted(built, path))


def summary(scores: list[str], out: str, overview: str, abouts: list[Record]) -> None:
    tables = list(map(build_table, map(read_json, scores), abouts))
    write_text(out, summary_csv(tables))
    write_text(overview, overview_markdown(tables))
