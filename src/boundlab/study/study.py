"""A study as the pipeline sees it: its checked config, its folder and its plug-ins."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundlab.bounds.registry import selected
from boundlab.data.generators import generator_names
from boundlab.learners.registry import check_keys, user_learners
from boundlab.losses.registry import loss_names
from boundlab.study import plugins
from boundlab.study.config import Config, check_references
from boundlab.study.launch import root_of
from boundlab.study.messages import under_key, validated
from boundlab.study.yaml_file import read_yaml


@dataclass(frozen=True)
class Study:
    file: Path
    root: Path
    config: Config
    definers: dict[tuple[str, str], str]
    """The plug-in file that defines each ("loss", name) and ("generator", name)."""

    @property
    def results(self) -> Path:
        return self.root / "results" / self.config.name

    @property
    def plugins(self) -> list[str]:
        return [str(self.root / file) for file in self.config.plugins]

    def defining(self, kind: str, name: str | None) -> list[str]:
        """The plug-in behind a loss or generator, or none for a built-in one."""
        return [self.definers[kind, name]] if name and (kind, name) in self.definers else []


def open_study(file: Path, overrides: Mapping[str, Any] | None = None, root: Path | None = None) -> Study:
    """Read and check a study, and load its plug-ins."""
    config = validated(Config, _merged(read_yaml(file), overrides or {}))
    check_references(config)
    root = root or root_of(file)
    definers: dict[tuple[str, str], str] = {}
    for plugin in config.plugins:
        definers |= dict.fromkeys(load_definitions(root / plugin), str(root / plugin))
    for name, experiment in config.experiments.items():
        with under_key(f"experiments.{name}"):
            selected(experiment.bounds)
    for name, entry in config.models.items():
        with under_key(f"models.{name}"):
            check_keys(entry)
    return Study(file.resolve(), root, config, definers)


_DEFINITIONS: dict[Path, list[tuple[str, str]]] = {}


def load_definitions(plugin: Path) -> list[tuple[str, str]]:
    """Load a plug-in, and name the losses and generators that it adds."""
    if plugin not in _DEFINITIONS:
        before = _defined()
        plugins.load(plugin)
        _DEFINITIONS[plugin] = sorted(_defined() - before)
    return _DEFINITIONS[plugin]


def _defined() -> set[tuple[str, str]]:
    kinds = {"loss": loss_names(), "generator": generator_names(), "learner": list(user_learners())}
    return {(kind, name) for kind, names in kinds.items() for name in names}


def _merged(content: Any, overrides: Any) -> Any:
    if not (isinstance(content, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    return {**content, **{key: _merged(content.get(key), value) for key, value in overrides.items()}}
