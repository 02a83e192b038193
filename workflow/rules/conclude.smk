# From the stored facts to the tables, the figures and the page.


rule measure:
    """Work out the costly statistics that bounds read, on one batch of runs."""
    input:
        inputs("measure"),
    output:
        directory("work/measure/{key}/{part}"),
    log:
        "work/measure/{key}/{part}.log",
    resources:
        mem_mb=megabytes("measure"),
        runtime=minutes("measure"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule bounds:
    """Evaluate the bounds on every run of one experiment."""
    input:
        inputs("bounds"),
    output:
        directory("work/bounds/{key}/{part}"),
    log:
        "work/bounds/{key}/{part}.log",
    resources:
        mem_mb=megabytes("bounds"),
        runtime=minutes("bounds"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule tables:
    """Write the tables, with the audit and the ranking."""
    input:
        inputs("tables"),
    output:
        directory("work/tables/{key}/{part}"),
    log:
        "work/tables/{key}/{part}.log",
    resources:
        mem_mb=megabytes("tables"),
        runtime=minutes("tables"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule figures:
    """Draw figures from the tables."""
    input:
        inputs("figures"),
    output:
        directory("work/figures/{key}/{part}"),
    log:
        "work/figures/{key}/{part}.log",
    resources:
        mem_mb=megabytes("figures"),
        runtime=minutes("figures"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule report:
    """Write the page and the LaTeX."""
    input:
        inputs("report"),
    output:
        directory("work/report/{key}/{part}"),
    log:
        "work/report/{key}/{part}.log",
    localrule: True
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN
