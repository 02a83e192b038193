"""Random data sets, written in each format and in each way of saving a file, and read again."""

import bz2
import gzip
import io
import lzma
import tempfile
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import boundlab
from tests.data.plain import dense

SAVINGS = {
    "clean": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing spaces": lambda text: "\n".join(
        line + " \t" * bool(line.strip()) for line in text.split("\n")
    ).encode(),
    "gz": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
}
savings = st.sampled_from(list(SAVINGS.values()))
seeds = st.integers(0, 2**32)


def reread(name, content, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return boundlab.load(Path(folder, name), **options)


def libsvm(X, y):
    labels = sparse.csr_array(y) if y.ndim == 2 else y
    dump_svmlight_file(X, labels, file := io.BytesIO(), zero_based=False, multilabel=y.ndim == 2)
    return file.getvalue().decode(), {}


def extreme(X, y):
    marks = y if y.ndim == 2 else np.eye(y.max() + 1)[y]
    dump_svmlight_file(X, sparse.csr_array(marks), file := io.BytesIO(), multilabel=True)
    header = f"{len(X)} {X.shape[1]} {marks.shape[1]}\n"
    return header + file.getvalue().decode(), {} if y.ndim == 2 else {"task": "multiclass"}


def dense_arff(X, y, stored=np.ndarray.tolist):
    labels = [(f"tag {j}", ["0", "1"]) for j in range(y.shape[1])] if y.ndim == 2 else [("kind", "INTEGER")]
    content = {
        "relation": f"random: -C {-len(labels)}",
        "attributes": [*((f"x{j}", "REAL") for j in range(X.shape[1])), *labels],
        "data": stored(np.column_stack([X.astype(object), y])),
    }
    return arff.dumps(content), {}


def sparse_arff(X, y):
    return dense_arff(X, y, lambda rows: [{j: value for j, value in enumerate(row) if value} for row in rows])


def comma_table(X, y, separator=",", decimal="."):
    frame = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(y).add_prefix("tag"))
    return frame.to_csv(sep=separator, decimal=decimal), {"labels": "tag*", "decimal": decimal}


def tab_table(X, y):
    return comma_table(X, y, "\t")


def european_table(X, y):
    return comma_table(X, y, ";", ",")


def random_vectors(seed, multilabel):
    """Every class and the last column occur, since not every format declares them."""
    rng = np.random.default_rng(seed)
    n, d, c = rng.integers(5, 20), rng.integers(1, 12), rng.integers(2, 5)
    values = np.array(
        [float(f"{value:.6g}") for value in rng.normal(size=n * d) * 10.0 ** rng.integers(-9, 9, n * d)]
    )
    X = values.reshape(n, d) * (rng.random((n, d)) < rng.random())
    X[0, -1] = 1
    if not multilabel:
        return X, rng.permutation(np.arange(n) % c)
    return X, np.vstack([np.ones(c, int), rng.random((n - 1, c)) < 0.3])


@pytest.mark.slow
@pytest.mark.parametrize(
    "writer", [libsvm, extreme, dense_arff, sparse_arff, comma_table, tab_table, european_table]
)
@given(seeds, st.booleans(), savings)
def test_vectors_in_a_file_whose_name_tells_nothing(writer, seed, multilabel, save):
    X, y = random_vectors(seed, multilabel)
    text, options = writer(X, y)
    data = reread("data.txt", save(text), **options)
    assert data.task == ("multilabel" if multilabel else "multiclass")
    np.testing.assert_array_equal(dense(data.X), X)
    np.testing.assert_array_equal(dense(data.y), y)


@given(
    seeds,
    st.booleans(),
    st.sampled_from([np.savez, np.savez_compressed]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_npz(seed, multilabel, save, pack):
    X, y = random_vectors(seed, multilabel)
    save(file := io.BytesIO(), X=X, y=y)
    data = reread("data.npz", pack(file.getvalue()))
    np.testing.assert_array_equal(dense(data.X), X)
    np.testing.assert_array_equal(dense(data.y), y)


def random_sentences(seed):
    """Each token is a word, a tag, and a head among the earlier tokens."""
    rng = np.random.default_rng(seed)
    words, tags = ["the", "#", "naïve", "12", "%", "_", '"', "a,b"], ["a", "b", "z"]
    lengths = rng.integers(1, 6, rng.integers(1, 6))
    return [
        [(rng.choice(words), rng.choice(tags), t and rng.integers(t) + 1) for t in range(n)] for n in lengths
    ]


def assert_tokens(data, sentences):
    assert [[data.classes[j] for j in y] for y in data.y] == [
        [tag for _, tag, _ in each] for each in sentences
    ]
    words = np.array([token[0] for sentence in sentences for token in sentence])
    np.testing.assert_array_equal(dense(data.features @ data.features.T), words[:, None] == words)


@given(seeds, savings, st.sampled_from([" ", "\t", "   "]))
def test_conll_columns(seed, save, gap):
    sentences = random_sentences(seed)
    text = "\n".join("".join(f"{word}{gap}{tag}\n" for word, tag, _ in sentence) for sentence in sentences)
    assert_tokens(reread("data.conll", save(text), templates="word"), sentences)


@given(seeds, savings)
def test_conllu(seed, save):
    sentences = random_sentences(seed)
    text = "\n".join(
        "# text\n"
        + "".join(f"{t}\t{w}\t_\t{tag}\t_\t_\t{h}\tdep\t_\t_\n" for t, (w, tag, h) in enumerate(each, 1))
        for each in sentences
    )
    data = reread("data.txt", save(text), templates="word")
    assert_tokens(data, sentences)
    expected = [[[head - 1, t] for t, (_, _, head) in enumerate(sentence) if head] for sentence in sentences]
    assert [edges.tolist() for edges in data.X.edges] == expected


@given(seeds, savings)
def test_ocr(seed, save):
    words = [[tag for _, tag, _ in sentence] for sentence in random_sentences(seed)]
    places = [(w, t) for w, word in enumerate(words) for t in range(len(word))]
    pixels = (np.random.default_rng(seed).random((len(places), 128)) < seed % 7 / 10).astype(int)
    rows = [
        [i, words[w][t], i + 1 if t + 1 < len(words[w]) else -1, w, t + 1, 0, *pixels[i - 1]]
        for i, (w, t) in enumerate(places, 1)
    ]
    data = reread("letter.data", save("".join("\t".join(map(str, row)) + "\n" for row in rows)))
    assert [[data.classes[j] for j in y] for y in data.y] == words
    np.testing.assert_array_equal(dense(data.features), pixels)
