# From the data to the facts that bounds read. No rule here knows of a bound.


rule fetch:
    """Download the files that data/ lacks. Compute nodes often have no internet."""
    output:
        directory("work/fetch/{key}/{part}"),
    log:
        "work/fetch/{key}/{part}.log",
    localrule: True
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule prepare:
    """Scale or map a data set's features."""
    input:
        inputs("prepare"),
    output:
        directory("work/prepare/{key}/{part}"),
    log:
        "work/prepare/{key}/{part}.log",
    resources:
        mem_mb=megabytes("prepare"),
        runtime=minutes("prepare"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule split:
    """Draw the training rows of a block of repeats."""
    input:
        inputs("split"),
    output:
        directory("work/split/{key}/{part}"),
    log:
        "work/split/{key}/{part}.log",
    localrule: True
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule train:
    """Train one cell's model on a batch of repeats."""
    input:
        inputs("train"),
    output:
        directory("work/train/{key}/{part}"),
    log:
        "work/train/{key}/{part}.log",
    resources:
        mem_mb=megabytes("train"),
        runtime=minutes("train"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule minimum:
    """Minimise a model's objective over the whole data set."""
    input:
        inputs("minimum"),
    output:
        directory("work/minimum/{key}/{part}"),
    log:
        "work/minimum/{key}/{part}.log",
    resources:
        mem_mb=megabytes("minimum"),
        runtime=minutes("minimum"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule draws:
    """Make some of the Monte Carlo draws of a large complexity."""
    input:
        inputs("draws"),
    output:
        directory("work/draws/{key}/{part}"),
    log:
        "work/draws/{key}/{part}.log",
    resources:
        mem_mb=megabytes("draws"),
        runtime=minutes("draws"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN


rule complexity:
    """Estimate one class's Rademacher complexity."""
    input:
        inputs("complexity"),
    output:
        directory("work/complexity/{key}/{part}"),
    log:
        "work/complexity/{key}/{part}.log",
    resources:
        mem_mb=megabytes("complexity"),
        runtime=minutes("complexity"),
    params:
        job=planned_job,
    message:
        "{params.job.message}"
    shell:
        RUN
