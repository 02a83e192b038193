"""The paragraphs of a paper's experiments section, written from the study's config."""

from typing import Any

from boundlab.report import words
from boundlab.report.experiment import Experiment
from boundlab.report.results_view import ResultsView
from boundlab.tables.identity import tabled

_SAMPLING = {
    "split": "Each repeat trains on a random part of the data and tests on the rest.",
    "population": "The data set is treated as the distribution: each repeat draws its sample from it with "
    "replacement, and test values are exact means over all of it.",
    "given": "Each repeat trains on a random part of the training file and tests on the given test file.",
}
_SCALING = {"unit": "rows scaled to unit norm", "max_abs": "features scaled by their largest absolute value"}
_STEPS = {"paper": "1/(λt + 1)", "theory": "1/(σt)"}
_PENALTIES = {
    "frobenius": "Frobenius penalty",
    "schatten": "Schatten penalty",
    "l1_ball": "inside an ℓ₁ ball",
    "l2_ball": "inside an ℓ₂ ball",
}
_DESCRIBED = ("loss", "base", "k", "penalty", "p", "lambda", "solver", "step", "passes", "average")


def study(results: ResultsView) -> str:
    """What all experiments share: the data, δ and the seed."""
    config = results.config
    delta = f"Bounds that hold with high probability are evaluated at δ = {config['delta']:g}."
    if not results.datasets:
        return delta
    data = words.listed((_dataset(results, name) for name in results.datasets), 20)
    return (
        f"We use {data}. {delta} All randomness derives from the seed {config['seed']}, and the results were "
        f"computed with boundlab {results.provenance['code']['version']}."
    )


def brief(experiment: Experiment) -> str:
    """What was trained on what, in one sentence."""
    settings, runs = experiment.settings, experiment.rows("runs")
    varied = [f"{words.symbol(key)} = {_values(experiment, key)}" for key in experiment.sweep]
    if experiment.is_from_elsewhere:
        return (
            f"{words.counted(len(runs), 'run')} trained elsewhere{''.join(f', at {x}' for x in varied[:3])}."
        )
    data = words.listed(settings["datasets"], 4)
    if runs.empty:
        return f"The complexity of function classes was measured on {data}{''.join(f', at {x}' for x in varied)}."
    names = settings["models"]
    models = words.listed((_model(experiment, name, is_brief=True) for name in names), 4)
    sizes = [] if "n" in experiment.sweep else [f"n = {words.span(runs['n'], words.exact)}"]
    times = "once" if settings["repeats"] == 1 else f"{settings['repeats']:,} times"
    subject = f"The models {models} were" if names[1:] else f"The model {models} was"
    return f"{subject} trained on {data}, {times} {'each ' * bool(varied)}at {'; '.join(sizes + varied)}."


def _values(experiment: Experiment, key: str) -> str:
    values = experiment.sweep[key] or sorted(experiment.rows("runs")[key].dropna().unique())
    if len(values) > 5 and key in experiment.axes:
        return words.span(values, words.exact)
    return words.listed(map(words.exact, values), 5)


def experiment(experiment: Experiment) -> str:
    if experiment.is_from_elsewhere:
        return brief(experiment)
    settings, runs = experiment.settings, experiment.rows("runs")
    data = words.listed(settings["datasets"], 20)
    sentences = []
    if len(runs):
        models = words.listed((_model(experiment, name) for name in settings["models"]), 20)
        sentences += [f"On {data} we train {models}.", _SAMPLING[settings["sampling"]]]
    for key, listed in settings["sweep"].items():
        values = list(map(tabled, listed))
        name = "the share of the data that is trained on" if key == "fraction" else words.symbol(key)
        shown = words.listed(map(words.exact, values)) if len(values) <= 8 else _many(values)
        sentences.append(
            f"We {'vary' if values[1:] else 'set'} {name} {'over' if values[1:] else 'to'} {shown}."
        )
    if len(runs):
        if not {"n", "fraction"} & set(settings["sweep"]):
            sizes = words.listed(map(words.exact, runs["n"].unique()))
            sentences.append(f"Training samples hold {sizes} examples.")
        repeats = settings["repeats"]
        sentences.append(
            "Each setting is run once."
            if repeats == 1
            else f"Each setting is repeated {repeats:,} times, and we report means and standard deviations."
        )
        if diverged := runs["diverged"].sum():
            sentences.append(f"Of {len(runs):,} runs, {diverged:,} diverged and are left out of the means.")
    measured = experiment.rows("complexity")
    if len(measured := measured[measured["class"] != "cover"]):
        classes = words.listed(f"the {name.replace('_', ' ')} class" for name in measured["class"].unique())
        draws = " to ".join(
            dict.fromkeys(map(words.exact, (measured["draws"].min(), measured["draws"].max())))
        )
        sentence = f"estimate the Rademacher complexity of {classes} from {draws} Monte Carlo draws."
        sentences.insert(
            *(len(sentences), f"We {sentence}") if len(runs) else (0, f"On {data} we {sentence}")
        )
    if runs.empty and (modelled := list(measured["model"].dropna().unique())):
        sentences.append(
            f"The objective is that of {words.listed(_model(experiment, name) for name in modelled)}."
        )
    return " ".join(sentences)


def _many(values: list[Any]) -> str:
    return f"{len(values):,} values from {words.exact(values[0])} to {words.exact(values[-1])}"


def _dataset(results: ResultsView, name: str) -> str:
    """A data set whose size is swept has no one size to state."""
    experiments = [each for each in results.config["experiments"].values() if name in each["datasets"]]
    swept = {key.removeprefix("params.") for each in experiments for key in each["sweep"] if key != "n"}
    sizes = [key for key in "ndc" if key not in swept]
    summary, spec = results.datasets[name]["summary"], results.config["datasets"][name]
    facts = [
        summary["task"],
        words.settings((key, summary[key]) for key in sizes),
        _SCALING.get(spec.get("scale")),
    ]
    if kernel := spec.get("kernel"):
        facts.append(f"kernel: {words.settings((key, kernel[key]) for key in _kernel_keys(kernel))}")
    return f"{name} ({'; '.join(filter(None, facts))})"


def _kernel_keys(kernel: dict[str, Any]) -> list[str]:
    shape = ["degree", "coef0"] * (kernel["name"] == "polynomial")
    return ["name", "gamma", *shape, "map", *["components"] * (kernel["map"] in ("random", "nystroem"))]


def _model(experiment: Experiment, name: str, is_brief: bool = False) -> str:
    """A model's settings in words. Swept keys are left to the sentence on the sweep."""
    results, swept = experiment.results, {key.removeprefix("model.") for key in experiment.settings["sweep"]}
    model = {key: value for key, value in results.provenance["models"][name].items() if key not in swept}
    if "estimator" in (entry := results.config["models"][name]) or "learner" in entry:
        return _outside_model(name, entry, swept, is_brief)
    loss, penalty = (model.get(key) or "" for key in ("loss", "penalty"))
    if is_brief:
        solver = {"exact": "exact minimiser", "sgd": "SGD"}.get(model.get("solver", ""))
        pairs = [("name", loss and f"{loss} loss"), ("lambda", model.get("lambda") or None), ("name", solver)]
        return f"{name} ({words.settings(pairs)})".removesuffix(" ()")
    index = model.get("p") if penalty in ("l2p", "schatten") else None
    parts = [
        words.settings(
            [("name", loss and f"{loss} loss"), ("base", model.get("base")), ("k", model.get("k"))]
        ),
        words.settings(
            [
                ("name", penalty and _PENALTIES.get(penalty, f"{penalty} penalty")),
                ("p", index),
                ("lambda", model.get("lambda") or None),
            ]
        ),
        _solver(model),
        words.settings(
            (key, model[key])
            for key in results.config["models"][name]
            if key in model and key not in _DESCRIBED
        ),
    ]
    return f"{name} ({'; '.join(filter(None, parts))})"


def _outside_model(name: str, entry: dict[str, Any], swept: set[str], is_brief: bool) -> str:
    """A scikit-learn estimator or a user's learner, with the parameters that its entry sets."""
    kind = (
        entry["estimator"].rpartition(".")[2] if "estimator" in entry else f"the learner {entry['learner']}"
    )
    given = {key: value for key, value in entry.items() if key not in ("estimator", "learner", "params")}
    given |= entry.get("params") or {}
    pairs = [(key, value) for key, value in given.items() if swept.isdisjoint([key, f"params.{key}"])]
    return f"{name} ({words.settings([('name', kind), *([] if is_brief else pairs)])})"


def _solver(model: dict[str, Any]) -> str:
    if model.get("solver") != "sgd":
        return "minimised to a certified accuracy" if model.get("solver") == "exact" else ""
    by_rule = not (model.get("step_size") or (model.get("penalty") or "").endswith("_ball"))
    step, passes = model.get("step") if by_rule else None, model.get("passes")
    parts = [
        "SGD" + (f" with step {_STEPS.get(step, step)}" if step else ""),
        f"{words.exact(passes)} pass{'' if passes == 1 else 'es'}" if passes else "",
        {True: "averaged iterate", False: "last iterate"}.get(model.get("average", ""), ""),
    ]
    return ", ".join(filter(None, parts))
