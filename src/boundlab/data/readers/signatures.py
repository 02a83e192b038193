"""Knowing a file by its first bytes, whatever its name."""

import re
from pathlib import Path

from boundlab.data.readers.text import plain_name, unpacked
from boundlab.errors import InputError

_BINARY = {
    rb"\x93NUMPY": "npy",
    rb"PK\x03\x04.{26}[^\x00]{1,200}?\.npy": "npz",
    rb"PAR1[\x00-\x09\x0e-\x1f]": "parquet",
    rb"MATLAB 5\.0 MAT-file": "mat",
    rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x08]": "idx",
}
#: What often arrives in place of the data: how each starts, and what to say of it.
_STAND_INS = {
    rb"\s*version https://(git-lfs|hawser)\.github": "a Git LFS pointer, not the data; run `git lfs pull`",
    rb"[./\w-]*annex/objects/": "a git-annex pointer, not the data; run `git annex get`",
    rb"outs:\s+- \w+:": "a DVC pointer, not the data; run `dvc pull`, and name the file that it tracks",
    rb"(?i)\s*(<\?xml.*?>\s*|<!--.*?-->\s*)?<(!doctype html|html|head|body|title)": (
        "a web page, not the data; use the address of the raw file"
    ),
}
_AS_TABLE = "save the table as CSV or Parquet"
_AS_ARRAYS = "save X and y with numpy.savez"
_ZIP = rb"PK\x03\x04.{26}"
_UNREAD = {
    rb"\s*<(\?xml|labels)\b": "an XML file; if it names Mulan's labels, give the ARFF file beside it",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[': f"a JSON file; read it with pandas.read_json, and {_AS_TABLE}",
    rb"__label__\S+ +[^\s:]+\s": "in fastText's format; save it as CSV, with a column of labels and one of texts",
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, which is HDF5; save it again with `save -v7`",
    rb"# Created by Octave": "an Octave text file; save it again with `save -v7`",
    rb"%%MatrixMarket": "a Matrix Market file; convert it with scipy.io.mmread and scipy.sparse.save_npz",
    rb"\x89HDF": f"an HDF5 file; {_AS_ARRAYS}",
    _ZIP + rb"[^\x00]*data\.pkl": f"a PyTorch file, and pickles are never loaded; {_AS_ARRAYS}",
    _ZIP + rb"(\[Content_Types|xl/|_rels/|docProps/|mimetype)|\xd0\xcf\x11\xe0": (
        f"an Excel or other office file; {_AS_TABLE}"
    ),
    rb"PK\x03\x04|PK\x05\x06": "a ZIP archive; unpack it, and name the data file inside",
    rb".{257}ustar(\x00|  \x00)": "a tar archive; unpack it, and name the data file inside",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; unpack it, and name the data file inside",
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": "packed with Zstandard or LZ4; unpack it, or use gzip, bzip2 or xz",
    rb"\x80[\x02-\x05]": f"a Python pickle, and pickles are never loaded; {_AS_ARRAYS}, or {_AS_TABLE}",
    rb"ARROW1\x00|FEA1\x00|\xff\xff\xff\xff": f"an Arrow (Feather) file; {_AS_TABLE}",
    rb"SQLite format 3": f"an SQLite database; {_AS_TABLE}",
    rb"RD[XA][23]\n|X\n\x00\x00": f"an R data file; {_AS_TABLE}",
    rb"<stata_dta>|\$FL[23]@": f"a Stata or SPSS file; {_AS_TABLE}",
    rb'.{4}\x00{4}\{"': f"a safetensors file; {_AS_ARRAYS}",
    rb"%PDF-": f"a PDF document; {_AS_TABLE}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": f"one image; put all images in one array, and {_AS_ARRAYS}",
}


def _refuse(path: Path, start: bytes, kinds: dict[bytes, str]) -> None:
    for pattern, what in kinds.items():
        if re.match(pattern, start.removeprefix(b"\xef\xbb\xbf"), re.DOTALL):
            raise InputError(f"{path}: this is {what}")


def refuse_stand_in(path: Path, start: bytes) -> None:
    _refuse(path, start, _STAND_INS)


def binary_format(path: Path) -> str | None:
    """The format of a file that is not text, and None for text. A file of a kind that is not read is refused."""
    with unpacked(path) as content:
        start = content.read(1024)
    for pattern, name in _BINARY.items():
        if re.match(pattern, start, re.DOTALL):
            return name
    _refuse(path, start, _STAND_INS | _UNREAD)
    if (
        re.search(rb"[\x01-\x08\x0e-\x19]", start)
        and b"\0" in start
        and start[:2] not in (b"\xff\xfe", b"\xfe\xff")
    ):
        if plain_name(path).lower().endswith(".mat"):  # version 4 has no signature
            return "mat"
        raise InputError(f"{path}: this is a binary file of no known format; {_AS_ARRAYS}, or {_AS_TABLE}")
    return None
