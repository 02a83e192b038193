"""What a study found, in sentences: whether the bounds hold, how tight they are, and the headline."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from boundlab.bounds.declaration import CLAIMS
from boundlab.report import formatting as fmt
from boundlab.report.absences import absences
from boundlab.report.comparisons import Comparison, Reading, Row, kinds, readings, tightest
from boundlab.report.figures.usual import Selection
from boundlab.report.frames import ResultsView, groups, records

_VERDICTS = ("refuted", "inconclusive", "not refuted", "never tested")
_MOST_CAVEATS = 8
#: The summary counts the bounds that could be this many times smaller and still pass.
_LOOSE = 10


@dataclass(frozen=True, eq=False)
class Finding:
    headline: str
    details: list[str] = field(default_factory=list)
    alarming: bool = False
    """Only an exact refutation, a failed assumption, runs that diverged and a missing number are."""
    bound: str | None = None
    is_cause: bool = False
    """Whether it is an assumption that fails, which may explain the other findings."""


@dataclass(frozen=True)
class Verdicts:
    """What the audit says, in words."""

    results: ResultsView

    @cached_property
    def claims(self) -> pd.DataFrame:
        """The rows of bounds.csv in which a bound claims an inequality, and gives a number."""
        return self.results.numbers[self.results.numbers["status"].isin(CLAIMS)]

    @cached_property
    def of(self) -> dict[str, dict[str, Any]]:
        """The audit's summary of each bound that has such rows, the gravest verdicts first."""
        rows = sorted(records(self.results.audited), key=lambda row: _VERDICTS.index(row["verdict"]))
        return {row["bound"]: row for row in rows}

    @cached_property
    def doubted(self) -> dict[str, str]:
        """The bounds that are refuted or inconclusive, with that word."""
        return {name: row["verdict"] for name, row in self.of.items() if row["verdict"] in _VERDICTS[:2]}

    @cached_property
    def breaking(self) -> set[str]:
        """The codes of the caveats under which an assumption fails."""
        rows = self.results.tables["caveats"]
        return set(rows.loc[rows["breaks"].isin([True]), "caveat"])

    @cached_property
    def readings(self) -> dict[str, list[Reading]]:
        """Every number of each bound, smallest first."""
        found: dict[str, list[Reading]] = {}
        for reading in readings(self.results, records(self.results.numbers)):
            found.setdefault(reading.name, []).append(reading)
        return found

    def price(self, name: str) -> str:
        return fmt.price(reading.row for reading in self.readings.get(name, ()))

    def sentences(self, name: str) -> list[str]:
        """What the audit found of one bound, what limits that finding, and what the bound used."""
        said = [_audited(self.of[name], self.results.config["delta"])] if name in self.of else []
        if edge := [x.row["chosen"] for x in self.readings.get(name, ()) if x.row["grid_edge"]]:
            said.append(
                f"In {fmt.counted(len(edge), 'setting')} its best choice ({edge[0]}) lies at the edge of its grid, "
                "so the value may say more about the grid than about the model."
            )
        if price := self.price(name):
            said.append(f"It used {price}.")
        if promised := fmt.promised(reading.row for reading in self.readings.get(name, ())):
            said.append(f"It holds only {promised}.")
        return said

    def overall(self) -> Finding:
        """How many bounds have each verdict, and how much passing is worth."""
        rows, counts = list(self.of.values()), Counter(row["verdict"] for row in self.of.values())
        if not rows:
            what = (
                "Nothing that gave a number claims to be a bound"
                if self.readings
                else "No bound gave a number"
            )
            return Finding(f"{what}, so none was tested.")
        passed, untested = counts["not refuted"], counts["never tested"]
        if untested == len(rows):
            headline = "No bound was tested, so none could be refuted."
        elif len(rows) == 1 and self.doubted:
            headline = f"The verdict on the one bound with a number: {rows[0]['verdict']}."
        elif self.doubted:
            tally = fmt.listed(f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS if counts[verdict])
            headline = f"Of {fmt.counted(len(rows), 'bound')} with a number: {tally}."
        else:
            rest = f", and {untested:,} could not be tested" if untested else ""
            headline = f"No bound is refuted: {passed:,} passed a test{rest}."
        details = ["Not refuted does not mean true."] if passed else []
        if loose := sum(row["verdict"] == "not refuted" and row["headroom"] > _LOOSE for row in rows):
            details.append(f"Of those that passed, {loose:,} would also pass if {_LOOSE} times smaller.")
        if reasons := Counter(row["untested"] for row in rows if row["verdict"] == "never tested"):
            details.append(f"Why not tested: {'; '.join(reason for reason, _ in reasons.most_common(3))}.")
        return Finding(headline, [*details, self.vacuity] if self.vacuity else details)

    @cached_property
    def vacuity(self) -> str:
        """It goes wherever the verdicts do, since a vacuous bound passes every test."""
        always = self.claims.groupby("bound")["vacuous"].all()
        return (
            f"Vacuous in every setting: {fmt.part(always.sum(), len(always), 'bound')}."
            if always.any()
            else ""
        )

    def caveats(self) -> Iterator[Finding]:
        """One for each kind and data set, in the words of its last setting. Failed assumptions come first."""
        rows = self.results.tables["caveats"].sort_values("breaks", ascending=False, kind="stable")
        found = [group for _, group in groups(rows, ["caveat", "dataset"])]
        for group in found[:_MOST_CAVEATS]:
            last, breaks = group.iloc[-1], group["caveat"].iloc[-1] in self.breaking
            first, stop, more = last["sentence"].partition(". ")
            names = fmt.listed(f"“{name}”" for name in group["experiment"].unique())
            details = [more, f"This concerns {fmt.counted(len(group), 'setting')} of {names}."]
            details.append("Bounds that rest on it do not apply there." if breaks else "")
            kind = "An assumption fails" if breaks else "Take care"
            kind += "" if fmt.is_blank(last["dataset"]) else f" on {last['dataset']}"
            yield Finding(
                f"{kind}. {first}{stop.strip()}", list(filter(None, details)), breaks, is_cause=breaks
            )
        if rest := found[_MOST_CAVEATS:]:
            breaks = any(group["caveat"].iloc[0] in self.breaking for group in rest)
            yield Finding(f"caveats.csv has {fmt.counted(len(rest), 'more caveat')}.", alarming=breaks)

    def divergence(self) -> Iterator[Finding]:
        cells = self.results.tables["means"]
        if count := cells["diverged"].sum():
            places = groups(cells[cells["diverged"] > 0], ["experiment", "dataset", "model"])
            where = fmt.listed(f"{rows['diverged'].sum():,} in ({name})" for name, rows in places)
            detail = f"There are {where}. Means leave them out, figures mark them with a cross, and tables count them."
            runs = fmt.counted(cells["runs"].sum(), "run")
            yield Finding(f"{count:,} of {runs} diverged.", [detail], alarming=True)

    def failures(self) -> Iterator[Finding]:
        """Built-in bounds that are in doubt, and then those that no test doubts although they lie too low."""
        declared = self.results.declared
        for verdict in _VERDICTS[:2]:
            names = [x for x, its in self.doubted.items() if its == verdict and declared[x]["built_in"]]
            labels = [f"“{self.results.label(name)}”" for name in names]
            if len(names) == 1:
                headline = _doubt(f"The bound {labels[0]}", declared[names[0]], verdict)
                yield Finding(headline, self.sentences(names[0]), verdict == "refuted", names[0])
            elif names:
                details = [
                    f"They are {fmt.listed(labels, 6)}.",
                    f"Of {labels[0]}: {self.sentences(names[0])[0]}",
                ]
                headline = f"{len(names)} built-in bounds are refuted."
                if verdict != "refuted":
                    headline = f"The tests of {len(names)} built-in bounds are inconclusive."
                yield Finding(headline, details, verdict == "refuted", names[0])
        low = [
            x
            for name, found in self.readings.items()
            for x in found
            if x.shortfall and name not in self.doubted
        ]
        if low := [reading for reading in low if not reading.is_own]:
            labels = list(dict.fromkeys(f"“{reading.label}”" for reading in low))
            worst = max(low, key=lambda reading: reading.shortfall)
            subject = f"{len(labels)} built-in bounds lie" if labels[1:] else f"The bound {labels[0]} lies"
            details = [f"They are {fmt.listed(labels, 6)}."] if labels[1:] else []
            details += [
                f"{fmt.opening(setting(self.results, worst.row))}, “{worst.label}” is {fmt.number(worst.value)}, "
                f"and {fmt.number(worst.observed)} was observed.",
                "No test refutes it. The cause can be chance, an assumption that these data do not meet, or a solver "
                "that stopped short of the minimiser of which the bound speaks.",
            ]
            yield Finding(f"{subject} below the observed value in some setting.", details, bound=worst.name)

    def correlation(self, name: str) -> str:
        """The span of Kendall's τ between a bound and what it bounds, or nothing."""
        rows = self.results.tables["ranking"]
        return fmt.span(rows.loc[rows["bound"] == name, "kendall"].dropna(), fmt.slope)


def _doubt(subject: str, bound: Row, verdict: str) -> str:
    quantity = fmt.short_target(bound["target"], bound["metric"])
    if verdict == "refuted":
        return f"{subject} on the {quantity} is refuted."
    return f"The test of {subject[0].lower()}{subject[1:]} on the {quantity} is inconclusive."


def _audited(row: Row, delta: float) -> str:
    if row["verdict"] == "never tested":
        return f"It was never tested: {row['untested']}."
    why = "" if fmt.is_blank(row["inexact"]) else f": {row['inexact']}"
    if row["verdict"] == "not refuted":
        if fmt.is_blank(row["headroom"]):
            worth = "which does not show that it is true"
        elif math.isinf(row["headroom"]):
            worth = "but so would any positive multiple of it"
        else:
            worth = f"but would also pass if up to {fmt.times(row['headroom'])} times smaller"
        settings = "in " + fmt.counted(row["cells"], "setting")
        settings = "of all its runs together" if row["pooled"] else settings
        if row["exact"]:
            return f"It passed an exact test {settings}, {worth}."
        return f"It passed an approximate test {settings}, {worth}. No exact test was possible{why}."
    where = "when all its runs are tested together"
    if count := row["refuted_cells"] if row["verdict"] == "refuted" else row["inconclusive_cells"]:
        where = f"in {fmt.part(count, row['cells'], 'tested setting')}"
    if row["verdict"] == "inconclusive":
        return f"It lies too low {where}, by an approximate test. That does not refute it{why}."
    chance = f"(exact test, adjusted p = {fmt.number(row['p_adjusted'], 2)})"
    if row["holds"] == "expectation":
        return f"The observed mean exceeds it beyond chance {where} {chance}."
    runs = f"{int(row['violations']):,} of {fmt.counted(row['runs'], 'run')}"
    return f"It was violated in {runs}, more often than δ = {delta:g} allows {where} {chance}."


def setting(results: ResultsView, row: Row) -> str:
    """Such as "at n = 100", or "for sgd on digits at n = 100" where the study has other models and data."""
    subject = [] if fmt.is_blank(row["class"]) else [f"the class ({fmt.function_class(row)})"]
    for kind in ("model", "dataset"):
        if not fmt.is_blank(row[kind]) and results.tables["bounds"][kind].nunique() > 1:
            subject.append(row[kind])
    at = fmt.settings(
        (key, row[key]) for key in dict.fromkeys(["n", *results.experiment(row["experiment"]).sweep])
    )
    return fmt.sentences(
        f"in “{row['experiment']}”" if results.experiments[1:] else "",
        f"for {' on '.join(subject)}" if subject else "",
        f"at {at}" if at else "",
    )


def best(verdicts: Verdicts, comparison: Comparison, named: bool) -> str:
    """The tightest bound of each kind at the comparison's last place, with its name and price if `named`."""
    results, here = verdicts.results, comparison.at[max(comparison.at)]
    where = fmt.opening(setting(results, here[0].row)) or "Here"
    quantity, observed = (
        fmt.short_target(comparison.target, comparison.metric),
        comparison.seen(max(comparison.at)),
    )
    seen = f"the observed {quantity} is {fmt.number(observed)}"
    seen = f"the {quantity} is not observed" if fmt.is_blank(observed) else seen
    if not (claims := [reading for reading in here if reading.is_claim]):
        return f"{where}, {seen}, and no bound on it applies."
    phrases = []
    for kind, holds in kinds(here, results.config["delta"]).items():
        if winners := tightest(here, kind, verdicts.doubted):
            first, ties = winners[0], len(winners) - 1
            about = (
                [f"“{first.label}”", f"tied with {fmt.counted(ties, 'other')}" if ties else ""]
                if named
                else []
            )
            if price := fmt.price([first.row]):
                about.append(f"using {price}")
            about += filter(None, [fmt.promised([first.row])])
            size = f"{fmt.times(first.ratio)} times that" if first.observed > 0 else fmt.number(first.value)
            phrases.append(
                (first.value, fmt.sentences(holds, f"({fmt.joined(about)})" if about else "", f"is {size}"))
            )
    if phrases:
        return f"{where}, {seen}. The tightest bound {', and the tightest '.join(x for _, x in sorted(phrases))}."
    if all(each.is_vacuous for each in claims):
        return f"{where}, {seen}, and every bound on it is vacuous."
    return f"{where}, {seen}, and every bound on it is vacuous, in doubt or below it."


def _size(found: list[Reading], quantity: str) -> str:
    """What follows "The bound is …": its ratios over all settings, and how often it is vacuous."""
    ratios = [reading.ratio for reading in found if reading.observed > 0]
    if ratios:
        text = f"{fmt.span(ratios, fmt.times)} times the observed {quantity}"
        text += " where that is positive" if len(ratios) < len(found) else ""
    else:
        text = (
            f"{fmt.span(reading.value for reading in found)}, with no positive observed {quantity} to compare"
        )
    if not (vacuous := sum(reading.is_vacuous for reading in found)):
        return text
    share = fmt.part(vacuous, len(found), "setting")
    return f"vacuous in {share}, at {text}" if vacuous == len(found) else f"{text}, and vacuous in {share}"


def _against_rivals(verdicts: Verdicts, comparison: Comparison, name: str) -> list[str]:
    """A bound where it fails most, or else at its last place, and the tightest other of its kind."""
    x, mine = max(comparison.values[name].items(), key=lambda item: (item[1].shortfall, item[0]))
    results = verdicts.results
    seen = "nothing" if fmt.is_blank(mine.observed) else fmt.number(mine.observed)
    where = fmt.opening(setting(results, mine.row)) or "Here"
    said = [f"{where} it is {fmt.number(mine.value)}, and {seen} was observed."]
    if mine.kind is None:
        return said
    others = [each for each in comparison.at[x] if each is not mine and each.kind == mine.kind]
    holds = kinds(comparison.at[x], results.config["delta"])[mine.kind]
    if rivals := tightest(others, mine.kind, verdicts.doubted):
        rival, order = rivals[0], ""
        if not (mine.is_vacuous or mine.shortfall or name in verdicts.doubted):
            order = "is tighter" if rival.value < mine.value else "is looser"
            order = f", which {'ties with it' if rival.ties_with(mine) else order}"
        said.append(
            f"Its tightest rival {holds} there is “{rival.label}”, at {fmt.number(rival.value)}{order}."
        )
        if price := fmt.price([rival.row]):
            said.append(f"That rival used {price}.")
    elif others:
        why = "vacuous" if all(each.is_vacuous for each in others) else "vacuous or in doubt"
        said.append(f"Every rival {holds} is {why} there.")
    else:
        said.append(f"It has no rival {holds} there.")
    return said


def _own(verdicts: Verdicts, name: str, comparisons: list[Comparison]) -> Finding:
    results, bound = verdicts.results, verdicts.results.declared[name]
    kind = bound["status"] if bound["status"] in ("conjecture", "rate", "estimate") else "bound"
    subject = f"Your {kind} “{bound['label']}”"
    if not (found := verdicts.readings.get(name)):
        absent = (row for each in results.experiments for row in absences(each) if row["bound"] == name)
        reasons = list(dict.fromkeys(row["reason"] for row in absent))
        return Finding(
            f"{subject} gave no number.", [f"Why: {'; '.join(reasons[:3])}."] if reasons else [], True, name
        )
    quantity, tau = fmt.short_target(bound["target"], bound["metric"]), verdicts.correlation(name)
    details, verdict = verdicts.sentences(name), verdicts.doubted.get(name)
    if not bound["scaled"]:
        values = fmt.span(reading.value for reading in found)
        if not tau:
            return Finding(f"{subject} is {values}, on a scale of its own.", details, bound=name)
        details = [
            "1 would be the same order.",
            f"Its mean is {values}, on a scale of its own.",
            *details,
        ]
        return Finding(f"{subject} has Kendall's τ {tau} with the observed {quantity}.", details, bound=name)
    size = _size(found, quantity)
    if verdict:
        headline, details = _doubt(subject, bound, verdict), [*details, f"It is {size}."]
    elif found[0].is_claim:
        verb = "is not refuted" if verdicts.of[name]["verdict"] == "not refuted" else "was never tested"
        headline = f"{subject} {verb}. It is {size}."
        if below := sum(bool(reading.shortfall) for reading in found):
            where = fmt.part(below, len(found), "setting")
            headline = f"{subject} {verb}, but lies below the observed {quantity} in {where}."
            details = [f"It is {size}.", *details]
    else:
        headline = f"{subject}{', drawn through one observed point,' if kind == 'rate' else ''} is {size}."
    if having := [each for each in comparisons if name in each.values]:
        details += _against_rivals(verdicts, _lead(having, name) or having[0], name)
    if tau:
        details.append(f"Kendall's τ between it and the observed value is {tau}; 1 would be the same order.")
    return Finding(headline, details, verdict == "refuted", name)


def _lead(shown: Sequence[Comparison], bound: str | None) -> Comparison | None:
    """The comparison in which the headline's bound fails most, else one that has it, else one that tells most."""

    def merit(each: Comparison) -> tuple[float, ...]:
        mine = each.values.get(bound or "", {}).values()
        return bool(mine), max((x.shortfall for x in mine), default=0), bool(each.observed), each.has_useful

    return max((each for each in shown if each.readings), key=merit, default=None)


@dataclass(frozen=True)
class Answer:
    first: Finding
    """The headline's."""
    lead: Comparison | None
    """The comparison that shows it."""
    own: list[Finding]
    warnings: list[Finding]
    """Other bounds that fail, assumptions that fail, and runs that diverged."""
    overall: Finding
    tightest: dict[Comparison, Finding]
    """For each experiment, its most telling comparison; or a few of them, if there is only one experiment."""

    @property
    def findings(self) -> list[Finding]:
        """The headline's finding, the assumptions that fail, the user's bounds, and the rest, alarming first."""
        others = sorted([self.overall, *self.warnings], key=lambda found: not found.alarming)
        return sorted([*self.own, *others], key=lambda found: (found is not self.first, not found.is_cause))

    @property
    def alarms(self) -> list[Finding]:
        """Those besides the headline."""
        return [found for found in self.findings if found.alarming and found is not self.first]


def answer(verdicts: Verdicts, selections: list[Selection]) -> Answer:
    """The headline is about the user's own bounds; failing those, about one that fails.

    Otherwise it gives the tightest or, if there are several experiments, the verdicts on them all. Where a test is
    only inconclusive and an assumption fails, it is about that assumption.
    """
    results = verdicts.results
    shown = [each for selection in selections for each in selection.shown]
    every = [*shown, *(each for selection in selections for each in selection.folded)]
    own = [
        _own(verdicts, name, every)
        for name, bound in results.declared.items()
        if not bound["built_in"] and any(experiment.lists(bound) for experiment in results.experiments)
    ]
    own.sort(key=lambda found: _urgency(verdicts, found.bound or ""))
    failures, overall = list(verdicts.failures()), verdicts.overall()
    warnings = [*failures, *verdicts.caveats(), *verdicts.divergence()]
    first = next((found for found in [*own, *failures] if found.bound in verdicts.readings), None)
    lead = _lead(shown, first.bound if first else None)
    first = first or next(iter(own), None)
    if first and first.bound and not _stands(verdicts, first.bound):
        first = next((found for found in warnings if found.is_cause), first)
    if first is None and lead and not selections[1:]:
        first = Finding(best(verdicts, lead, named=False))
    telling = [_lead(selection.shown, None) for selection in selections]
    if not selections[1:]:
        telling = [*telling, *(each for each in shown if each.readings and each not in telling)][:3]
    tight = {each: Finding(best(verdicts, each, named=True)) for each in telling if each}
    return Answer(first or overall, lead, own, warnings, overall, tight)


def _stands(verdicts: Verdicts, name: str) -> bool:
    """Whether the finding on a bound needs no failed assumption to explain it."""
    found = verdicts.readings.get(name)
    is_low = name in verdicts.doubted or not found or any(reading.shortfall for reading in found)
    return verdicts.doubted.get(name) == "refuted" or not is_low


def _urgency(verdicts: Verdicts, name: str) -> tuple[int, bool]:
    rank = _VERDICTS.index(verdicts.doubted[name]) if name in verdicts.doubted else len(_VERDICTS)
    is_calm = name in verdicts.readings and not any(reading.shortfall for reading in verdicts.readings[name])
    return rank + (name not in verdicts.of and is_calm), is_calm
