"""CSV, TSV and space-separated files: separators, headers, quotes and the lines of faults."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boundlab import InputError
from boundlab.data import sources
from boundlab.data.readers import delimited
from boundlab.data.spec import DataSpec
from boundlab.data.summary import summarise
from tests.data.plain import contents, dense
from tests.data.test_round_trips import reread

CLEAN = "a,b,label\n1.5,-2,cat\n0,1000,café\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace(",", "  "), {"separator": " "}),
        (CLEAN.replace("é", "e\u0301").replace("-", "−"), {}),
        ("Pets, by size\nMeasured in May,,\n,,\n" + CLEAN + ",,\n", {}),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"), {"decimal": ","}),
        ('"a","b","LABEL"\n"1,5","-2","cat"\n"0","1E3","café"', {"decimal": ","}),
        (",a,b,label,\n0,1.5,-2,cat,\n1,0,1000,café,\n", {}),
        ('pet,a,note,b\ncat,1.5,"one,\ntwo",-2\ncafé,0,,1000\n', {"label": "pet", "ignore": "note"}),
        ("cat,1.5,-2\ncafé,0,1000\n", {"header": False, "labels": 1}),
    ],
)
def test_a_table_as_people_save_it(load, text, options):
    assert contents(load("a.csv", text, **options)) == [
        *("multiclass", ("café", "cat"), None),
        *([[1.5, -2], [0, 1000]], [1, 0]),
    ]


@pytest.mark.parametrize("labels", [["tag_x", "tag_y"], "tag_*"])
def test_several_label_columns(load, labels):
    data = load("a.csv", "tag_x,a,tag_y\n1,5,TRUE\n0.0,6,no\n-1,7,1.0e+00\n", labels=labels)
    assert (data.task, data.classes) == ("multilabel", ("tag_x", "tag_y"))
    assert dense(data.y).tolist() == [[1, 1], [0, 0], [0, 1]]


def test_several_labels_in_one_cell(load):
    data = load("a.csv", 'a,labels\n1,"sea, sky"\n2,\n3,sky|sun\n', task="multilabel")
    assert (data.classes, dense(data.y).tolist()) == (
        ("sea", "sky", "sun"),
        [[1, 1, 0], [0, 0, 0], [0, 1, 1]],
    )


def test_a_test_files_columns_are_matched_by_name(load, write):
    data = load("a.csv", CLEAN, test=write("b.csv", "label;b;a\ncat;4;3\n"))
    assert (dense(data.X)[-1].tolist(), data.n_train) == ([3, 4], 2)


def test_classes_that_look_alike_are_kept_apart_on_request_and_noted(load):
    data = load("a.csv", CLEAN + "1,1,Cat\n", task="multiclass")
    assert data.c == 3
    assert "'Cat' and 'cat' look alike" in summarise(data)["notes"][0]


@pytest.mark.parametrize(
    ("text", "options", "line", "cause"),
    [
        ("a;label\n1,5;cat\n", {}, 2, "set `decimal: ','`"),
        ("a;label\n1,5;cat\n1.500;cat\n", {"decimal": ","}, 3, "thousands separators are not read"),
        ("a,label\n1,5,cat\n", {}, 2, "expected 2 cells, found 3"),
        (CLEAN + "\n1,,cat\n", {}, 5, "column 'b': the value is missing"),
        (CLEAN + "1,NaN,cat\n", {}, 4, "column 'b': the value is missing"),
        (CLEAN + "1,-inf,cat\n", {}, 4, "column 'b': -inf is not a finite number"),
        (CLEAN + "1,1_0,cat\n", {}, 4, "not a plain number"),
        (CLEAN + "1,2,\n", {}, 4, "label is missing"),
        (CLEAN + "1,2,CAT\n", {}, 4, "looks like the label 'cat'"),
        (CLEAN + "1.5,998,Total\n", {"task": "multiclass"}, 4, "looks like a summary"),
        (CLEAN + '1,2,"cat\n3,4,cat\n', {}, 4, "quote left open"),
        (CLEAN + "1,2,cat;dog\n", {}, 4, "one class or several"),
        (CLEAN, {"labels": "kind"}, 1, "names 'kind', but the columns are 'a', 'b', 'label'"),
        (CLEAN, {"labels": "a", "ignore": ["b", "label"]}, 1, "a label and a feature column are needed"),
        ("a,b,kind\n1,2,cat\n", {}, 1, "name the label column with `labels`"),
        ("x,y,cluster\n1,2,0\n", {}, 1, "name the label column with `labels`"),
        ("1,2,cat\n3,4,dog\n", {}, 1, "`header: false`"),
        ("a,a,label\n1,2,cat\n", {}, 1, "two columns are named 'a'"),
        ("a,,label\n1,2,cat\n", {}, 2, "no name in the header"),
        ("a,p,q\n1,0,2\n", {"labels": ["p", "q"]}, 2, "column 'q': a label column holds 0 or 1"),
        (CLEAN.encode("utf-16"), {}, 1, "save the file as UTF-8"),
        (CLEAN.encode("cp1252"), {}, 3, "save the file as UTF-8"),
        ("a,label\n", {}, None, "no examples"),
        ("", {}, None, "no examples"),
    ],
)
def test_table_refusals(refused, text, options, line, cause):
    refused("a.csv", text, line, cause, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('"a","b","label"\n"1",1.5,-2,"cat"\n"2",0,1000,"café"\n', {}),
        ('"a" "b" "label"\n"Mazda RX4" 1.5 -2 "cat"\n"Fiat" 0 1000 "café"\n', {}),
        ("  a      b label\n1.5     -2   cat\n  0 \t 1000  café  \n", {}),
        ("# made in May, by hand\n# a b label\n1.5 -2 cat\n# checked\n0 1000 café\n", {}),
        ("# a,b,label\n1.5,-2,cat\n0,1000,café\n", {}),
        ("s1   1.5  -2   cat\ns2  0 1000   café\n", {"header": False, "labels": 4, "ignore": 1}),
        ("1.5,-2,cat\n0,1000,café\n", {"labels": 3}),
        ("Pets\n1.5;-2;cat\n0;1000;café\n", {"labels": -1}),
        ("p,q,kind\n1.5,-2,cat\n0,1000,café\n", {"labels": 3}),
        (",0,1,2\n0,1.5,-2,cat\n1,0,1000,café\n", {"labels": 2}),
        ("400,410,label\n1.5,-2,cat\n0,1000,café\n", {}),
        ("Year,2024,\na,b,label\n1.5,-2,cat\n0,1000,café\n", {}),
        ('a, b, label\n1.5, "-2", "cat"\n0, 1000, "café"\n', {}),
        ("a b label\n1,5 -2 cat\n0 1000 café\n", {"decimal": ","}),
        ("a\tb\tlabel\n1.5\t-2\tcat\n0\t1000\tcafé\n", {"separator": "\\t"}),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.data"])
def test_a_table_as_other_programs_save_it(load, name, text, options):
    assert contents(load(name, text, **options))[1:] == [
        ("café", "cat"),
        None,
        [[1.5, -2], [0, 1000]],
        [1, 0],
    ]


def test_a_first_row_of_values_is_never_lost(load, refused):
    assert load("a.csv", "1,0.5,2.5\n2,0.1,3.5\n1,0.2,4.5\n2,0.7,1.5\n", labels=1).n == 4
    assert load("a.csv", "p,x,y\ne,x,n\np,b,y\n", labels=1).n == 3
    refused("a.csv", "p,k,y\ne,k,n\np,b,y\n", 1, "`header: false`")
    refused("a.csv", "#DIV/0!,2,cat\n3,4,cat\n5,6,dog\n", 1, "'#DIV/0!' is not a plain number", labels=3)


def test_stray_quotes_never_join_rows_in_silence(load, refused):
    for content in (
        'body\tlabel\n"so good\tpos\nnot "so" good\tneg\n',
        'body\tlabel\n"so good\tpos\nso bad"\tneg\n',
    ):
        refused("a.tsv", content, 2, "`quotes: false`", text="body")
        assert load("a.tsv", content, text="body", quotes=False).n == 2
    refused("a.csv", 'a,label\n1,"cat\n2,dog"\n', 2, "quote left open")


def test_lines_of_prose_are_not_taken_for_tokens(refused):
    refused(
        "a.txt", "ham\tsee you at noon\nspam\twin a prize now\nham\tlet me know soon\n", 1, "`header: false`"
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,cat", "found 2"),
        ("1,2,3,cat", "found 4"),
        ("1,2O,cat", "'2O' is not a plain"),
        ("1,0x1F,cat", "'0x1F' is not a plain"),
        ("0X10,2,cat", "'0X10' is not a plain"),
        ("a,b,label", "repeats the header"),
    ],
)
def test_a_fault_far_down_has_its_line(refused, row, cause):
    refused("a.csv", "Title\na,b,label\n" + "1,2,cat\n\n" * 3000 + row + "\n1,2,cat\n", 6003, cause)


def test_a_column_may_turn_to_words_far_down_or_in_the_test_file(load, write):
    assert load("a.csv", "a,label\n" + "NA,cat\n" * 50 + "EU,dog\n").d == 2
    data = load("a.csv", "a;label\n1,5;cat\n", test=write("b.csv", "a;label\n−2;dog\n"), decimal=",")
    assert data.X.tolist() == [[1.5], [-2]]


@pytest.mark.parametrize(
    "cell", ["7", "007", " 7", "+7", "-7", "-0", "7.5", "7e2", "4294967295", "4294967296", "9" * 25]
)
@pytest.mark.parametrize("background", ["0", "200"], ids=["sparse", "dense"])
@pytest.mark.parametrize("where", ["train", "test"])
def test_any_number_may_follow_whole_numbers(load, write, cell, background, where):
    header = ",".join(f"10x{j}" for j in range(10)) + ",label\n"
    rows = [[str(i % 3), *[background] * 9] for i in range(100)] + [["1", *[background] * 8, cell]]
    lines = [",".join([*row, "box" if i % 2 else "cat"]) + "\n" for i, row in enumerate(rows)]
    if where == "train":
        data = load("a.csv", header + "".join(lines))
    else:
        data = load("a.csv", header + "".join(lines[:50]), test=write("b.csv", header + "".join(lines[50:])))
    assert data.X.dtype == np.float64
    assert dense(data.X).tolist() == [list(map(float, row)) for row in rows]


def test_a_gap_among_whole_numbers_is_filled_with_their_mean(load):
    data = load("a.csv", "a,b,label\n" + "1,5,cat\n2,5,dog\n" * 30 + "NA,5,cat\n", missing="fill")
    assert data.X[-3:].tolist() == [[1, 5], [2, 5], [1.5, 5]]


def test_whole_numbers_that_count_down_only_number_the_rows(load):
    data = load("a.csv", "a,b,label\n" + "".join(f"{i % 4},{15 - i},{i % 2}\n" for i in range(15)))
    assert data.X.ravel().tolist() == [i % 4 for i in range(15)]


def counts(cells, separator, other="7"):
    return "".join(
        separator.join(row) + "\n" for row in [["a", "b", "label"], *([cell, other, "cat"] for cell in cells)]
    )


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["122", "1.915"], ";"),
        (["NA", "12.345"], ";"),
        (["5"] * 3000 + ["2.000"], ";"),
        (["-5", "-"] * 50 + ["-2.000"], ";"),
        *((["122", "1.915", "1.910"], separator) for separator in ",\t| "),
    ],
)
def test_a_point_that_seems_to_separate_thousands_is_not_taken_for_a_decimal(load, refused, cells, separator):
    text, last = counts(cells, separator), cells[-1]
    refused("a.csv", text, len(cells) + 1, f"if '{last}' means {last.replace('.', '')},", missing="zero")
    assert load("a.csv", text, decimal=".", missing="zero").X[-1, 0] == float(last)


@pytest.mark.parametrize(
    ("cells", "separator", "other"),
    [
        (["122", "1.910"], ";", "0.125"),
        (["1.910"] * 100 + ["1.5"], ";", "7"),
        (["1220", "1.910"], ";", "7"),
        (["122", "1.915"], ",", "7"),
        (["0", "2.500", "1.910"], "\t", "7"),
    ],
)
def test_decimals_of_three_digits_are_read(load, cells, separator, other):
    assert load("a.csv", counts(cells, separator, other)).X[:, 0].tolist() == list(map(float, cells))


def test_thousands_in_a_test_file_and_a_study_that_says_they_are_decimals(write):
    train, test = write("a.csv", counts(["122", "5"], ";")), write("b.csv", counts(["1.910"], ";"))
    files = {"path": train.name, "test": test.name}
    with pytest.raises(InputError, match=r"b.csv, line 2: column 'a': if '1.910' means 1910"):
        sources.read(DataSpec(**files), train.parent)
    assert sources.read(DataSpec(**files, decimal="."), train.parent).X[:, 0].tolist() == [122, 5, 1.91]


CELLS = [
    "1",
    "2.5",
    " 3",
    "-0",
    "1e3",
    "",
    "NA",
    "None",
    "True",
    "no",
    "red",
    '"a,b"',
    ' "q"',
    '"x\ny"',
    '5"',
    '"',
]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), max_size=3), st.sampled_from(",\t ")
)
def test_tidying_a_file_first_changes_nothing(rows, separator):
    table = [["a", "b", "label"], *[["1", "7", "x"]] * 3, *([*row, "y"] for row in rows)]
    text = "".join(separator.join(row) + "\n" for row in table).encode()

    def result():
        try:
            return contents(reread("a.csv", text, missing="zero", separator=separator))
        except ValueError as error:
            return str(error).partition("a.csv")[2]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_as_it_is", lambda *_: None)
        slow = result()
    assert result() == slow


def test_every_digit_of_a_number_is_kept(load):
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-25, 25).repeat(10)
    assert (
        load("a.csv", "a,label\n" + "".join(f"{value!r},x\n" for value in values.tolist())).X.ravel().tolist()
        == values.tolist()
    )
