"""The LaTeX files, compiled and read back."""

import random
import re
import shutil
import subprocess
import unicodedata

import pytest

from boundlab.report import formatting as fmt
from boundlab.report import latex as written
from boundlab.report.build import build
from boundlab.report.latex import escape
from boundlab.report.tables import Field, Table
from tests.report.studies import AWKWARD, ask_for_full_report, experiment, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.heavy,
    pytest.mark.skipif(
        not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and poppler"
    ),
]


def run(folder, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def text_of(pdf):
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True, check=True).stdout
    return " ".join(unicodedata.normalize("NFC", text).split())


@pytest.fixture
def latex(built, tmp_path):
    return shutil.copytree(built, tmp_path / "results") / "latex"


def paper(folder, body):
    preamble = r"\documentclass{article}\input{numbers}\pagestyle{empty}\begin{document}"
    (folder / "paper.tex").write_text(preamble + body + r"\end{document}")
    return run(folder, "paper")


def test_the_sample_document_compiles_and_names_stay_text(latex):
    done = run(latex, "main")
    assert done.returncode == 0, done.stdout
    text = text_of(latex / "main.pdf")
    # In TeX's default encoding an underscore is a drawn rule, which reads back as a space.
    for name in ("a b & <i>50%", r"$x$ \frac{é} #1", "../../Données/β--[*] [U+6570]", "Mine <b>$1"):
        assert name in text
    assert "SGD with step 1/(λt + 1), 5 passes" in text
    assert "Overfull" not in done.stdout


def test_the_sample_document_holds_many_floats_and_a_figure_taller_than_its_page(tmp_path):
    sizes = experiment({"n": [30, 100, 300]}, datasets=list("abc"), models=list("defg"))
    folder = write(tmp_path, {"sizes": sizes})
    figures = {f"shaped{i}": {"y": "gap", "where": {"dataset": "a"}} for i in range(25)}
    ask_for_full_report(folder, figures | {"tall": {"y": "gap", "height": 20}})
    build(folder)
    done = run(folder / "latex", "main")
    assert done.returncode == 0, done.stdout[-3000:]
    assert "too large" not in done.stdout and "Overfull" not in done.stdout
    captions = set(re.findall(r"(?:Figure|Table) \d+:", text_of(folder / "latex" / "main.pdf")))
    files = [*folder.glob("figures/*.pdf"), *folder.glob("latex/tables/*.tex")]
    assert len(captions) == len(files) > 70


def test_figures_and_their_tables_fit_one_column_unscaled_in_embedded_fonts(latex):
    names = [
        path.stem
        for path in latex.glob("tables/*.tex")
        if (latex.parent / f"figures/{path.stem}.pdf").exists() and not path.stem.endswith("--complexity")
    ]
    body = "".join(
        rf"\setbox0\hbox{{\input{{tables/{name}}}}}\typeout{{table:\the\wd0}}\noindent\box0\par"
        rf"\setbox0\hbox{{\includegraphics{{../figures/{name}.pdf}}}}\typeout{{figure:\the\wd0}}\noindent\box0\par"
        for name in names
    )
    preamble = (
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\textwidth=6.75in\columnsep=0.25in"
    )
    (latex / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    done = run(latex, "paper")
    assert done.returncode == 0, done.stdout
    assert "main" in names and len(names) > 5
    widths = {
        kind: list(map(float, re.findall(rf"{kind}:([\d.]+)pt", done.stdout))) for kind in ("table", "figure")
    }
    assert widths["figure"] == pytest.approx([3.25 * 72.27] * len(names), abs=0.01)
    assert len(widths["table"]) == len(names) and max(widths["table"]) <= 3.25 * 72.27
    assert "Overfull \\hbox" not in done.stdout
    fonts = subprocess.run(
        ["pdffonts", latex / "paper.pdf"], capture_output=True, text=True
    ).stdout.splitlines()[2:]
    assert any("STIX" in font for font in fonts)
    assert all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)


def test_figures_hold_names_as_text(built):
    assert AWKWARD[0] in text_of(built / "figures" / "sizes--gap--n.pdf")


def test_numbers_are_quoted_by_key(latex):
    key = "sizes/a-b-i-50-18e5b2cd/sgd"
    done = paper(latex, rf"\result{{{key}/n=1000/test_error}} and $\result{{{key}/gap/slope_n}}$")
    assert done.returncode == 0, done.stdout
    assert text_of(latex / "paper.pdf") == "0.100 and −1.00"


def test_an_unknown_key_is_an_error(latex):
    done = paper(latex, r"\result{sizes/no_such}")
    assert done.returncode != 0
    assert "There is no result sizes/no_such" in done.stdout


def test_every_character_compiles(latex):
    letters = [*range(0x500), *range(0x1D00, 0x2300), 0x6570, 0xFEFF, 0x1F600]
    text = "\n\n".join(escape(" ".join(map(chr, letters[i : i + 20]))) for i in range(0, len(letters), 20))
    assert text.isascii()
    done = paper(latex, text + escape("^^5c ``a'' !` ---- \u0301 x²₁³"))
    assert done.returncode == 0, done.stdout


def made_up_table(rng, fits_column):
    def text():
        words = [
            "a",
            "test",
            "WWWW",
            "very_long_name_of_a_bound_" * rng.randint(1, 3),
            "数据",
            "λ = 0.1",
            "mmm" * 9,
        ]
        return " ".join(rng.choices(words, k=rng.choice([1, 1, 3, 12])))

    def number():
        value = rng.choice([-1, 1]) * 10 ** rng.uniform(-9, 9)
        return Field(fmt.mean(value, abs(value) / 7), value)

    kinds = [
        lambda: Field(text()),
        *rng.choices([number, lambda: Field(text())], [3, 1], k=rng.randint(1, 14)),
    ]
    rows = [[make() for make in kinds] for _ in range(rng.randint(1, 30))]
    groups = {0: text()} if fits_column else {}
    return Table("t", "", "", [text()[:40] for _ in kinds], rows, groups=groups, fits_column=fits_column)


def test_every_table_fits_a_two_column_page_unscaled(latex):
    rng = random.Random(0)
    pieces = [(path.read_text(), 6.5) for path in sorted(latex.glob("tables/*.tex"))]
    for fits_column in [True, False] * 6:
        text = written.tabulars(made_up_table(rng, fits_column))
        pieces += [(piece.strip() + "\n", 3.25 if fits_column else 6.5) for piece in text.split("\n\n")]
    body = "".join(
        rf"\setbox0\hbox{{{text}}}\typeout{{size:\the\wd0,\the\ht0,\the\dp0}}" + "\n" for text, _ in pieces
    )
    (latex / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = run(latex, "paper")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-3000:]
    sizes = re.findall(r"size:([\d.]+)pt,([\d.]+)pt,([\d.]+)pt", done.stdout)
    for (text, inches), (width, height, depth) in zip(pieces, sizes, strict=True):
        assert float(width) <= 72.27 * inches and float(height) + float(depth) <= 72.27 * 8.3, text
