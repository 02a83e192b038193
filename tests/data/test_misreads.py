"""Files of the kinds that public bug reports show to be misread, each with its right reading or its message."""

import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

X = np.arange(8.0).reshape(4, 2)
ROWS = "0,0.5,x\n1,0.1,x\n2,0.4,y\n3,0.2,y\n"
ARFF = "@relation r\n@attribute ID numeric\n@attribute a numeric\n@attribute class {x,y}\n@data\n"
TREE = "1\tMara\tMara\tPROPN\tNNP\t_\t2\tnsubj\t_\t_\n2\tsings\tsing\tVERB\tVBZ\t_\t0\troot\t_\t_\n\n"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'ab' * 32}\nsize 12345\n"
TEXTS = "text,category\nwhere is my parcel,delivery\nrefund me please,refund\n"
GAPS = "1,2,0\n3,?,1\n5,6,1\n"
SETS, ONE = {"task": "multilabel"}, {"task": "multiclass"}


def saved(save, *values, **named):
    save(file := io.BytesIO(), *values, **named)
    return file.getvalue()


def labelled(*cells):
    return "a,labels\n" + "".join(f'{i / 2},"{cell}"\n' for i, cell in enumerate(cells))


def sorted_by_class(name, values):
    return f"a,{name},label\n" + "".join(f"{i % 3}.5,{value},{i // 15}\n" for i, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("unnamed.csv", "Unnamed: 0,a,label\n" + ROWS, "Unnamed: 0"),
        ("rowid.arff", ARFF + ROWS, "ID"),
        ("index.csv", ",a,label\n" + ROWS, "1"),
        ("middle.csv", sorted_by_class("k", range(5, 35)), "k"),
        ("tens.csv", sorted_by_class("k", range(10, 310, 10)), "k"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_row_numbers_are_left_out_with_a_note_unless_they_are_kept(load, name, content, key):
    data = load(name, content)
    assert (data.d, data.X[0, 0]) == (1, 0.5)
    assert "only numbers the rows" in data.notes[0]
    assert load(name, content, keep=key).d == 2


@pytest.mark.parametrize(
    ("cells", "options", "classes"),
    [
        (["['red', 'blue']", "['blue']", "['blue', 'red']", "[]"], SETS, "blue red"),
        (["['red', 'blue']", "blue", ""], SETS, "blue red"),
        (["[1 2]", "[2]", "[0 3]"], SETS, "0 1 2 3"),
        (["rust scab", "scab", "rust", "mildew rust"], SETS, "mildew rust scab"),
        (["a[1], b", "C++ (new)|b"], SETS | {"label_separator": "|"}, "C++ (new) a[1], b b"),
        (["01", "1", "001", "2"], ONE, "001 01 1 2"),
        (["4.1", "4.10", "4.2"], ONE, "4.1 4.10 4.2"),
    ],
)
def test_labels(load, cells, options, classes):
    assert " ".join(load("a.csv", labelled(*cells), **options).classes) == classes


@pytest.mark.parametrize(
    ("name", "content", "options", "expected", "y"),
    [
        (
            "headerless.csv",
            "1,0.5\n2,0.1\n1,0.2\n2,0.7\n",
            {"labels": 1},
            [[0.5], [0.1], [0.2], [0.7]],
            "0101",
        ),
        ("r.csv", '"a","b","label"\n"1",0.5,2,"x"\n"2",0.1,3,"y"\n', {}, [[0.5, 2], [0.1, 3]], "01"),
        ("bools.csv", "a,is_red,label\n1.5,True,x\n2.5,False,y\n", {}, [[1.5, 1], [2.5, 0]], "01"),
        (
            "blanks.data",
            "s1   0.4  0.2   cp\ns2  0.1  0.3   im\ns3   0.5  0.1   cp\n",
            {"header": False, "labels": 4, "ignore": 1},
            [[0.4, 0.2], [0.1, 0.3], [0.5, 0.1]],
            "010",
        ),
        ("missing.data", GAPS, {"header": False, "labels": 3, "missing": "drop"}, [[1, 2], [5, 6]], "01"),
        ("missing.data", GAPS, {"labels": 3, "missing": "fill"}, [[1, 2], [3, 4], [5, 6]], "011"),
        ("r.csv", "c,label\nred,x\nNA,y\nblue,y\n", {"missing": "drop"}, [[0, 1], [1, 0]], "01"),
        ("r.csv", "c,label\nred,x\nNA,y\n", {"categories": "c"}, [[0, 1], [1, 0]], "01"),
        ("places.csv", "c,label\nUS,x\nNA,y\n", {"missing": "drop"}, [[0, 1], [1, 0]], "01"),
        ("text.csv", TEXTS, {"labels": "category", "text": "text", "buckets": 1}, [[4], [3]], "01"),
        ("onehot.npz", saved(np.savez, X=X, y=np.eye(3)[[0, 1, 2, 1]]), ONE, X.tolist(), "0121"),
        ("small.mat", saved(savemat, {"X": X, "y": [1, 2, 1, 2]}), {}, X.tolist(), "0101"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_tables_and_arrays(load, name, content, options, expected, y):
    data = load(name, content, **options)
    assert (data.X.tolist(), data.y.tolist()) == (expected, list(map(int, y)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("indexed.conll", "1\tMara\tB-PER\n2\tsings\tO\n\n1\tyes\tO\n"),
        ("germeval.tsv", "#\ta\t[2001]\n1\tMara\tO\tB-PER\n2\tsings\tO\tO\n\n#\tb\t[2002]\n1\tyes\tO\tO\n"),
        (
            "comments.conll",
            "# id 17 domain=en\nMara _ _ B-PER\nsings _ _ O\n\n# id 18 domain=en\nyes _ _ O\n",
        ),
        ("movies.bio", "B-PER\tMara\nO\tsings\n\nO\tyes\n"),
    ],
    ids=lambda value: value[:12],
)
def test_the_word_and_the_tag_are_found_in_each_dialect(load, name, content):
    data, plain = load(name, content), load("plain.conll", "Mara B-PER\nsings O\n\nyes O\n")
    assert (data.classes, data.y.values.tolist()) == (("B-PER", "O"), [0, 1, 1])
    np.testing.assert_array_equal(data.features.toarray(), plain.features.toarray())
    assert data.notes


@pytest.mark.parametrize("comment", ["", "# sent_id = 1\n"])
def test_a_treebank_under_the_name_conll(load, comment):
    data = load("ud.conll", comment + TREE)
    assert (data.task, data.classes, data.X.edges.values.tolist()) == ("tree", ("PROPN", "VERB"), [[1, 0]])


def test_a_word_with_a_space(load):
    data = load("space.conll", "San Remo\tNNP\tB-LOC\nshines\tVBZ\tO\n\nSan\tUH\tO\n", templates="word[0]")
    assert (data.y.values.tolist(), data.d) == ([0, 1, 1], 3)


def test_a_sparse_arff_finds_the_labels_of_its_dense_twin(load, write):
    write("toy.xml", '<labels><label name="l1"/><label name="l2"/></labels>')
    head = "@relation r\n@attribute a numeric\n@attribute l1 {0,1}\n@attribute l2 {0,1}\n@data\n"
    assert load("toy-sparse.arff", head + "{0 1,1 1}\n{0 2,1 1,2 1}\n").y.toarray().tolist() == [
        [1, 0],
        [1, 1],
    ]


@pytest.mark.parametrize(
    ("name", "content", "options", "line", "cause"),
    [
        *(
            (name, POINTER, {}, None, "a Git LFS pointer")
            for name in ("lfs.conll", "a.csv", "a.npz", "a.svm.gz")
        ),
        ("text.csv", TEXTS, {"labels": "category"}, 2, "name it under `text`"),
        ("missing.data", GAPS, {"header": False, "labels": 3}, 2, "`missing: drop`"),
        ("r.csv", "c,label\nred,x\nNA,y\n", {}, 3, "if NA is a word there, list it under `categories`"),
        ("sparse.npz", saved(np.savez, X=sparse.csr_array(X), y=X[:, 0]), {}, None, "scipy.sparse.save_npz"),
        ("X.npy", saved(np.save, X), {}, None, "`label_file`"),
        ("trn_X_Xf.txt", "3 5\n0:1.5 3:2\n1:1 4:1\n2:7\n", {}, 1, "features without labels"),
        ("cut.csv", labelled("['red', 'blue']", "['red', 'bl"), SETS, 3, "not a whole list"),
        ("cut.csv", labelled("[1, 2]", "[1, 2"), SETS, 3, "not a whole list"),
        ("twice.csv", "b,label\nk,x\nb,y\nb,label\nk,x\n", {}, 4, "repeats the header"),
        ("total.csv", "c,a,y\nu,1,1\nv,2,4\nTotal,3,5\n", {"task": "regression"}, 4, "looks like a summary"),
        ("weights.arff", ARFF + "1,0.5,x,{2}\n", {}, 6, "ends in a weight"),
        ("a.txt", "__label__a good film\n__label__b bad film\n", {}, None, "fastText"),
        ("a.iob2", "1\tMara\tB-PER\t-\n2\tsings\tO\tann\n\n1\tyes\tO\t-\n", {}, None, "holds mostly -"),
        ("prices.csv", labelled(*range(25, 900, 7)), {}, 1, "`task: regression`"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_refusals_name_the_cause(refused, name, content, options, line, cause):
    refused(name, content, line, cause, **options)


def test_common_whole_numbers_with_gaps_are_classes_with_a_note(load):
    data = load("a.csv", labelled(*[*range(0, 90, 3)] * 3))
    assert data.c == 30
    assert any("`task: regression`" in note for note in data.notes)
