"""Commands that describe data, bounds and plug-ins."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from boundlab.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def bounds(
    source: Annotated[Path | None, typer.Argument(metavar="[STUDY.yaml | PLUGIN.py]")] = None,
    name: Annotated[str | None, typer.Option(help="Show this bound in full.")] = None,
    as_json: Json = False,
) -> None:
    """List the bounds. Given a study that has run, say where each applies, and why it does not."""
    from boundlab.bounds.registry import describe, selected
    from boundlab.study import plugins
    from boundlab.study.applicability import applicability
    from boundlab.study.study import open_study

    study = None
    if source and source.suffix == ".py":
        plugins.load(source)
    elif source:
        study = open_study(source)
    wanted = {bound.name for bound in selected([name] if name else None)}
    entries = [entry for entry in describe() if entry["name"] in wanted]
    last = "assumptions"
    if study and (study.results / "bounds.csv").exists():
        last, reasons = "applies", applicability(study)
        entries = [entry | {last: reasons[entry["name"]]} for entry in entries]
    if as_json:
        print(json.dumps(entries, indent=2))
    elif name:
        _print_table([(key, _shown(value)) for key, value in entries[0].items() if value not in (None, "")])
    else:
        for entry in entries:
            print(f"{entry['name']}  ({entry['target']}; {entry['status']}; in {entry['holds']})")
            for line in entry[last] if last == "applies" else [f"assumes: {entry[last]}"]:
                print(f"    {line}")
        if study and last != "applies":
            print("Run the study to see which of these apply to it, and why the others do not.")


def check(plugin: Annotated[Path, typer.Argument(metavar="PLUGIN.py")]) -> None:
    """Run the contract tests on a plug-in's losses and data generators."""
    from boundlab.bounds.registry import all_bounds
    from boundlab.data.generators import check_generator
    from boundlab.losses.contract import check_loss
    from boundlab.study import plugins
    from boundlab.study.study import load_definitions

    defined = load_definitions(plugin)
    own_bounds = [bound.name for bound in all_bounds().values() if not bound.built_in]
    if not defined and not own_bounds:
        raise InputError(f"{plugin} defines no loss, generator or bound")
    failed = False
    for kind, name in defined:
        with plugins.blaming([plugin]):
            problems = check_loss(name) if kind == "loss" else check_generator(name)
        failed |= bool(problems)
        print(f"{kind} {name}: {'FAILED' if problems else 'passed'}", *problems, sep="\n    ")
    for name in own_bounds:
        print(f"bound {name}: well declared; a study with `sampling: population` audits it")
    raise typer.Exit(failed)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def _print_table(rows: Iterable[Sequence[str]]) -> None:
    for key, value in rows:
        print(f"{key:<18}{value}")
