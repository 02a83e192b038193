"""A study's answer in a few lines: for the terminal, and for a notebook."""

import textwrap

from markupsafe import Markup

from boundlab.report import protocol, tightness, words
from boundlab.report.contents import Contents, gather
from boundlab.report.results_view import ResultsView
from boundlab.report.verdicts import Finding

MOST_LINES = 16
_WIDTH = 118


def text(results: ResultsView) -> str:
    return written(gather(results, False, {}))


def html(results: ResultsView) -> str:
    """A fragment that takes its colours and type from the page around it."""
    contents = gather(results, False, {})
    item = Markup('<li style="margin:.3em 0">{}<strong>{}</strong> {}</li>')
    items = [item.format("⚠ " * x.alarming, x.headline, " ".join(x.details)) for x in _findings(contents)]
    whole = Markup('<div style="max-width:52em"><p>{}</p><ul>{}</ul></div>')
    return str(whole.format(_trained(contents), Markup().join(items)))


def written(contents: Contents) -> str:
    """Every finding's headline comes before any finding's details, if the lines do not suffice for all."""
    findings, lines = _findings(contents), _wrapped(_trained(contents), "", "")[:3]
    blocks = [_wrapped(each.headline, "! " if each.alarming else "- ", "  ") for each in findings]
    room, left_out = MOST_LINES - len(lines), 0
    while sum(map(len, blocks)) + bool(left_out) > room:
        blocks.pop()
        left_out += 1
    spare = room - sum(map(len, blocks)) - bool(left_out)
    for i, each in enumerate(findings[: len(blocks)]):
        versions = (
            _wrapped(" ".join(each.details[:k]), "  ", "  ") for k in range(len(each.details), -1, -1)
        )
        details = next(version for version in versions if len(version) <= spare)
        blocks[i], spare = blocks[i] + details, spare - len(details)
    lines += [line for block in blocks for line in block]
    lines += [f"The page has {words.counted(left_out, 'more finding')}."] * bool(left_out)
    return "\n".join(lines) + "\n"


def _trained(contents: Contents) -> str:
    lead, others = contents.answer.lead, len(contents.sections) - 1
    experiment = lead.experiment if lead else contents.sections[0].experiment
    if not others:
        return protocol.brief(experiment)
    return f"In “{experiment.name}”, one of {others + 1} experiments: {protocol.brief(experiment)}"


def _findings(contents: Contents) -> list[Finding]:
    """Alarming ones first. Without a bound of the user's, the tightest built-in ones stand in."""
    answer = contents.answer
    found = [each for each in answer.findings if each is not answer.overall]
    for name, shaped in (item for section in contents.sections for item in section.shaped.items()):
        found += [Finding(f"Figure {name}: {warning}", alarming=True) for warning in shaped.warnings]
    if answer.lead and not answer.lead.has_own:
        shown = [each for section in contents.sections for each in section.selection.shown]
        chosen = [answer.lead, *(each for each in shown if each is not answer.lead)][:3]
        found += [Finding(tightness.best(contents.verdicts, each, named=True)) for each in chosen]
    elif not (answer.lead or answer.own or answer.alarming):
        found.append(Finding(answer.headline))
    return [*sorted(found, key=lambda each: not each.alarming), Finding(answer.overall.headline)]


def _wrapped(paragraph: str, first: str, later: str) -> list[str]:
    """A user's text cannot steer the terminal: what cannot be printed is shown as its code point."""
    plain = "".join(x if x.isprintable() else words.code_point(x) for x in " ".join(paragraph.split()))
    glued = plain.replace(" = ", "\xa0=\xa0")
    lines = textwrap.wrap(
        glued, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )
    return [line.replace("\xa0", " ") for line in lines]
