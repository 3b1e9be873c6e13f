"""An approximation as a C function, with the error of that function as it is written.

Each way to evaluate it (Horner's rule, Clenshaw's recurrence, the barycentric formula) is one
Python function of a *machine*. One machine prints C. A second does the same operations in NumPy,
in the same order and precision, to measure the error. A third adds up the most that each
rounding can contribute, to first order. So the code and its stated error cannot drift apart.
"""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, localcontext
from functools import partial
from typing import Any, Self

import numpy as np

from nonsmooth.approximation.coefficients import Expansion, expansions, normalised
from nonsmooth.approximation.rational import PRECISE, Rational, decimals
from nonsmooth.approximation.target import Target
from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

_C_TYPES: dict[str, tuple[str, type[np.floating]]] = {
    "float32": ("float", np.float32),
    "float64": ("double", np.float64),
}
_RESERVED = re.compile(
    "alignas|alignof|asm|auto|bool|break|case|char|const|constexpr|continue|default|do|double|else"
    "|enum|extern|false|float|for|goto|if|inline|int|long|main|nullptr|register|restrict|return"
    "|short|signed|sizeof|static|static_assert|struct|switch|thread_local|true|typedef|typeof"
    "|typeof_unqual|union|unsigned|void|volatile|while|_[_A-Z].*"
)
_LIBRARY = re.compile(
    "(a?(cos|sin|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp(2|10|m1)?|f(abs|dim|ma|max|min|mod)|floor"
    "|frexp|[lt]?gamma|hypot|i?logb|[jy][01n]|ldexp|log(2|10|1p)?|l{0,2}(rint|round)|modf|nan"
    "|nearbyint|next(after|toward)|pow|remainder|remquo|scalbl?n|sincos|sqrt|trunc)[fl]?"
    "|l{0,2}(abs|div)|is(finite|inf|nan|normal)|signbit|INFINITY|NAN|NULL"
)
"""Names from C's mathematics. A compiler may put its own function for a call to one of these, and
a linker ours for every other call in the program."""
_AS_GOOD = 1.25
"""The cheapest form is written whose error is within this factor of the smallest."""
_INPUTS = 2**17
"""How many inputs the error is measured at: so many evenly spaced, and so many near its peaks."""
_TRACED = 2048
"""Inputs that are traced at once. The trace holds an array for each operation."""


class CCode(str):
    """The source of a C function: a string that also knows the function's error.

    Attributes
    ----------
    error : float
        The largest error found, in the approximation's own measure, with each operation rounded
        to the C type.
    worst_case : float
        The approximation's `error`, plus the most that rounding can add, to first order. It
        also covers compilers that fuse multiplications with additions.
    form : str
        How the function is evaluated.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import approximate
    >>> code = approximate(np.exp, (0, 1), degree=3).to_c("cubic_exp", dtype="float32")
    >>> code.form, f"{code.error:.2g}"
    ("Horner's rule", '0.00055')
    """

    error: float
    worst_case: float
    form: str


# The machines


@dataclass
class _Evaluator:
    """Computes with arrays of the C type."""

    dtype: type[np.floating]

    def constant(self, value: float) -> Any:
        return self.dtype(value)

    def let(self, name: str, value: Any) -> Any:
        """Assign to a variable."""
        return value

    def at_least(self, value: Any, floor: float) -> Any:
        """`floor` in place of a value whose size is smaller."""
        return np.where(np.abs(value) < floor, self.dtype(floor), value)


@dataclass
class _Expression:
    """C source, with the brackets that keep the order of its operations."""

    text: str
    precedence: int = 2
    """0 for a sum, 1 for a product, and 2 for a name or a number."""

    def _apply(self, symbol: str, precedence: int, other: Self) -> "_Expression":
        left = self.text if self.precedence >= precedence else f"({self.text})"
        right = other.text if other.precedence > precedence else f"({other.text})"
        if precedence == 0 and right.startswith("-"):
            symbol, right = "-" if symbol == "+" else "+", right[1:]
        return _Expression(f"{left} {symbol} {right}", precedence)

    def __add__(self, other: Self) -> "_Expression":
        return self._apply("+", 0, other)

    def __sub__(self, other: Self) -> "_Expression":
        return self._apply("-", 0, other)

    def __mul__(self, other: Self) -> "_Expression":
        return self._apply("*", 1, other)

    def __truediv__(self, other: Self) -> "_Expression":
        return self._apply("/", 1, other)


class _Printer(_Evaluator):
    """Collects C statements."""

    def __init__(self, dtype: type[np.floating], c_type: str) -> None:
        self.dtype, self.c_type = dtype, c_type
        self.statements: list[str] = []
        self.declared: set[str] = set()

    def constant(self, value: float) -> _Expression:
        # The shortest digits that read back as the same number.
        digits = np.format_float_scientific(self.dtype(value), trim="0")
        return _Expression(digits.removesuffix("e+00") + "f" * (self.c_type == "float"))

    def let(self, name: str, value: _Expression) -> _Expression:
        declaration = "" if name in self.declared else f"{self.c_type} "
        self.declared.add(name)
        self.statements.append(f"{declaration}{name} = {value.text};")
        return _Expression(name)

    def at_least(self, value: _Expression, floor: float) -> _Expression:
        name, limit = value.text, self.constant(floor).text
        return _Expression(f"{name} > -{limit} && {name} < {limit} ? {limit} : {name}")


@dataclass(eq=False)
class _Traced:
    """The result of one operation, with its derivative by each operand."""

    value: Any
    tape: list["_Traced"]
    operands: tuple[tuple["_Traced", Any], ...] = ()
    rounding: Any = None
    """The error that it brings in itself. None stands for one rounding to the C type."""
    influence: Any = 0.0
    """The derivative of the function's result by this value."""

    def __post_init__(self) -> None:
        self.tape.append(self)

    def _apply(self, other: Self, value: Any, by_self: Any, by_other: Any) -> "_Traced":
        return _Traced(value, self.tape, ((self, by_self), (other, by_other)))

    def __add__(self, other: Self) -> "_Traced":
        return self._apply(other, self.value + other.value, 1.0, 1.0)

    def __sub__(self, other: Self) -> "_Traced":
        return self._apply(other, self.value - other.value, 1.0, -1.0)

    def __mul__(self, other: Self) -> "_Traced":
        return self._apply(other, self.value * other.value, other.value, self.value)

    def __truediv__(self, other: Self) -> "_Traced":
        value = self.value / other.value
        return self._apply(other, value, 1 / other.value, -value / other.value)


class _Tracer(_Evaluator):
    """Records the operations, to find how much each one's rounding can move the result."""

    def __init__(self, dtype: type[np.floating]) -> None:
        self.dtype = dtype
        self.tape: list[_Traced] = []

    def constant(self, value: float) -> _Traced:
        error = abs(float(self.dtype(value)) - value)
        if isinstance(value, np.floating):  # A coefficient, already rounded once to a double.
            error += np.spacing(abs(value)) / 2
        return _Traced(np.float64(value), self.tape, rounding=error)

    def at_least(self, value: _Traced, floor: float) -> _Traced:
        small = np.abs(value.value) < floor
        return _Traced(np.where(small, floor, value.value), self.tape, ((value, ~small),), 0.0)

    def worst_rounding(self, function: Callable[[Self, Any], Any], x: Floats) -> Any:
        """`Σ_k |∂ result / ∂ v_k| · rounding_k` over all values `v_k`, by one backward sweep."""
        limits, total = np.finfo(self.dtype), 0.0
        function(self, _Traced(x, self.tape, rounding=0.0)).influence = 1.0
        while self.tape:
            step = self.tape.pop()
            if step.rounding is None:
                step.rounding = (np.abs(step.value) + float(limits.tiny)) * float(limits.eps) / 2
            total = total + np.abs(step.influence) * step.rounding
            for operand, derivative in step.operands:
                operand.influence = operand.influence + step.influence * derivative
        return total


# The forms

_Form = Callable[[_Evaluator, Any], Any]
"""Takes a machine and `x`, and returns `p/q`."""


def _horner(machine: _Evaluator, name: str, coefficients: Floats, t: Any) -> Any:
    total = machine.let(name, machine.constant(coefficients[-1]))
    for coefficient in coefficients[-2::-1]:
        total = machine.let(name, total * t + machine.constant(coefficient))
    return total


def _clenshaw(machine: _Evaluator, name: str, coefficients: Floats, t: Any) -> Any:
    """`b_k = 2 t b_{k+1} − b_{k+2} + c_k`, and the sum is `t b_1 − b_2 + c_0`."""
    if len(coefficients) < 3:
        return _horner(machine, name, coefficients, t)
    twice = machine.let(f"{name}t", t + t)
    later, latest = None, machine.constant(coefficients[-1])
    for k in range(len(coefficients) - 2, -1, -1):
        term = (twice if k else t) * latest
        term = term if later is None else term - later
        # Two variables take turns: b_k replaces b_{k+2}.
        later, latest = (
            latest,
            machine.let(f"{name}{k % 2}", term + machine.constant(coefficients[k])),
        )
    return latest


def _series(
    expansion: Expansion, p: Floats, q: Floats, squared: bool, machine: _Evaluator, x: Any
) -> Any:
    t = x
    if len(p) > 1 or len(q) > 1:
        t = machine.let("u", x * x) if squared else x
        if expansion.centre:
            t = machine.let("t", t - machine.constant(expansion.centre))
        if expansion.scale != 1:
            t = machine.let("t", t * machine.constant(expansion.scale))
    evaluate = _clenshaw if expansion.chebyshev else _horner
    top = evaluate(machine, "p", p, t)
    return top / evaluate(machine, "q", q, t) if len(q) > 1 else top


def _barycentric(
    terms: list[list[tuple[float, float]]],
    scale: float,
    size: float,
    squared: bool,
    machine: _Evaluator,
    x: Any,
) -> Any:
    """`size` times the formula of `rational`, for the nodes and factors of `p` and perhaps `q`."""
    # Stands for a difference of zero: far below all others, yet far from underflow.
    floor = 2.0 ** int(0.7 * np.finfo(machine.dtype).minexp)
    ratio = machine.let("ratio", machine.constant(1.0))
    sums: dict[str, Any] = {}
    for index in range(max(map(len, terms))):
        for name, part in zip("pq", terms, strict=False):
            if index < len(part):
                node, factor = map(machine.constant, part[index])
                d = (x - node) * (x + node) if squared else x - node
                d = machine.let("d", d * machine.constant(scale))
                d = machine.let("d", machine.at_least(d, floor))
                sums[name] = machine.let(name, sums[name] + factor / d if index else factor / d)
                ratio = machine.let("ratio", ratio * d if name == "p" else ratio / d)
    result = ratio * sums["p"] / sums["q"] if "q" in sums else ratio * sums["p"]
    # The size comes last: in the factors, it would overflow at a node, where d is the floor.
    return result if size == 1 else result * machine.constant(size)


def _forms(
    rational: Rational, target: Target, dtype: type[np.floating]
) -> Iterator[tuple[str, _Form]]:
    """The ways to evaluate `p/q`, times the constant in `z`, from the cheapest to the dearest."""
    squared, domain, size = rational.basis.squared, target.halved().domain, target.factor.size
    power = 2 if squared else 1
    for expansion in expansions(domain.low[0] ** power, domain.high[-1] ** power, dtype):
        with localcontext(PRECISE):
            p, q = expansion.of(rational)
            coefficients = normalised(p, q, size)
        title = "Clenshaw's recurrence" if expansion.chebyshev else "Horner's rule"
        yield title, partial(_series, expansion, *coefficients, squared)

    # The nodes must be numbers of the C type, so the factors are computed anew for those.
    scale, nodes, factors = float(dtype(rational.basis.scale)), [], []
    for which, exact in enumerate((rational.basis.p_nodes, rational.basis.q_nodes)):
        nodes.append(exact.astype(dtype).astype(float))
        if len(np.unique(nodes[-1])) < len(exact) or not np.isfinite([*nodes[-1], scale]).all():
            return
        with localcontext(PRECISE):
            u = decimals(nodes[-1]) ** power * Decimal(scale or 1.0)
            products = [np.prod(np.delete(node - u, index)) for index, node in enumerate(u)]
            factors.append(rational.precisely(nodes[-1])[which] / products)
    with localcontext(PRECISE):
        a, b = normalised(factors[0], factors[1], 1.0)
    terms = [list(zip(s.tolist(), c, strict=True)) for s, c in zip(nodes, (a, b), strict=True)]
    terms = terms if len(b) > 1 else terms[:1]
    yield "the barycentric formula", partial(_barycentric, terms, scale, size, squared)


def _whole(form: _Form, target: Target, machine: _Evaluator, x: Any) -> Any:
    """`z · p/q`."""
    result = form(machine, x)
    for root in target.factor.roots:
        # The zero is split in two numbers, so that `x − zero` keeps its relative accuracy.
        leading = float(machine.dtype(root.at))
        trailing = (root.at - leading) + root.correction
        difference = x - machine.constant(leading) if leading else x
        difference = difference - machine.constant(trailing) if trailing else difference
        for _ in range(abs(root.power)):
            result = machine.let(
                "r", result * difference if root.power > 0 else result / difference
            )
    return result


# Measuring and writing


def _least_result(dtype: type[np.floating]) -> float:
    """No code has a small relative error below this, where its last digits underflow."""
    limits = np.finfo(dtype)
    return float(limits.tiny / limits.eps)


def _samples(target: Target, x: Floats, dtype: type[np.floating]) -> tuple[Floats, Floats, Floats]:
    """The numbers of the C type that are nearest to `x` in the domain, with `f` and the weights."""
    rounded = x.astype(dtype)
    inward = np.nextafter(rounded, np.where(rounded > x, -np.inf, np.inf).astype(dtype))
    x = np.where(target.domain.contains(rounded.astype(float)), rounded, inward).astype(float)
    x = target.domain.select(x)
    x, values, weights = target.sample(x[target.off_zeros(x) == x])
    usable = (np.abs(values) > _least_result(dtype)) | (target.weight != "relative")
    return x[usable], values[usable], weights[usable]


def _largest_error(
    form: _Form, target: Target, dtype: type[np.floating], samples: tuple[Floats, Floats, Floats]
) -> float:
    x, values, weights = samples
    errors = weights * np.abs(_whole(form, target, _Evaluator(dtype), x.astype(dtype)) - values)
    return float(errors.max()) if len(x) and np.isfinite(errors).all() else np.inf


def _rounded_up(value: float) -> str:
    """Three digits, and never less than the value."""
    with localcontext(prec=3, rounding="ROUND_UP"):
        return f"{float(+Decimal(value)):.2e}"


def write_c(
    rational: Rational, target: Target, grid: Floats, error: float, name: Any, dtype: Any
) -> CCode:
    """The code of an approximation with this `error`, whose peaks `grid` resolves."""
    if not (isinstance(name, str) and re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name)):
        raise InputError(f"name is {name!r}. Give a C name: ASCII letters, digits and underscores.")
    if _RESERVED.fullmatch(name):
        raise InputError(f"name is {name!r}, which C reserves. Give another.")
    if _LIBRARY.fullmatch(name):
        raise InputError(f"name is {name!r}, which C's library has. Give one like 'fast_{name}'.")
    try:
        # NumPy reads "float" as a double, but here it can only mean C's type.
        c_type, number = _C_TYPES["float32" if dtype in ["float"] else np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise InputError(f"dtype is {dtype!r}. Give 'float32' or 'float64'.") from None

    domain = target.domain
    remedy = "Use dtype='float64', or scale" if c_type == "float" else "Scale"
    no_fit = InputError(f"This approximation does not fit in C's {c_type}. {remedy} x and f.")
    if not np.isfinite(domain.landmarks.astype(number)).all():
        raise no_fit

    # The barycentric formula is nearest to overflow at its nodes.
    nodes = np.concatenate([rational.basis.p_nodes, rational.basis.q_nodes])
    grid = domain.select(grid, nodes, -nodes) if target.parity else domain.select(grid, nodes)
    few, tried = _samples(target, grid, number), []
    for title, form in _forms(rational, target, number):
        tried.append((_largest_error(form, target, number, few), title, form))
        if tried[-1][0] <= _AS_GOOD * error:
            break
    least = min(each[0] for each in tried)
    _, title, form = next(each for each in tried if each[0] <= _AS_GOOD * least)

    even = np.linspace(domain.low, domain.high, _INPUTS // len(domain)).ravel()
    near = domain.subdivided(grid, _INPUTS // len(grid) + 1)
    many = _samples(target, np.concatenate([even, near]), number)
    found = _largest_error(form, target, number, many)
    if found == np.inf:
        raise no_fit
    x, _, weights = few
    function, tracer, worst_case = partial(_whole, form, target), _Tracer(number), found
    for start in range(0, len(x), _TRACED):
        part = slice(start, start + _TRACED)
        rounding = weights[part] * tracer.worst_rounding(function, x[part])
        worst_case = max(worst_case, error + float(np.nanmax(rounding)))

    printer = _Printer(number, c_type)
    result = _whole(form, target, printer, _Expression("x"))
    statements = [*printer.statements, f"return {result.text};"]
    if not any(re.search(r"\bx\b", statement) for statement in statements):
        statements.insert(0, "(void)x;")
    caveats = target.caveats()
    if target.weight == "relative" and np.abs(target.f(grid)).min() <= _least_result(number):
        caveats.append(
            f"The figures leave out results below {_least_result(number):.0e}, near underflow."
        )
    comment = [
        f"Valid for x in {str(domain).replace('∪', 'and')}. Evaluated by {title}.",
        f"Largest {target.measure} error found, in {c_type} at {len(many[0]):,} inputs: "
        f"{_rounded_up(found)}.",
        f"If every rounding went the worst way: {_rounded_up(worst_case)}.",
        *caveats,
        "Options that reorder arithmetic, such as -ffast-math, void these figures.",
    ]
    lines = [line for sentence in comment for line in textwrap.wrap(sentence, 90)]
    body = "".join(f"    {statement}\n" for statement in statements)
    code = CCode("/* " + "\n * ".join(lines) + f" */\n{c_type} {name}({c_type} x)\n{{\n{body}}}\n")
    code.error, code.worst_case, code.form = found, worst_case, title
    return code
