# Runs config/config.yaml, or the study given with --configfile. docs/workflow.md says how to add rules of your own.


include: "workflow/rules/common.smk"
include: "workflow/rules/study.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/conclude.smk"
include: "workflow/rules/publish.smk"


rule all:
    default_target: True
    input:
        f"{RESULTS}/report.html",
        figures_for_snakemakes_report,
    localrule: True
