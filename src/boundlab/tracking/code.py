"""Hashes of boundlab's own code, in which comments, docstrings and layout do not count."""

import ast
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs

PACKAGE = Path(__file__).parents[1]
CACHE = Path(platformdirs.user_cache_dir("boundlab"))
#: Code that loads modules or templates by name, and the folder that it takes them from.
_LOADED_BY_NAME = {"bounds/registry.py": "bounds", "report/": "report"}
#: A string such as "learners.vector" is taken for a module that may be imported on demand.
_MODULE_NAME = re.compile(r"(?:boundlab\.)?([a-z_]+(?:\.[a-z_]+)+)")


class _Outline(NamedTuple):
    digest: str
    at_top: list[str]
    """The modules of boundlab that importing this file imports."""
    on_demand: list[str]


def source_files(module: str, *, lazy: bool = True) -> set[Path]:
    """The files of a boundlab module, such as `study.steps.train`, and of all that it imports at any depth.

    Without `lazy`, what is imported only on demand is left out.
    """
    found: set[Path] = set()
    waiting = [*_files_of(module)]
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            waiting += _imported_by(file, lazy)
    return found


@cache
def code_digest(module: str, *, lazy: bool = True) -> str:
    """A hash of `source_files`, which changes whenever the code that the module runs does."""
    files = sorted(source_files(module, lazy=lazy))
    return _hash(
        json.dumps([(file.relative_to(PACKAGE).as_posix(), own_digest(file)) for file in files]).encode()
    )


@cache
def own_digest(file: Path) -> str:
    """The hash of one file of the package, as this process first saw it."""
    return python_digest(file) if file.suffix == ".py" else _hash(file.read_bytes())


def python_digest(file: Path) -> str:
    """The hash of any Python file's statements."""
    return _outline(file.read_bytes()).digest


def loaded_files() -> set[Path]:
    """The files of the package that this process has imported."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("boundlab.")]
    return {Path(module.__file__) for module in modules if module.__file__}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


@cache
def _files_of(module: str) -> tuple[Path, ...]:
    parts = module.split(".")
    packages = [PACKAGE.joinpath(*parts[: depth + 1], "__init__.py") for depth in range(len(parts))]
    return tuple(file for file in (PACKAGE.joinpath(*parts).with_suffix(".py"), *packages) if file.is_file())


@cache
def _imported_by(file: Path, lazy: bool) -> list[Path]:
    if file.suffix != ".py":
        return []
    outline = _outline(file.read_bytes())
    imported = [found for name in outline.at_top + outline.on_demand * lazy for found in _files_of(name)]
    for loader, folder in _LOADED_BY_NAME.items():
        if file.relative_to(PACKAGE).as_posix().startswith(loader):
            imported += _all_in(folder)
    return imported


@cache
def _all_in(folder: str) -> list[Path]:
    files = (PACKAGE / folder).rglob("[!.]*")
    return [file for file in files if file.is_file() and "__pycache__" not in file.parts]


@cache
def _outline(source: bytes) -> _Outline:
    """Kept on disk, since parsing the package would add a second to every job."""
    kept = CACHE / "outlines" / _hash(source + _this_file())
    with suppress(OSError, ValueError):
        return _Outline(*json.loads(kept.read_bytes()))
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return _Outline(_hash(source), [], [])
    imports = list(_imports(tree, at_top=True))
    outline = _Outline(
        _hash(ast.unparse(_WithoutDocstrings().visit(tree)).encode()),
        [name for name, at_top in imports if at_top],
        [name for name, at_top in imports if not at_top],
    )
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        draft = kept.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(outline))
        draft.replace(kept)
    return outline


@cache
def _this_file() -> bytes:
    return Path(__file__).read_bytes() + sys.version.encode()


def _imports(node: ast.AST, at_top: bool) -> Iterator[tuple[str, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            prefix = f"{child.module}." if isinstance(child, ast.ImportFrom) else ""
            for alias in child.names:
                package, _, name = (prefix + alias.name).partition(".")
                if package == "boundlab":
                    yield from ((each, at_top) for each in (name, name.rpartition(".")[0]) if each)
        elif isinstance(child, ast.Constant) and (named := _MODULE_NAME.fullmatch(str(child.value))):
            yield named[1], False
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from _imports(child, at_top and not isinstance(child, ast.FunctionDef))


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
