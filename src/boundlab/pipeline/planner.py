"""What the Snakefile asks of a study: its plan, checked and written out, and what to say at the end."""

import atexit
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from boundlab.errors import InputError
from boundlab.pipeline import dvc_stage, slurm, worker
from boundlab.pipeline.batches import forget_derived
from boundlab.pipeline.clean import plan_file, record_plan
from boundlab.pipeline.job import Job
from boundlab.pipeline.plan import CLUSTER_SECONDS, LOCAL_SECONDS, Plan, make_plan
from boundlab.pipeline.processes import SERVER_VARIABLE, afterwards
from boundlab.pipeline.progress import post, tell
from boundlab.pipeline.refusals import check_losses, check_memory, check_owner
from boundlab.pipeline.results import are_current, closing_words, stamps_of
from boundlab.pipeline.store import discard_stale
from boundlab.storage import read_json
from boundlab.study.study import open_study

#: No job is sent to a cluster that needs more than this.
CLUSTER_MEGABYTES = 2_000_000
_SECONDS_TO_DIE = 2  # for an earlier run that has just been killed
_AFTER_THE_RUNS = ("tables", "figures", "report", "publish")


@dataclass(frozen=True)
class Invocation:
    """What Snakemake was asked to do. `forced` and `until` hold names of rules or of files."""

    executing: bool
    forced: frozenset[str]
    until: frozenset[str]
    started_in: Path | None


class Planner:
    """One call of Snakemake on one study. Anything wrong ends the process with one message."""

    def __init__(self, file: Path, overrides: Mapping[str, Any], root: Path, on_cluster: bool) -> None:
        self._on_cluster = on_cluster
        self._plan: Plan | None = None
        self._held = ExitStack()
        atexit.register(self._held.close)
        self.megabytes = CLUSTER_MEGABYTES if on_cluster else psutil.virtual_memory().total // 10**6
        #: Whether results/ holds this study's results already.
        self.current = False
        #: The outputs of the forced jobs, and of all that follow them.
        self.redone: set[str] = set()
        with _one_message():
            self.study = open_study(file, overrides, root)
        #: The paths of results/ do not name their content. So this file is written anew whenever they are stale.
        self.request = os.path.relpath(plan_file(self.study, "request"), root)
        self._announced = post("results", str(self.study.results))

    def plan(self, invocation: Invocation) -> Plan:
        """Plan the study. Jobs are named and sized by their data, so it is planned again once that is fetched."""
        root, earlier = self.study.root, self._plan
        if earlier and not (earlier.fetch and (root / earlier.fetch.output).exists()):
            return earlier
        with _one_message():
            if invocation.executing and not earlier:
                self._begin(invocation)
            plan = self._checked_plan()
            if (
                plan.fetch
                and invocation.executing
                and invocation.until
                and not _named(plan.fetch, invocation.until)
            ):
                worker.run(plan.fetch)  # --until cannot see the rules that lie beyond a checkpoint
                plan = self._checked_plan()
            if invocation.forced and not plan.fetch:
                plan = self._force(plan, invocation)
            self._write(plan)
            if invocation.executing and self.current:
                publish = plan.jobs[plan.publish]
                needs = [*publish.arguments["files"], *stamps_of(self.study.results)[publish.key]["reads"]]
                dvc_stage.follow(root, self.study.config.name, publish.arguments["study"], needs)
        self._plan = plan
        return plan

    def figures(self) -> Iterator[tuple[str, str]]:
        """Each finished figure, with a file of its caption as `snakemake --report` wants it."""
        folder = self.study.results / "figures"
        if self._plan and self.current:
            for figure in read_json(folder / "index.json"):
                caption = (self.study.root / self._plan.publish).with_name(f"{figure['name']}.rst")
                caption.write_text(re.sub(r"([^\w\s.,]|_)", r"\\\1", figure["caption"]), encoding="utf-8")
                yield os.path.relpath(folder / f"{figure['name']}.png", self.study.root), str(caption)

    def _begin(self, invocation: Invocation) -> None:
        """Keep a second run of this study, and `boundlab clean`, away until this process ends."""
        lock = FileLock(plan_file(self.study, "lock"), timeout=_SECONDS_TO_DIE, thread_local=False)
        try:
            self._held.enter_context(lock)
        except Timeout:
            raise InputError(f"a study named {self.study.config.name} is being run already") from None
        if self._on_cluster:
            os.environ.pop(SERVER_VARIABLE, None)
            cancelling = slurm.stand_in(plan_file(self.study, "slurm"))
            self._held.enter_context(afterwards(cancelling))
        if not self._announced:  # `boundlab run` has its own last words
            self._held.callback(self._conclude, invocation.started_in)

    def _conclude(self, here: Path | None) -> None:
        if self._plan and (self.current or (self.study.root / self._plan.publish).exists()):
            print(f"\n{closing_words(self.study.results, here)}", flush=True)

    def _checked_plan(self) -> Plan:
        plan = make_plan(self.study, seconds=CLUSTER_SECONDS if self._on_cluster else LOCAL_SECONDS)
        check_memory(plan, self.megabytes)
        check_owner(self.study)
        return plan

    def _force(self, plan: Plan, invocation: Invocation) -> Plan:
        """Remove all that rests on a forced job, so that it is computed again even if this call stops early."""
        root = self.study.root
        if "measure" in invocation.forced:  # cheap and built-in measures are computed with their bounds
            invocation = replace(invocation, forced=invocation.forced | {"bounds"})
        forced = [job for job in plan.jobs.values() if _named(job, invocation.forced)]
        if invocation.executing and any(job.step not in _AFTER_THE_RUNS for job in forced):
            for parsed in plan.parsed:
                shutil.rmtree(root / parsed)
            plan = self._checked_plan()
        for job in plan.jobs.values():
            if _named(job, invocation.forced) or not self.redone.isdisjoint(job.inputs):
                self.redone.add(job.output)
        if invocation.executing and self.redone:
            for output in self.redone:
                shutil.rmtree(root / output, ignore_errors=True)
            for batch in {each for job in forced if job.step in ("measure", "bounds") for each in job.inputs}:
                forget_derived(root / batch)
            self._forced_mark(plan).parent.mkdir(parents=True, exist_ok=True)
            self._forced_mark(plan).touch()
        return plan

    def _forced_mark(self, plan: Plan) -> Path:
        """With this file, the results are stale until they have been published again."""
        return (self.study.root / plan.publish).with_name("forced")

    def _write(self, plan: Plan) -> None:
        """Write the jobs, and leave on disk only the outputs that are good."""
        root, publish = self.study.root, plan.jobs[plan.publish]
        owed = self.redone or (self._forced_mark(plan).exists() and not (root / plan.publish).exists())
        self.current = not (plan.fetch or owed) and are_current(self.study.results, publish.key, root)
        if plan.fetch:
            shutil.rmtree(root / plan.fetch.output, ignore_errors=True)
            plan.fetch.write(root)
        else:
            checked = [] if self.current else check_losses(self.study, plan)
            if not self.current:
                shutil.rmtree(root / plan.publish, ignore_errors=True)
            discard_stale((root / output for output in plan.jobs), root)
            for job in plan.jobs.values():
                job.write(root)
            record_plan(self.study, [*plan.jobs, *plan.parsed, *checked])
        if not (self.current and (root / self.request).exists()):
            self._write_request()
        waiting = [] if self.current else waiting_jobs(plan, root, self.redone)
        tell(
            "news", summary(plan, waiting) if waiting else f"results/{self.study.config.name} is up to date."
        )
        post("jobs", {job.output: job.seconds for job in waiting})

    def _write_request(self) -> None:
        """It must be newer than the results, even if they come from a machine whose clock is ahead."""
        request, page = self.study.root / self.request, self.study.results / "report.html"
        request.parent.mkdir(parents=True, exist_ok=True)
        request.write_text(f"{time.time_ns()}\n")
        if not self.current and page.exists() and page.stat().st_mtime >= request.stat().st_mtime:
            page.touch()
            time.sleep(1)  # some file systems count whole seconds
            request.touch()


def waiting_jobs(plan: Plan, root: Path, redone: set[str]) -> list[Job]:
    """The jobs that are still to be done, and that the results need."""
    waiting, needed = [], {plan.publish}
    for job in reversed(plan.jobs.values()):
        done = (root / job.output).exists() and job.output not in redone
        if job is plan.fetch or (job.output in needed and not done):
            waiting.append(job)
            needed.update(job.inputs)
    return waiting


def summary(plan: Plan, waiting: list[Job]) -> str:
    hours, largest = sum(job.seconds for job in waiting) / 3600, max(job.megabytes() for job in waiting)
    jobs = "1 job" if len(waiting) == 1 else f"{len(waiting):,} jobs"
    words = (
        f"Plan: {jobs}, about {hours:,.{3 if hours < 1 else 1}f} core-hours; "
        f"the largest needs {largest / 1000:,.1f} GB of memory."
    )
    if plan.unknown:
        words += f" This leaves out {', '.join(plan.unknown)}, whose size is known once fetched."
    if plan.fetch:
        words = f"First {plan.fetch.message}. {words}"
    return words


def _named(job: Job, names: frozenset[str]) -> bool:
    """A module may have put a prefix before the name of each rule."""
    return job.output in names or any(name.rpartition("_")[2] == job.step for name in names)


@contextmanager
def _one_message() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        if not post("error", str(error)):
            print(f"Error: {error}", file=sys.stderr, flush=True)
        raise SystemExit(1) from None  # Snakemake would wrap any other exception in a traceback
