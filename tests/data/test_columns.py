"""What becomes of a table's columns, whichever kind of file holds them."""

import io

import arff
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.feature_extraction.text import HashingVectorizer

import boundlab
from tests.data.plain import contents, dense

PETS = pd.DataFrame(
    {
        "id": [14, 11, 19, 12],
        "weight": [1.5, np.nan, 3, 4.5],
        "region": ["NA", "EU", "None", "NA"],
        "tame": [True, False, False, True],
        "label": ["cat", "dog", "cat", "dog"],
    }
)


def parquet(frame):
    frame.to_parquet(file := io.BytesIO())
    return file.getvalue()


def as_arff(frame):
    kinds = {"region": ["EU", "NA", "None"], "tame": ["True", "False"], "label": ["cat", "dog"]}
    attributes = [(name, kinds.get(name, "REAL")) for name in frame]
    return arff.dumps({"relation": "pets", "attributes": attributes, "data": frame.to_numpy().tolist()})


SOURCES = {
    "csv": lambda frame: frame.to_csv(),
    "spaces": lambda frame: frame.to_string(index=False),
    "semicolons": lambda frame: frame.to_csv(sep=";", na_rep="?", index=False, lineterminator="\r\n"),
    "parquet": lambda frame: parquet(frame.set_axis([5, 2, 9, 1])),
    "typed parquet": lambda frame: parquet(frame.convert_dtypes().astype({"region": "category"})),
    "arff": as_arff,
    "frame": None,
}


@pytest.fixture(params=SOURCES)
def pets(request, load):
    save = SOURCES[request.param]
    return lambda **options: load("pets", save(PETS), **options) if save else boundlab.load(PETS, **options)


def test_words_booleans_and_missing_values_give_the_same_arrays_from_every_source(pets):
    data = pets(missing="fill")
    X = [[1.5, 0, 1, 0, 1], [3, 1, 0, 0, 0], [3, 0, 0, 1, 0], [4.5, 0, 1, 0, 1]]
    assert contents(data) == ["multiclass", ("cat", "dog"), None, X, [0, 1, 0, 1]]
    assert data.fitted == ("missing: fill",)
    assert dict(data.columns)["region"] == "3 indicators, for 'EU', 'NA', 'None'"
    assert any("`keep: 'id'`" in note for note in data.notes)
    assert pets(missing="zero", keep="id").X[1, :2].tolist() == [11, 0]
    dropped = pets(missing="drop")
    assert (dropped.y.tolist(), dropped.X[:, 0].tolist(), dropped.fitted) == ([0, 0, 1], [1.5, 3, 4.5], ())
    with pytest.raises(
        boundlab.InputError, match=r"(line \d+|row 2): \w+ 'weight': .*`missing: drop`.*`missing: fill`"
    ):
        pets()


def test_regression_from_every_source(pets):
    data = pets(labels=["weight", "tame"], task="regression", missing="fill")
    assert (data.classes, data.y.tolist()) == (("weight", "tame"), [[1.5, 1], [3, 0], [4.5, 1]])
    with pytest.raises(boundlab.InputError, match="'region': regression needs numbers"):
        pets(labels="region", task="regression")


def test_a_test_file_changes_no_filled_value_and_may_bring_a_new_category(load, write):
    test = write("b.csv", "a,b,label\n1000,green,x\n,red,\n,,y\n")
    data = load("a.csv", "a,b,label\n1,red,x\n,red,y\n3,red,x\n", test=test, missing="fill")
    assert (data.X.tolist(), data.n_train) == ([[1, 0, 1], [2, 0, 1], [3, 0, 1], [1000, 1, 0], [2, 0, 0]], 3)
    assert data.fitted_columns == ("categories",)


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("Unnamed: 0", [0, 1, 0, 1], True),
        ("ID", [1, 2, 3, 4], True),
        ("PassengerId", [892, 7, 31], True),
        ("sample_id", ["a7", "k2", "z9"], True),
        ("X", range(1, 13), True),
        ("specimen", [f"s{i}" for i in range(1, 13)], True),
        ("k", np.random.default_rng(0).permutation(30), True),
        ("V1", range(3, 90, 3), True),
        ("size", [1, 2, 3, 4], False),
        ("acid", [5, 9, 2, 4], False),
        ("index", [0.5, 1.5, 2.5], False),
        ("site_id", [1, 2, 1, 2], False),
        ("count", np.random.default_rng(0).permutation(900)[:30], False),
    ],
)
def test_a_column_that_only_numbers_the_rows_is_left_out_with_a_note(load, name, values, left_out):
    text = f"{name},a,label\n" + "".join(f"{value},0.5,{'xy'[i % 2]}\n" for i, value in enumerate(values))
    data = load("a.csv", text)
    assert (data.d, len(data.notes)) == ((1, 1) if left_out else (2, 0))
    assert load("a.csv", text, keep=name).d > 1


@pytest.mark.parametrize(
    ("cells", "line", "cause"),
    [
        (["1", "2", "3O", "4"], 4, "'3O' is not a plain number"),
        (["$1,200", "$900"], 2, "not a plain number"),
        (["12%", "7 %"], 2, "not a plain number"),
        (["2020-01-31", "2020-01-31"], 2, "a date"),
        (["red", "blue", "Red"], 4, "'Red' looks like 'red'"),
        (["where is my parcel", "refund me please"], 2, "under `text`"),
        ([f"{name}{name}" for name in "abcdefghijklmnopqrstuv"], 2, "22 different texts"),
    ],
)
def test_a_column_that_may_not_be_categories_is_refused_until_the_user_says_so(
    load, refused, cells, line, cause
):
    text = "a,label\n" + "".join(f'"{cell}",x\n' for cell in cells)
    refused("a.csv", text, line, cause)
    assert load("a.csv", text, categories="a").d == len(set(cells))


@pytest.mark.parametrize(
    ("cells", "X"),
    [
        ("TRUE false True", [[1], [0], [1]]),
        ("yes No", [[1], [0]]),
        ("y n", [[1], [0]]),
        ("F M", [[1, 0], [0, 1]]),
        ("1st 2nd", [[1, 0], [0, 1]]),
        ("10-19 20-29", [[1, 0], [0, 1]]),
    ],
)
def test_booleans_and_categories(load, cells, X):
    assert load("a.csv", "a,label\n" + "".join(f"{cell},x\n" for cell in cells.split())).X.tolist() == X


def test_text_becomes_word_counts_that_no_other_row_affects(load):
    texts = ["Where is my parcel, my PARCEL?", "", "refund me\nplease"]
    frame = pd.DataFrame({"body": texts, "topic": [*"aba"]})
    data = load("a.csv", frame.to_csv(index=False), labels="topic", text="body", buckets=999)
    expected = HashingVectorizer(n_features=999, alternate_sign=False, norm=None).transform(texts)
    np.testing.assert_array_equal(dense(data.X), expected.toarray())
    assert data.fitted + data.fitted_columns == ()
    content = {
        "relation": "r",
        "attributes": [("body", "STRING"), ("topic", [*"ab"])],
        "data": [[texts[0], "a"]],
    }
    np.testing.assert_array_equal(
        dense(load("a.arff", arff.dumps(content), text="body", buckets=999).X), dense(data.X)[:1]
    )


def test_words_in_scripts_with_marks_or_without_spaces():
    frame = pd.DataFrame({"body": ["हिन्दी भाषा", "我的包裹", "café cafe\u0301"], "label": [*"aba"]})
    X = boundlab.load(frame, text="body").X
    assert (X.sum(axis=1).tolist(), np.diff(X.indptr).tolist()) == ([2, 4, 2], [2, 4, 1])


@pytest.mark.parametrize(
    "cells",
    [
        ("['sea', 'blue sky']", "['blue sky']", "[]"),
        ('["sea","blue sky"]', '["blue sky"]', ""),
        ("['sea' 'blue sky']", "[np.str_('blue sky')]", "[]"),
        ("{'sea', 'blue sky'}", "('blue sky',)", "set()"),
        ('c("sea", "blue sky")', '"blue sky"', "character(0)"),
        ("{sea,blue sky}", "{blue sky}", "{}"),
        ("sea|blue sky", "blue sky", ""),
        (["sea", "blue sky"], ["blue sky"], []),
    ],
)
def test_lists_of_labels_as_programs_write_them(load, cells):
    frame = pd.DataFrame({"a": [5, 3, 8], "labels": cells})
    for content in (frame.to_csv(index=False), parquet(frame)):
        data = load("tags", content, task="multilabel")
        assert (data.classes, dense(data.y).tolist()) == (("blue sky", "sea"), [[1, 1], [1, 0], [0, 0]])


def test_labels_between_spaces_or_a_given_separator_and_lists_of_marks(load, refused):
    text = "a,labels\n1,rust scab\n2,scab\n3,rust\n4,mildew rust\n"
    assert load("a.csv", text, task="multilabel").classes == ("mildew", "rust", "scab")
    assert load("a.csv", text, label_separator=",").c == 4
    assert load("a.csv", text.replace(" ", "/"), label_separator="/").c == 3
    refused("a.csv", text, 2, "one class or several")
    marks = load("a.csv", 'a,labels\n5,"[0, 1, 1]"\n3,"[1, 0, 0]"\n', task="multilabel")
    assert dense(marks.y).tolist() == [[0, 1, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("labels", "c"), [("01 1 001 2", 4), ("4.1 4.10 4.2", 3), ("250 250.0 250.01", 3), ("1 1.0 +1 2", 2)]
)
def test_codes_that_are_equal_as_numbers_stay_apart(load, labels, c):
    assert (
        load("a.csv", "a,label\n" + "".join(f"0.5,{each}\n" for each in labels.split()), task="multiclass").c
        == c
    )


def test_a_label_of_measurements_is_offered_regression(load, refused):
    frame = load_diabetes(as_frame=True).frame.astype({"target": int})
    refused("a.csv", frame.to_csv(index=False), 1, "214 values from 25 to 346")
    refused("a.csv", "a,label\n1,2.5\n", 2, "`task: regression`")
    assert (
        load("a.csv", frame.to_csv(index=False), task="regression").y.ravel().tolist()
        == frame["target"].tolist()
    )


def test_one_column_for_each_class(load):
    assert load("a.csv", "a,p,q\n5,0,1\n3,1,0\n", labels=["p", "q"], task="multiclass").y.tolist() == [1, 0]


def test_embeddings_in_a_column_and_columns_that_are_not_read(load, refused):
    frame = pd.DataFrame({"vector": list(np.float32([[1, 2], [3, 4]])), "label": [True, False]})
    assert load("a.parquet", parquet(frame)).X.tolist() == [[1, 2], [3, 4]]
    refused(
        "a.parquet",
        parquet(frame.assign(vector=[[1, 2], [3]])),
        None,
        "row 2: column 'vector': this list has 1",
    )
    refused("a.parquet", parquet(frame.assign(day=pd.Timestamp(0))), None, "'day': it holds dates")
    refused("a.parquet", parquet(frame.assign(image=[{"a": 1}] * 2)), None, "leave it out with `ignore`")


def test_frames_with_a_test_frame_numbered_columns_and_mixed_types():
    train, test = pd.DataFrame([[1, "a"], ["2.5", "b"]]), pd.DataFrame([["4", "b"]])
    assert contents(boundlab.load(train, test=test, labels=1))[2:] == [2, [[1], [2.5], [4]], [0, 1, 1]]
    with pytest.raises(boundlab.InputError, match="files or pandas frames, not ndarray"):
        boundlab.load(np.ones((2, 2)))
