import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from boundlab.data.readers import assembly


@pytest.mark.parametrize("share", [0.05, 0.6])
@pytest.mark.parametrize("seed", range(5))
def test_blocks_of_any_kind_and_chunking_stand_side_by_side(monkeypatch, share, seed):
    monkeypatch.setattr(assembly, "BLOCK", 1)
    monkeypatch.setattr(assembly, "_FEWEST_ROWS", 7)
    monkeypatch.setattr(assembly, "_RELEASED_BYTES", 2000)
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(100, d)) * (rng.random((100, d)) < share) for d in rng.integers(1, 5, 6)]

    def chunked(column):
        return pa.chunked_array(np.split(column, np.sort(rng.integers(101, size=3))))

    def table(part):
        return pa.table({str(j): chunked(column) for j, column in enumerate(part.T)})

    blocks = [rng.choice([table, sparse.csr_array, sparse.csc_array])(part) for part in parts]
    X = assembly.side_by_side(blocks, "file")
    assert sparse.issparse(X) == (share < 0.15) and not blocks
    assert np.array_equal(X.toarray() if sparse.issparse(X) else X, np.hstack(parts))


@pytest.mark.parametrize("c", [2, 20])
def test_indicators_alone_give_a_matrix_of_floats(c):
    X = assembly.side_by_side([sparse.eye_array(c, dtype=np.int8)], "file")
    assert sparse.issparse(X) == (c == 20) and X.dtype == np.float64 and X.sum() == c
