"""Telling what a file is: by its first bytes, then by its name, then by its first lines."""

import re
from itertools import islice
from pathlib import Path

from boundlab.data.dataset import FLAT_TASKS
from boundlab.data.options import ReadOptions
from boundlab.data.readers import ocr
from boundlab.data.readers.dialect import SPAN_TAG, is_treebank, number_column, sample
from boundlab.data.readers.signatures import binary_format
from boundlab.data.readers.text import NUMBER, lines, plain_name

_SUFFIXES = {".svm": "libsvm", ".tsv": "csv", ".tab": "csv"} | {
    f".{name}": name
    for name in ("libsvm", "arff", "csv", "npz", "npy", "mat", "parquet", "conll", "conllu", "ocr")
}
_TABLE_KEYS = {"ignore", "keep", "text", "categories", "missing", "separator", "decimal", "header", "quotes"}


def named_format(path: Path) -> str | None:
    return _SUFFIXES.get(Path(plain_name(path)).suffix.lower())


def format_of(path: Path, options: ReadOptions) -> str:
    """The format that the file is read in."""
    binary = binary_format(path)
    if name := options.format or binary:
        return name
    name = named_format(path)
    if name not in (None, "csv", "conll"):
        return name
    texts = (line.strip() for _, line in islice(lines(path), 10_000))
    head = list(islice((text[:10_000] for text in texts if text and text[0] not in "#%"), 50))
    if not head:
        return name or "csv"
    if head[0].lower().startswith("@relation"):
        return "arff"
    if name is None and ocr.looks_like(head):
        return "ocr"
    if name != "conll" and options.chosen().keys() & _TABLE_KEYS:
        return "csv"
    if name == "conll" or options.task not in FLAT_TASKS:
        sentences = sample(path)
        if is_treebank(sentences):
            return "conllu"
        tags = [text.split()[-1] for text in head]
        spans = all(map(SPAN_TAG.fullmatch, tags)) and set(tags) != {"O"} and len(head[0].split()) > 1
        numbered = len(sentences) > 1 and number_column(sentences) is not None
        if name == "conll" or options.task == "sequence" or spans or numbered:
            return "conll"
    return name or _unnamed_format(head, options)


def _unnamed_format(head: list[str], options: ReadOptions) -> str:
    rows = [text.split() for text in head]
    pairs = [[bool(re.fullmatch(r"(\d+|qid):[^\s:]+", cell)) for cell in row] for row in rows]
    paired = any(any(row) and all(row[row.index(True) : -1]) and any(row[-2:]) for row in pairs)
    if options.features or (paired and not options.labels):
        return "libsvm"
    cells = [cell for text in head for cell in re.split(r"[\s,;|]+", text)]
    numeric = 3 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)
    delimited = any(all(separator in text for text in head[len(head) // 2 :]) for separator in ",;|")
    if options.chosen().keys() & {"columns", "templates", "min_count"}:
        return "conll"
    headed = any(cell.strip('"').lower() in ("label", "class", "target", *options.labels) for cell in rows[0])
    return "csv" if options.task or numeric or delimited or headed else "conll"
