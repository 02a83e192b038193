import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import boundlab
from boundlab.data.transform import scaled
from tests.data.plain import dense


def test_index_base_width_and_classes_are_fixed_once_for_both_files(load, write):
    data = load("train.svm", "0 0:1 2:5\n", test=write("test.svm", "0 2:5\n7 4:1\n"))
    assert dense(data.X).tolist() == [[1, 0, 5, 0, 0], [0, 0, 5, 0, 0], [0, 0, 0, 0, 1]]
    assert (data.classes, data.y.tolist(), data.n_train) == (("0", "7"), [0, 0, 1], 1)


def test_an_index_of_zero_only_in_the_test_file_counts_too(load, write):
    data = load("train.svm", "0 2:5\n", test=write("test.svm", "0 0:0 2:5\n"))
    assert dense(data.X).tolist() == [[0, 0, 5], [0, 0, 5]]


@pytest.mark.parametrize(("header", "d", "c"), [("2 3 2", 3, 2), ("2 9 4", 9, 4)])
def test_the_headers_width_wins_and_a_row_may_have_no_labels(load, header, d, c):
    data = load("xc.txt", header + "\n0,1 0:1\n 2:1\n")
    assert (data.task, data.n, data.d, data.c) == ("multilabel", 2, d, c)
    assert dense(data.y)[:, :2].tolist() == [[1, 1], [0, 0]]
    assert dense(data.X)[:, :3].tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_row_without_features_is_kept_and_stays_zero(load):
    assert dense(scaled(load("a.svm", "0 1:1\n1\n"), "unit").X).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    "text",
    [
        "0,1 1:1\n \n1 2:1\n",
        "3 2 2\n0,1 0:1\n \n1 1:1\n",
        "3 2 2\n0,1 0:1\n\n1 1:1\n\n",
        "3 2 2\n\n0,1 0:1\n\n \n\n1 1:1\n",
    ],
)
def test_a_row_with_neither_labels_nor_features_is_kept(load, text):
    assert dense(load("a.txt", text).y).tolist() == [[1, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("labels", "classes", "y"),
    [
        ("+1 -1 +1", ("-1", "+1"), [1, 0, 1]),
        ("42 3 7", ("3", "7", "42"), [2, 0, 1]),
        ("dog cat c# dog", ("c#", "cat", "dog"), [2, 1, 0, 2]),
        ("1 1.0 +1 1.000000000000000000e+00 2", ("1", "2"), [0, 0, 0, 0, 1]),
        ("9007199254740993 9007199254740992", ("9007199254740992", "9007199254740993"), [1, 0]),
    ],
)
def test_labels_are_mapped_and_their_names_kept(load, labels, classes, y):
    data = load("a.svm", "".join(f"{label} 1:1\n" for label in labels.split()))
    assert (data.classes, data.y.tolist(), data.y.dtype) == (classes, y, np.int32)


def test_unsorted_indices_comments_query_ids_and_spaced_labels(load):
    data = load("a.svm", "# made, by: hand\n2, 0, 2 qid:4 3:1 1:2# first\n1 2:0 # 4:4\n")
    assert dense(data.X).tolist() == [[2, 0, 1], [0, 0, 0]]
    assert dense(data.y).tolist() == [[1, 0, 1], [0, 1, 0]]


def test_mostly_filled_data_is_dense_and_the_rest_is_csr_with_int32(load):
    assert isinstance(load("a.svm", "0 1:1 4:1\n1 2:1\n").X, np.ndarray)
    X = load("a.svm", "0 1:1 4:1\n1 2:1\n", features=100).X
    assert (type(X), X.shape, X.indices.dtype, X.indptr.dtype) == (
        sparse.csr_array,
        (2, 100),
        np.int32,
        np.int32,
    )


def test_many_blocks_join_up_and_a_late_fault_has_its_line(tmp_path):
    X = sparse.random_array((9000, 80), density=0.1, format="csr", rng=0)
    dump_svmlight_file(X, np.arange(9000) % 7, str(path := tmp_path / "a.svm"), zero_based=False)
    np.testing.assert_allclose(boundlab.load(path).X.toarray(), X.toarray(), rtol=1e-15)
    path.write_text(path.read_text() + "1 3:nan\n")
    with pytest.raises(boundlab.InputError, match="line 9001: feature 3: nan"):
        boundlab.load(path)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("0 1:1\n\n1 1:nan\n", 3, "not a finite number"),
        ("0 1:1\n1 1:-inf\n", 2, "not a finite number"),
        ("0 1:1e200\n", 1, "past the limit"),
        ("0 1:1\nnan 1:1\n", 2, "label is missing"),
        ("0 1:1,5\n", 1, "decimals with a point"),
        ("0 1:1_0\n", 1, "'1_0' is not a finite number"),
        ("0 1:1 1:2\n", 1, "given twice"),
        ("0 1:1 2\n", 1, "expected index:value, found '2'"),
        ("0 1:1\n1 2:", 2, "expected index:value, found '2:'"),
        ("0 -1:1\n", 1, "expected index:value"),
        ("0,,1 1:1\n", 1, "labels joined by commas"),
        ("0 1:1\n 1:1\n", 2, "no label; set `task: multilabel`"),
        ("0.25 1:1\n", 1, "regression target"),
        ("Results\n0 1:1\n", 1, "start a comment with #"),
        ("My data set\n0 1:1\n", 1, "expected index:value"),
        ("3 2 2\n0 0:1\n", 1, "promises 3 rows, but the file has 1"),
        ("1 2 2\n0 0:1\n1 1:1\n", 1, "promises 1 rows, but the file has 2"),
        ("1 2 2\n2 0:1\n", 2, "allows labels 0 to 1"),
        ("1 2 2\n1 2:1\n", 2, "past 1"),
        ("", None, "no examples"),
        ("# nothing\n\n", None, "no examples"),
        ("0\n1\n", None, "no features"),
        ("3 5\n0:1.5 3:2\n1:1 4:1\n2:7\n", 1, "features without labels"),
        ("1:1.5 3:2\n1:1\n", None, "features without labels"),
        ("".join(f"{i * i} 1:1\n" for i in range(12)), None, "`task: regression`"),
    ],
)
def test_refusals(refused, text, line, cause):
    refused("a.svm", text, line, cause)


def test_refusals_that_depend_on_options(refused, write):
    refused("a.svm", "0 1:1\n0,1 1:1\n", 2, "several labels", task="multiclass")
    refused("a.svm", "0 1:1\n", None, "holds multiclass or multilabel", task="tree")
    refused("a.svm", "0 1:1\n", None, "no such option", decimal=",")
    refused("a.svm", "0 5:1\n", 1, "past 3", features=3)
    with pytest.raises(boundlab.InputError, match=r"test\.txt: its header gives another d or c"):
        boundlab.load(write("a.txt", "1 2 2\n0 0:1\n"), test=write("test.txt", "1 3 2\n0 0:1\n"))
    with pytest.raises(boundlab.InputError, match=r"test\.svm: the file holds no examples"):
        boundlab.load(write("a.svm", "0 1:1\n"), test=write("test.svm", ""))
    with pytest.raises(boundlab.InputError, match=r"^lables: unknown key"):
        boundlab.load("a.csv", lables="y")


def test_targets(load, refused):
    assert load("a.svm", "0.5,-2 1:1\n1e3,0 2:1\n", task="regression").y.tolist() == [[0.5, -2], [1000, 0]]
    refused("a.svm", "0.5 1:1\n1,2 1:1\n", 2, "same number of targets", task="regression")
    refused("a.svm", "0.5 1:1\nnan 1:1\n", 2, "finite numbers", task="regression")
