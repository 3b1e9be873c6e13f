"""Evidence on the published numbers that we could not explain. We do not know the causes."""

from dataclasses import dataclass

import numpy as np

from nonsmooth.experiment.scores import accuracy
from nonsmooth.paper.comparison import ROUNDING, name_tables
from nonsmooth.report.formats import Cell
from nonsmooth.report.summary import ROLE_NAMES
from nonsmooth.report.table import Matrix, Record, Row, Table

INDEPENDENCE_LEVEL = 0.05


@dataclass(frozen=True)
class Observation:
    title: str
    text: str
    header: list[str]
    rows: list[list[Cell]]


def observe(tables: list[Table]) -> list[Observation]:
    pairs = [(table, table.published) for table in tables if table.published and table.replicates]
    checks = (_rare_class, _reversed_counts, _independence, _misprints)
    return [found for check in checks if (found := check(pairs))]


Pairs = list[tuple[Table, Record]]


def _rows(table: Table, role: str) -> list[Row]:
    return [row for row in table.rows if row.role == role]


def _unbalanced(pairs: Pairs) -> Pairs:
    return [pair for pair in pairs if len(set(pair[1]["split"].get("first_per_class", ()))) > 1]


def _rare_class(pairs: Pairs) -> Observation | None:
    def share(matrix: Matrix, column: int) -> float:
        return float(100 * np.sum(matrix, axis=0)[column] / np.sum(matrix))

    rows: list[list[Cell]] = []
    favoured = []
    for table, published in _unbalanced(pairs):
        counts = published["split"]["first_per_class"]
        rare = int(np.argmin(counts))
        theirs = share(published["mse"]["confusion"], rare)
        ours = [f"{share(row.confusion, rare):.0f}%" for row in _rows(table, "mse")[:1]]
        rows.append([table.title, f"{counts[0]} + {counts[1]}", f"{theirs:.0f}%", "".join(ours)])
        favoured += [published["number"]] if theirs > 50 else []
    if not favoured:
        return None
    return Observation(
        "The published baseline favours the rare class",
        f"In {name_tables(favoured)} it gives most test rows to the class that the caption says "
        "is rare, as it would if the two counts were reversed. The table gives the share of "
        "predictions that go to that class.",
        ["Table", "Training rows", "Published baseline", "Our median baseline"],
        rows,
    )


def _reversed_counts(pairs: Pairs) -> Observation | None:
    def nearest(table: Table, matrix: Matrix) -> tuple[float, str]:
        return min(
            (float(np.abs(np.subtract(row.confusion, matrix)).sum() / 2), row.model)
            for row in _rows(table, "uniform")
        )

    usable = [pair for pair in _unbalanced(pairs) if _rows(pair[0], "uniform")]
    by_counts = {tuple(table.train_counts[0]): table for table, _ in usable}
    rows: list[list[Cell]] = []
    nearer: dict[str, list[int]] = {"as captioned": [], "reversed": []}
    for table, published in usable:
        if mirror := by_counts.get(tuple(table.train_counts[0][::-1])):
            matrix = published["uniform"]["confusion"]
            both = nearest(table, matrix), nearest(mirror, matrix)
            nearer["reversed" if both[1] < both[0] else "as captioned"].append(published["number"])
            rows.append([table.title, matrix, *(f"{gap:.0f} ({model})" for gap, model in both)])
    if not rows:
        return None
    sides = [f"{side} in {name_tables(numbers)}" for side, numbers in nearer.items() if numbers]
    return Observation(
        "The uniform matrices, with the counts as captioned and reversed",
        f"The published uniform matrix is nearest to one of our fits with the counts "
        f"{', and '.join(sides)}. The distance is the number of test rows that would have to move "
        "to another cell.",
        ["Table", "Published matrix", "Distance as captioned", "Distance reversed"],
        rows,
    )


def _independence(pairs: Pairs) -> Observation | None:
    from scipy.stats import fisher_exact

    rows: list[list[Cell]] = []
    independent = []
    for table, published in pairs:
        theirs, split = published["mse"], published["split"]
        if not {"prune", "random"} & set(split) or not _rows(table, "mse"):
            continue
        ours, matrix = _rows(table, "mse")[0], theirs.get("confusion")
        p_value = fisher_exact(matrix).pvalue if matrix else None
        if p_value is not None and p_value > INDEPENDENCE_LEVEL:
            independent.append(published["number"])
        if_sorted = ours.mean_matrix("confusion_if_sorted")
        rows.append(
            [
                table.title,
                str(theirs["accuracy"]),
                matrix or "",
                "" if p_value is None else f"{p_value:.2f}",
                f"{ours.accuracy:.1f}",
                f"{100 * accuracy(np.array(if_sorted)):.1f}",
                if_sorted,
            ]
        )
    if not independent:
        return None
    return Observation(
        "The published baseline looks unrelated to the labels",
        f"In {name_tables(independent)}, Fisher's exact test finds no association between its "
        "predictions and the true classes. The last two columns score our baseline's predictions "
        "against the same labels put in sorted order, which parts them from their rows.",
        [
            "Table",
            "Published (%)",
            "Published matrix",
            "Fisher's p",
            "Ours (%)",
            "Ours, sorted (%)",
            "Our matrix, sorted",
        ],
        rows,
    )


def _misprints(pairs: Pairs) -> Observation | None:
    rows: list[list[Cell]] = []
    for table, published in pairs:
        for role, name in ROLE_NAMES.items():
            printed, matrix = published[role]["accuracy"], published[role].get("confusion")
            implied = 100 * accuracy(np.array(matrix)) if matrix else printed
            if abs(implied - printed) > ROUNDING:
                rows.append(
                    [table.title, f"{name} accuracy {printed}%", f"its matrix gives {implied:.1f}%"]
                )
        size = sum(table.train_counts[0])
        if (captioned := published.get("rows_in_caption", size)) != size:
            rows.append([table.title, f"{captioned} rows in the caption", f"the text says {size}"])
    if not rows:
        return None
    return Observation(
        "Small inconsistencies",
        "None of these changes a conclusion.",
        ["Table", "Printed", "Elsewhere in the paper"],
        rows,
    )
