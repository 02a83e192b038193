"""How numbers, keys and names are written, the same in figures, on the page and in LaTeX."""

import hashlib
import itertools
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from markupsafe import Markup, escape

from boundlab.tables.identity import tabled

MISSING = "–"
#: Messages put a study's keys between backticks.
CODE = re.compile(r"`([^`\n]+)`")

_Place = TypeVar("_Place")

TARGETS = {
    "gap": "generalization gap",
    "excess": "excess risk",
    "risk": "risk",
    "error": "test error",
    "optimisation": "optimisation error",
    "complexity": "Rademacher complexity",
}

#: What each target is, for a reader who has not met it.
MEANINGS = {
    "gap": "the mean loss on new data minus that on the training sample",
    "excess": "how far the model's objective on new data lies above that of the best possible weights",
    "risk": "the mean loss on new data",
    "error": "the mean error of the predictions on new data",
    "optimisation": "how far the training objective lies above its minimum",
    "complexity": "how well a class of functions can fit random signs",
}

#: The same for the built-in classes of functions. A study may measure any other.
_CLASSES = {
    "doubly_indexed": "Linear scores with weights in a ball, with a random sign for each example and each output.",
    "labelled": "Linear scores with weights in a ball, with one random sign for each example, at its label.",
    "extended": "Linear scores with weights in a ball, on all pairs of an example and an output.",
    "loss": "The losses of all linear models with weights in a ball.",
    "local": "The losses of the linear models whose excess risk is at most a level Λ.",
    "cover": "A finite set of weights whose scores come within ε of those of any weights in a ball.",
    "factor_graph": "The scores of a structured model, with a random sign for each factor and each of its labellings.",
    "fitted": "The models that the learner gives when it is trained on the random signs as labels.",
}

_AXES = {
    "n": "training examples n",
    "c": "outputs c",
    "lambda": "penalty weight λ",
    "passes": "passes T/n",
    "label_noise": "label noise",
    "level": "level Λ",
    "epsilon": "scale ε",
    "draws": "Monte Carlo draws",
}
_SYMBOLS = {"lambda": "λ", "level": "Λ", "radius": "R", "epsilon": "ε", "gamma": "γ"}
_NORMS = {"lp": "ℓₚ", "l2p": "ℓ₂,ₚ", "schatten": "Schatten"}
_PRICES = {"unlabelled": "unlabelled row", "further_labels": "further label", "fits": "further fit"}
_NAMES = ("experiment", "dataset", "model", "name", "name of the class")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Maths(str):
    """Text in which the user asked for maths between dollar signs. Any other text is printed as it is."""

    def pieces(self) -> list[tuple[str, bool]]:
        """Its stretches of text and of maths, each with whether it is maths."""
        parts = enumerate(re.split(r"(?<!\\)\$", self))
        return [(part, True) if i % 2 else (part.replace("\\$", "$"), False) for i, part in parts]


def as_asked(text: str) -> str:
    """A label or title that the user wrote for a figure."""
    return Maths(text) if text.count("$") > 1 else text


def joined(parts: Iterable[str]) -> str:
    """The parts that are not empty, with commas between them. Only those that were maths are maths."""
    parts = list(filter(None, parts))
    if not any(isinstance(part, Maths) for part in parts):
        return ", ".join(parts)
    return Maths(", ".join(part if isinstance(part, Maths) else part.replace("$", r"\$") for part in parts))


def with_code(text: str) -> Markup:
    """As HTML, with what stands between backticks set as code."""
    # On a plain str, since `re` would escape the tags as it joined them to the pieces of a Markup.
    return Markup(CODE.sub(r"<code>\1</code>", str(escape(text))))


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def written(value: Any) -> str:
    """One spelling for 100, 100.0 and a name that YAML read as a number."""
    if isinstance(value, bool) or value is None:
        return tabled(value)
    return value if isinstance(value, str) else f"{value:.15g}"


def number(value: Any, digits: int = 3) -> str:
    """`digits` significant digits, or all of a whole part below a million; else a power of ten."""
    if is_blank(value):
        return MISSING
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif value == 0:
        text = "0"
    else:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        if -4 <= int(exponent) < 6:
            text = f"{value:,.{max(0, digits - 1 - int(exponent))}f}"
        else:
            text = power(mantissa, int(exponent))
    return text.replace("-", "−")


def power(mantissa: str, exponent: int) -> str:
    """Such as 3×10⁻⁵, or 10⁻⁵ with no mantissa."""
    ten = f"10{str(exponent).translate(_SUPERSCRIPTS)}"
    return f"{mantissa.replace('-', '−')}×{ten}" if mantissa else ten


def times(ratio: Any) -> str:
    """A ratio, which reads as 1 only if it is exactly that."""
    if is_blank(ratio):
        return MISSING
    digits = next((digits for digits in range(3, 17) if float(f"{ratio:.{digits}g}") != 1), 3)
    return number(ratio, digits)


def exact(value: Any) -> str:
    """A count or a setting as the user would have typed it."""
    if is_blank(value):
        return MISSING
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        return value
    return (f"{int(value):,}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:g}").replace(
        "-", "−"
    )


def mean(value: float, deviation: float) -> str:
    """Such as "0.123 ± 0.045": the deviation to two digits, and the mean to the same place."""
    if not (math.isfinite(value) and 1e-6 < deviation < 1e4 and abs(value) < 1e6):
        return number(value) + (f" ± {number(deviation, 2)}" if deviation > 0 else "")
    places = max(0, 1 - math.floor(math.log10(deviation)))
    return f"{value:z,.{places}f} ± {deviation:,.{places}f}".replace("-", "−")


def share(value: float) -> str:
    """A percentage that reads 0% or 100% only if it is exactly that."""
    return MISSING if is_blank(value) else f"{min(max(value, 0.01), 0.99) if 0 < value < 1 else value:.0%}"


def slope(value: float, lower: float = math.nan, upper: float = math.nan) -> str:
    """A fitted exponent, with its interval if it has one."""
    if is_blank(value):
        return MISSING
    value_, lower_, upper_ = (f"{x:z.2f}".replace("-", "−") for x in (value, lower, upper))
    return f"{value_} [{lower_}, {upper_}]" if math.isfinite(upper - lower) else value_


def interval(lower: float, upper: float) -> str:
    if is_blank(upper) or math.isinf(upper):
        return "" if is_blank(lower) else f"≥ {number(lower)}"
    return f"[{number(lower)}, {number(upper)}]"


def levels(deltas: Iterable[float]) -> str:
    """Such as "99%": the confidence of intervals that each miss with one of these probabilities."""
    known = [1 - delta for delta in deltas if not is_blank(delta)]
    return span(known, lambda level: f"{100 * level:.10g}%")


def price(rows: Iterable[Mapping[str, Any]]) -> str:
    """What a bound used beyond the training sample and its one fit, over these rows of bounds.csv."""
    rows, parts = list(rows), []
    for column, noun in _PRICES.items():
        if any(amounts := {row[column] for row in rows if not is_blank(row.get(column))}):
            parts.append(("up to " if len(amounts) > 1 else "") + counted(max(amounts), noun))
    return listed(parts)


def promised(rows: Iterable[Mapping[str, Any]]) -> str:
    """The facts that a bound took on the learner's word, over these rows of bounds.csv."""
    facts = dict.fromkeys(
        x for row in rows if not is_blank(row.get("promised")) for x in row["promised"].split()
    )
    return f"given the {listed(facts)} that the learner states" if facts else ""


def symbol(key: str) -> str:
    return _SYMBOLS.get(key, key)


def axis(key: str) -> str:
    return _AXES.get(key, key)


def target(name: str, metric: Any = None) -> str:
    """What is observed, in words."""
    if is_blank(metric):
        return TARGETS[name]
    if metric == "hamming_without_one":
        return f"Hamming {TARGETS[name]} of a refit without one example"
    if name == "risk" or (name, metric) == ("error", "error"):
        return f"test {metric_name(metric)}"
    return f"{metric_name(metric.removesuffix('_error'))} {TARGETS[name]}"


def metric_name(column: str) -> str:
    """A metric, or a column of runs.csv, in words."""
    name = re.sub("^train_", "training ", column).replace("hamming", "Hamming").replace("zero_one", "0-1")
    return TARGETS[column] if column in ("gap", "excess") else name.replace("_", " ")


def short_target(name: str, metric: Any = None) -> str:
    return target(name, metric).replace("generalization ", "").replace("Rademacher ", "")


def holds(kind: str, delta: float) -> str:
    return "in expectation" if kind == "expectation" else f"with probability {1 - delta:.12g}"


def claim(bound: Mapping[str, Any], delta: float) -> str:
    """What a declaration says of its bound, in a sentence or two."""
    quantity, status = target(bound["target"], bound["metric"]), bound["status"]
    if status == "rate":
        return f"A rate: the shape of the {quantity}, drawn through one observed point. It is not a bound."
    if status == "estimate" and bound["scaled"]:
        return f"An estimate of the {quantity}, which claims no inequality."
    if status == "estimate":
        return f"A quantity that may rise and fall with the {quantity}, on a scale of its own. It is not a bound."
    basis = {"cited": "cited, with a constant that was not checked", "conjecture": "a conjecture"}
    return f"An upper limit on the {quantity}, {holds(bound['holds'], delta)}. It is {basis.get(status, status)}."


def derivation(bound: Mapping[str, Any]) -> str:
    """The bound's own heading in the manual, from the folder docs/; empty if it has none."""
    return f"bounds/{bound['page']}#{bound['name']}" if bound["built_in"] and bound["page"] else ""


def opening(text: str) -> str:
    """The text as the start of a sentence."""
    return text[:1].upper() + text[1:]


def settings(pairs: Iterable[tuple[str, Any]]) -> str:
    """Such as "digits, logistic, λ = 0.01". Blank values are left out."""
    return ", ".join(
        value if key in _NAMES else f"{symbol(key)} = {exact(value)}"
        for key, value in pairs
        if not is_blank(value)
    )


def function_class(row: Mapping[str, Any], sized: bool = True) -> str:
    """The class that a row's columns name, with its radius, level or scale if `sized`."""
    kind = row["class"].replace("_", " ")
    if not is_blank(row["loss"]):
        loss = row["loss"] + ("" if is_blank(row["base"]) else f" ({row['base']})")
        kind = f"{loss} loss" if kind == "loss" else f"{kind}, {loss} loss"
    norm = (
        "Frobenius"
        if row["norm"] == "frobenius"
        else settings([("name", _NORMS.get(row["norm"])), ("p", row["p"])])
    )
    sizes = ["radius" if is_blank(row["level"]) else "level", "epsilon"] if sized else []
    further = settings((key, row[key]) for key in ["k", *sizes])
    return joined([kind, norm, further, "Gaussian" if row["variables"] == "gaussian" else ""])


def class_meaning(name: str) -> str:
    return _CLASSES.get(name, "A class of functions that the study's own code defines.")


def listed(items: Iterable[str], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    items = list(items)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def span(values: Iterable[float], write: Callable[[float], str] = number) -> str:
    """Such as "1.20 to 3.40", or one number if both ends read the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(write, ordered[:1] + ordered[-1:])))


def part(count: int, total: int, noun: str) -> str:
    """Such as "2 of 3 settings", "all 3 settings" or "the one setting"."""
    if count == total:
        return {1: f"the one {noun}", 2: f"both {noun}s"}.get(total, f"all {counted(total, noun)}")
    return f"{count:,} of {counted(total, noun)}"


def spread_out(places: list[_Place], most: int) -> list[_Place]:
    """At most `most` of the places, evenly spaced from the first to the last."""
    if len(places) <= most:
        return places
    return [places[round(i * (len(places) - 1) / (most - 1))] for i in range(most)]


def counted(count: float, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def code_point(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def file_name(*parts: str) -> str:
    """The parts' letters and digits, safe as a file's name or an anchor. Different parts can give the same."""
    return "--".join("-".join(_plain_words(part))[:48].strip("-") or "unnamed" for part in parts)[:160].strip(
        "-"
    )


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that an earlier one has."""
    found: dict[str, None] = {}
    for name in names:
        numbered = (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))
        found[next(each for each in numbered if each not in found)] = None
    return list(found)


def macro_key(text: str) -> str:
    """A name as part of a LaTeX key. One that is not plain gets a hash, so that no other name can take its key."""
    if re.fullmatch(r"[A-Za-z0-9_.+-]{1,60}", text):
        return text
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return "-".join([*re.findall("[a-z0-9]+", _ascii(text)[:24]), digest])


def _plain_words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+(?:_[a-z0-9]+)*", _ascii(text))


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
