"""Sentences with a token on each line and a blank line between them: CoNLL columns, and CoNLL-U treebanks."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_line

from boundlab.data.dataset import Dataset, Graphs, Ragged, Task
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import select
from boundlab.data.readers.labels import Labels
from boundlab.data.readers.text import at, given_split, lines, shown
from boundlab.data.templates import Column, indicators
from boundlab.errors import InputError

Line = tuple[int, str]
Token = tuple[int, list[str]]
_USUAL_COLUMNS = {2: ("word", "label"), 3: ("word", "pos", "label"), 4: ("word", "pos", "chunk", "label")}
_TREEBANK_COLUMNS = {"word": "form"} | {name: name for name in ("lemma", "upos", "xpos", "feats", "deprel")}
#: Only ids and heads are parsed; the other fields stay text.
_FIELD_PARSERS = {name: lambda line, i: line[i] for name in DEFAULT_FIELDS} | {
    name: DEFAULT_FIELD_PARSERS[name] for name in ("id", "head")
}
_OTHER_FORMAT = "set `format` if this is another kind of file"
_DEFAULT_TEMPLATES = ("spelling", "context")


class _Corpus:
    """Sentences, with each input column's text held as integer codes."""

    def __init__(self, names: Sequence[str], label: str, options: ReadOptions, path: Path) -> None:
        chosen = select("labels", options.labels or [label], names, path)
        if len(chosen) > 1:
            raise InputError(f"labels: a token has one label, but {len(chosen)} columns of {path} are named")
        self.label, self._names, self._options = chosen[0], names, options
        self._inputs: dict[int, tuple[array, dict[str, int]]] = {
            i: (array("i"), {}) for i in range(len(names)) if i != self.label
        }
        self._labels, self._offsets = Labels(), array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def add(self, path: Path, tokens: list[Token]) -> None:
        for i, (codes, seen) in self._inputs.items():
            codes.extend(seen.setdefault(cells[i], len(seen)) for _, cells in tokens)
        for number, cells in tokens:
            self._labels.add([cells[self.label]], path, number)
        self._offsets.append(self._offsets[-1] + len(tokens))

    def finish(self, task: Task, n_train: int | None, edges: Ragged | None = None) -> Dataset:
        offsets = np.array(self._offsets)
        columns = {
            self._names[i]: Column(np.asarray(codes), list(seen)) for i, (codes, seen) in self._inputs.items()
        }
        X = indicators(
            columns, offsets, self._options.templates or _DEFAULT_TEMPLATES, self._options.min_count
        )
        y, classes = self._labels.finish_tags()
        return Dataset(
            Graphs(Ragged(X, offsets), edges),
            Ragged(y, offsets),
            task,
            classes,
            n_train,
            fitted=("templates",),
        )


def _sentences(path: Path) -> Iterator[list[Line]]:
    stripped = ((number, line.strip(" \t\n")) for number, line in lines(path))
    return (list(group) for filled, group in groupby(stripped, lambda line: bool(line[1])) if filled)


def read_columns(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """The last column is the label. There are no comments: a line that starts with # is a token."""
    first = next(_column_sentences(paths[0]), None)
    if first is None:
        raise InputError(f"{paths[0]}: the file holds no examples")
    widths = [len(cells) for _, cells in first]
    width = max(widths, key=widths[:100].count)
    if width < 2:
        raise at(paths[0], first[0][0], f"expected a word and its label; {_OTHER_FORMAT}")
    names = options.columns or _USUAL_COLUMNS.get(
        width, ("word", *(f"column{i}" for i in range(2, width)), "label")
    )
    corpus, ends = _Corpus(names, names[-1], options, paths[0]), []
    for path in paths:
        for tokens in _column_sentences(path):
            for number, cells in tokens:
                if len(cells) != len(names):
                    raise at(
                        path,
                        number,
                        f"expected {len(names)} CoNLL columns, found {len(cells)}; {_OTHER_FORMAT}",
                    )
            corpus.add(path, tokens)
        ends.append(len(corpus))
    return corpus.finish("sequence", given_split(paths, ends))


def _column_sentences(path: Path) -> Iterator[list[Token]]:
    for sentence in _sentences(path):
        tokens = [(number, re.split("[ \t]+", text)) for number, text in sentence]
        if tokens := [token for token in tokens if token[1][0] != "-DOCSTART-"]:
            yield tokens


def read_treebank(paths: Sequence[Path], options: ReadOptions) -> Dataset:
    """UPOS tags along the dependency tree, or along the sentence if the task is sequence."""
    task = options.task or "tree"
    corpus, ends = _Corpus(list(_TREEBANK_COLUMNS), "upos", options, paths[0]), []
    edges, edge_ends = array("i"), [0]
    for path in paths:
        for sentence in _sentences(path):
            words = _words(path, sentence)
            tokens = [
                (number, [word[field] for field in _TREEBANK_COLUMNS.values()]) for number, word in words
            ]
            for number, cells in tokens:
                if cells[corpus.label] == "_" and list(_TREEBANK_COLUMNS)[corpus.label] != "feats":
                    raise at(path, number, "the word has no label (_); choose another column with `labels`")
            if tokens:
                corpus.add(path, tokens)
                edges.extend(_tree(path, words) if task == "tree" else [])
                edge_ends.append(len(edges) // 2)
        ends.append(len(corpus))
    trees = Ragged(np.array(edges, np.int32).reshape(-1, 2), np.array(edge_ends)) if task == "tree" else None
    return corpus.finish(task, given_split(paths, ends), trees)


def _words(path: Path, sentence: list[Line]) -> list[tuple[int, dict]]:
    """The syntactic words: not comments, multiword tokens (1-2) or empty nodes (2.1)."""
    words: list[tuple[int, dict]] = []
    for number, text in sentence:
        if text.startswith("#"):
            continue
        cells = (
            [re.sub(" +", " ", cell.strip(" ")) for cell in text.split("\t")]
            if "\t" in text
            else text.split()
        )
        if len(cells) != len(DEFAULT_FIELDS):
            raise at(path, number, f"expected {len(DEFAULT_FIELDS)} fields between tabs, found {len(cells)}")
        try:
            word = parse_line("\t".join(cells), DEFAULT_FIELDS, _FIELD_PARSERS)
        except (ParseException, ValueError):
            raise at(
                path, number, f"the id {shown(cells[0])} or the head {shown(cells[6])} is not valid"
            ) from None
        if not isinstance(word["id"], tuple):
            if word["id"] != len(words) + 1:
                raise at(
                    path,
                    number,
                    f"expected word {len(words) + 1}, found {cells[0]}; blank lines end sentences",
                )
            words.append((number, word))
    return words


def _tree(path: Path, words: list[tuple[int, dict]]) -> list[int]:
    """(head, dependent) positions, flattened."""
    dependents: list[list[int]] = [[] for _ in range(len(words) + 1)]
    for number, word in words:
        if word["head"] is None:
            raise at(path, number, "the word has no head; set `task: sequence` to do without the tree")
        if not 0 <= word["head"] <= len(words):
            raise at(path, number, f"head {word['head']} is not among the sentence's {len(words)} words")
        dependents[word["head"]].append(word["id"])
    reached = [0]
    for head in reached:
        reached += dependents[head]
    if len(dependents[0]) != 1 or len(reached) <= len(words):
        raise at(
            path, words[0][0], "the sentence's heads do not form one tree: there is a cycle or a second root"
        )
    return [end for _, word in words if word["head"] for end in (word["head"] - 1, word["id"] - 1)]
