"""From a study's data set entry to its files and its data. `root` is the study's folder."""

import hashlib
import re
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from boundlab import registry
from boundlab.data import digits
from boundlab.data.catalogue import (
    CATALOGUE,
    REPEAT_BY_CHANCE,
    Entry,
    Remote,
    openml_description,
    openml_file,
)
from boundlab.data.dataset import Dataset, Shape
from boundlab.data.download import download, make, verify
from boundlab.data.generators import Generator, find_generator, generator_names
from boundlab.data.loading import read_files
from boundlab.data.readers.files import File, passages
from boundlab.data.readers.formats import label_file_beside, mulan_file
from boundlab.data.spec import DataSpec, ReadOptions
from boundlab.data.transform import without_duplicates
from boundlab.errors import InputError, unknown

FOLDER = Path("data")
_LABEL_KEYS = ("label_file", "test_label_file")


@dataclass(frozen=True)
class SourceFile:
    """`path` is relative to the study's folder, unless the user gave an absolute one. `fetch` makes it if `fetched`."""

    path: Path
    fetched: bool
    remote: Remote | None = None


_DIGITS = SourceFile(FOLDER / "digits.svm", fetched=True)


def source_names() -> list[str]:
    return list(dict.fromkeys(["digits", *CATALOGUE, *generator_names()]))


def _entry(spec: DataSpec) -> Entry | None:
    """The catalogue's entry for `spec`, unless a plug-in's generator has taken its name."""
    return None if find_generator(spec.source) else CATALOGUE.get(str(spec.source))


def _named_files(spec: DataSpec, root: Path) -> dict[str, str]:
    """The paths or addresses in a spec by their keys, with the label files that lie beside its own."""
    keys = {"path": spec.path or spec.url} | {
        key: getattr(spec, key) for key in ("test", "unlabelled", *_LABEL_KEYS)
    }
    named = {key: name for key, name in keys.items() if name}
    for key, label_key in zip(("path", "test"), _LABEL_KEYS, strict=True):
        if spec.path and key in named and label_key not in named:
            path = Path(named[key]).expanduser()
            if beside := label_file_beside(root / path) or (
                key == "path" and not spec.labels and mulan_file(root / path)
            ):
                named[f"beside {key}"] = str(path.with_name(beside.name))
    return named


def _checksums(spec: DataSpec) -> dict[str, str | None]:
    return {"path": spec.checksum, "test": spec.test_checksum}


def files(spec: DataSpec, root: Path) -> list[SourceFile]:
    """Every file that the data depends on: the training file, then any test, unlabelled and label files."""
    if spec.path is not None:
        return [
            SourceFile(Path(name).expanduser(), fetched=False) for name in _named_files(spec, root).values()
        ]
    if spec.url is not None:
        remotes = [Remote(url, _checksums(spec).get(key)) for key, url in _named_files(spec, root).items()]
        return [_stored(remote, _folder_for(remote.url, remote.checksum)) for remote in remotes]
    if spec.openml is not None:
        folder = FOLDER / f"openml-{spec.openml}"
        description = SourceFile(folder / "description.json", True, openml_description(spec.openml))
        return [description, SourceFile(folder / "data.arff", fetched=True)]
    if entry := _entry(spec):
        return [_stored(remote, str(spec.source)) for remote in entry.remotes]
    generator = _generator(spec)
    return [_DIGITS] if generator is None or generator.uses_digits else []


def _folder_for(url: str, checksum: str | None) -> str:
    return "url-" + hashlib.sha256(f"{url} {checksum or ''}".encode()).hexdigest()[:12]


def _stored(remote: Remote, folder: str) -> SourceFile:
    name = re.sub(r"[^A-Za-z0-9._-]", "_", re.split("[?#]", remote.url)[0].rpartition("/")[2])[-100:]
    name = name.removesuffix(".gz") if remote.installed else name
    return SourceFile(FOLDER / folder / (name.lstrip(".") or "download"), True, remote)


def fetch(spec: DataSpec, root: Path) -> None:
    """Make the files that are missing. One that cannot be made whole and verified is not made at all."""
    sources = files(spec, root)
    for file in sources:
        if not file.fetched or (root / file.path).exists():
            continue
        if file == _DIGITS:
            make(root / file.path, lambda draft: draft.write_bytes(digits.as_libsvm()))
        else:
            remote = file.remote or openml_file(root / sources[0].path)[0]
            download(remote, root / FOLDER, file.path.relative_to(FOLDER).as_posix())


def read(spec: DataSpec, root: Path) -> Dataset:
    """The data, unscaled."""
    data = _read(spec, root)
    if spec.duplicates == "drop":
        data = without_duplicates(data)
    generator = _generator(spec)
    drawn = registry.is_built_in(generator.function) if generator else spec.source in REPEAT_BY_CHANCE
    return replace(data, duplicates=spec.duplicates or ("chance" if drawn else None))


def _read(spec: DataSpec, root: Path) -> Dataset:
    """Files are verified again, since they may have been put in place by hand."""
    sources = files(spec, root)
    paths = [root / file.path for file in sources]
    if spec.source is not None and not _entry(spec):
        images = [read_files([path], ReadOptions(features=digits.SHAPE.d)) for path in paths]
        generator = _generator(spec)
        return generator.generate(spec.params, *images) if generator else images[0]
    if spec.openml is not None:
        remote, options = openml_file(paths[0])
        verify(paths[1], remote)
        return read_files(paths[1:], ReadOptions(**(options | _openml_encoding(paths[1]) | spec.chosen())))
    if entry := _entry(spec):
        for path, remote in zip(paths, entry.remotes, strict=True):
            verify(path, remote)
        return _from_catalogue(spec, entry, paths)
    found = dict(zip(_named_files(spec, root), paths, strict=True))
    for key, path in found.items():
        if (checksum := _checksums(spec).get(key)) or spec.url:
            verify(path, Remote(str(path), checksum))
    label_files = {key: str(found[key]) for key in _LABEL_KEYS if key in found}
    stated = spec.model_dump(include=set(ReadOptions.model_fields), exclude_unset=True)
    return read_files(
        paths[: 2 if spec.test else 1], ReadOptions(**(stated | label_files)), found.get("unlabelled")
    )


def _openml_encoding(path: Path) -> dict[str, str]:
    """OpenML serves files as they were uploaded, and one that is saved again fails its checksum.

    Latin-1 reads any bytes and keeps different words apart, so the arrays are right even where the names look wrong.
    """
    try:
        deque(passages(File(path)), maxlen=0)
    except InputError:
        return {"encoding": "latin-1"}
    return {}


def _from_catalogue(spec: DataSpec, entry: Entry, paths: list[Path]) -> Dataset:
    label_files = dict(zip(_LABEL_KEYS, map(str, paths[2:]), strict=False))
    data = read_files(paths[:2], ReadOptions(**(_defaults(entry) | spec.chosen() | label_files)))
    if (shape := expected_shape(spec.model_copy(update={"duplicates": None}))) is None:
        return data
    if (data.n, data.d, data.n_train) != (shape.n, shape.d, shape.n_train) or data.c > shape.c:
        raise InputError(
            f"{paths[0]}: {spec.source} has n = {shape.n:,}, d = {shape.d:,} and c = {shape.c:,}, but this has "
            f"{data.n:,}, {data.d:,} and {data.c:,}; delete the file to fetch it again"
        )
    if data.task == "multilabel":
        data.y.resize(shape.n, shape.c)
    return replace(data, classes=(*data.classes, *(f"absent {j + 1}" for j in range(shape.c - data.c))))


def _defaults(entry: Entry) -> dict[str, Any]:
    return {"task": entry.shape.task, **entry.options}


def expected_shape(spec: DataSpec) -> Shape | None:
    """The shape, where it is known without reading or generating. `nnz` may be an upper estimate."""
    if spec.source is None or spec.duplicates == "drop":
        return None
    if entry := _entry(spec):
        parameters(spec)
        return entry.shape if spec.chosen().items() <= _defaults(entry).items() else None
    generator = _generator(spec)
    return generator.expected_shape(spec.params) if generator else digits.SHAPE


def parameters(spec: DataSpec) -> dict[str, Any]:
    """A generator's parameters with their values in `spec`, and nothing for data in files."""
    generator = _generator(spec)
    return generator.parameters(spec.params) if generator else {}


def _generator(spec: DataSpec) -> Generator | None:
    """The generator that `spec` names, if any, once its source and keys are known to make sense."""
    if spec.source is None:
        return None
    if spec.source not in (names := source_names()):
        reason = unknown("data source", spec.source, names, "use `path` for a file, or one of")
        raise InputError(f"source: {reason}")
    generator = find_generator(spec.source)
    if spec.params and generator is None:
        raise InputError(f"params: {spec.source} is not a generator, and has no parameters")
    if not _entry(spec):
        task = generator.task if generator else digits.SHAPE.task
        for key, value in spec.chosen().items():
            if (key, value) != ("task", task):
                raise InputError(f"{key}: {spec.source} is ready-made {task} data, so leave this key out")
    return generator


def credit(spec: DataSpec) -> str:
    """Whose data this is, or where it came from."""
    if spec.openml is not None:
        return f"OpenML data set {spec.openml}, https://www.openml.org/d/{spec.openml}"
    if spec.source is None:
        return f"Downloaded from {spec.url}" if spec.url else f"The file {Path(str(spec.path)).name}"
    if entry := _entry(spec):
        return entry.credit
    if (generator := _generator(spec)) is None:
        return digits.CREDIT
    return (
        f"Made from the images of {digits.CREDIT}" if generator.uses_digits else f"Generated by {spec.source}"
    )
