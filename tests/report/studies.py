"""Small made-up results folders, in which every quantity follows a known law."""

import itertools
import json
import math

import numpy as np
import pandas as pd

from boundlab.analysis.tabulate import finish
from boundlab.report.frames import ResultsView
from boundlab.tables.files import write_tables
from boundlab.tables.identity import tabled
from boundlab.tables.schema import FORMAT

CELL = ["experiment", "dataset", "model", "sampling", "n", "c", "lambda", "passes"]
AWKWARD = ["a_b & <i>50%", r"$x$ \frac{é} #1 ~^", "../../Données/β--[*] 数据"]


def declared(name, target, status="proved", **more):
    """`row` holds further columns of its rows in bounds.csv."""
    usual = {"metric": None, "holds": "probability", "slope_n": None, "slope_c": None, "page": "page.md"}
    texts = {"label": name, "assumptions": "none", "formula": f"{name} ≤ 1", "source": ""}
    flags = {"featured": True, "built_in": True, "tasks": ["multiclass"], "classes": ["loss"]}
    flags |= {
        "on_request": False,
        "learners": [],
        "over": "run",
        "allows": [],
        "scaled": status != "estimate",
    }
    texts |= {"latex": "", "symbols": {}}
    return {"name": name, "target": target, "status": status} | usual | texts | flags | more


TYPESET = {"latex": r"\mathrm{gap} \le \frac{20}{n}", "symbols": {"n": "training examples"}}
TYPESET["source"] = "Theorem 1 of A. Author"
HOSTILE = r"\text{<b>bold</b>} + \href{javascript:alert(1)}{x}"

#: Each bound's declaration, and its value in a cell. The mean gap is 10/n.
BOUNDS = [
    (declared("loose", "gap"), lambda n, c: 30 / math.sqrt(n)),
    (declared("tight", "gap", featured=False, **TYPESET), lambda n, c: 20 / n),
    (declared("mean", "gap", holds="expectation"), lambda n, c: 15 / n),
    (declared("hidden", "gap", featured=False), lambda n, c: 5000 / n),
    (declared("shape", "gap", "rate"), lambda n, c: 1 / n),
    (
        declared("mine", "gap", built_in=False, label="Mine <b>$1_", status="cited", latex=HOSTILE),
        lambda n, c: 0.1 / n,
    ),
    (declared("fast", "excess"), lambda n, c: 900 / n),
    (declared("margin", "error"), lambda n, c: 3.0),
    (declared("holdout", "error", page="certificates.md"), lambda n, c: 0.15),
    (declared("subset", "error", metric="subset_error"), lambda n, c: 0.9),
    (declared("never", "risk"), lambda n, c: None),
    (declared("chains", "risk", label="loose", tasks=["sequence"]), None),
    (declared("logarithmic", "complexity", slope_c=0), lambda n, c: 8 / math.sqrt(n)),
    (declared("root", "complexity", slope_c=0.5), lambda n, c: math.sqrt(c / n)),
]


def experiment(sweep=None, **more):
    usual = {"datasets": ["toy"], "models": ["sgd"], "sampling": "population", "repeats": 8, "train": True}
    return usual | {"sweep": sweep or {}, "complexity": None, "bounds": None} | more


def write(folder, experiments, change=None, laws=None, caveats=()):
    """`change(run)` may alter each row of runs.csv before anything is derived from it.

    `laws` replaces `BOUNDS`: each is a pair like theirs, or the name of one of them.
    """
    named = {pair[0]["name"]: pair for pair in BOUNDS}
    laws = BOUNDS if laws is None else [named[law] if isinstance(law, str) else law for law in laws]
    rows = {"runs": [], "bounds": [], "complexity": [], "convergence": [], "caveats": list(caveats)}
    for name, settings in experiments.items():
        sweep, seen = settings["sweep"], []
        for dataset, *values in itertools.product(settings["datasets"], *sweep.values()):
            cell = {
                "experiment": name,
                "dataset": dataset,
                "sampling": settings["sampling"],
                "n": 800,
                "c": 10,
            }
            cell |= dict(zip(sweep, map(tabled, values), strict=True))
            if "fraction" in cell:
                cell["n"] = round(1000 * cell.pop("fraction"))
            for model in settings["models"]:
                own = {"lambda": 0.01, "passes": 5} | cell | {"model": model}
                own |= {"passes": None} if model == "exact" else {}
                if own not in seen:
                    seen.append(own)
                    _train(rows, own, settings["repeats"], change, laws)
            if (data := {key: cell[key] for key in CELL[:6] if key in cell}) not in seen:
                seen.append(data)
                for spec in settings["complexity"] or [{"class": "doubly_indexed"}]:
                    _measure(rows, data, spec, laws)
    datasets = list(dict.fromkeys(name for each in experiments.values() for name in each["datasets"]))
    models = {name: {"loss": "softmax"} for each in experiments.values() for name in each["models"]}
    config = {"name": "made up", "seed": 3, "delta": 0.05, "experiments": experiments, "models": models}
    config["datasets"] = {name: {"scale": "unit"} for name in datasets}
    summary = {"task": "multiclass", "n": 1000, "d": 5, "c": 10, "kappa": 1.0, "duplicate_rows": 37}
    about = {
        "summary": summary | {"notes": ["κ is large.", "Classes are `rare`."]},
        "credit": "Made up & free.",
        "files": {"data/copy.svm": "0f"},
    }
    full = {"loss": "softmax", "penalty": "frobenius", "lambda": 0.01, "step": "paper", "average": False}
    provenance = {
        "format": FORMAT,
        "swept": {
            name: {key: "n" if key == "fraction" else key for key in each["sweep"]}
            for name, each in experiments.items()
        },
        "name": config["name"],
        "config": config,
        "models": {
            name: full | {"solver": "exact" if name == "exact" else "sgd", "passes": 5} for name in models
        },
        "datasets": dict.fromkeys(datasets, about),
        "bounds": [bound for bound, _ in laws],
        "code": {"version": "0.1.0", "commit": None, "digest": "abc123"},
        "libraries": {"numpy": np.__version__},
        "cpus": ["A processor"],
        "tables": {"runs.csv": "ff"},
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_tables(folder, finish(rows, provenance))
    (folder / "provenance.json").write_text(json.dumps(provenance))
    return folder


def ask_for_full_report(folder, figures):
    provenance = json.loads((folder / "provenance.json").read_text())
    provenance["report"] = {"full": True, "figures": figures}
    (folder / "provenance.json").write_text(json.dumps(provenance))


def single(folder, sweep=None, change=None, laws=None, caveats=(), **more):
    written = write(folder, {"e": experiment(sweep, **more)}, change, laws, caveats)
    return ResultsView.read(written).experiment("e")


def _train(rows, cell, repeats, change, laws):
    runs = []
    for repeat, noise in enumerate(np.linspace(0.8, 1.2, repeats) if repeats > 1 else [1.0]):
        gap, slow = 10 / cell["n"] * noise, 0.1 / (cell["passes"] or math.inf)
        run = cell | {
            "repeat": repeat,
            "unit": repeat,
            "train_objective": 1 + slow,
            "test_objective": 1 + slow + gap,
            "gap": gap,
        }
        run |= {"train_error": 0.05, "test_error": 0.1 * noise, "test_subset_error": 0.4 * noise}
        run |= {"excess": gap / 2 + slow if cell["sampling"] == "population" else math.nan, "diverged": False}
        if cell["model"] == "decomposed":
            run |= {"optimisation": slow, "estimation": gap / 2}
        runs.append(run | ((change and change(run)) or {}))
    rows["runs"] += runs
    finite = pd.DataFrame(runs).query("not diverged")
    for bound, law in laws:
        if law and bound["target"] != "complexity":
            column = {"error": f"test_{bound['metric'] or 'error'}", "risk": "test_objective"}
            observed = finite[column.get(bound["target"], bound["target"])]
            row = _compared(bound, law(cell["n"], cell["c"]), observed, 1.0)
            rows["bounds"].append(cell | row | {"diverged": repeats - len(finite)})


def _measure(rows, cell, spec, laws):
    kind = {"norm": "frobenius", "p": 2, "radius": 1, "variables": "rademacher"} | spec
    estimate = cell["c"] ** (0.1 if spec.get("loss") == "hinge" else 0.5) / math.sqrt(cell["n"]) / 2
    scaled = [({}, estimate, {})]
    if spec["class"] == "local":
        point = {f"fixed_point{end}": k / cell["n"] for end, k in (("", 4), ("_lower", 2), ("_upper", 16))}
        scaled = [
            ({"level": x, "radius": x**0.5}, 2 * (x / cell["n"]) ** 0.5, point) for x in (1e-3, 0.01, 0.1)
        ]
    if spec["class"] == "cover":
        scaled = [
            ({"epsilon": x}, 1 / x**2, {"dudley": 4 * x + 1, "dudley_built": 4 * x}) for x in (0.1, 0.3, 1)
        ]
    if spec["class"] == "extended":
        scaled = [({}, estimate, {"worst_lower": estimate / 4, "worst_upper": estimate * 4})]
    for scale, value, details in scaled:
        row = cell | kind | scale
        interval = {"estimate": value, "lower": value * 0.9, "upper": value * 1.5}
        rows["complexity"].append(
            row | interval | {"stderr": value / 100, "draws": 64, "delta": 0.01} | details
        )
        if spec["class"] != "cover":
            for draws in (16, 32, 64):
                rows["convergence"].append(
                    row | interval | {"draws": draws, "upper": value * (1 + 4 / draws**0.5)}
                )
            for bound, law in (pair for pair in laws if pair[0]["target"] == "complexity"):
                compared = _compared(bound, law(cell["n"], cell["c"]), pd.Series([value]), 1.0)
                rows["bounds"].append(row | compared | {"diverged": 0})


def _compared(bound, value, observed, trivial):
    row = {key: bound[key] for key in ("target", "metric", "status", "holds", "scaled")} | {
        "bound": bound["name"]
    }
    if value is None or observed.empty:
        return row | {"skipped": "needs <more> & more", "repeats": 0, "runs": 0, "declined": len(observed)}
    row |= {"runs": len(observed), "predictor": "all n", "unlabelled": 0, "further_labels": 0, "fits": 0}
    row |= bound.get("row", {})
    row |= {"value": value, "value_std": 0, "observed": observed.mean(), "observed_std": observed.std()}
    row |= {
        "slack_std": observed.std(),
        "train": 0,
        "trivial": trivial,
        "repeats": len(observed),
        "declined": 0,
    }
    per_run = {"repeat": list(observed.index), "value": [value] * len(observed), "observed": list(observed)}
    row["per_run"] = per_run | {"scored": per_run["observed"]}
    return row | {"vacuous": value >= trivial, "violations": (observed > value).sum()}


def diverge(run):
    """One repeat diverges at n = 100, and all at n = 300."""
    if run["n"] == 300 or (run["n"], run["repeat"]) == (100, 0):
        return {"diverged": True, "test_objective": math.inf, "gap": math.nan, "test_error": 0.9}
    return None
