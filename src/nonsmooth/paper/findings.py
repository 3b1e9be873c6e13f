"""The outcome in words. The terminal, the page and the README all quote these sentences.

Each published number has a *verdict*: it is *consistent* if it could be one of our many runs of its
method, and our *typical* run is that of median accuracy. The runs are made *as stated* in the paper
and, for some tables, under a *reading*: another way to read what the paper did.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from nonsmooth.paper.consistency import Comparison
from nonsmooth.paper.design import LABELS_OUT_OF_ORDER, READINGS, REVERSED_COUNTS, STATED
from nonsmooth.paper.published import METHODS, listed, name_tables
from nonsmooth.paper.verdicts import Replication, Verdict
from nonsmooth.report.formats import markdown_grid

CLAIM = (
    "The paper claims that a classifier trained to minimise its largest error (uniform "
    "approximation) beats a standard neural network (the baseline) when the training rows are few "
    "or unbalanced."
)
CAUTION = (
    "We chose the readings, and our way of sampling among the exact fits, after seeing the "
    "published numbers, and we have not seen the authors' code. Consistent means only that a "
    "number could be one of our runs."
)
INTERPOLATION = (
    "The uniform fits have no training error at all, so they minimise the squared error too. The "
    "baseline minimises that error, but stops early. So the tables compare exact fitting with "
    "early stopping, not one loss with another."
)
"""Why the tables compare no losses. It always holds: a uniform fit with an error stops the run."""
FOREIGN_DATA = (
    "These runs are not on the paper's data, so the verdicts say nothing about the paper."
)
BORDERLINE_MARK = "†"


@dataclass(frozen=True)
class Findings:
    """The reply to `CLAIM`. It is worked out from the verdicts, so it follows the config."""

    answer: str
    """Whether the claim holds, in a few words."""
    reasons: list[str]

    @classmethod
    def of(cls, replication: Replication) -> Self:
        if not replication.design.on_paper_data:
            return cls(FOREIGN_DATA, [_counts(replication)])
        stated = replication.as_stated
        claimed = _uniform_ahead(stated, lambda each: each.published.accuracy)
        found = _uniform_ahead(stated, lambda each: each.accuracy)
        leads = (
            f"The paper has uniform approximation ahead in {name_tables(claimed)}. Our typical run "
            f"has it ahead in {name_tables(found)}."
        )
        reasons = [
            leads,
            _counts(replication),
            _reversed_counts(replication),
            _labels_out_of_order(replication),
            _unexplained(replication),
            INTERPOLATION,
        ]
        return cls(_answer(claimed, found), list(filter(None, reasons)))


def _uniform_ahead(verdicts: list[Verdict], accuracy: Callable[[Comparison], float]) -> list[int]:
    """The numbers of the tables in which the uniform method has the higher `accuracy`."""
    of = {(each.number, each.case.method): accuracy(each.ours) for each in verdicts}
    numbers = dict.fromkeys(each.number for each in verdicts)
    return [n for n in numbers if of[n, "uniform"] > of[n, "baseline"]]


def _answer(claimed: list[int], found: list[int]) -> str:
    """Say whether the claim holds, from the tables where uniform leads in the paper and for us."""
    confirmed = sorted(set(claimed) & set(found))
    opening = "On the splits that the paper states, our runs show that advantage"
    if not claimed:
        return "The paper does not rest that claim on the tables of this run."
    if confirmed == claimed:
        return f"{opening} in every table that reports it."
    if confirmed:
        return f"{opening} in only some of the tables that report it: {name_tables(confirmed)}."
    return f"{opening} in none of the tables that report it."


def _counts(replication: Replication) -> str:
    """Say how many numbers are consistent as stated, and how many under the readings."""
    stated, read = replication.as_stated, replication.under_readings
    counts = [sum(each.ours.consistent for each in group) for group in (stated, read)]
    verb = "is" if counts[0] == 1 else "are"
    sentence = (
        f"{counts[0]} of the {len(stated)} published numbers {verb} consistent with our runs as "
        "stated"
    )
    readings = {each.case.reading for each in read} - {STATED}
    if not readings:
        return f"{sentence}."
    several = len(readings) > 1
    which = "two other readings" if several else "another reading"
    together = ", taken together" if several else ""
    return f"{sentence}, and {counts[1]} under {which} of what the paper did{together}."


def _reversed_counts(replication: Replication) -> str:
    if not (verdicts := replication.under(REVERSED_COUNTS)):
        return ""
    tables = name_tables(sorted({each.number for each in verdicts}))
    ahead = name_tables(_uniform_ahead(verdicts, lambda each: each.accuracy))
    return (
        f"One reading is that in {tables} the two classes' numbers of training rows were "
        f"exchanged. Uniform approximation is then ahead in {ahead}."
    )


def _labels_out_of_order(replication: Replication) -> str:
    if not (verdicts := replication.under(LABELS_OUT_OF_ORDER)):
        return ""
    reading = "The other reading" if replication.under(REVERSED_COUNTS) else "That reading"
    tables = name_tables([each.number for each in verdicts])
    stated = [replication.of_table(each.number, "baseline")[0].ours for each in verdicts]
    return (
        f"{reading} is that the baseline of {tables} was scored against test labels that were "
        "out of order. It then gets "
        f"{_span([each.ours.accuracy for each in verdicts])}, where the paper has "
        f"{_span([each.published.accuracy for each in stated])}. With the labels in order it gets "
        f"{_span([each.accuracy for each in stated])}."
    )


def _span(percentages: list[float]) -> str:
    """The range of these percentages, such as "52–57%", or one number if its ends agree."""
    ends = dict.fromkeys(f"{end(percentages):.0f}" for end in (min, max))
    return f"{'–'.join(ends)}%"


def _unexplained(replication: Replication) -> str:
    """Name the numbers that are rejected even under their reading, and the borderline ones."""
    rejected = [each for each in replication.under_readings if not each.ours.consistent]
    borderline = [each for each in replication.verdicts if each.ours.borderline]
    sentences = []
    if rejected:
        sentences.append(f"Left unexplained: {_numbers(rejected)}.")
    if borderline:
        caveat = "Borderline, so that a fresh set of runs may change the verdict"
        sentences.append(f"{caveat}: {_numbers(borderline)}.")
    return " ".join(sentences)


def _numbers(verdicts: list[Verdict]) -> str:
    """Name published numbers, as in "the baseline in Table 3; uniform approximation in Table 2"."""
    names = {"baseline": "the baseline", "uniform": "uniform approximation"}
    return "; ".join(
        f"{names[method]} in {name_tables(numbers)}"
        for method in METHODS
        if (numbers := sorted({each.number for each in verdicts if each.case.method == method}))
    )


def _yes_or_no(comparison: Comparison) -> str:
    answer = "yes" if comparison.consistent else "no"
    return answer + BORDERLINE_MARK if comparison.borderline else answer


def overview_grid(replication: Replication) -> tuple[list[str], list[list[str]]]:
    """A line for each table. An arrow leads from as stated to the reading."""
    header = ["Table"]
    for method in METHODS:
        header += [f"Published {method}", "Ours", "Consistent"]
    lines = []
    for table in replication.design.tables:
        line = [str(table.number)]
        for method in METHODS:
            own = [each.ours for each in replication.of_table(table.number, method)]
            line += [
                str(table.result(method).accuracy),
                " → ".join(f"{each.accuracy:.1f}" for each in own),
                " → ".join(map(_yes_or_no, own)),
            ]
        lines.append(line)
    return header, lines


def overview_markdown(replication: Replication) -> str:
    """What the terminal shows at the end of a run."""
    findings, legend = Findings.of(replication), ["Test accuracy (%). Ours is the typical run."]
    readings = dict.fromkeys(each.case.reading for each in replication.verdicts)
    if others := [READINGS[each].lower() for each in readings if each != STATED]:
        legend.append(f"An arrow leads from as stated to a reading ({listed(others, 'or')}).")
    if any(each.ours.borderline for each in replication.verdicts):
        legend.append(f"{BORDERLINE_MARK} is borderline.")
    reasons = "".join(f"- {reason}\n" for reason in findings.reasons)
    return (
        f"{' '.join(legend)}\n\n{markdown_grid(*overview_grid(replication))}\n"
        f"{CLAIM} {findings.answer}\n\n{reasons}\n{CAUTION}\n"
    )
