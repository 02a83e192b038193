"""Hashes that name work by its content, and seeds that come from a run's identity."""

import hashlib
import json
import platform
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from boundlab.study.storage import files_under, sha256

PACKAGE = Path(__file__).parents[1]
NUMERICAL_LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "scikit-learn", "pandas")
DRAWING_LIBRARIES = ("matplotlib", "seaborn", "jinja2")

_IMPORT = re.compile(
    r"^\s*(?:from boundlab([\w.]*) import (\([^)]*\)|.*)|import boundlab([\w.]*))", re.MULTILINE
)
#: What a module loads by name instead of importing it.
_LOADED_BY_NAME = {
    "bounds/registry.py": "bounds",
    "bounds/declaration.py": "certificates",
    "report/build.py": "report",
}


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def seed_for(*identity: Any) -> int:
    """A seed that depends on `identity` alone. It has 48 bits, so that a spreadsheet keeps it whole."""
    return int(digest(*identity)[:12], 16)


@cache
def library_versions(names: tuple[str, ...] = NUMERICAL_LIBRARIES) -> dict[str, str]:
    from importlib.metadata import version

    return {name: version(name) for name in names}


def cpu_kind() -> str:
    """Machines of one kind run the same instructions, and so give the same bits."""
    import llvmlite.binding

    features = digest(llvmlite.binding.get_host_cpu_features().flatten())[:8]
    return f"{platform.system()} {platform.machine()} {llvmlite.binding.get_host_cpu_name()} {features}"


def code_version() -> dict[str, str | None]:
    """The release, the commit if this is a checkout, and a hash of the code that computes the tables."""
    commit = None
    if (PACKAGE.parents[1] / ".git").exists():
        asked = subprocess.run(["git", "rev-parse", "HEAD"], cwd=PACKAGE, capture_output=True, text=True)
        commit = asked.stdout.strip() or None
    steps = ("prepare", "train", "minimum", "complexity", "bounds", "tables")
    return {
        "version": library_versions(("boundlab",))["boundlab"],
        "commit": commit,
        "digest": digest([code_digest(f"study.steps.{step}") for step in steps]),
    }


def source_files(module: str) -> set[Path]:
    """The files of a boundlab module, such as `study.steps.train`, and of all that it imports at any depth."""
    found: set[Path] = set()
    waiting = _files_of(module)
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            waiting += _imported_by(file)
    return found


@cache
def code_digest(module: str) -> str:
    """A hash of `source_files`, which changes whenever the code that the module runs does."""
    return digest({file.relative_to(PACKAGE).as_posix(): sha256(file) for file in source_files(module)})


def _files_of(module: str) -> list[Path]:
    path = PACKAGE.joinpath(*module.strip(".").split("."))
    return [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]


@cache
def _imported_by(file: Path) -> list[Path]:
    if file.suffix != ".py":
        return []
    imported = []
    for package, names, module in _IMPORT.findall(file.read_text(encoding="utf-8")):
        for name in [package or module, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]:
            imported += _files_of(name)
    if folder := _LOADED_BY_NAME.get(file.relative_to(PACKAGE).as_posix()):
        imported += [other for other in files_under(PACKAGE / folder) if other.suffix != ".pyc"]
    return imported
