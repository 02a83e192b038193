"""ARFF, dense or sparse, parsed by liac-arff. Labels come from a Mulan XML file, MEKA's -C, or the last attribute."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import arff
import numpy as np
import pyarrow as pa
from scipy import sparse

from boundlab.data.limits import MAX_ENTRIES, check_count
from boundlab.data.matrices import BLOCK
from boundlab.data.readers.columns import select
from boundlab.data.readers.files import File, at, check_file, lines, shown, unpacked
from boundlab.data.readers.formats import mulan_file
from boundlab.data.readers.table import Table
from boundlab.data.spec import ReadOptions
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


class _Parser:
    """An open ARFF file. A nominal value is read as its position in the declared list, so an omitted one is 0."""

    def __init__(self, file: File) -> None:
        self.file, self.line, self._text = file, 0, ""
        self.declared_at: list[int] = []
        self.lines = array("q")
        first_row = next((text for _, text in _statements(file) if not text.startswith("@")), "")
        form = arff.LOD_GEN if first_row.startswith("{") else arff.DENSE_GEN
        content = self._parse(lambda: arff.load(self._feed(), encode_nominal=True, return_type=form))
        self.relation, self._rows = content["relation"], content["data"]
        self.names = [name for name, _ in content["attributes"]]
        self.kinds = [kind for _, kind in content["attributes"]]

    def _feed(self) -> Iterator[str]:
        for number, text in _statements(self.file):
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
                raise at(self.file, number, "the row ends in a weight, and weighted examples are not read")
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
                raise InputError(f"{self.file}: the file holds no examples") from None
            raise at(self.file, self.line, _FAULTS.get(type(error), "this line is not valid ARFF")) from None

    def _numbered_rows(self) -> Iterator[Any]:
        while (row := self._parse(lambda: next(self._rows, None))) is not None:
            # liac-arff keeps the last of a repeated index.
            if isinstance(row, dict) and 0 < len(row) <= re.sub(_QUOTED, "", self._text).count(","):
                raise at(self.file, self.line, "an attribute is given twice")
            self.lines.append(self.line)
            yield row

    def table(self) -> Table:
        texts: dict[int, list[str | None]] = {j: [] for j, kind in enumerate(self.kinds) if kind == "STRING"}
        every, width = self._numbered_rows(), len(self.names)
        values, columns, lengths = array("d"), array("i"), array("q")
        while rows := list(islice(every, max(BLOCK // width, 100))):
            for j, found in texts.items():
                for row in rows:
                    found.append(row.get(j) if isinstance(row, dict) else row[j])
                    row[j] = 0
            if isinstance(rows[0], dict):
                columns.extend(chain.from_iterable(rows))
                values.frombytes(np.array([value for row in rows for value in row.values()], float).tobytes())
                lengths.extend(map(len, rows))
            else:
                dense = np.array(rows, float)
                kept = dense.view(np.int64) != 0  # −0 stays as it is
                columns.frombytes(kept.nonzero()[1].astype(np.int32).tobytes())
                values.frombytes(dense[kept].tobytes())
                lengths.extend(kept.sum(axis=1).tolist())
            check_count(self.file, len(values), MAX_ENTRIES, "non-zeros")
        if not lengths:
            raise InputError(f"{self.file}: the file holds no examples")
        parts = (
            np.frombuffer(values),
            np.frombuffer(columns, np.int32),
            np.cumsum([0, *lengths], dtype=np.int32),
        )
        stored = sparse.csr_array(parts, (len(lengths), width))
        kinds = zip(self.names, self.kinds, strict=True)
        return Table(
            self.file,
            self.names,
            [pa.chunked_array([texts[j]], pa.large_string()) if j in texts else None for j in range(width)],
            len(self.lines),
            str(self.file),
            lambda row: f"{self.file}, line {self.lines[row]}",
            stored=stored.tocsc(),
            declared={name: list(map(str, kind)) for name, kind in kinds if isinstance(kind, list)},
            noun="attribute",
        )


def _with_commas(row: str) -> str:
    """Weka also takes blanks between values, and a comma after the last."""
    if row.startswith("{"):
        return re.sub(r",\s*\}$", "}", row).replace("\t", " ")
    if "'" in row or '"' in row:
        row = re.sub(rf"({_QUOTED})|\s*,\s*|\s+", lambda found: found[1] or ",", row)
    elif " " in row or "\t" in row:
        row = re.sub(r"\s*,\s*|\s+", ",", row)
    return row.removesuffix(",")


def _statements(file: File) -> Iterator[tuple[int, str]]:
    """The lines without blanks and comments."""
    for number, line in lines(file):
        if "%" in line:
            line = re.sub(f"({_QUOTED})|%.*", lambda found: found[1] or "", line)
        if text := line.strip():
            yield number, text


def read(files: Sequence[File], options: ReadOptions) -> list[Table]:
    parsers = list(map(_Parser, files))
    first = parsers[0]
    kinds = dict(zip(first.names, first.kinds, strict=True))
    for other in parsers[1:]:
        theirs = dict(zip(other.names, other.kinds, strict=True))
        if not (theirs == kinds if other.file.labelled else theirs.items() <= kinds.items()):
            raise InputError(f"{other.file}: its attributes differ from those of {first.file}")
    tables = [parser.table() for parser in parsers]
    tables[0].labels = labels = _label_attributes(first, options)
    if options.task == "multilabel" and len(labels) == 1 and first.kinds[labels[0]] != "STRING":
        raise InputError(
            f"task: {first.file} has one label attribute, so it is not multilabel; labels are named by `labels`, by "
            "a Mulan XML file (`label_file`), or by -C in the relation"
        )
    return tables


def _label_attributes(parser: _Parser, options: ReadOptions) -> list[int]:
    """The positions of the labels, ascending."""
    count = len(parser.names)
    if options.labels:
        return sorted(select("labels", options.labels, parser.names, parser.file))
    if xml := Path(options.label_file) if options.label_file else mulan_file(parser.file.path):
        place = {name: i for i, name in enumerate(parser.names)}
        names = _mulan_labels(xml)
        if absent := [name for name in names if name not in place]:
            raise InputError(f"{xml}: the label {shown(absent[0])} is not an attribute of {parser.file}")
        return sorted({place[name] for name in names})
    if meka := re.search(r"(?:^|[\s:])-[Cc]\s+(-?\d{1,9})\b", parser.relation):
        c = int(meka[1])
        if not 0 < abs(c) < count:
            raise InputError(f"{parser.file}: the relation says -C {c}, but there are {count} attributes")
        return list(range(c) if c > 0 else range(count + c, count))
    if named := [i for i, name in enumerate(parser.names) if name.lower() == "class"]:
        return named[-1:]
    last = [sorted(map(str.lower, map(str, kind))) for kind in parser.kinds[-2:] if isinstance(kind, list)]
    if options.task is None and count > 2 and len(last) == 2 and last[0] == last[1] and len(last[0]) == 2:
        raise at(
            parser.file,
            parser.declared_at[-1],
            f"attribute {shown(parser.names[-1])} may be the class or one of several labels; give the Mulan XML file "
            "as `label_file`, name the `labels`, or set `task: multiclass`",
        )
    return [count - 1]


def _mulan_labels(path: Path) -> list[str]:
    """The names of the <label> elements, at any depth."""
    check_file(path)
    try:
        with unpacked(path) as content:
            root = ElementTree.fromstring(content.read().lstrip())
    except (LookupError, ValueError) as error:
        raise at(path, 1, f"{error}; save the file as UTF-8") from None
    except ElementTree.ParseError as error:
        raise at(path, error.position[0], f"this is not XML ({str(error).partition(':')[0]})") from None
    if not (names := [label.get("name", "") for label in root.iterfind(".//{*}label")]):
        raise InputError(f"{path}: there is no <label name=…> element, so this is not a Mulan label file")
    return names
