"""Text tables as people save them give the clean file's result, or name what is wrong."""

import csv
import io
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nonsmooth.data import limits, read_table
from nonsmooth.data.settings import READING
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = "a,b,label\n1.5,-2.25,sain\n1200.5,4,très\n0.125,6e-3,sain\n7,8,très\n"
X = [[1.5, -2.25], [1200.5, 4], [0.125, 0.006], [7, 8]]
Y = ["sain", "très", "sain", "très"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, _, BODY = CLEAN.partition("\n")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark, no header": "\ufeff" + BODY,
    "byte-order mark, quotes": '\ufeff"a"' + CLEAN[1:],
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": ("Title\n\n" + each_line(lambda line: " " + line)).replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "decimal commas, quoted": each_line(lambda line: '"' + line.replace(";", '","') + '"', GERMAN),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": each_line(lambda line: "  " + line.replace(",", "   ")),
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n") + "   \n,,\n",
    "title": "Trial 7\n\n" + CLEAN,
    "title with separators": "Trial 7,,\n,,\n" + CLEAN,
    "title, no header": "Trial 7\n" + BODY,
    "title of two lines": '"Trial\n7"\n' + CLEAN,
    "export details": "Exported,2024-01-05\nRows,4\n\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing separators in the data": HEADER + "\n" + each_line(lambda line: line + ",", BODY),
    "empty first column": each_line(lambda line: "," + line),
    "empty inner column": each_line(lambda line: line.replace(",", ",,", 1)),
    "typographic minus": CLEAN.replace("-2", "−2"),
    "separate accent": CLEAN.replace("è", "e\u0300", 1),
    "names that are numbers": CLEAN.replace("a,b,", "400,402,"),
    "units row": f"{HEADER}\nmm,kg,\n{BODY}",
    "headings of groups": f"size,shape,result\n{CLEAN}",
    "comments": f"# Trial 7, morning, wet\n# by the lake\n{CLEAN}",
    "numpy's header": "# Trial 7\n# " + CLEAN.replace(",", " "),
    "numpy's header, commas": "# " + CLEAN,
    "R's row names": '"a" "b" "label"\n'
    + "".join(f'"{n}" {row}\n' for n, row in enumerate(BODY.replace(",", " ").splitlines(), 1)),
    "per cent": HEADER + "\n" + each_line(lambda line: line.replace(",", "%,", 1), BODY),
    "dollars": HEADER + "\n" + each_line(lambda line: "$" + line, BODY),
    "euros": "a;b;label\n"
    + each_line(lambda x: x.replace(";", " €;", 1), GERMAN.partition("\n")[2]),
    "units, no header": each_line(lambda line: line.replace(",", " kg,", 1), BODY),
    "names with units": CLEAN.replace("a,b,", "400nm,402nm,"),
    "names that repeat": CLEAN.replace("a,b,", "a,a,"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_ordinary_variants_read_alike(write, content):
    features, labels = read_table(write(content, "Table.CSV"))
    assert (features.tolist(), labels.tolist()) == (X, Y)
    assert features.dtype == np.float64 and features.flags.writeable and labels.dtype.kind == "U"


REFUSED = {
    "empty": ("", "has no rows"),
    "header only": (HEADER, "no rows of numbers"),
    "web page": ("<html>\n<body>Sign in</body>\n</html>", "no rows of numbers"),
    "binary": (b"PK\3\4\24\0\0\0", "NUL byte"),
    "cp1252": (CLEAN.encode("cp1252"), "set `encoding`"),
    "word": (CLEAN.replace("7,8", "7,eight"), "row 5, column 'b': 'eight' is not a number"),
    "word after blank rows": (CLEAN.replace("7,8", "\n\n7,x"), "row 7, column 'b'"),
    "underscore": (CLEAN.replace("7,8", "7,1_0"), "'1_0' is not a number"),
    "infinite": (CLEAN.replace("7,8", "7,-inf"), "row 5, column 'b' is infinite"),
    "overflow": (CLEAN.replace("7,8", "7,1e999"), "row 5, column 'b' is infinite"),
    "gap": (CLEAN.replace("7,8", ",8"), "row 5, column 'a' has no value"),
    "no label": (CLEAN + "1,2\n", "row 6, column 'label' has no label"),
    "long row": (CLEAN + "1,2,sain,4\n", "row 6 has a value in column 4"),
    "unquoted decimal commas": (GERMAN.replace(";", ","), "outside the header"),
    "open quote": (CLEAN + '1,2,"sain\n3,4,sain\n', "quotation mark"),
    "two units": (
        "a,label\n1.5 kg,u\n2 kg,v\n900 g,u\n",
        "row 4, column 'a': '900 g' is not in kg",
    ),
    "two headers of numbers": (
        "nm,400,402\ncm-1,25000,24876\n" + "u,1.5,2\nv,2.5,1.5\n" * 3,
        "row 2 looks like a second header.*`skip_rows: 1`",
    ),
    "another format": ("% About\n@relation r\n", "row 2 .*`format: arff`"),
    "header repeated": (CLEAN + CLEAN, "row 6, column 'a': 'a' is not a number"),
    "mixed marks": (GERMAN.replace("7;", "7.5;"), "row 5, column 'a'.*decimal mark"),
    "comma either way": ("a;label\n1,234;x\n2,500;y\n", "may be 1234 or 1.234.*`decimal`"),
    "point either way": ("a;label\n1.234;x\n2.500;y\n", "may be 1.234 or 1234.*`decimal`"),
    "word in the first row": ("1,x,2.5,0\n" + "1.5,2.5,3.5,1\n" * 4, "row 1 has 'x'.*`header"),
    "header of numbers": ("kind,400,402\n" + "u,1.5,2\nv,2.5,1.5\n" * 3, "may be a header"),
    "label that looks like a name": ("target,1.5,2\n" * 2 + "other,2.5,1\n" * 6, "also a label"),
    "totals": (CLEAN + "1209.1,9.76,Total\n", "row 6 holds the totals or means"),
    "means": ("a,label\n1.5,0\n2.5,1\n5,0\n3,1\n3,0.5\n", "row 6 holds the totals or means"),
    "superscript": (CLEAN.replace("7,8", "7,2²"), "'2²' is not a number"),
    "one class, two spellings": (CLEAN + "1,2,Sain\n", "'Sain' and 'sain'"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_faults_are_named_in_one_line(write, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read_table(write(content))
    assert "table.csv" in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "setting", "first"),
    [
        ("a;label\n1,234;x\n2,500;y\n", {"decimal": ","}, [1.234]),
        ("a;label\n1,234;x\n2,500;y\n", {"decimal": "."}, [1234]),
        ("a;label\n1.234;x\n2.500;y\n", {"decimal": ","}, [1234]),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, X[0]),
        ("\ufeff" + BODY, {"encoding": "utf-8"}, X[0]),
        ("one,two,three\n" + CLEAN, {"skip_rows": 1}, X[0]),
        ('"Trial\n7"\n' + CLEAN, {"skip_rows": 2}, X[0]),
        ('"Trial\n' + CLEAN, {"skip_rows": 1}, X[0]),
        (CLEAN, {"skip_rows": 1, "header": False}, X[0]),
        ("kind,400,402\nu,1.5,2\nv,2.5,1.5\n", {"header": True, "label": 0}, [1.5, 2]),
        ("kind,400,402\nu,1.5,2\nv,2.5,1.5\n", {"label": "kind"}, [1.5, 2]),
        ("1,5 2,5 x\n3,5 4,5 y\n", {"separator": "space"}, [1.5, 2.5]),
    ],
)
def test_a_setting_settles_the_doubt(write, content, setting, first):
    assert read_table(write(content), **setting)[0][0].tolist() == first


def test_a_truth_table_does_not_end_in_totals(write):
    assert read_table(write("p,q,label\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n"))[1].tolist() == [0, 0, 0, 1]


def test_a_skipped_title_is_reported(write):
    with pytest.warns(UserWarning, match="skipped row 1 above the table: 'Trial 7'"):
        read_table(write("Trial 7\n" + CLEAN))


def test_a_short_first_row_is_not_taken_for_a_title(write):
    with pytest.raises(InputError, match="row 1, column 3"):
        read_table(write("u,1.5\nv,1.5,2.5,3.5\nu,2.5,3.5,4.5\n"), label=0)


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ("1;2;x;3", "row 502 has a value in column 4"),
        ("1;2;x;3;4;5", "row 502 has a value in column 4"),
        ("1;two;x", "row 502, column 'b'"),
        ("1;2,500;x", "may be 2500 or 2.5"),
        ("1;2.500;x", "may be 2.5 or 2500"),
    ],
)
def test_faults_far_below_the_top_are_found(write, late, message):
    with pytest.raises(InputError, match=message):
        read_table(write("a;b;label\n" + "1;2;x\n3;4;y\n" * 250 + late + "\n1;2;x\n"))


@pytest.mark.parametrize("row", [2**17, 2**17 + 1, 2**18, 2**18 + 1])
def test_a_long_row_is_found_where_the_parser_starts_a_new_block(write, row):
    rows = ["1,2,x\n"] * (2**18 + 10)
    rows[row] = "1,5,2,x\n"
    with pytest.raises(InputError, match=f"row {row + 2} has a value in column 4"):
        read_table(write("a,b,label\n" + "".join(rows)))


def test_spaces_that_start_late(write):
    features, labels = read_table(write(CLEAN + BODY * 50 + "  \n , , \n 9 , 3 , sain \n"))
    assert features.tolist() == [*X * 51, [9, 3]] and labels.tolist() == [*Y * 51, "sain"]


def test_decimal_commas_that_start_late(write):
    features, _ = read_table(write("a;label\n" + "1;x\n3;y\n" * 250 + "2,5;x\n1,250;y\n"))
    assert features[-2:, 0].tolist() == [2.5, 1.25]


def test_the_docstring_lists_every_setting():
    listed = re.findall(r"^ *(\w+) : ", read_table.__doc__, re.MULTILINE)
    assert [name for name in listed if name not in ("path", "X", "y")] == list(READING)


def test_wrong_settings_and_paths(write, tmp_path):
    for setting in ({"seperator": ";"}, {"missing": "mean"}, {"length": 1}, {"encoding": "x"}):
        with pytest.raises(InputError, match=next(iter(setting))):
            read_table(write(CLEAN), **setting)
    with pytest.raises(InputError, match="Give a list"):
        read_table(write(CLEAN), ignore="a")
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILE_BYTES", 20), ("MAX_COLUMNS", 2), ("MAX_LINE_CHARACTERS", 12)]
)
def test_limits(write, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=rf"(limit of|longer than) {value}\b"):
        read_table(write(CLEAN))


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(-1e300, 1e300), st.floats(-1, 1), st.sampled_from(["a b", 'q"', "x;,"])
        ),
        min_size=1,
        max_size=3,
    ),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_csv_writes_reads_back_exactly(
    tmp_path_factory, rows, separator, decimal, line_end, quoting
):
    rows = [*rows, (0.5, 0.25, "z")]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerow(["a", "b", "label"])
    writer.writerows([*(repr(x).replace(".", decimal) for x in row[:2]), row[2]] for row in rows)
    path = tmp_path_factory.mktemp("written") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    features, labels = read_table(path)
    assert [(*x, y) for x, y in zip(features.tolist(), labels.tolist(), strict=True)] == rows


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*',,,;\t \n\n\n"', "1", "2.5", "0", "x", "label", "id", "NA"])),
    st.sampled_from(
        [
            {},
            {"label": 0},
            {"label": -1, "missing": "drop"},
            {"label": 0, "length": 3},
            {"label": -1, "missing": "mark", "missing_values": ["x", 0], "skip_footer": 1},
            {"label": -1, "missing": "drop", "task": "regression", "dates": [0]},
        ]
    ),
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces, setting):
    path = tmp_path_factory.mktemp("any") / "table.csv"
    path.write_text("".join(pieces))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.filterwarnings("ignore", message=".*table.csv")
            features, labels = read_table(path, **setting)
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        assert len(features) == len(labels) > 0 and features.size and np.isfinite(features).all()
