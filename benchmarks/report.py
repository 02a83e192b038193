"""CPU time of the figures and documents of a finished study: python -m benchmarks.report [results/<name>]."""

import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import best_seconds, table


def main(results: Path = Path("results/default")) -> None:
    start = time.process_time()
    from boundlab.report import build
    from boundlab.report.frames import ResultsView

    imports = time.process_time() - start
    rows = []
    for name, full in (("brief", False), ("full", True)):
        with TemporaryDirectory() as scratch:
            figures, out = Path(scratch, "figures"), Path(scratch, "out")
            drawing = best_seconds(
                partial(build.draw_usual, ResultsView.read(results), figures, full), repeats=1
            )
            write = partial(build.write_documents, ResultsView.read(results), [figures], out, full)
            writing = best_seconds(write, repeats=1)
            rows.append(
                {
                    "report": name,
                    "figures": len(list(figures.glob("*.pdf"))),
                    "drawing, CPU seconds": f"{drawing:.1f}",
                    "page and LaTeX, CPU seconds": f"{writing:.1f}",
                    "page, MB": f"{(out / 'report.html').stat().st_size / 1e6:.2f}",
                }
            )
    print(table(rows))
    print(f"\nA job that draws also spends {imports:.1f} s on imports.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
