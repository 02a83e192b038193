"""Telling what a file is: by its first bytes, then by its name, then by its first lines."""

import re
from itertools import islice
from pathlib import Path

from boundlab.data.dataset import FLAT_TASKS
from boundlab.data.options import ReadOptions
from boundlab.data.readers import ocr
from boundlab.data.readers.dialect import are_spans, is_treebank, number_column, sample
from boundlab.data.readers.signatures import binary_format
from boundlab.data.readers.text import NUMBER, lines, plain_name

_SUFFIXES = {".svm": "libsvm", ".tsv": "csv", ".tab": "csv"} | {
    f".{name}": name
    for name in ("libsvm", "arff", "csv", "npz", "npy", "mat", "parquet", "conll", "conllu", "ocr")
}
_TABLE_KEYS = {"ignore", "keep", "text", "categories", "missing", "separator", "decimal", "header", "quotes"}
_TOKEN_KEYS = {"columns", "templates", "min_count"}
_LONGEST_SENTENCE = 100


def named_format(path: Path) -> str | None:
    return _SUFFIXES.get(Path(plain_name(path)).suffix.lower())


def format_of(path: Path, options: ReadOptions) -> str:
    """The format that the file is read in."""
    binary, named = binary_format(path), named_format(path)
    if name := options.format or binary or (named not in ("csv", "conll") and named):
        return name
    texts = (line.strip() for _, line in islice(lines(path), 10_000))
    head = list(islice((text[:10_000] for text in texts if text and text[0] not in "#%"), 50))
    if not head:
        return named or "csv"
    if head[0].lower().startswith("@relation"):
        return "arff"
    if named is None and ocr.looks_like(head):
        return "ocr"
    keys = options.chosen().keys()
    if named != "conll" and keys & _TABLE_KEYS:
        return "csv"
    if named is None and ("features" in keys or ("labels" not in keys and any(map(_ends_in_pairs, head)))):
        return "libsvm"
    if named != "conll" and options.task in FLAT_TASKS:
        return "csv"
    sentences = sample(path)
    if is_treebank(sentences):
        return "conllu"
    if (
        named == "conll"
        or options.task == "sequence"
        or keys & _TOKEN_KEYS
        or _surely_tokens(head, sentences)
    ):
        return "conll"
    return named or ("csv" if _tabular(head, sentences, options) else "conll")


def _ends_in_pairs(text: str) -> bool:
    """The last cell may have been cut short."""
    pairs = [bool(re.fullmatch(r"(\d+|qid):[^\s:,;]+", cell)) for cell in text.partition(" #")[0].split()]
    labels = text.split()[: pairs.index(True)] if any(pairs) else []
    return any(pairs[-2:]) and all(pairs[len(labels) : -1]) and " " not in " ".join(labels).replace(", ", ",")


def _surely_tokens(head: list[str], sentences: list[list[str]]) -> bool:
    """Lines end in tags such as B-PER, or start with numbers that begin again after each blank line."""
    spans = are_spans(text.split()[-1] for text in head) and len(head[0].split()) > 1
    return spans or (len(sentences) > 1 and number_column(sentences) is not None)


def _tabular(head: list[str], sentences: list[list[str]], options: ReadOptions) -> bool:
    cells = [cell for text in head for cell in re.split(r"[\s,;|]+", text)]
    if 3 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= len(cells):
        return True
    if any(all(separator in text for text in head[len(head) // 2 :]) for separator in ",;|"):
        return True
    prose = 2 * sum("\t" in text and text.count(" ") > 1 and "  " not in text for text in head) > len(head)
    names = {cell.strip('"').lower() for cell in head[0].split()}
    headed = bool(names & {"label", "class", "target", *map(str.lower, options.labels)})
    return prose or (len(sentences) == 1 and (headed or len(sentences[0]) > _LONGEST_SENTENCE))
