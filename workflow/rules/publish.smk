rule publish:
    """Copy the report to results/<name>/. A rule of your own can take any of these outputs as its input."""
    input:
        plan_the_study,
    output:
        tables=[f"{RESULTS}/{table}" for table in TABLE_FILES],
        metrics=f"{RESULTS}/metrics.json",
        provenance=f"{RESULTS}/provenance.json",
        summary=f"{RESULTS}/summary.txt",
        page=f"{RESULTS}/report.html",
    log:
        f"work/logs/{RESULTS}.log",
    localrule: True
    params:
        job=lambda wildcards, output: planned.publish,
    message:
        f"write {RESULTS}"
    shell:
        RUN
