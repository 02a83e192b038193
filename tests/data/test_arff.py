import pytest

import boundlab
from tests.data.plain import dense

NUMERIC = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute class {no,yes}\n@data\n"
BINARY = (
    "@relation '{}'\n"
    + "".join(f"@attribute {name} {{{{0,1}}}}\n" for name in "abcd")
    + "@data\n1,0,0,1\n0,1,0,1\n"
)
XML = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="d"><label name="b"/></label></labels>'


def test_an_omitted_number_is_zero_and_an_omitted_class_is_the_first(load):
    data = load("a.arff", NUMERIC + "{0 1}\n{1 2,2 yes}\n{}\n")
    assert (dense(data.X).tolist(), data.y.tolist()) == ([[1, 0], [0, 2], [0, 0]], [0, 1, 0])


def test_a_declared_class_that_never_occurs_still_counts(load):
    assert load("a.arff", NUMERIC + "1,2,yes\n").classes == ("no", "yes")


@pytest.mark.parametrize(("option", "classes", "first"), [("-C 2", "ab", [1, 0]), ("-C -2", "cd", [0, 1])])
def test_meka_labels_come_first_or_last(load, option, classes, first):
    data = load("a.arff", BINARY.format(f"toy: {option} -split-number 1"))
    assert (data.classes, dense(data.y)[0].tolist(), dense(data.X)[0].tolist()) == (
        tuple(classes),
        first,
        first[::-1],
    )


@pytest.mark.parametrize("name", ["toy.arff", "toy-train.arff", "toy-sparse.arff", "toy_sparse-test.arff"])
def test_mulan_labels_are_matched_by_name_and_win_over_meka(load, write, name):
    write("toy.xml", XML)
    data = load(name, BINARY.format("toy: -C 1"))
    assert (data.classes, dense(data.y).tolist()) == (("b", "d"), [[0, 1], [1, 1]])
    assert dense(data.X).tolist() == [[1, 0], [0, 0]]


def test_labels_by_option(load, write):
    assert load("a.arff", BINARY.format("r"), label_file=write("other.xml", XML)).classes == ("b", "d")
    assert load("a.arff", BINARY.format("r"), labels="a").y.tolist() == [1, 0]
    assert load("a.arff", BINARY.format("r"), task="multiclass").d == 3


def test_nominal_values_in_any_order_in_sparse_rows(load):
    text = (
        "@relation 'r: -C 2'\n@attribute p {1,0}\n@attribute q {false,true}\n"
        "@attribute colour {red,green,blue}\n@attribute x integer\n@attribute flag {1,0}\n@data\n"
        "{3 1.5}\n{0 0,1 true,2 blue,4 0}\n"
    )
    data = load("a.arff", text)
    assert dense(data.y).tolist() == [[1, 0], [0, 1]]
    assert dense(data.X).tolist() == [[1, 0, 0, 1.5, 1], [0, 0, 1, 0, 0]]


def test_text_dates_and_missing_values_can_be_ignored(load, refused):
    text = (
        "@RELATION r\n@ATTRIBUTE\tid\tSTRING\n@attribute 'the day' date \"yyyy-MM-dd\"\n@attribute x REAL [0, 9]\n"
        "@attribute k numeric\n@DATA\n'50%, a',?,1,7 % a comment\nb,2020-01-01,2,3\n"
    )
    refused("a.arff", text, 8, "leave the column out with `ignore`")
    data = load("a.arff", text, ignore=["id", "the day"])
    assert (dense(data.X).tolist(), data.classes, data.y.tolist()) == ([[1], [2]], ("3", "7"), [1, 0])


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (NUMERIC + "{0 1}\n{0 1,1 ?}\n", 7, "'b': the value is missing"),
        (NUMERIC + "1,2,?\n", 6, "'class': the label is missing"),
        (NUMERIC + "1,,no\n", 6, "'b': the value is missing"),
        (NUMERIC + "\n1,nan,no\n", 7, "or NaN"),
        (NUMERIC + "1,x,no\n", 6, "not a number"),
        (NUMERIC + "1,2,maybe\n", 6, "not among those"),
        (NUMERIC + "1,5,2,no\n", 6, "in number"),
        (NUMERIC + "{7 1}\n", 6, "in number"),
        (NUMERIC + "{-1 1}\n", 6, ""),
        (NUMERIC + "{0 1,0 2}\n", 6, "twice"),
        (NUMERIC + "{0 1,1 2\n", 6, ""),
        (NUMERIC, None, "no examples"),
        ("", None, "no examples"),
        ("@relation r\n@attribute a float\n@data\n", 2, "type must be"),
        ("@relation r\n@attribute a real\n@attribute a real\n@data\n", 3, "already declared"),
        ("@relation r\n@data\n1\n", None, ""),
        (BINARY.format("r"), 5, "give the Mulan XML file"),
        (BINARY.format("r: -C 4"), None, "-C 4, but there are 4 attributes"),
        (BINARY.format("r: -C 2").replace("a {0,1}", "a {0,1,2}"), 7, "multi-target"),
        (BINARY.format("r: -C 2").replace("a {0,1}", "a real") + "3,0,0,0\n", 9, "holds 0 or 1, not 3"),
    ],
)
def test_refusals(refused, text, line, cause):
    refused("a.arff", text, line, cause)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (XML.replace('"b"', '"z"'), r"a\.xml: the label 'z' is not an attribute"),
        ("<labels>\n<label", r"a\.xml, line 2: this is not XML"),
        ("<notes/>", r"a\.xml: there is no <label"),
    ],
)
def test_a_wrong_label_file_is_named(load, write, xml, message):
    write("a.xml", xml)
    with pytest.raises(boundlab.InputError, match=message):
        load("a.arff", BINARY.format("r"))


def test_a_test_file_must_declare_the_same_attributes(load, write):
    with pytest.raises(boundlab.InputError, match=r"b\.arff: its attributes differ"):
        load(
            "a.arff",
            NUMERIC + "1,2,no\n",
            test=write("b.arff", NUMERIC.replace("no,yes", "yes,no") + "1,2,no\n"),
        )


@pytest.mark.parametrize(
    "rows", ["1 2 no\n3\t4  'yes'\n", "1,2,no,\n3, 4 ,yes ,\n", "{0 1,1 2,}\n{0 3, 1 4, 2 yes}\n"]
)
def test_rows_as_weka_accepts_them(load, rows):
    data = load("a.arff", NUMERIC + rows)
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [3, 4]], [0, 1])


@pytest.mark.parametrize(
    ("kind", "rows", "X"),
    [
        ("{-1,1}", "-1,5,no\n1,5,no\n", [-1, 1]),
        ("{-1,1}", "{1 5}\n{0 1,1 5}\n", [-1, 1]),
        ("{TRUE,FALSE}", "{1 5}\n{0 FALSE,1 5}\n", [1, 0]),
        ("{male,female}", "male,5,no\nfemale,5,no\n", [0, 1]),
    ],
)
def test_a_nominal_pair_keeps_its_meaning(load, kind, rows, X):
    assert load("a.arff", NUMERIC.replace("a numeric", f"a {kind}") + rows).X[:, 0].tolist() == X


def test_missing_values_in_sparse_rows(load):
    text = NUMERIC + "{0 6}\n{0 ?,2 yes}\n{1 1,2 ?}\n{1 2}\n"
    assert load("a.arff", text, missing="fill").X.tolist() == [[6, 0], [3, 0], [0, 2]]
    assert load("a.arff", text, missing="drop").X.tolist() == [[6, 0], [0, 2]]
