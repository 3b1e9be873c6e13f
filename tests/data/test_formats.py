"""`.ts`, ARFF and Excel files, and the settings for gaps."""

import datetime
import io
import os
import threading
import zipfile

import pytest
from openpyxl import Workbook

from nonsmooth.data import limits, read_table
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, Y = [[1.5, -2, 0.1], [3, 4, 1e-20]], ["Très", "R&D"]
TS = (
    "# A comment\n@problemName Mine\n@timeStamps false\n@univariate true\n"
    "@classLabel true Très R&D\n@data\n1.5,-2,0.1:Très\n\n3,4,1e-20:R&D\n"
)
ARFF = (
    "% A comment\n@RELATION mine\n@ATTRIBUTE 'first value' NUMERIC\n@ATTRIBUTE b REAL\n"
    "@ATTRIBUTE größe NUMERIC\n@ATTRIBUTE kind {Très,R&D}\n@DATA\n1.5,-2,0.1,Très\n\n"
    "3,4,1e-20,R&D\n"
)
CELLS = [["a", "b", "c", "kind"], [*X[0], Y[0]], [*X[1], Y[1]]]


def lists(path, **settings):
    return tuple(array.tolist() for array in read_table(path, **settings))


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.XLSX")
        return tmp_path / "book.XLSX"

    return workbook


@pytest.mark.parametrize(("content", "name"), [(TS, "a.ts"), (ARFF, "a.arff")])
def test_text_formats(write, content, name):
    assert lists(write(content, name)) == (X, Y)
    assert lists(write("\ufeff" + content.replace("\n", "\r\n"), name.upper())) == (X, Y)
    assert lists(write(content.replace(",-2,", ",?,"), name), missing="drop") == (X[1:], Y[1:])


def test_ucr_text_with_aligned_columns(write):
    text = "   1.0000000e+00  -2.5000000e-01   3.0e+00\n  -1.0000000e+00   5.0e-01   4.0e+00\n"
    assert lists(write(text, "Mine_TEST.txt")) == ([[-0.25, 3], [0.5, 4]], [1, -1])


def test_arff_with_numbers_as_classes_and_quoted_values(write):
    head = "@relation r\n@attribute a numeric\n@attribute b {0,1}\n@attribute c "
    assert lists(write(head + "{-1,1}\n@data\n2,0,-1\n3,1,1\n", "a.arff")) == (
        [[2, 0], [3, 1]],
        [-1, 1],
    )
    quoted = head + "{'u, v',w}\n@data\n2,0,w\n3,1,'u, v'\n"
    assert lists(write(quoted, "a.arff"))[1] == ["w", "u, v"]
    named = "@relation r\n@attribute id string\n@attribute a real\n@attribute c {u,v}\n@data\n"
    assert lists(write(named + "'it\\'s',1,u\n", "a.arff")) == ([[1]], ["u"])


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,-2,0.1,Très % checked, twice\n3,4,1e-20,R&D%\n",
        "1.5 -2\t0.1 , 'Très',\n'3',4,1e-20,\"R&D\"\n",
        "1.5,-2,0.1,Très,{2}\n3,4,1e-20,R&D\n",
        "{0 1.5, 1 -2, 2 0.1}\n{0 3,1 4,2 1e-20,3 R&D}, {0.5}\n",
    ],
)
def test_arff_rows_as_weka_takes_them(write, rows):
    head = ARFF.partition("@DATA")[0].replace("REAL", "real [0, 9] % any").replace("d {", "d{")
    assert lists(write(f"{head}@data % here\n{rows}", "a.arff")) == (X, Y)


def test_arff_declares_its_categories_and_classes(write):
    head = "@relation r\n@attribute a {1,2,3}\n@attribute b {'?',x}\n@attribute c {NA,EU}\n@data\n"
    assert lists(write(head + "1,'?',NA\n2,x,EU\n3,x,NA\n", "a.arff")) == (
        [[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1]],
        ["NA", "EU", "NA"],
    )


def test_an_arff_attribute_that_names_the_rows_is_neither_label_nor_feature(write):
    head = (
        "@relation r\n@attribute star {A,B,C,D,E}\n@attribute k {1,2}\n@attribute a real\n@data\n"
    )
    path = write(head + "A,1,.5\nB,2,.7\nC,1,.4\nD,2,.9\nE,1,.1\n", "a.arff")
    with pytest.raises(InputError, match=r"'star'.*`label`"):
        read_table(path)
    with pytest.raises(InputError, match=r"'star' names single rows.*`ignore`"):
        read_table(path, "k")
    assert read_table(path, "k", ignore=["star"])[0].shape == (5, 1)


def test_the_format_can_be_named(write, workbook):
    with pytest.raises(InputError, match="`format: ts`"):
        read_table(write(TS, "a.txt"))
    assert lists(write(TS, "a.txt"), format="ts") == (X, Y)
    assert lists(write(workbook(data=CELLS).read_bytes(), "a.csv"), format="xlsx") == (X, Y)


def test_standard_input_and_pipes(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ARFF.encode())))
    assert lists("-", format="arff") == (X, Y)
    os.mkfifo(pipe := tmp_path / "pipe")
    text = "\n".join(",".join(map(str, row)) for row in CELLS)
    threading.Thread(target=pipe.write_bytes, args=[text.encode()], daemon=True).start()
    assert lists(pipe) == (X, Y)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (
            ARFF.replace("20,R&D", "20,yse"),
            "a.arff",
            "row 10, column 'kind': 'yse' is not declared",
        ),
        (ARFF.replace("b REAL", "class REAL"), "a.arff", "'class' and column 'kind' could both"),
        (TS.replace("Stamps false", "Stamps true"), "a.ts", "row 3 declares time stamps"),
        (TS.replace("3,4,", "3,4:5,"), "a.ts", "row 9 has 2 channels"),
        (TS.replace(":R&D", ""), "a.ts", "row 9 has no ':' and label"),
        (TS.replace("3,4,", "3,four,"), "a.ts", "row 9, column 2: 'four'"),
        (TS.replace("3,4,", "3,?,"), "a.ts", r"row 9, column 2 .* has no value"),
        (TS.replace("3,4,", "3,"), "a.ts", "row 9, column 3.*`length`"),
        (TS.replace("@univariate true\n", ""), "a.ts", "needs the lines"),
        (
            TS.partition("@classLabel")[0] + "@classLabel false\n@data\n1,2",
            "a.ts",
            "declares no labels",
        ),
        ("1,2,3\n", "a.ts", "@data"),
        (ARFF.replace("3,4,", "3,4,5,"), "a.arff", "row 10 has 5 values for 4 attributes"),
        (ARFF.replace("3,4,", "3,four,"), "a.arff", "row 10.*'four'"),
        (ARFF.replace("3,4,", "3,?,"), "a.arff", "row 10, column 'b' has no value"),
        (ARFF.replace("b REAL", "b COLOUR"), "a.arff", "attributes cannot be read"),
        (
            "@relation r\n@attribute s relational\n@attribute a numeric\n@end s\n@data\n'1'",
            "a.arff",
            "multivariate",
        ),
        (ARFF.replace("3,4,1e-20,R&D", "{7 3}"), "a.arff", "row 10 is not a whole sparse"),
        ("1,2,3\n", "a.arff", "@data"),
        ("a,b\n1,2\n", "a.xlsx", "not a readable workbook"),
        ("", "a.parquet", "format is not read"),
    ],
)
def test_refusals(write, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_table(write(content, name))


def test_a_workbook_with_a_title_and_a_margin(workbook):
    rows = [["Trial 7"], [], *([None, *row] for row in CELLS)]
    assert lists(workbook(data=rows)) == (X, Y)
    assert lists(workbook(data=rows), label=3, decimal=",") == (X, Y)


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in CELLS)
    table = f'<table:table table:name="data">{"".join(rows)}</table:table>'.replace("&", "&amp;")
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
    assert lists(path) == (X, Y)


def test_one_of_several_sheets_must_be_chosen(workbook):
    assert lists(workbook(notes=[["Read me"]], data=CELLS)) == (X, Y)
    path = workbook(notes=[["Version", 2]], data=CELLS)
    with pytest.raises(InputError, match=r"sheets 'notes', 'data'.*`sheet`"):
        read_table(path)
    with pytest.raises(InputError, match="no sheet 'date'"):
        read_table(path, sheet="date")
    assert lists(path, sheet="Data") == lists(path, sheet=2) == (X, Y)


@pytest.mark.parametrize("cell", [datetime.date(2024, 3, 1), "=1+1", "#DIV/0!"])
def test_a_cell_without_a_number_is_named(workbook, cell):
    with pytest.raises(InputError, match="row 4, column 'b'"):
        read_table(workbook(data=[*CELLS, [1, cell, 2, Y[0]]]))


def test_a_workbook_past_the_limit(workbook, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match=r"unpacked.*limit of 1,000"):
        read_table(workbook(data=CELLS))


def test_interpolation_uses_each_row_alone(write):
    path = write("1,NaN,2,,6,?\n2,90,90,90,90,90\n", "A_TRAIN.tsv")
    with pytest.warns(UserWarning, match="interpolated 1 of 2 rows"):
        assert lists(path, missing="interpolate")[0] == [[2, 2, 4, 6, 6], [90] * 5]


@pytest.mark.parametrize("padding", ["", "\tNaN\tNaN\tNaN"])
def test_series_of_unequal_length_are_resampled(write, padding):
    path = write(f"1\t0\t4{padding}\n" * 150 + "2\t0\t1\t2\t3\t8\n", "A_TRAIN.tsv")
    features, _ = lists(path, length=3)
    assert features[0] == [0, 2, 4] and features[-1] == [0, 2, 8]


def test_resampling_does_not_hide_inner_gaps(write):
    with pytest.raises(InputError, match=r"row 1, column 3 .* has no value"):
        read_table(write("1\t0\tNaN\t4\n2\t1\t2\t3\n", "A_TRAIN.tsv"), length=3)


def test_real_series_with_gaps(ucr_dir):
    def read(name, **settings):
        return read_table(ucr_dir / name / f"{name}_TRAIN.tsv", **settings)[0].shape

    assert read("DodgerLoopGame", missing="interpolate") == (20, 288)
    assert read("PickupGestureWiimoteZ", length=100) == (50, 100)
