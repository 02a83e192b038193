"""Any text as plain ASCII that pdflatex prints faithfully, with no package and in its default encoding."""

import re
import unicodedata

from boundlab.report.chart import Maths
from boundlab.report.words import code_point

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "
_GREEK += "tau upsilon phi chi psi omega"
_MATHS = {
    **dict(zip("αβγδϵζηθικλμνξπρστυϕχψω", _GREEK.split(), strict=True)),
    **dict(
        zip(
            "ΓΔΘΛΞΠΣΦΨΩ",
            ["Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"],
            strict=True,
        )
    ),
    **{
        "ε": "varepsilon",
        "φ": "varphi",
        "ℓ": "ell",
        "ℜ": "Re",
        "∞": "infty",
        "√": "surd",
        "‖": "|",
        "·": "cdot",
    },
    **{
        "±": "pm",
        "×": "times",
        "≤": "leq",
        "≥": "geq",
        "≈": "approx",
        "≠": "neq",
        "~": "sim",
        "→": "to",
        "∈": "in",
    },
}
_SYMBOLS = {
    **{letter: f"\\{letter}" for letter in "&%#_{}"},
    **{letter: f"\\ensuremath{{\\{name}}}" for letter, name in _MATHS.items()},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},
    "$": r"\ensuremath{\mathdollar}",  # LaTeX's own is a Type 3 bitmap unless cm-super is installed
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}", "|": r"\textbar{}"},
    **{
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "−": r"\ensuremath{-}",
        "′": r"\ensuremath{'}",
        "…": r"\dots{}",
    },
    **{"–": "{--}", "—": "{---}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "§": r"\S{}"},
    "†": r"\ensuremath{{}^\dagger}",
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_PIECES = re.compile(
    r"(?P<raised>[⁻⁰¹²³⁴-⁹ᵀⁱ]+)|(?P<lowered>[₀-₉ᵢⱼₚ]+)|(?P<letter>.)(?P<accents>[\u0300-\u036f]*)"
)


def escape(text: str) -> str:
    """Maths that the user asked for stays maths."""
    if isinstance(text, Maths):
        parts = re.split(r"(?<!\\)\$", text)
        return "".join(
            _maths(part) if i % 2 else _spaced(part.replace("\\$", "$")) for i, part in enumerate(parts)
        )
    return _spaced(" ".join(text.split()))


def _maths(text: str) -> str:
    return "$" + re.sub(r"[^ -~]|(?<!\\)[%#&]", lambda found: f"{{{_spaced(found[0])}}}", text) + "$"


def _spaced(text: str) -> str:
    escaped = _PIECES.sub(_piece, unicodedata.normalize("NFD", re.sub(r"\s", " ", text)))
    # Two hyphens or quotes would fuse into one sign, unless they are meant to.
    return re.sub(r"\{(?:-{2,3}|'')\}|([-'])(?=\1)", lambda found: found[0] + "{}" * bool(found[1]), escaped)


def _piece(found: re.Match[str]) -> str:
    if found["letter"] is None:
        plain = unicodedata.normalize("NFKC", found[0]).replace("−", "-")
        return f"\\ensuremath{{{{}}{'^' if found['raised'] else '_'}{{{plain}}}}}"
    letter = found["letter"]
    text = _SYMBOLS.get(letter, letter if " " <= letter <= "~" else f"{{{code_point(letter)}}}")
    for accent in found["accents"]:
        known = accent in _ACCENTS and letter.isascii() and letter.isalpha()
        text = f"\\{_ACCENTS[accent]}{{{text}}}" if known else f"{text}{{{code_point(accent)}}}"
    return text
