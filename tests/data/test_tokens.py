"""CoNLL columns, CoNLL-U, OCR letters and feature templates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boundlab
from boundlab.data.templates import PRESETS, Column, indicators
from tests.data.plain import contents, dense


def word(number, form, tag="X", head="_"):
    return f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\tdep\t_\t_\n"


def letter(own, name, following, fold, first_pixel=0):
    return "\t".join(map(str, [own, name, following, 1, 1, fold, first_pixel, *[1] * 127])) + "\t\n"


def test_multiword_tokens_and_empty_nodes_are_not_tokens(load):
    text = (
        "# text = du\n"
        + word("1-2", "du", "_")
        + word(1, "de", "ADP", 2)
        + word(2, "le", "DET", 0)
        + word(2.1, "_")
    )
    data = load("a.conllu", text)
    assert (data.task, data.classes, data.y[0].tolist()) == ("tree", ("ADP", "DET"), [0, 1])
    assert data.X.edges[0].tolist() == [[1, 0]]
    assert load("a.conllu", text, task="sequence").X.edges is None


def test_a_hash_is_a_token_and_a_tag_may_be_only_in_the_test_file(load, write):
    data = load(
        "train.txt", "-DOCSTART- -X- O\n\n# # B-NP\n5 CD I-NP\n\n", test=write("test.txt", "1 LS I-LST\n")
    )
    assert (data.n, data.n_train, data.classes) == (2, 1, ("B-NP", "I-LST", "I-NP"))
    assert [y.tolist() for y in data.y] == [[0, 2], [1]]


def test_the_label_column_can_be_chosen_and_is_never_a_feature(load):
    assert load("a.txt", "He PRP B\nran VBD B\n", labels="pos").classes == ("PRP", "VBD")
    with pytest.raises(
        boundlab.InputError, match=r"^templates: 'pos' is not an input of this data, or is its label"
    ):
        load("a.txt", "He PRP B\n", labels="pos", templates="crfsuite")
    with pytest.raises(boundlab.InputError, match=r"^templates: 'word\[x\]' is neither a preset"):
        load("a.txt", "He PRP B\n", templates="word[x]")


def test_spelling_templates_and_min_count(load):
    text = "Walking a\ntalking a\nKING a\nB-52 a\nMD-11 a\n"
    assert dense(load("a.txt", text, templates="suffix3[0]").features).argmax(axis=1).tolist() == [
        0,
        0,
        0,
        1,
        2,
    ]
    assert dense(load("a.txt", text, templates="shape", min_count=2).features).tolist() == [
        [0],
        [0],
        [0],
        [1],
        [1],
    ]


CHUNKING = [
    *([("word", i)] for i in range(-2, 3)),
    *([("word", i), ("word", i + 1)] for i in (-1, 0)),
    *([("pos", i)] for i in range(-2, 3)),
    *([("pos", i), ("pos", i + 1)] for i in range(-2, 2)),
    *([("pos", i), ("pos", i + 1), ("pos", i + 2)] for i in range(-2, 1)),
]


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1)), min_size=1, max_size=7), min_size=1)
)
def test_the_crfsuite_preset_equals_a_plain_loop_over_its_19_templates(sentences):
    expected = []
    for sentence in sentences:
        for t in range(len(sentence)):
            inside = [each for each in CHUNKING if all(0 <= t + i < len(sentence) for _, i in each)]
            found = {tuple((name, i, sentence[t + i][name == "pos"]) for name, i in each) for each in inside}
            expected.append(found | {end for end, at in [("BOS", 0), ("EOS", len(sentence) - 1)] if t == at})
    tokens = np.concatenate(sentences)
    columns = {
        name: Column(np.unique(tokens[:, i], return_inverse=True)[1], [])
        for i, name in enumerate(["word", "pos"])
    }
    X = indicators(columns, np.cumsum([0, *map(len, sentences)]), ["crfsuite"], 1)
    assert len(CHUNKING) == 19 == len(PRESETS["crfsuite"]) - 2
    assert X.shape[1] == len(set().union(*expected))
    assert (X @ X.T).toarray().tolist() == [[len(a & b) for b in expected] for a in expected]


def test_ocr_words_and_the_training_fold_first(load):
    text = letter(1, "a", 2, 0) + letter(2, "b", -1, 0) + letter(3, "c", -1, 1, first_pixel=1)
    data = load("letter.data", text)
    assert ([y.tolist() for y in data.y], data.n_train, data.d) == ([[0, 1], [2]], None, 128)
    data = load("letter.data", text, train_folds=1)
    assert ([y.tolist() for y in data.y], data.n_train, data.features[:, 0].tolist()) == (
        [[2], [0, 1]],
        1,
        [1, 0, 0],
    )
    data = load("letter.data", text, train_folds=[0], task="multiclass")
    assert (data.y.tolist(), data.n_train) == ([0, 1, 2], 2)
    with pytest.raises(
        boundlab.InputError, match=r"^train_folds: choose some, not all, of the folds \[0, 1\]"
    ):
        load("letter.data", text, train_folds=7)


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        ("a.conll", "He PRP B\nran VBD B\n\nfar B\n", 4, "expected 3 CoNLL columns, found 2"),
        ("a.conll", "Title\nHe PRP B\nran VBD B\n", 1, "expected 3 CoNLL columns, found 1"),
        ("a.conll", "He\nran\n", 1, "a word and its label"),
        ("a.conll", "\n", None, "no examples"),
        ("a.conllu", word(1, "a", head=0) + word(1, "b", head=0), 2, "expected word 2, found 1"),
        ("a.conllu", word(1, "a", head=0) + word(2, "b", head=3), 2, "head 3 is not among"),
        ("a.conllu", word(1, "a", head=0) + word(2, "b", head=2), 1, "cycle"),
        ("a.conllu", word(1, "a", head=0) + word(2, "b", head=0), 1, "second root"),
        ("a.conllu", word(1, "a"), 1, "set `task: sequence`"),
        ("a.conllu", word(1, "a", "_", 0), 1, "no label"),
        ("a.conllu", word("x", "a"), 1, "the id 'x'"),
        ("a.conllu", "1\ta\tb\n", 1, "expected 10 fields"),
        ("a.conllu", "# only a comment\n", None, "no examples"),
        ("letter.data", letter(1, "a", 2, 0), 1, "ends inside a word"),
        ("letter.data", letter(1, "a", 2, 0) + letter(3, "a", -1, 0), 2, "continues with letter 2"),
        ("letter.data", letter(1, "a", -1, 0, first_pixel=2), 1, "a pixel is 0 or 1"),
        ("letter.data", letter(1, "a", -1, 0) + "2\tb\n", 2, "expected 134 fields"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(refused, name, text, line, cause):
    refused(name, text, line, cause)


PLAIN = "Mara B-PER\nsings O\n\n# O\nyes O\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.conll", "1\tMara\tB-PER\n2\tsings\tO\n\n1\t#\tO\n2\tyes\tO\n"),
        ("a.txt", "0 Mara B-PER\n1 sings O\n\n0 # O\n1 yes O\n"),
        (
            "a.tsv",
            "#\tsource\t[2001]\n1\tMara\tO\tB-PER\n2\tsings\tO\tO\n\n#\tb\t[2002]\n1\t#\tO\tO\n2\tyes\tO\tO\n",
        ),
        (
            "a.conll",
            "#begin document\nnw/1 0 0 Mara B-PER\nnw/1 0 1 sings O\n\nnw/1 0 0 # O\nnw/1 0 1 yes O\n#end document\n",
        ),
        (
            "a.conll",
            "# id 17 domain=en\nMara _ _ B-PER\nsings _ _ O\n\n# id 18 domain=en\n# _ _ O\nyes _ _ O\n",
        ),
        ("a.conll", "# sentence 1\nMara N B-PER\nsings V O\n\n# sentence 2\n# # O\nyes U O\n"),
        ("a.conll", "# text = Mara sings\n" + PLAIN),
        ("a.conll", "word tag\n" + PLAIN),
        ("a.tsv", PLAIN.replace(" ", "\t")),
    ],
)
def test_dialects_give_the_same_tokens(load, name, text):
    assert contents(load(name, text)) == contents(load("plain.conll", PLAIN))


def test_a_word_may_hold_spaces_between_tabs(load):
    data = load("a.conll", "San Remo\tNNP\tB-LOC\nshines\tVBZ\tO\n\nSan\tUH\tO\n", templates="word")
    assert (data.shape.rows, data.d, data.classes) == (3, 3, ("B-LOC", "O"))


@pytest.mark.parametrize("comment", ["", "# sent_id = 1\n"])
def test_a_treebank_is_known_by_its_columns(load, comment):
    data = load("a.conll", comment + word(1, "Mara", "N", 2) + word(2, "sings", "V", 0))
    assert (data.task, data.classes) == ("tree", ("N", "V"))


def test_an_empty_last_column_is_not_the_label(load, refused):
    text = "1 Mara N _\n2 sings V _\n"
    refused("a.conll", text, None, "column 4 holds only _")
    assert load("a.conll", text, labels=3).classes == ("N", "V")
