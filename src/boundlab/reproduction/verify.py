"""The referee's check: recompute cells from the raw data, and hold all that is stored against them."""

import inspect
import json
import os
import random
import tempfile
import textwrap
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from boundlab import registry
from boundlab.bounds.measures import measures_of
from boundlab.errors import InputError
from boundlab.pipeline.cells import Cell
from boundlab.pipeline.datasets import file_hashes
from boundlab.pipeline.job import STEPS, WORK, Job
from boundlab.pipeline.launch import run_workflow
from boundlab.pipeline.plan import make_plan
from boundlab.pipeline.results import REFERENCE, are_current
from boundlab.pipeline.steps import fetch
from boundlab.reproduction.differences import (
    TOLERANCE,
    Verdict,
    compare,
    exact_models,
    has_other_code,
    other_machine,
)
from boundlab.reproduction.documents import check_against_tables, lost_or_altered
from boundlab.storage import SCRATCH_PREFIX
from boundlab.study.location import PIPELINE
from boundlab.study.study import Study
from boundlab.tables.files import read_provenance, read_table

#: How an archive's README starts. It goes on to quote the summary.
README_TITLE = "# The study “{name}”"


def verify(study: Study, cells: int | None, seed: int | None, cores: int, tolerance: float | None) -> Verdict:
    """Recompute this many cells of each experiment, chosen by `seed`, or all of them."""
    verdict = Verdict()
    folders = _stored_results(study, verdict)
    for folder in folders:
        verdict.add(os.path.relpath(folder, study.root), lost_or_altered(folder, folder == study.results), [])
    verdict.problems += _misquoted(study.root, study.config.name)
    for folder in [] if verdict.problems else folders:
        verdict.problems += _other_inputs(study, folder)
    if verdict.problems:
        return verdict
    seed = random.randrange(10**6) if seed is None else seed
    (study.root / WORK).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=study.root / WORK) as scratch:
        which = "every cell" if cells is None else f"{cells} cell(s) of each experiment (--seed {seed})"
        verdict.notes.append(f"Recomputed {which} from the raw data.")

        @cache
        def recomputed(written: int, stricter_than: Path | None = None) -> Path:
            again = study.as_written(written)
            again = _with_stricter_solver(again, stricter_than) if stricter_than else again
            return _recompute(again, Path(tempfile.mkdtemp(dir=scratch)), cells, seed, cores)

        for folder in folders:
            shown, old = os.path.relpath(folder, study.root), read_provenance(folder)
            new = read_provenance(fresh := recomputed(old["format"]))
            compared = partial(
                compare, folder, fresh, tolerance, whole=cells is None, random=_drawing_bounds()
            )
            problems, notes = compared()
            if problems and tolerance != 0 and other_machine(old, new) and exact_models(new):
                problems, notes = compared(stricter=recomputed(old["format"], fresh))
            verdict.add(shown, problems, notes)
            whole, same_code = folder == study.results, _has_same_code(folder, fresh)
            verdict.add(shown, *check_against_tables(folder, [*folders, fresh], whole, same_code))
    return verdict


def verify_comparison(results: Path, recompute: Callable[[Path], None], tolerance: float | None) -> Verdict:
    """The same for the results of `boundlab compare`, which `recompute` writes to a new folder."""
    verdict, shown = Verdict(), os.path.relpath(results)
    verdict.add(shown, lost_or_altered(results, whole=True), [])
    verdict.problems += _misquoted(results.resolve().parents[1], results.resolve().name)
    if not verdict.problems:
        with tempfile.TemporaryDirectory() as scratch:
            recompute(fresh := Path(scratch, "fresh"))
            verdict.notes.append("Evaluated the bounds again on the table of runs, which is taken as given.")
            verdict.add(
                shown, *compare(results, fresh, TOLERANCE if tolerance is None else tolerance, whole=True)
            )
            verdict.add(shown, *check_against_tables(results, [], True, _has_same_code(results, fresh)))
    return verdict


def current_publication(study: Study) -> Job:
    """The job that published the results, which must be up to date."""
    with chdir(study.root):
        plan = make_plan(study)
    job = plan.jobs[plan.publish]
    if plan.fetch or not are_current(study.results, job.key, study.root):
        raise InputError(
            f"results/{study.config.name} does not hold the results of this study, with this code and this data. "
            f"First run: boundlab run {study.file.name}"
        )
    return job


def _drawing_bounds() -> list[str]:
    """The users' bounds that name a seed or a random generator, themselves or in a measure."""

    def draws(function: Any) -> bool:
        return bool({"seed", "random"}.intersection(inspect.unwrap(function).__code__.co_names))

    own = registry.own("bound").values()
    return [each.name for each in own if any(map(draws, [each.function, *measures_of(each.function)]))]


def _has_same_code(stored: Path, fresh: Path) -> bool:
    return not has_other_code(read_provenance(stored), read_provenance(fresh))


def _with_stricter_solver(study: Study, results: Path) -> Study:
    """The study with each exact model solved to a tenth of its largest optimisation error in these results."""
    runs = read_table(results, "runs")
    scale = runs["train_objective"].clip(lower=1)  # which the solver multiplies its tolerance by
    errors = (runs["optimisation_error"] / scale).groupby(runs["model"]).max()
    models = study.config.models | {
        name: study.config.models[name] | {"tolerance": float(errors[name]) / 10}
        for name in exact_models(read_provenance(results))
        if errors.get(name, 0) > 0
    }
    return replace(study, config=study.config.model_copy(update={"models": models}))


def _recompute(study: Study, scratch: Path, cells: int | None, seed: int, cores: int) -> Path:
    """The folder of the chosen cells' tables, made with an empty work/."""
    chance = random.Random(seed)

    def choose(grid: list[Cell]) -> list[Cell]:
        count = min(cells or len(grid), len(grid))
        return [grid[index] for index in sorted(chance.sample(range(len(grid)), count))]

    for entry in study.root.iterdir():  # a plug-in may open a file by its relative path
        if entry.name not in (WORK.name, ".snakemake"):
            (scratch / entry.name).symlink_to(entry)
    with chdir(study.root):
        plan = make_plan(study, scratch, choose=choose)
    for job in plan.jobs.values():
        job.write(scratch)
    gpus = max(job.gpus for job in plan.jobs.values())
    options = ["--cores", str(cores), "--resources", f"gpu={gpus}", "--", plan.tables]
    steps = STEPS[: STEPS.index("tables") + 1]
    run_workflow(PIPELINE / "workflow" / "verify.smk", scratch, options, "verify.log", steps, {})
    return scratch / plan.tables


def _stored_results(study: Study, verdict: Verdict) -> list[Path]:
    """The results and their references, as far as they are there."""
    places = [
        study.root / REFERENCE / study.config.name,
        study.results.with_name(REFERENCE) / study.config.name,
    ]
    references = [place for place in places if place.is_dir()]
    if references and not any(study.results.glob("[!.]*.*")):
        return references
    kept = []
    for reference in references:
        if other := _other_keys(study, read_provenance(reference)):
            shown = os.path.relpath(reference, study.root)
            verdict.notes.append(f"{shown} is left out, since its `{other[0]}` differs.")
        else:
            kept.append(reference)
    return [*kept, study.results]


def _misquoted(root: Path, name: str) -> list[str]:
    readme, summary = root / "README.md", root / REFERENCE / name / "summary.txt"
    if not (readme.is_file() and summary.is_file()):
        return []
    text, quoted = readme.read_text(encoding="utf-8"), summary.read_text(encoding="utf-8")
    if (
        text.startswith(README_TITLE.format(name=name))
        and f"\n\n{textwrap.indent(quoted, '    ')}\n" not in text
    ):
        return [f"README.md does not quote {REFERENCE}/{name}/summary.txt as it is"]
    return []


def _other_keys(study: Study, stored: dict[str, Any]) -> list[str]:
    """The keys of the study that differ from those of the stored results."""
    recorded = type(study.config).model_validate(stored["config"]).recorded()
    current = study.as_written(stored["format"]).config.recorded()
    return [
        key
        for key in current
        if json.dumps(recorded[key], sort_keys=True) != json.dumps(current[key], sort_keys=True)
    ]


def _other_inputs(study: Study, folder: Path) -> list[str]:
    """Where the study or its data is not that of the stored results."""
    stored, shown = read_provenance(folder), os.path.relpath(folder, study.root)
    if other := _other_keys(study, stored):
        return [f"{shown} is of another study: `{key}` differs from {study.file.name}" for key in other]
    if missing := file_hashes(study)[1]:
        specs = {name: study.config.datasets[name].model_dump(exclude_unset=True) for name in missing}
        fetch.run(Path(), specs, str(study.root))
    return [
        f"{file} is not the data that {shown} was computed from"
        for name, files in file_hashes(study)[0].items()
        for file, found in files.items()
        if stored["datasets"][name]["files"].get(file) != found
    ]
