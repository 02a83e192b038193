"""config/extreme.yaml from end to end: 100,000 classes and a million training examples."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import CONFIGS, run_study
from boundlab.study.yaml_file import read_yaml
from boundlab.tables.files import read_table


def main() -> None:
    """With a folder as its argument, this keeps the results there."""
    with tempfile.TemporaryDirectory() as scratch:
        usage = run_study(read_yaml(CONFIGS / "extreme.yaml"), Path(scratch), "--cores", "1")
        results = Path(scratch, "results", "extreme")
        (run,) = read_table(results, "runs").itertuples()
        bounds = read_table(results, "bounds").set_index("bound")["value"]
        for kept in sys.argv[1:]:
            shutil.copytree(results, kept, dirs_exist_ok=True)
    print(
        f"One pass with n = {run.n:,} and c = {run.c:,}, from generating the data to the report, took "
        f"{usage.cpu_seconds:,.0f} CPU seconds, and no process held more than {usage.megabytes:,.0f} MB. "
        f"One n × c array of scores would take {4 * run.n * run.c / 1e9:,.0f} GB. Theorem 3 limits the excess to "
        f"{bounds['wu_theorem_3']:.3g} with log c, and to {bounds['wu_theorem_3_contraction']:.3g} with √c."
    )


if __name__ == "__main__":
    main()
