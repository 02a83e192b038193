"""What a user waits for: the starter study beside a plain script, and the plan of a very large study."""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.processes import BOUNDLAB, measured, run_study
from benchmarks.timing import table
from boundlab.study.yaml_file import read_yaml

ROUNDS = 3
PLAIN = "A plain scikit-learn script, on one thread"


def main() -> None:
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), {"NUMBA_CACHE_DIR": f"{scratch}/cache"}
        measured([BOUNDLAB, "init", "week"], folder)
        week, run = folder / "week", [BOUNDLAB, "run", "week/study.yaml", "--cores", "2"]
        first = measured(run, folder, **cache).seconds
        for _ in range(ROUNDS):
            plain = [sys.executable, str(Path(__file__).with_name("plain_starter.py"))]
            seconds[PLAIN].append(measured(plain, folder).seconds)
            for made in ("work", "results", ".snakemake"):
                shutil.rmtree(week / made)
            seconds["The starter study"].append(measured(run, folder, **cache).seconds)
            bound = week / "my_bound.py"
            bound.write_text(bound.read_text("utf-8").replace("return ", "return 2 * "), "utf-8")
            seconds["After its bound is edited"].append(measured(run, folder, **cache).seconds)
            seconds["With nothing to do"].append(measured(run, folder, **cache).seconds)
        seconds["The first run on a machine, which compiles"].append(first)
        large = read_yaml(week / "study.yaml")
        sweep = {"n": list(range(100, 1100, 20)), "lambda": [10 ** (-step / 10) for step in range(40)]}
        large["experiments"]["sizes"]["sweep"] = sweep
        seconds["A dry run of 100,000 runs in 2,000 cells"].append(run_study(large, week, "-n").seconds)
    middle = {name: statistics.median(times) for name, times in seconds.items()}
    rows: list[dict[str, object]] = [
        {"On two cores": name, "Seconds": f"{each:.1f}", "Against the script": f"{each / middle[PLAIN]:.2f}×"}
        for name, each in middle.items()
    ]
    print(f"{table(rows)}\n\nThe first four rows are medians of {ROUNDS} rounds.")


if __name__ == "__main__":
    main()
