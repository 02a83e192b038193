"""Commands that describe bounds and check plug-ins."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from boundlab.errors import InputError, unknown

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_KEY_WIDTH = 18


def bounds(
    source: Annotated[Path | None, typer.Argument(metavar="[STUDY.yaml | PLUGIN.py]")] = None,
    name: Annotated[str | None, typer.Option(help="Show this bound in full.")] = None,
    target: Annotated[str | None, typer.Option(help="Only bounds on this, such as gap or error.")] = None,
    status: Annotated[str | None, typer.Option(help="Only bounds of this status, such as proved.")] = None,
    task: Annotated[str | None, typer.Option(help="Only bounds for this task, such as multilabel.")] = None,
    as_json: Json = False,
) -> None:
    """List the bounds. Given a study that has run, say where each applies, and why it does not."""
    from boundlab.bounds.registry import bound_of, describe
    from boundlab.study import plugins
    from boundlab.study.applicability import applicability
    from boundlab.study.study import open_study

    study = None
    if source and source.suffix == ".py":
        plugins.load(source)
    elif source:
        study = open_study(source)
    entries = describe()
    for key, wanted in {"target": target, "status": status, "tasks": task}.items():
        entries = _having(entries, key, wanted)
    if name:
        entries = [entry for entry in describe() if entry["name"] == bound_of(name).name]
    last = "assumptions"
    if study and (study.results / "bounds.csv").exists():
        last, reasons = "applies", applicability(study)
        entries = [entry | {last: reasons[entry["name"]]} for entry in entries]
    if as_json:
        print(json.dumps(entries, indent=2))
    elif name:
        _print_table(
            [(key, _shown(value)) for key, value in entries[0].items() if value not in (None, "", [], {})]
        )
    else:
        for entry in entries:
            print(f"{entry['name']}  ({entry['target']}; {entry['status']}; in {entry['holds']})")
            for line in entry[last] if last == "applies" else [f"assumes: {entry[last]}"]:
                print(f"    {line}")
        if study and last != "applies":
            print("Run the study to see which of these apply to it, and why the others do not.")


def check(plugin: Annotated[Path, typer.Argument(metavar="PLUGIN.py")]) -> None:
    """Test a plug-in's losses, learners and data generators; exit with 1 if any fails."""
    from boundlab.data.generators import check_generator
    from boundlab.learners.contract import check_learner, lacks_defaults
    from boundlab.losses.contract import check_loss
    from boundlab.study import plugins
    from boundlab.study.definitions import defined_by

    *defined, _ = defined_by(plugin, plugin.parent)
    if not defined:
        raise InputError(f"{plugin} defines no bound, learner, loss or generator")
    checks = {"loss": check_loss, "generator": check_generator, "learner": check_learner}
    failed = False
    for _, kind, name, _ in defined:
        if kind == "bound":
            print(f"bound {name}: well declared; a study with `sampling: population` audits it")
        elif kind == "learner" and (needed := lacks_defaults(name)):
            print(f"learner {name}: not tried, since its parameter {needed[0]} has no default")
        else:
            with plugins.blaming([plugin]):
                problems = checks[kind](name)  # type: ignore[operator]
            failed |= bool(problems)
            print(f"{kind} {name}: {'FAILED' if problems else 'passed'}", *problems, sep="\n    ")
    raise typer.Exit(failed)


def _having(entries: list[dict[str, Any]], key: str, wanted: str | None) -> list[dict[str, Any]]:
    from boundlab.bounds.registry import describe

    def values(entry: dict[str, Any]) -> list[str]:
        return entry[key] if isinstance(entry[key], list) else [entry[key]]

    known = sorted({value for entry in describe() for value in values(entry)})
    if wanted is not None and wanted not in known:
        raise InputError(unknown(key.replace("tasks", "task"), wanted, known))
    return [entry for entry in entries if wanted is None or wanted in values(entry)]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return f"\n{'':<{_KEY_WIDTH}}".join(f"{key}: {_shown(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    for key, value in rows:
        print(f"{key:<{_KEY_WIDTH}}{value}")
