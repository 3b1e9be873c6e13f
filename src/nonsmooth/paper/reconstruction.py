"""The whole reconstruction: its verdicts, the checks on them, and what they add up to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from nonsmooth.arrays import Floats
from nonsmooth.errors import SolverError
from nonsmooth.experiment.fits import Fit
from nonsmooth.paper.design import LABELS_OUT_OF_ORDER, MODELS, Case, Design
from nonsmooth.paper.published import METHODS, name_tables
from nonsmooth.paper.tables import ReconstructedTable, p_text
from nonsmooth.paper.verdicts import Comparison, Verdict, as_stated, judge, under_readings
from nonsmooth.report.formats import markdown_grid

FOREIGN_DATA = (
    "These runs are not on the paper's data, so the verdicts say nothing about the paper."
)


@dataclass(frozen=True)
class Reconstruction:
    verdicts: list[Verdict]
    ranked: list[Verdict]
    """The pruned tables' uniform numbers, with ranked pruning. They are in no count."""
    warnings: list[str]

    @classmethod
    def of(
        cls, design: Design, runs_of: Callable[[Case, str], Floats], on_paper_data: bool
    ) -> Self:
        verdicts = [judge(case, runs_of) for case in design.cases()]
        ranked = [judge(case, runs_of) for case in design.ranked_cases()]
        return cls(verdicts, ranked, [] if on_paper_data else [FOREIGN_DATA])

    def tables(self) -> list[ReconstructedTable]:
        groups: dict[int, list[Verdict]] = {}
        for verdict in self.verdicts:
            groups.setdefault(verdict.case.table.number, []).append(verdict)
        return [ReconstructedTable(verdicts, self.warnings) for verdicts in groups.values()]

    def with_labels_out_of_order(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.case.reading == LABELS_OUT_OF_ORDER]

    def findings(self) -> list[str]:
        stated, read = as_stated(self.verdicts), under_readings(self.verdicts)
        counts = [sum(each.ours.consistent for each in group) for group in (stated, read)]
        by_row = [
            sum((each.by_row or each.ours).consistent for each in group) for group in (stated, read)
        ]
        unexplained = [
            f"the {method} number of {name_tables(numbers)}"
            for method in METHODS
            if (numbers := _tables([v for v in read if not v.ours.consistent], method))
        ]
        theirs = _uniform_ahead(stated, lambda each: each.published.accuracy)
        ours = _uniform_ahead(stated, lambda each: each.accuracy)
        return [
            *self.warnings,
            f"{counts[0]} of the {len(stated)} published numbers are consistent with our runs as "
            f"stated, and {counts[1]} under the readings. With the optima drawn by row, "
            f"{by_row[0]} and {by_row[1]} are.",
            f"Unexplained under the readings: {'; '.join(unexplained) or 'none'}.",
            f"The paper has the uniform model ahead of the baseline in {theirs}. As stated, our "
            f"typical uniform run is ahead in {ours}.",
        ]

    def overview_grid(self, arrow: str = " → ") -> tuple[list[str], list[list[str]]]:
        """A line for each table. An arrow leads from as stated to the reading."""
        header = ["Table"]
        for method in METHODS:
            header += [f"Published {method}", "Ours", "p"]
        lines = []
        for table in self.tables():
            line = [str(table.published.number)]
            for method in METHODS:
                own = [each.ours for each in table.verdicts if each.case.method == method]
                line += [
                    str(table.published.result(method).accuracy),
                    arrow.join(f"{each.accuracy:.1f}" for each in own),
                    arrow.join(p_text(each.p) for each in own),
                ]
            lines.append(line)
        return header, lines

    def overview_markdown(self) -> str:
        findings = "".join(f"- {finding}\n" for finding in self.findings())
        return (
            "Test accuracy (%) of our typical run. An arrow leads from as stated to the reading."
            f"\n\n{markdown_grid(*self.overview_grid())}\n{findings}"
        )


def verified_optima(populations: Mapping[tuple[str, str], list[Fit]]) -> str:
    """A sentence on the uniform fits, given by population and model. Each must be an optimum."""
    losses = []
    for (name, model), fits in populations.items():
        for record in (fit.record for fit in fits if MODELS[model]["kind"] == "uniform"):
            if not record["zero_loss"] or record["verdict"] != "global optimum":
                raise SolverError(f"{name}, {model}: seed {record['seed']} gave no optimum.")
            losses.append(record["train_loss"])
    return (
        f"All {len(losses):,} uniform runs were checked on their training rows to be global "
        f"optima. The largest deviation is {max(losses):.0e}."
    )


def _tables(verdicts: list[Verdict], method: str) -> list[int]:
    return [each.case.table.number for each in verdicts if each.case.method == method]


def _uniform_ahead(verdicts: list[Verdict], accuracy: Callable[[Comparison], float]) -> str:
    of = {(each.case.table.number, each.case.method): accuracy(each.ours) for each in verdicts}
    numbers = _tables(verdicts, "uniform")
    return name_tables([n for n in numbers if of[n, "uniform"] > of[n, "baseline"]])
