# snakemake --profile workflow/profiles/slurm, or boundlab run study.yaml --slurm
# Fill in these two if your cluster has no defaults for them. Each job brings its own memory and time.
default-resources:
  # slurm_partition: cpu
  # slurm_account: my_project
  cpus_per_task: 1

executor: slurm
jobs: 200  # if the cluster allows you fewer in its queue, the others wait for room
local-cores: 1
retries: 3  # each one doubles a job's memory and time
rerun-incomplete: true
latency-wait: 60
slurm-status-command: squeue  # with sacct, a cancelled job is waited for without end
slurm-init-seconds-before-status-checks: 10
