"""The C code compiles cleanly, and has the error that it states."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

from nonsmooth import approximate
from nonsmooth.errors import InputError

UNIT = (-1, 1)
RELATIVE = {"weight": "relative"}
HORNER, CLENSHAW, BARYCENTRIC = "Horner's rule", "Clenshaw's recurrence", "the barycentric formula"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion"]


def kink(x):
    return np.abs(x - 0.3)


def compiled(code, dtype, folder, *options):
    """The function `f` of this source, on arrays."""
    if not shutil.which("cc"):
        pytest.skip("There is no C compiler")
    c_type = "float" if dtype == "float32" else "double"
    loop = f"void map({c_type} *x, int n) {{ while (n--) x[n] = f(x[n]); }}\n"
    (folder / "f.c").write_text(code + loop, encoding="ascii")
    command = ["cc", *STRICT, "-Werror", "-O1", *options, "-shared", "-fPIC", "f.c", "-o", "f.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "f.so"))

    def call(x):
        values = x.astype(dtype)
        library.map(ctypes.c_void_p(values.ctypes.data), len(values))
        return values.astype(float)

    return call


def largest_error(function, f, x, weight=None):
    weights = 1 / np.abs(f(x)) if weight == "relative" else weight(x) if weight else 1
    return (weights * np.abs(function(x) - f(x))).max()


@pytest.mark.parametrize(
    ("f", "domain", "degree", "options", "dtype", "form"),
    [
        (np.exp, UNIT, 0, {}, "float32", HORNER),
        (np.exp, UNIT, 5, {"weight": np.cosh}, "float64", HORNER),
        (np.exp, (-0.35, 0.35), 6, RELATIVE, "float32", HORNER),
        (np.log, (100, 200), 9, {}, "float32", HORNER),
        (np.sin, (-4, 4), 13, {"parity": "odd", **RELATIVE}, "float32", HORNER),
        (np.cos, (0, 2), (4, 4), RELATIVE, "float64", HORNER),
        (np.sign, [(-1, -0.1), (0.1, 1)], (4, 3), {"parity": "odd"}, "float32", HORNER),
        (np.abs, (-1, 2), 60, {}, "float64", CLENSHAW),
        (np.abs, UNIT, 60, {"parity": "even"}, "float32", CLENSHAW),
        (kink, UNIT, (12, 12), {}, "float32", BARYCENTRIC),
        (kink, UNIT, (17, 15), {}, "float64", BARYCENTRIC),
        (lambda x: kink(abs(x)), UNIT, (20, 24), {"parity": "even"}, "float32", BARYCENTRIC),
    ],
)
def test_the_code_has_the_error_that_it_states(f, domain, degree, options, dtype, form, tmp_path):
    r = approximate(f, domain, degree, **options)
    code = r.to_c("f", dtype)
    assert code.form == form
    random = np.random.default_rng(0)
    x = np.concatenate([r.points, *(random.uniform(*ends, 300_000) for ends in r.domain)])
    x = x.astype(dtype).astype(float)
    x = x[np.any([(low <= x) & (x <= high) for low, high in r.domain], axis=0) & (f(x) != 0)]
    function = compiled(code, dtype, tmp_path, "-ffp-contract=off")
    found = largest_error(function, f, x, options.get("weight"))

    # Where rounding dominates, the largest error differs a little between two samples.
    assert found == pytest.approx(code.error, rel=1e-3 if code.error < 1.01 * r.error else 0.15)
    assert found <= code.worst_case * (1 + 1e-6)
    assert code.worst_case < 3 * code.error
    assert code.error < 1.25 * r.error + 8 * np.finfo(dtype).eps * np.abs(f(x)).max()
    stated = [float(number) for number in re.findall(r": (\S+)\.\n", code)]
    assert stated == pytest.approx([code.error, code.worst_case], rel=0.01)
    assert stated[0] >= code.error and stated[1] >= code.worst_case


@pytest.mark.parametrize(
    "options", [["-ffp-contract=off"], ["-O2", "-ffp-contract=fast", "-march=native"]]
)
def test_the_worst_case_covers_every_float_in_a_range(options, tmp_path):
    code = approximate(np.log, (1.25, 1.75), 7, **RELATIVE).to_c("f", "float32")
    x = 1.25 + np.arange(2**22 + 1) * 2.0**-23
    found = largest_error(compiled(code, "float32", tmp_path, *options), np.log, x, "relative")
    assert code.worst_case / 5 < found <= code.worst_case


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_relative_error_holds_beside_a_zero_between_two_numbers(dtype, tmp_path):
    code = approximate(np.cos, (0, 2), 6, **RELATIVE).to_c("f", dtype)
    zero = np.dtype(dtype).type(np.pi / 2)
    x = float(zero) + np.arange(-50, 50) * float(np.spacing(zero))
    assert largest_error(compiled(code, dtype, tmp_path), np.cos, x, "relative") <= code.error


def test_types_have_their_c_and_numpy_names():
    r = approximate(np.exp, UNIT, 2)
    assert r.to_c("f", "float") == r.to_c("f", np.float32) == r.to_c("f", "float32")
    assert r.to_c("f", "double") == r.to_c("f", float) == r.to_c("f")
    for dtype in "float16", int, "single precision":
        with pytest.raises(InputError, match="Give 'float32' or 'float64'"):
            r.to_c("f", dtype)


@pytest.mark.parametrize(
    "name",
    ["", "2x", "fast exp", "f(void); int g", "é", "f\n", "int", "_Bool", 3, "exp", "sqrtf", "abs"],
)
def test_a_name_must_be_one_that_c_allows(name):
    with pytest.raises(InputError, match="name is"):
        approximate(np.exp, UNIT, 2).to_c(name)


@pytest.mark.parametrize(("size", "dtype"), [(1e15, "float32"), (1e150, "float64")])
def test_large_values_do_not_overflow_in_the_barycentric_formula(size, dtype, tmp_path):
    def f(x):
        return size * kink(x)

    r = approximate(f, UNIT, (17, 15))
    code = r.to_c("f", dtype)
    x = np.r_[r.points, np.linspace(-1, 1, 1001)].astype(dtype).astype(float)
    found = largest_error(compiled(code, dtype, tmp_path, "-ffp-contract=off"), f, x)
    assert code.form == BARYCENTRIC and found <= code.error * (1 + 1e-3) < 1.25 * r.error


def test_the_comment_claims_no_more_than_was_measured():
    offset = approximate(np.sin, (1e9 + 0.25, 1e9 + 1.75), 3)
    assert "[1000000000.25, 1000000001.75]" in offset.to_c()
    decay = approximate(np.exp, (-75, -70), 6, **RELATIVE)
    assert "leave out results below 1e-31" in decay.to_c("f", "float32")
    assert "leave out" not in decay.to_c("f", "float64")


def test_a_domain_past_the_range_of_float_is_refused():
    with pytest.raises(InputError, match="does not fit in C's float"):
        approximate(lambda x: np.cos(x / 1e40), (0, 1e40), 6).to_c("f", "float32")


def test_values_past_the_range_of_float_are_refused():
    r = approximate(lambda x: 1e60 * np.exp(x), UNIT, 3)
    with pytest.raises(InputError, match="does not fit in C's float"):
        r.to_c("f", "float32")
    assert r.to_c("f").error == pytest.approx(r.error, rel=1e-6)
