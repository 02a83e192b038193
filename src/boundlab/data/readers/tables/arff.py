"""ARFF, dense or sparse, parsed by liac-arff. Labels come from a Mulan XML file, MEKA's -C, or the last attribute."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pyarrow as pa
from scipy import sparse

from boundlab.data.dataset import Matrix
from boundlab.data.options import ReadOptions
from boundlab.data.readers.columns import select
from boundlab.data.readers.mulan import mulan_file, mulan_labels
from boundlab.data.readers.tables.table import Column, Table
from boundlab.data.readers.text import at, batches, given_split, lines, shown
from boundlab.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*["]"""
_FAULTS = {
    arff.BadRelationFormat: "a relation's name with spaces needs quotes",
    arff.BadAttributeFormat: "expected `@attribute name type`",
    arff.BadAttributeType: "the attribute's type must be numeric, string, date or a list in braces",
    arff.BadAttributeName: "an attribute of this name is already declared",
    arff.BadDataFormat: "the row's values do not match the declared attributes in number",
    arff.BadNominalValue: "a value is not among those that its attribute declares",
    arff.BadNumericalValue: "a numeric attribute holds something that is not a number",
    arff.BadLayout: "expected @relation, @attribute lines, @data, and rows that are all dense or all sparse",
}


class _File:
    """An open ARFF file. A nominal value is read as its position in the declared list, so an omitted one is 0."""

    def __init__(self, path: Path) -> None:
        self.path, self.line, self._text = path, 0, ""
        self.declared_at: list[int] = []
        self.lines = array("q")
        first_row = next((text for _, text in _statements(path) if not text.startswith("@")), "")
        form = arff.LOD_GEN if first_row.startswith("{") else arff.DENSE_GEN
        content = self._parse(lambda: arff.load(self._feed(), encode_nominal=True, return_type=form))
        self.relation, self._rows = content["relation"], content["data"]
        self.names = [name for name, _ in content["attributes"]]
        self.kinds = [kind for _, kind in content["attributes"]]

    def _feed(self) -> Iterator[str]:
        for number, text in _statements(self.path):
            self.line = number
            if text.startswith("@"):
                text = re.sub(r"^(@\w+)\s+", r"\1 ", text)
                if text.lower().startswith("@attribute"):
                    self.declared_at.append(self.line)
                    # liac-arff rounds integer attributes, which Weka does not, and knows no dates.
                    text = re.sub(r"(?i)\s(integer|real|numeric)\s*([\[(][^\])]*[\])])?$", " numeric", text)
                    text = re.sub(r"""(?i)^(\S+ +('[^']*'|"[^"]*"|\S+))\s+date\b.*""", r"\1 string", text)
                    text = re.sub(r"^(\S+ +[^\s{'\"]+)\{", r"\1 {", text)
            elif text.endswith("}") and re.search(r"[,\s]\{[\d.]+\}$", text):
                raise at(self.path, number, "the row ends in a weight, and weighted examples are not read")
            else:
                text = _with_commas(text)
            self._text = text
            yield text

    def _parse(self, step: Any) -> Any:
        try:
            return step()
        except InputError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            if self.line == 0:
                raise InputError(f"{self.path}: the file holds no examples") from None
            raise at(self.path, self.line, _FAULTS.get(type(error), "this line is not valid ARFF")) from None

    def _numbered_rows(self) -> Iterator[tuple[int, Any]]:
        while (row := self._parse(lambda: next(self._rows, None))) is not None:
            # liac-arff keeps the last of a repeated index.
            if isinstance(row, dict) and 0 < len(row) <= re.sub(_QUOTED, "", self._text).count(","):
                raise at(self.path, self.line, "an attribute is given twice")
            yield self.line, row

    def blocks(self, texts: dict[int, list[str | None]]) -> Iterator[Matrix]:
        """The (rows, attributes) values, with NaN for a missing one. String attributes go into `texts` instead."""
        for batch in batches(self._numbered_rows(), lambda item: len(item[1])):
            self.lines.extend(number for number, _ in batch)
            rows = [row for _, row in batch]
            for j, found in texts.items():
                for row in rows:
                    found.append(row.get(j) if isinstance(row, dict) else row[j])
                    row[j] = 0
            if isinstance(rows[0], dict):
                columns = np.fromiter(chain.from_iterable(rows), np.int32)
                values = np.array([value for row in rows for value in row.values()], np.float64)
                ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
                yield sparse.csr_array((values, columns, ends), (len(rows), len(self.names)))
            else:
                yield np.array(rows, np.float64)


def _with_commas(row: str) -> str:
    """Weka also takes blanks between values, and a comma after the last."""
    if row.startswith("{"):
        return re.sub(r",\s*\}$", "}", row).replace("\t", " ")
    if "'" in row or '"' in row:
        row = re.sub(rf"({_QUOTED})|\s*,\s*|\s+", lambda found: found[1] or ",", row)
    elif " " in row or "\t" in row:
        row = re.sub(r"\s*,\s*|\s+", ",", row)
    return row.removesuffix(",")


def _statements(path: Path) -> Iterator[tuple[int, str]]:
    """The lines without blanks and comments."""
    for number, line in lines(path):
        if "%" in line:
            line = re.sub(f"({_QUOTED})|%.*", lambda found: found[1] or "", line)
        if text := line.strip():
            yield number, text


def read(paths: Sequence[Path], options: ReadOptions) -> Table:
    files = [_File(path) for path in paths]
    first = files[0]
    if (files[-1].names, files[-1].kinds) != (first.names, first.kinds):
        raise InputError(f"{paths[-1]}: its attributes differ from those of {paths[0]}")
    texts: dict[int, list[str | None]] = {j: [] for j, kind in enumerate(first.kinds) if kind == "STRING"}
    blocks = [block for file in files for block in file.blocks(texts)]
    ends = np.cumsum([len(file.lines) for file in files]).tolist()
    n_train = given_split(paths, ends)
    cells: list[Any] = []
    for j, column in enumerate(_columns(first.names, blocks)):
        if j in texts:
            cells.append(pa.chunked_array([pa.array(texts[j], pa.large_string())]))
        elif isinstance(kind := first.kinds[j], list):
            cells.append(replace(column, kind="declared", words=list(map(str, kind))))
        else:
            cells.append(column)

    def place(row: int) -> str:
        file, row = (first, row) if row < ends[0] else (files[-1], row - ends[0])
        return f"{file.path}, line {file.lines[row]}"

    labels = _label_attributes(first, options)
    if options.task == "multilabel" and len(labels) == 1 and labels[0] not in texts:
        raise InputError(
            f"task: {first.path} has one label attribute, so it is not multilabel; labels are named by `labels`, by "
            "a Mulan XML file (`label_file`), or by -C in the relation"
        )
    return Table(first.names, cells, ends[-1], str(first.path), place, n_train, labels, noun="attribute")


def _columns(names: list[str], blocks: list[Matrix]) -> Iterator[Column]:
    """`blocks` is emptied, to save memory."""
    dense = all(isinstance(block, np.ndarray) for block in blocks)
    values: Any = (
        np.concatenate(blocks).T if dense else sparse.vstack(list(map(sparse.csr_array, blocks)), "csr")
    )
    blocks.clear()
    values = values if dense else values.tocsc()
    for j, name in enumerate(names):
        if dense:
            yield Column(name, "numbers", values[j])
        else:
            entries = slice(values.indptr[j], values.indptr[j + 1])
            yield Column(name, "numbers", values.data[entries], rows=values.indices[entries])


def _label_attributes(file: _File, options: ReadOptions) -> list[int]:
    """The positions of the labels, ascending."""
    count = len(file.names)
    if options.labels:
        return sorted(select("labels", options.labels, file.names, file.path))
    if xml := Path(options.label_file) if options.label_file else mulan_file(file.path):
        place = {name: i for i, name in enumerate(file.names)}
        names = mulan_labels(xml)
        if absent := [name for name in names if name not in place]:
            raise InputError(f"{xml}: the label {shown(absent[0])} is not an attribute of {file.path}")
        return sorted({place[name] for name in names})
    if meka := re.search(r"(?:^|[\s:])-[Cc]\s+(-?\d{1,9})\b", file.relation):
        c = int(meka[1])
        if not 0 < abs(c) < count:
            raise InputError(f"{file.path}: the relation says -C {c}, but there are {count} attributes")
        return list(range(c) if c > 0 else range(count + c, count))
    if named := [i for i, name in enumerate(file.names) if name.lower() == "class"]:
        return named[-1:]
    if options.task is None and count > 2 and file.kinds[-1] == file.kinds[-2] == ["0", "1"]:
        raise at(
            file.path,
            file.declared_at[-1],
            f"attribute {shown(file.names[-1])} may be the class or one of several labels; give the Mulan XML file "
            "as `label_file`, name the `labels`, or set `task: multiclass`",
        )
    return [count - 1]
