"""Public data sets and other projects' format samples, against the shapes recorded when they were collected."""

import csv
import re
from functools import cache

import numpy as np
import pytest

import boundlab
from boundlab.data import sources
from boundlab.data.download import MIRROR
from boundlab.data.spec import DataSpec
from boundlab.data.summary import summarise
from tests.data.plain import dense

pytestmark = pytest.mark.slow
OBSERVED = {
    "dupX": "duplicate_rows",
    "zeroX": "empty_rows",
    "maxnorm": "kappa",
    "nolabel": "unlabelled_rows",
    "unusedlabels": "unused_classes",
    "card": "labels_per_row",
    "letters": "tokens",
    "tokens": "tokens",
    "words": "tokens",
    "maxlen": "longest",
}
SAMPLES = {
    "arff/iris.arff": (150, 4, 3),
    "arff/meka-Music-test.arff": (101, 71, 6),
    "arff/meka-solar_flare.arff": "attribute 'c-class': a label column holds 0 or 1, not '2'",
    "arff/missing.arff": "line 8: attribute 'yap': the label is missing",
    "arff/mulan-flags.arff": (194, 43, 7),  # 19 attributes, of which four are nominal with 28 values in all
    "arff/mulan-sparseDataSet-test.arff": (61, 499, 6),
    "arff/nodata.arff": "holds no examples",
    "arff/quoted_nominal.arff": (6, 1, 2),
    "arff/quoted_nominal_spaces.arff": (6, 1, 2),
    "arff/skmultilearn-example.arff": "give the Mulan XML file as `label_file`",
    "svmlight/svmlight_classification.txt": (6, 21, 4),
    "svmlight/svmlight_multilabel.txt": (4, 20, 3),
    "svmlight/svmlight_qid.txt": (3, 2, 3),
}
TREEBANKS = {
    "empty-nodes": (1, 6),
    "ewt-excerpt": (5, 136),
    "maximal-empty-node": (1, 2),
    "minimal-empty-node": (1, 2),
    "tanl": (3, 12),
    "whitespace": (1, 3),
}


@cache
def facts(path, test=None):
    return summarise(boundlab.load(path, test=test))


def test_every_data_set_has_its_recorded_shape_and_statistics(public_files):
    with (public_files / "data/MANIFEST.tsv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if row["n"]]
    assert len(rows) >= 24
    for row in rows:
        found = facts(public_files / "data" / row["file"])
        assert all(found[key] == int(row[key]) for key in "ndc" if row[key]), row["file"]
        for name, value in re.findall(r"(\w+)=([\d.]+)(?: |$)", row["observed"]):
            if name in OBSERVED:
                expected = (
                    pytest.approx(float(value), rel=5e-4) if name in ("maxnorm", "card") else int(value)
                )
                assert found[OBSERVED[name]] == expected, (row["file"], name)


@pytest.mark.parametrize(
    ("folder", "arff", "other"),
    [
        ("yeast", "yeast.arff.gz", ["meka-Yeast.arff.bz2"]),
        ("yeast", "yeast.arff.gz", ["yeast_train.svm.gz", "yeast_test.svm.gz"]),
        ("enron", "enron.arff.gz", ["meka-Enron.arff.bz2"]),
        ("delicious", "delicious.arff.gz", ["xc-train.txt.gz", "xc-test.txt.gz"]),
    ],
)
def test_one_data_set_in_two_formats_has_the_same_statistics(public_files, folder, arff, other):
    folder = public_files / "data/multilabel" / folder
    first, second = facts(folder / arff), facts(*(folder / name for name in other))
    assert first | {"n_train": None, "kappa": pytest.approx(first["kappa"])} == second | {"n_train": None}


def test_raw_pixels_come_with_a_note_on_kappa(public_files):
    note = facts(public_files / "data/multiclass/cifar10/cifar10-test.derived-from-jpeg.npz")["notes"][0]
    assert re.search("κ = 13,97.*vacuous", note)


@pytest.mark.parametrize("name", SAMPLES)
def test_format_samples(public_files, name):
    if isinstance(SAMPLES[name], str):
        with pytest.raises(boundlab.InputError, match=SAMPLES[name]):
            boundlab.load(public_files / "formats" / name)
    else:
        data = boundlab.load(public_files / "formats" / name)
        assert (data.n, data.d, data.c) == SAMPLES[name]


@pytest.mark.parametrize("name", TREEBANKS)
def test_treebank_samples(public_files, name):
    shape = boundlab.load(public_files / f"formats/conllu/{name}.conllu").shape
    assert (shape.n, shape.rows) == TREEBANKS[name]


def test_label_files_given_by_name(public_files, write):
    folder = public_files / "formats/arff"
    data = boundlab.load(folder / "skmultilearn-example.arff", label_file=folder / "mulan-flags.xml")
    assert (data.n, data.c) == (65, 7)
    names = re.findall('label name="(.*?)"', (folder / "mulan-hierarchical.xml").read_text())
    header = "@relation r\n@attribute x real\n" + "".join(f"@attribute {name} {{0,1}}\n" for name in names)
    data = boundlab.load(
        write("a.arff", header + "@data\n{0 1,3 1}\n"), label_file=folder / "mulan-hierarchical.xml"
    )
    assert (data.c, np.flatnonzero(dense(data.y)).tolist()) == (364, [2])


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("ocr", "ocr"),
        ("conll2000", "conll2000"),
        ("ud_en_atis", "ud_en_atis"),
        ("ud_en_ewt_dev", "ud_en_ewt"),
    ],
)
def test_catalogue_checksums_and_shapes_match_real_copies(public_files, tmp_path, monkeypatch, name, folder):
    spec = DataSpec(source=name)
    (tmp_path / "mirror" / name).mkdir(parents=True)
    for file in sources.files(spec, tmp_path):
        copy = next((public_files / "data/structured" / folder).glob(file.path.name + "*"))
        (tmp_path / "mirror" / name / file.path.name).symlink_to(copy)
    monkeypatch.setenv(MIRROR, str(tmp_path / "mirror"))
    sources.fetch(spec, tmp_path)
    found, expected = vars(sources.read(spec, tmp_path).shape), vars(sources.expected_shape(spec))
    assert 0.9 * expected["nnz"] <= found["nnz"] <= expected["nnz"]
    assert found | {"nnz": 0} == expected | {"nnz": 0}
