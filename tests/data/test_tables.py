"""CSV, TSV and NPZ."""

import io

import numpy as np
import pytest

from boundlab.data.summary import summarise
from tests.data.plain import contents, dense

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


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_npz_images_are_flattened_and_classes_named(load):
    data = load("a.npz", npz(X=np.ones((2, 3, 2), np.uint8), y=[[2], [0]], classes=["ant", "bee", "cow"]))
    assert (data.X.shape, data.X.dtype, data.y.tolist(), data.c) == ((2, 6), np.float64, [2, 0], 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npz(X=np.array([{}, {}]), y=[0, 1]), "pickles are never loaded"),
        (npz(A=[[1]], y=[0]), "arrays named X and y are needed; found 'A', 'y'"),
        (npz(X=[[1], [np.nan]], y=[0, 1]), "X[1, 0]: nan is not a finite number"),
        (npz(X=np.array([[1], [np.inf]], np.float32), y=[0, 1]), "X[1, 0]: inf"),
        (npz(X=[[1], [2]], y=[0]), "X has 2 rows, but y has 1"),
        (npz(X=[1, 2], y=[0, 1]), "(n, d) matrix"),
        (npz(X=[[1], [2]], y=[0, 0.5]), "y[1] is 0.5"),
        (npz(X=[[1]], y=[[0, 2]]), "only 0 and 1"),
        (npz(X=[[1]], y=[2], classes=["a", "b"]), "must lie in 0..1"),
        (npz(X=[[1]], y=[0])[:-30], "not a sound NPZ file"),
        (b"", "not a sound NPZ file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_npz_refusals(refused, content, cause):
    refused("a.npz", content, None, cause)
