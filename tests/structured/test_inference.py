from itertools import combinations

import numpy as np
import pytest

from boundlab.data.dataset import Ragged
from boundlab.errors import InputError
from boundlab.graphs import contraction, forest
from boundlab.graphs.elimination import elimination_order
from boundlab.graphs.examples import Examples
from boundlab.graphs.family import Family
from boundlab.graphs.inference import Scores
from boundlab.graphs.layout import Layout
from tests.structured.enumeration import KINDS, Outputs, ragged, random_data

CASES = [(kind, 3, [1, 2, 3, 4, 5, 5, 1], np.float64) for kind in KINDS]
CASES += [(kind, 2, [7, 7, 6, 7], np.float64) for kind in KINDS]
CASES += [(kind, 19, [2, 1, 2], np.float64) for kind in ("chain", "tree", "graph")]
CASES += [("chain", 17, [3, 1], np.float32), ("tree", 3, [1, 5, 5, 4], np.float32)]


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}-{case[1]}-{case[3].__name__}")
def case(request):
    kind, c, lengths, dtype = request.param
    task, order = KINDS[kind]
    family = Family(order=order, window=1)
    data = random_data(task, lengths, c, whole=True, dtype=dtype, csr=c == 2)
    return Examples.of(data, family), [Outputs(data, i, family) for i in range(data.n)], dtype


@pytest.fixture(params=["real", "tied", "zero", "large", "huge"])
def scored(case, request):
    examples, outputs, dtype = case
    rng, shape = np.random.default_rng(1), outputs[0].psi.shape[1:]
    scale = {"real": 1, "tied": 0, "zero": 0, "large": 5, "huge": 400}[request.param]
    weights = (
        scale * rng.normal(size=shape) + (request.param == "tied") * rng.integers(2, size=shape)
    ).astype(dtype)
    tolerance = (1e-12 if dtype == np.float64 else 2e-5) * max(scale, 1)
    return examples, examples.scores(weights), [(each, each.scores(weights)) for each in outputs], tolerance


def rows_of(examples, outputs, labels):
    parts = Ragged(labels, examples.layout.offsets)
    return [each.row(part) for (each, _), part in zip(outputs, parts, strict=True)]


def test_best_output_has_the_highest_score(scored):
    examples, scores, outputs, tolerance = scored
    best = scores.best()
    for (_, all_scores), row, own in zip(
        outputs, rows_of(examples, outputs, best), scores.of(best), strict=True
    ):
        assert [all_scores[row], own] == pytest.approx([all_scores.max()] * 2, abs=tolerance)


@pytest.mark.parametrize("augmented", [False, True])
def test_rival_is_the_best_other_output(scored, augmented):
    examples, scores, outputs, tolerance = scored
    lengths = examples.layout.lengths
    labels, gains = scores.rival(examples.labels, np.repeat(1 / lengths, lengths) if augmented else None)
    for (each, all_scores), row, gain in zip(outputs, rows_of(examples, outputs, labels), gains, strict=True):
        values = all_scores - all_scores[each.true] + augmented * each.wrong / each.length
        assert row != each.true
        assert [values[row], gain] == pytest.approx([values[each.wrong > 0].max()] * 2, abs=tolerance)


@pytest.mark.parametrize("margin", [0.0, 2.0])
def test_multiplicative_decoding_and_leads(scored, margin):
    examples, scores, outputs, tolerance = scored
    labels, leads = scores.scaled_rival(examples.labels, margin)
    for (each, all_scores), row, lead in zip(outputs, rows_of(examples, outputs, labels), leads, strict=True):
        behind = all_scores[each.true] - all_scores
        values = each.wrong * (margin - behind)
        assert row != each.true
        assert values[row] == pytest.approx(values[each.wrong > 0].max(), abs=tolerance)
        expected = [behind[each.wrong == k].min() for k in range(1, each.length + 1)]
        assert lead == pytest.approx(expected, abs=tolerance)


@pytest.mark.slow
def test_marginals(scored):
    examples, scores, outputs, tolerance = scored
    found, expected_features, nodes = scores.marginals(), 0, []
    for (each, all_scores), log_partition in zip(outputs, found.log_partition, strict=True):
        assert log_partition == pytest.approx(np.logaddexp.reduce(all_scores), abs=tolerance)
        chances = np.exp(all_scores - np.logaddexp.reduce(all_scores))
        expected_features += np.tensordot(chances, each.psi, 1)
        nodes += [np.bincount(column, chances) for column in each.labels.T]
    assert found.nodes == pytest.approx(np.array(nodes), abs=tolerance)
    assert found.tables == pytest.approx(expected_features[examples.features.shape[1] :], abs=tolerance)


def test_each_example_may_have_its_own_tables():
    rng = np.random.default_rng(0)
    nodes, tables, labels = rng.normal(size=(12, 3)), rng.normal(size=(3, 3, 3)), rng.integers(3, size=12)
    together = Scores(Layout.of([0, 4, 8, 12], None, 3), nodes, tables)
    for i, part in enumerate(np.split(np.arange(12), 3)):
        alone = Scores(Layout.of([0, 4], None, 3), nodes[part], tables[i])
        assert together.margins(labels)[i] == alone.margins(labels[part])[0]
        assert together.of(labels)[i] == alone.of(labels[part])[0]


def test_the_two_engines_agree_on_a_long_chain():
    """Reversing one edge hides the forest, and changes no score when the table is symmetric."""
    rng, length = np.random.default_rng(0), 300
    nodes, table, labels = (
        3 * rng.normal(size=(length, 5)),
        rng.normal(size=(5, 5)),
        rng.integers(5, size=length),
    )
    edges = np.column_stack([np.arange(length - 1), np.arange(1, length)])
    edges[5] = edges[5, ::-1]
    chain, graph = (
        Scores(Layout.of([0, length], e, 5), nodes, table + table.T) for e in (None, ragged([edges]))
    )
    assert [scores.layout.plan(np.float64).decode for scores in (chain, graph)] == [
        forest.decode,
        contraction.decode,
    ]
    for ours, theirs in zip(chain.marginals()[:2], graph.marginals()[:2], strict=True):
        assert ours == pytest.approx(theirs, abs=1e-9)
    assert chain.scaled_rival(labels)[1].values == pytest.approx(graph.scaled_rival(labels)[1].values)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_scores_that_are_not_finite_give_no_finite_answer(kind, bad):
    task, order = KINDS[kind]
    family = Family(order=order)
    examples = Examples.of(random_data(task, [1, 4, 6]), family)
    with np.errstate(invalid="ignore"):
        scores = examples.scores(np.full((family.rows(2, 3), 3), bad))
        assert not np.isfinite(scores.marginals().log_partition).any()
        assert not np.isfinite(scores.scaled_rival(examples.labels)[1].values).any()


def grid(rows, columns):
    cells = np.arange(rows * columns).reshape(rows, columns)
    pairs = [(cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])]
    return [(int(a), int(b)) for left, right in pairs for a, b in zip(left.flat, right.flat, strict=True)]


@pytest.mark.parametrize(
    ("rows", "columns"), [(1, 9), (2, 9), (9, 3), (3, 9), (4, 12), (5, 12), (6, 6), (20, 6), (6, 20)]
)
def test_a_grid_is_eliminated_at_its_treewidth(rows, columns):
    assert elimination_order(rows * columns, grid(rows, columns))[1] == min(rows, columns)


@pytest.mark.parametrize(
    ("length", "edges", "c", "message"),
    [
        (8, list(combinations(range(8), 2)), 2, "treewidth at most 6"),
        (1600, grid(40, 40), 2, "treewidth at most 6"),
        (25, grid(5, 5), 20, "tables of 64,000,000 entries"),
        (3, [(1, 1)], 2, "two different tokens"),
        (3, [(0, 3)], 2, "two different tokens"),
    ],
)
def test_graphs_past_the_limits_are_refused(length, edges, c, message):
    with pytest.raises(InputError, match=message):
        Layout.of([0, length], ragged([np.array(edges)]), c).plan(np.float64)


def test_an_example_too_long_for_quadratic_tables_is_refused_but_still_decodes():
    scores = Scores(Layout.of([0, 50_000], None, 2), np.tile([0.0, 1.0], (50_000, 1)), np.zeros((2, 2)))
    assert scores.best().all()
    with pytest.raises(InputError, match="split long examples"):
        scores.scaled_rival(np.zeros(50_000, int))
