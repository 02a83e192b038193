"""`python -m benchmarks.stress [CASES [SECONDS [NAME ...]]]` searches for counterexamples to the built-in bounds.

It prints the table of docs/stress.md, and fails if a bound is refuted or suspect.
"""

import sys
from collections import defaultdict

from benchmarks.timing import table
from boundlab.bounds.registry import all_bounds, selected
from boundlab.counterexamples.hunt import hunt

CASES, SECONDS, SEED = 800, 20, 0


def main(cases: int | str = CASES, seconds: float | str = SECONDS, *names: str) -> None:
    rows: list[dict[str, object]] = []
    untested, refuted = defaultdict(list), []
    for bound in selected(names or all_bounds()):
        if bound.status not in ("proved", "cited"):
            continue
        found = hunt(bound, float(seconds), int(cases), SEED)
        if found.closest is None:
            untested[found.reason].append(f"`{bound.name}`")
            continue
        case, above = found.closest.trial.case, bound.target in ("risk", "error")
        where = f"{case.loss}, n = {case.n:,}, c = {case.c}" + f", T = {case.steps}" * bool(case.steps)
        rows.append(
            {
                "Bound": f"`{bound.name}`" + " (cited)" * (bound.status == "cited"),
                "Ratio": f"{found.ratio:.3g}" + " (estimate)" * (not found.closest.exact),
                "Above training": f"{found.lead:.3g}" if above else "",
                "Closest case": where,
                "Cases": len(found.tested),
            }
        )
        print(*rows[-1].values(), found.verdict, *found.notes, file=sys.stderr)
        refuted += [str(found)] * (found.verdict != "not refuted")
    print(table(rows), end="\n\n")
    for reason, names in untested.items():
        print(f"- Not tested, because {reason}: {', '.join(names)}.")
    sys.exit("\n\n".join(refuted) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
