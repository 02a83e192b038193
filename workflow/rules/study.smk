# Chooses the study, and plans it. A job on a cluster only reads what the plan wrote.

import os
import sys
from pathlib import Path

from boundlab.pipeline.job_server import serve_until_exit
from boundlab.pipeline.launch import STUDY_VARIABLE
from boundlab.pipeline.results import TABLE_FILES
from boundlab.study.location import PIPELINE, root_of


def chosen_study():
    """The study's file, and the keys that replace the file's. The file is read anew, as Snakemake takes 1e-3 for text."""
    if "study" in config:
        return Path(config["study"]), {key: config[key] for key in config if key != "study"}
    given, declared = config_files()
    if len(given) > 1:
        sys.exit("Error: a study is one file; give --configfile once")
    if file := os.environ.get(STUDY_VARIABLE):
        return Path(file), config_options()
    for file in given or declared:
        if given or "experiments" in (load_configfile(file) or {}):
            return file, {} if is_job_on_cluster() else differing(config, load_configfile(file))
    if "experiments" in config:
        sys.exit('Error: name the file of the study, as in config: {"study": "study.yaml"}')
    return PIPELINE / "config" / "config.yaml", config_options()


def differing(ours, read):
    if not (isinstance(ours, dict) and isinstance(read, dict)):
        return ours
    return {key: differing(ours[key], read.get(key)) for key in ours if ours[key] != read.get(key)}


STUDY, OVERRIDES = chosen_study()
STUDY = STUDY.absolute()
ROOT = Path.cwd() if directory_was_given() else root_of(STUDY)
STARTED_IN = None if directory_was_given() else Path.cwd()


workdir: ROOT


RESULTS = "results"
if not is_job_on_cluster():
    if not (submits_to_cluster() or is_dry_run()):
        serve_until_exit()  # first, so that it imports the jobs' libraries while the plan is made
    from boundlab.pipeline.planner import Invocation, Planner

    planner = Planner(STUDY, OVERRIDES, ROOT, submits_to_cluster())
    RESULTS = f"results/{planner.study.config.name}"


def the_plan():
    drop_default_rate_limit()
    plan = planner.plan(Invocation(**invocation(), started_in=STARTED_IN))
    REDONE.update(planner.redone)
    if not (submits_to_cluster() or plan.fetch):
        limit_unless_given("mem_mb", planner.megabytes)
        if most := max(job.gpus for job in plan.jobs.values()):
            limit_unless_given("gpu", most)
    return plan


def publishing_job():
    """Until the data is there, Snakemake sees only the checkpoint that fetches it."""
    plan = the_plan()
    if plan.fetch:
        checkpoints.fetch.get(key=plan.fetch.key, part=plan.fetch.part)
    return plan.jobs[plan.publish]


def publishing_job_file(wildcards):
    return ancient(f"{publishing_job().output}.job")


def finished_report(wildcards):
    return [whatever_its_date(each) for each in publishing_job().inputs]


def request(wildcards):
    """A file that is newer than the results, unless they are up to date."""
    the_plan()
    return ancient(planner.request) if planner.current else planner.request


def figures_for_snakemakes_report(wildcards):
    if not makes_snakemakes_report():
        return []
    the_plan()
    return [captioned(figure, caption) for figure, caption in planner.figures()]
