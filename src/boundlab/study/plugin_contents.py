"""What plug-ins define, each thing with a hash of all that it uses."""

import ast
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import boundlab
from boundlab.bounds.registry import all_bounds
from boundlab.data.generators import find_generator, own_generator_names
from boundlab.learners.registry import user_learners
from boundlab.losses.registry import definitions, plugin_loss_names
from boundlab.study import plugins
from boundlab.study.job import Defined
from boundlab.tracking.fingerprint import fingerprint, reached, uses
from boundlab.tracking.libraries import is_library, version_of

#: For each kind of thing that a plug-in can define, its registry's entries by name.
KINDS: dict[str, Callable[[], Mapping[str, Any]]] = {
    "loss": lambda: {name: next(iter(definitions(name).values())) for name in plugin_loss_names()},
    "generator": lambda: {name: find_generator(name) for name in own_generator_names()},
    "learner": lambda: {name: (kind.function, kind.declared_loss) for name, kind in user_learners().items()},
    "bound": all_bounds,
}
_ADDED: dict[Path, dict[tuple[str, str], Any]] = {}


def defined_by(plugin: Path, root: Path) -> list[Defined]:
    """Load a plug-in, and list what it registers. The last item, of the kind "plugin", stands for the file itself."""
    before = _entries()
    plugins.load(plugin)
    plugin = plugin.resolve()
    if added := {key: entry for key, entry in _entries().items() if before.get(key) != entry}:
        _ADDED[plugin] = added
    settings = _library_settings(plugin)
    return [
        Defined(str(plugin), kind, name, fingerprint([_placeless(entry), settings], root))
        for (kind, name), entry in (_ADDED.get(plugin, {}) | {("plugin", plugin.name): None}).items()
    ]


def estimator(path: str, root: Path) -> Defined:
    """A class or function that a study names by its dotted path, from a library or from a user's module."""
    top = re.split("[.:]", path)[0]
    found = version_of(top) if is_library(top) else pkgutil.resolve_name(path)
    return Defined("", "estimator", path, fingerprint(found, root))


def _entries() -> dict[tuple[str, str], Any]:
    return {(kind, name): entry for kind, entries in KINDS.items() for name, entry in entries().items()}


def _placeless(entry: Any) -> Any:
    return replace(entry, origin=None) if hasattr(entry, "origin") else entry


def _library_settings(plugin: Path) -> list[Any]:
    """A top-level line such as `torch.set_default_dtype(...)` may change what any function of the file computes."""
    if (module := plugins.module_of(plugin)) is None:
        return []
    lines = [line for line in ast.parse(plugin.read_bytes()).body if _sets_a_library(line, vars(module))]
    code = compile(ast.Module(lines, []), "", "exec")
    return [code, *uses(code, vars(module))]


def _sets_a_library(line: ast.stmt, namespace: dict[str, Any]) -> bool:
    """A call or an assignment that goes to a library, or a call of a function that registers nothing."""
    match line:
        case ast.Expr(ast.Call((ast.Attribute() | ast.Name()) as target)) | ast.Assign(
            [(ast.Attribute() | ast.Subscript()) as target]
        ):
            owner = namespace.get(ast.unparse(target).partition(".")[0])
            if isinstance(owner, ModuleType) and is_library(owner.__name__):
                return owner.__name__ != "boundlab"
            if isinstance(line, ast.Expr) and (callable(owner) or isinstance(owner, ModuleType)):
                used = reached(list(uses(compile(ast.unparse(line), "", "exec"), namespace)))
                return not any(each is getattr(boundlab, kind) for kind in KINDS for each in used)
    return False
