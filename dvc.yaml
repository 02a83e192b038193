# `dvc repro` runs the study and pins its results. It then copies the small tables to reference/, which is kept in git,
# so that a clone without a DVC remote has something for `boundlab verify` to compare with.
stages:
  study:
    cmd: snakemake --cores all --rerun-incomplete
    deps:
      - data
      - src
      - workflow
      - Snakefile
    params:
      - config/config.yaml:
    outs:
      - results/default/stamp: {persist: true}
      - results/default/runs.csv
      - results/default/convergence.csv
      - results/default/audit.csv
      - results/default/ranking.csv
      - results/default/values.csv.gz
      - results/default/caveats.csv
      - results/default/prediction.csv
      - results/default/figures: {persist: true}
      - results/default/latex: {persist: true}
      - results/default/report.html
      - results/default/summary.txt
      - results/default/bounds.csv
      - results/default/complexity.csv
      - results/default/provenance.json
    metrics:
      - results/default/metrics.json
  reference:
    cmd: mkdir -p reference/default && cd results/default && cp bounds.csv complexity.csv metrics.json provenance.json ../../reference/default
    deps:
      - results/default/provenance.json
    outs:
      - reference/default/bounds.csv: {cache: false}
      - reference/default/complexity.csv: {cache: false}
      - reference/default/metrics.json: {cache: false}
      - reference/default/provenance.json: {cache: false}
plots:
  - gap:
      template: scatter
      x: n
      y: {results/default/runs.csv: gap}
  - test_error:
      template: scatter
      x: n
      y: {results/default/runs.csv: test_error}
