"""Which column is the label, which are features, and what the labels become."""

import pytest

from nonsmooth.data import read_table
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COLUMNS = {
    "real": [f"{i * 7 % 12}.5" for i in range(12)],
    "bits": ["0", "1"] * 6,
    "flags": ["1", "1", "0"] * 4,
    "words": ["cat", "dog"] * 6,
    "sites": ["north", "north", "south"] * 4,
    "ages": [str(20 + i * 21 % 47) for i in range(12)],
    "count": [str(i) for i in range(12)],
    "shuffled": [str(i * 5 % 12) for i in range(12)],
    "rising": [str(1000 + i * i) for i in range(12)],
    "falling": [str(1000 - i * i) for i in range(12)],
    "patients": [f"P{i // 3}" for i in range(12)],
    "serial": [str(1_000_003 + i * 7919 % 12 * 40_001) for i in range(12)],
    "codes": [f"P{i}" for i in range(12)],
}


@pytest.fixture
def table(write):
    def table(header, kinds, name="table.csv"):
        rows = [",".join(row) for row in zip(*map(COLUMNS.get, kinds.split()), strict=True)]
        return write("\n".join([header, *rows]).lstrip("\n"), name)

    return table


def text(values):
    return [str(value) for value in values.tolist()]


@pytest.mark.parametrize(
    ("header", "kinds", "label"),
    [
        ("a,Class,b", "flags bits real", "bits"),
        ("a,b,y", "flags real bits", "bits"),
        ("x,y,species", "real real words", "words"),
        ("a,b,species", "real flags words", "words"),
        ("sick,a,b", "bits real ages", "bits"),
        ("", "bits real real", "bits"),
        ("", "ages real bits", "bits"),
        ("", "bits flags real", "bits"),
        ("0,1,2", "real real bits", "bits"),
    ],
)
def test_a_clear_label_is_found(table, header, kinds, label):
    X, y = read_table(table(header, kinds))
    assert text(y) == COLUMNS[label] and X.shape == (12, 2)


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("class,a,target", "flags real bits"),
        ("sex,a,sick", "words real bits"),
        ("a,sex,sick", "real words bits"),
        ("a,sick,smokes", "real bits flags"),
        ("a,site,species", "real sites words"),
        ("a,b,age", "real real ages"),
        ("", "bits real flags"),
        ("", "real real real"),
        ("", "real bits real"),
    ],
)
def test_an_unclear_label_is_asked_for(table, header, kinds):
    with pytest.raises(InputError, match=r"cannot tell which column is the label.*`label`"):
        read_table(table(header, kinds))


def test_a_label_told_by_its_values_is_reported(table):
    with pytest.warns(UserWarning, match="took column 'species' as the label"):
        read_table(table("a,species", "real words"))


@pytest.mark.filterwarnings("error")
def test_files_named_as_in_the_ucr_archive_start_with_the_label(table):
    X, y = read_table(table("", "bits count flags", "Mine_TRAIN.txt"))
    assert text(y) == COLUMNS["bits"] and X.shape == (12, 2)


@pytest.mark.parametrize("label", ["sick", "SICK ", 1, -2, "1"])
def test_the_label_by_name_or_position(table, label):
    assert text(read_table(table("a,sick,b", "flags bits real"), label)[1]) == COLUMNS["bits"]


@pytest.mark.parametrize(
    ("label", "message"),
    [("sik", "columns are 'a', 'sick', 'a'"), (3, "there are 3 columns"), ("a", "2 columns are")],
)
def test_a_label_that_names_no_one_column(table, label, message):
    with pytest.raises(InputError, match=message):
        read_table(table("a,sick,a", "flags bits real"), label)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("", "shuffled"),
        ("Unnamed: 0", "count"),
        ("ID", "ages"),
        ("patient_id", "codes"),
        ("PassengerId", "rising"),
        ("Sample No.", "ages"),
        ("name", "codes"),
    ],
)
def test_a_named_identifier_is_left_out_with_a_warning(table, name, kind):
    with pytest.warns(UserWarning, match="left out .* an identifier"):
        X, _ = read_table(table(f"{name},a,label", f"{kind} real words"))
    assert text(X[:, 0]) == COLUMNS["real"] and X.shape == (12, 1)


@pytest.mark.parametrize(
    ("header", "kinds", "position"),
    [
        ("", "count real words", 0),
        ("", "serial real words", 0),
        ("t,a,label", "rising real words", 0),
        ("a,t,label", "real shuffled words", 1),
        ("a,t,label", "real rising words", 1),
        ("a,t,label", "real falling words", 1),
        ("ID,a,label", "real real words", 0),
        (",a,label", "real real words", 0),
        ("subject,a,label", "flags real words", 0),
    ],
)
def test_a_possible_identifier_needs_a_decision(table, header, kinds, position):
    path = table(header, kinds)
    with pytest.raises(InputError, match=r"`ignore`.*`keep`"):
        read_table(path)
    assert read_table(path, ignore=[position])[0].shape == (12, 1)
    assert read_table(path, keep=[position])[0].shape == (12, 2)


def test_words_that_repeat_under_a_subjects_name_need_a_decision(table):
    path = table("patient,a,label", "patients real words")
    message = r"'patient' has the name of an identifier.*`identifier`"
    with pytest.raises(InputError, match=message) as refusal:
        read_table(path)
    assert "`group`" not in str(refusal.value)  # It has no such setting.
    assert read_table(path, identifier="patient")[0].shape == (12, 1)
    assert read_table(path, keep=["patient"])[0].shape == (12, 5)


@pytest.mark.filterwarnings("error")
def test_measurements_are_not_taken_for_identifiers(table):
    path = table("age,lipid,grid,sample,body mass index,label", "ages ages real real ages words")
    assert read_table(path)[0].shape == (12, 5)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (["-1", "1", "+1"], [-1, 1, 1]),
        (["1.0000000e+00", "2.0", "10"], [1, 2, 10]),
        (["0.5", "1.25", "2"], [0.5, 1.25, 2.0]),
        (["007", "7", "08"], None),
        (["None", "null", "mild"], None),
        (["True", "False", "True"], None),
        (["AA", "Aa", "aa"], None),
        (["1", "2", "2+"], None),
        (["12345678901234567890", "12345678901234567891", "1"], None),
        (["=1+1", "50% & <b>_x", "猫"], None),
    ],
)
def test_labels_stay_as_given(write, given, read):
    y = read_table(write("a,label\n" + "".join(f"0.5,{label}\n" for label in given)))[1].tolist()
    assert repr(y) == repr(read or given)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["NA", "EU", "NA"], "row 2, column 'label': 'NA' is read as a missing label"),
        (["1.1", "1.10", "1.2"], "'1.1' and '1.10' are one number"),
    ],
)
def test_labels_that_would_be_lost_can_be_kept_as_text(write, given, cause):
    path = write("a,label\n" + "".join(f"0.5,{label}\n" for label in given))
    with pytest.raises(InputError, match=f"{cause}.*`labels_as_text: true`"):
        read_table(path)
    assert read_table(path, labels_as_text=True)[1].tolist() == given


def test_one_number_among_words_is_not_two_classes(write):
    with pytest.raises(InputError, match=r"'1' and '1\.0' look like one class"):
        read_table(write("a,label\n0.5,1\n1.5,1.0\n2.5,other\n"))


def test_true_and_false_are_features(write):
    X, _ = read_table(write("a,b,label\nTRUE,1.5,u\nfalse,2.5,v\n"))
    assert X.tolist() == [[1, 1.5], [0, 2.5]]
