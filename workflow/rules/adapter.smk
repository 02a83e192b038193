# All that the workflow needs to know of how Snakemake was called. Snakemake documents no way for a Snakefile to ask,
# so this file alone looks into `workflow`, and pyproject.toml caps Snakemake's version for its sake.

from pathlib import Path

from snakemake.common.configfile import load_configfile
from snakemake.sourcecache import LocalSourceFile

from boundlab.pipeline.job import STEPS


def is_job_on_cluster():
    return not workflow.is_main_process


def submits_to_cluster():
    """Only a cluster's executor has a limit on submitted jobs, and a dry run keeps it."""
    return workflow.resource_settings.nodes is not None


def is_dry_run():
    return workflow.output_settings.dryrun


def directory_was_given():
    return bool(workflow.overwrite_workdir)


def config_files():
    """Those of --configfile, and those of `configfile:` directives."""
    return list(map(Path, workflow.overwrite_configfiles or [])), list(map(Path, workflow.configfiles))


def config_options():
    """The keys of --config."""
    return workflow.config_settings.config


def makes_snakemakes_report():
    return workflow.executor_plugin is None


def invocation():
    """These are known only once the Snakefile has been read."""
    settings = workflow.dag_settings
    return {
        "executing": workflow.executor_plugin is not None and not workflow.dryrun,
        "forced": frozenset(STEPS if settings.forceall else map(str, settings.forcerun)),
        "until": frozenset(settings.until),
    }


def limit_unless_given(resource, amount):
    if resource not in workflow.global_resources:
        workflow.register_resource(resource, amount)


def drop_default_rate_limit():
    """Local jobs cannot reach the default of 100 a second, yet each leaves it a timer that wakes the scheduler every second.

    Any other limit is the user's, and stays.
    """
    limit = getattr(workflow.scheduling_settings, "max_jobs_per_timespan", None)
    if limit and (limit.max_jobs, limit.timespan) == (100, 1) and not submits_to_cluster():
        workflow.scheduling_settings.max_jobs_per_timespan = None


def captioned(figure, caption_file):
    labels = {"figure": Path(figure).stem}
    return report(figure, caption=LocalSourceFile(caption_file), category="Figures", labels=labels)
