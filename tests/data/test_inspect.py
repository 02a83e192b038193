import json

import pytest
from ruamel.yaml import YAML

from boundlab.cli.inspect import inspect
from boundlab.data import sources
from boundlab.data.spec import DataSpec

TABLE = "id|size|colour|note|kind\n1|1.5|red|it: is #1|cat\n2|?|blue|fine|dog\n3|40|red|ok|cat\n"
SETTINGS = ["labels=kind", "text=[note]", "missing=fill", "separator=|", "buckets=8"]


@pytest.mark.parametrize("name", ["pets.csv", "2: 'my' #pets.csv"])
def test_the_printed_lines_read_the_same_data(write, capsys, tmp_path, name):
    inspect(write(name, TABLE), None, SETTINGS)
    printed = capsys.readouterr().out
    for line in [
        "only numbers the rows",
        "a number; 1 missing, filled in",
        "2 indicators, for 'blue', 'red'",
    ]:
        assert line in printed
    (entry,) = YAML(typ="safe").load(printed[printed.index("datasets:") :])["datasets"].values()
    assert (sources.read(DataSpec(**entry), tmp_path).X.shape, entry["scale"]) == ((3, 11), "unit")


def test_json_lists_every_column_and_a_wide_table_is_printed_in_runs(write, capsys):
    path = write("a.csv", "".join(f"x{j}," for j in range(100)) + "label\n" + "0.1," * 100 + "a\n")
    inspect(path, as_json=True)
    assert len(json.loads(capsys.readouterr().out)["columns"]) == 101
    inspect(path)
    assert "x0 … x99  a number, in each of 100 columns" in capsys.readouterr().out
