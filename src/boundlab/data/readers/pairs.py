"""Lines of `labels index:value …`, split by Arrow a megabyte at a time."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from boundlab.data.matrices import first_unusable
from boundlab.data.readers.text import NUMBER, at, shown

#: What a line is: text, only a comment, nothing at all, exactly one space, or other blanks.
TEXT, COMMENT, EMPTY, SPACE, BLANK = range(5)
_COMMENT = r"(^|\s|\d)#.*"


@dataclass(frozen=True)
class Lines:
    """A row for every line, blank or not. `labels` has `counts[i]` names for line i."""

    kinds: np.ndarray
    features: sparse.csr_array
    labels: Any
    counts: np.ndarray


def content(line: str) -> str:
    return (re.sub(_COMMENT, r"\1", line) if "#" in line else line).strip()


def split(path: Path, first: int, text: str, last_index: int) -> Lines:
    """`text` starts at line `first`. The features' columns are numbered as in the file."""
    if not text.isascii():
        text = re.sub(r"[^\S\n]", " ", text)
    texts = text.removesuffix("\n").split("\n")
    try:
        lines = _split(pa.array(texts), "#" in text, last_index)
    except ValueError:
        for number, line in enumerate(texts, first):
            if cause := _fault(content(line), last_index):
                raise at(path, number, cause) from None
        raise at(path, first, "from here on a line is not `labels index:value …`") from None
    if fault := first_unusable(lines.features):
        raise at(path, first + fault[0], f"feature {fault[1]}: {fault[2]}")
    return lines


def _split(lines: Any, commented: bool, last_index: int) -> Lines:
    bare = pc.ascii_trim_whitespace(lines)
    said = pc.ascii_trim_whitespace(pc.replace_substring_regex(bare, _COMMENT, r"\1")) if commented else bare
    conditions = [pc.not_equal(said, ""), pc.not_equal(bare, ""), pc.equal(lines, ""), pc.equal(lines, " ")]
    kinds = np.select([_plain(each) for each in conditions], [TEXT, COMMENT, EMPTY, SPACE], BLANK).astype(
        np.int8
    )
    rows = pc.ascii_split_whitespace(pc.if_else(conditions[0], said, None))
    tokens, starts = rows.values, rows.offsets.to_numpy()
    indices, values = _around_colons(tokens)
    is_pair = _plain(pc.ascii_is_decimal(indices))
    others = np.flatnonzero(~is_pair)
    named = others[~_plain(pc.equal(indices.take(others), "qid"))]
    named_starts = np.searchsorted(named, starts)
    if (
        named - np.arange(len(named)) != np.repeat((starts - named_starts)[:-1], np.diff(named_starts))
    ).any():
        raise ValueError("labels come first")
    features = _matrix(
        indices.filter(is_pair), values.filter(is_pair), starts - np.searchsorted(others, starts), last_index
    )
    texts = pc.binary_join(pa.ListArray.from_arrays(named_starts.astype(np.int32), tokens.take(named)), " ")
    lists = pc.split_pattern(pc.if_else(pc.equal(texts, ""), None, texts), ",")
    labels = pc.ascii_trim_whitespace(lists.values)
    if pc.any(pc.match_substring_regex(pc.unique(labels), r"^$| |^[+-]?[\d.]*:")).as_py():
        raise ValueError("labels are joined by commas")
    return Lines(kinds, features, labels, np.diff(lists.offsets.to_numpy()))


def _plain(flags: Any) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def _around_colons(tokens: Any) -> tuple[Any, Any]:
    """The text before each token's first colon, which is empty if it has none, and the text after it."""
    colons = pc.find_substring(tokens, ":").to_numpy()
    _, offsets, characters = tokens.buffers()
    starts = np.frombuffer(offsets, np.int32, len(tokens) + 1)
    cuts = np.empty(3 * len(tokens) + 1, np.int32)
    cuts[::3], cuts[1::3], cuts[2::3] = starts, starts[:-1] + np.maximum(colons, 0), starts[:-1] + colons + 1
    pieces = pa.Array.from_buffers(pa.string(), 3 * len(tokens), [None, pa.py_buffer(cuts), characters])
    firsts = np.arange(0, len(pieces), 3, dtype=np.int32)
    return pieces.take(firsts), pieces.take(firsts + 2)


def _matrix(indices: Any, values: Any, ends: np.ndarray, last_index: int) -> sparse.csr_array:
    columns = np.array(indices.cast(pa.int32()))
    width = int(columns.max(initial=-1)) + 1
    matrix = sparse.csr_array(
        (np.array(values.cast(pa.float64())), columns, ends.astype(np.int32)), (len(ends) - 1, width)
    )
    matrix.sum_duplicates()
    if width > last_index + 1 or matrix.nnz < len(indices):
        raise ValueError("an index is too large, or is repeated")
    return matrix


def _fault(text: str, last_index: int) -> str | None:
    """What is wrong with a line, if anything is."""
    start = found.start() if (found := re.search(r"(?:^|\s)(?:[0-9]+|qid):", text)) else len(text)
    for name in map(str.strip, text[:start].split(",")) if start else []:
        if len(words := name.split()) > 1:
            return f"expected index:value, found {shown(words[1])}"
        if not name or re.match(r"[+-]?[\d.]*:", name):
            return f"expected labels joined by commas, found {shown(text[:start])}"
    seen = set()
    for pair in text[start:].split():
        index, _, value = pair.partition(":")
        if index == "qid":
            continue
        if not (index.isascii() and index.isdigit() and value):
            return f"expected index:value, found {shown(pair)}"
        if len(index) > 30 or int(index) > last_index:
            return f"feature index {shown(index)} is past {last_index:,}, the last that is allowed"
        if not NUMBER.fullmatch(value):
            hint = "; write decimals with a point, and only spaces between pairs" if "," in value else ""
            return f"feature {index}: {shown(value)} is not a finite number{hint}"
        if int(index) in seen:
            return f"feature {index} is given twice"
        seen.add(int(index))
    return None
