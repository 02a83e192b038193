"""The paragraphs of a paper's experiments section, written from the study's config."""

from collections.abc import Iterable
from typing import Any

from boundlab.report import formatting as fmt
from boundlab.report.frames import Experiment, ResultsView
from boundlab.runs.records import WHOLE_DATA, WHOLE_DATA_BY_TASK
from boundlab.tables.identity import tabled

_SAMPLING = {
    "split": "Each repeat trains on a random part of the data and tests on the rest.",
    "population": "The data set is treated as the distribution: each repeat draws its sample from it with "
    "replacement, and test values are exact means over all of it.",
    "given": "Each repeat trains on a random part of the training file and tests on the given test file.",
    "supersample": "Each repeat draws a supersample of n pairs from the data set, and each run on it trains on one "
    "random member of every pair.",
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
    data = fmt.listed((_dataset(results, name) for name in results.datasets), 20)
    return (
        f"We use {data}. {delta} All randomness derives from the seed {config['seed']}, and the results were "
        f"computed with boundlab {results.provenance['code']['version']}."
    )


def whole_data(results: ResultsView) -> str:
    """The facts that some bound read although no training sample gives them."""
    read = dict.fromkeys(fact for found in results.whole_data.values() for fact in found)
    count = fmt.counted(sum(map(bool, results.whole_data.values())), "bound")
    if not read:
        return ""
    return (
        f"These are taken over the whole data set, test rows included, and {count} used them: {facts(read)}."
    )


def facts(names: Iterable[str]) -> str:
    meanings = WHOLE_DATA | {
        name: x for of_task in WHOLE_DATA_BY_TASK.values() for name, x in of_task.items()
    }
    return "; ".join(dict.fromkeys(meanings.get(name, name) for name in names))


def opening(results: ResultsView) -> str:
    """What the study is, in one sentence."""
    if not results.experiments[1:]:
        return brief(results.experiments[0])
    names = fmt.listed(f"“{each.name}”" for each in results.experiments)
    return f"The study has {len(results.experiments)} experiments: {names}."


def brief(experiment: Experiment) -> str:
    """What was trained on what, in one sentence."""
    settings, cells = experiment.settings, experiment.means
    varied = [f"{fmt.symbol(key)} = {_values(experiment, key)}" for key in experiment.sweep]
    if experiment.is_from_elsewhere:
        runs = fmt.counted(cells["runs"].sum(), "run")
        return f"{runs} trained elsewhere{''.join(f', at {x}' for x in varied[:3])}."
    data = fmt.listed(settings["datasets"], 4)
    if cells.empty:
        return f"The complexity of function classes was measured on {data}{''.join(f', at {x}' for x in varied)}."
    names = settings["models"]
    models = fmt.listed((_model(experiment, name, is_brief=True) for name in names), 4)
    sizes = [] if "n" in experiment.sweep else [f"n = {fmt.span(cells['n'], fmt.exact)}"]
    times = "once" if settings["repeats"] == 1 else f"{settings['repeats']:,} times"
    if experiment.unit == "supersample":
        times = f"{settings['masks']:,} times on each of {fmt.counted(settings['repeats'], 'supersample')},"
    elif varied:
        times += " each"
    subject = f"The models {models} were" if names[1:] else f"The model {models} was"
    return f"{subject} trained on {data}, {times} at {'; '.join(sizes + varied)}."


def _values(experiment: Experiment, key: str) -> str:
    values = experiment.sweep[key] or sorted(experiment.means[key].dropna().unique())
    if len(values) > 5 and key in experiment.axes:
        return fmt.span(values, fmt.exact)
    return fmt.listed(map(fmt.exact, values), 5)


def experiment(experiment: Experiment) -> str:
    if experiment.is_from_elsewhere:
        return brief(experiment)
    settings, cells = experiment.settings, experiment.means
    data = fmt.listed(settings["datasets"], 20)
    sentences = []
    if len(cells):
        models = fmt.listed((_model(experiment, name) for name in settings["models"]), 20)
        sentences += [f"On {data} we train {models}.", *(_SAMPLING[name] for name in experiment.samplings)]
    for key, listed in settings["sweep"].items():
        values = list(map(tabled, listed))
        name = "the share of the data that is trained on" if key == "fraction" else fmt.symbol(key)
        shown = fmt.listed(map(fmt.exact, values)) if len(values) <= 8 else _many(values)
        sentences.append(
            f"We {'vary' if values[1:] else 'set'} {name} {'over' if values[1:] else 'to'} {shown}."
        )
    if len(cells):
        if not {"n", "fraction"} & set(settings["sweep"]):
            sizes = fmt.listed(map(fmt.exact, cells["n"].unique()))
            sentences.append(f"Training samples hold {sizes} examples.")
        repeats = settings["repeats"]
        if experiment.unit == "supersample":
            sentences.append(
                f"Each setting has {fmt.counted(repeats, 'supersample')} with {settings['masks']:,} runs on each, and "
                "we report means and standard deviations over the supersamples."
            )
        elif repeats == 1:
            sentences.append("Each setting is run once.")
        else:
            sentences.append(
                f"Each setting is repeated {repeats:,} times, and we report means and standard deviations."
            )
        if diverged := cells["diverged"].sum():
            runs = cells["runs"].sum()
            sentences.append(f"Of {runs:,} runs, {diverged:,} diverged and are left out of the means.")
    measured = experiment.rows("complexity")
    if len(measured := measured[measured["class"] != "cover"]):
        classes = fmt.listed(f"the {name.replace('_', ' ')} class" for name in measured["class"].unique())
        draws = fmt.span(measured["draws"], fmt.exact)
        sentence = f"estimate the Rademacher complexity of {classes} from {draws} Monte Carlo draws."
        sentences = [*sentences, f"We {sentence}"] if len(cells) else [f"On {data} we {sentence}", *sentences]
    if cells.empty and (modelled := list(measured["model"].dropna().unique())):
        sentences.append(
            f"The objective is that of {fmt.listed(_model(experiment, name) for name in modelled)}."
        )
    return " ".join(sentences)


def _many(values: list[Any]) -> str:
    return f"{len(values):,} values from {fmt.exact(values[0])} to {fmt.exact(values[-1])}"


def _dataset(results: ResultsView, name: str) -> str:
    """A data set whose size is swept has no one size to state."""
    experiments = [each for each in results.config["experiments"].values() if name in each["datasets"]]
    swept = {key.removeprefix("params.") for each in experiments for key in each["sweep"] if key != "n"}
    sizes = [key for key in "ndc" if key not in swept]
    summary, spec = results.datasets[name]["summary"], results.config["datasets"][name]
    facts = [
        summary["task"],
        fmt.settings((key, summary[key]) for key in sizes),
        _SCALING.get(spec.get("scale")),
    ]
    if kernel := spec.get("kernel"):
        facts.append(f"kernel: {fmt.settings((key, kernel[key]) for key in _kernel_keys(kernel))}")
    return f"{name} ({'; '.join(filter(None, facts))})"


def _kernel_keys(kernel: dict[str, Any]) -> list[str]:
    shape = ["degree", "coef0"] if kernel["name"] == "polynomial" else []
    size = ["components"] if kernel["map"] in ("random", "nystroem") else []
    return ["name", "gamma", *shape, "map", *size]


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
        return f"{name} ({fmt.settings(pairs)})".removesuffix(" ()")
    index = model.get("p") if penalty in ("l2p", "schatten") else None
    parts = [
        fmt.settings([("name", loss and f"{loss} loss"), ("base", model.get("base")), ("k", model.get("k"))]),
        fmt.settings(
            [
                ("name", penalty and _PENALTIES.get(penalty, f"{penalty} penalty")),
                ("p", index),
                ("lambda", model.get("lambda") or None),
            ]
        ),
        _solver(model),
        fmt.settings(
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
    return f"{name} ({fmt.settings([('name', kind), *([] if is_brief else pairs)])})"


def _solver(model: dict[str, Any]) -> str:
    if model.get("solver") != "sgd":
        return "minimised to a certified accuracy" if model.get("solver") == "exact" else ""
    by_rule = not (model.get("step_size") or (model.get("penalty") or "").endswith("_ball"))
    step, passes = model.get("step") if by_rule else None, model.get("passes")
    parts = [
        "SGD" + (f" with step {_STEPS.get(step, step)}" if step else ""),
        f"{fmt.exact(passes)} pass{'' if passes == 1 else 'es'}" if passes else "",
        {True: "averaged iterate", False: "last iterate"}.get(model.get("average", ""), ""),
    ]
    return ", ".join(filter(None, parts))
