"""Turn any graph of small treewidth into a program for `contraction.py`, by eliminating one token at a time.

Tables are numbered: the tokens', then the edge table, the triple table, a lone zero, and each operation's result.
An operation adds two tables and may then sum or maximise one token out. It is `RECORD` integers: the two tables,
the rank of the result, and then for the eliminated token (−1 for none) and each axis of the result, the token and
its stride in either table.
"""

from functools import lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from boundlab.errors import InputError

MAX_TREEWIDTH = 6
MAX_TABLE = 2**22
RECORD = 3 + 3 * (MAX_TREEWIDTH + 2)
INPUT_TABLES = 3


class _Table(NamedTuple):
    number: int
    strides: dict[int, int]


@lru_cache(maxsize=4096)
def program(length: int, edges: tuple[tuple[int, int], ...], order: int, c: int, width: int) -> np.ndarray:
    """(operations, RECORD) int32. `width` is the distance between rows of the edge and triple tables."""
    tables = [_Table(token, {token: 1}) for token in range(length)]
    tables += [_Table(length, {b: width, a: 1}) for a, b in edges]
    if order == 2:
        tables += [_Table(length + 1, {t + 2: c * width, t + 1: width, t: 1}) for t in range(length - 2)]
    sequence, treewidth = elimination_order(length, [tuple(table.strides) for table in tables])
    if c ** (treewidth + 1) > MAX_TABLE:
        raise InputError(
            f"order: exact inference with {c:,} labels at treewidth {treewidth} needs tables of "
            f"{c ** (treewidth + 1):,} entries; the limit is {MAX_TABLE:,}"
        )
    turn = {token: position for position, token in enumerate(sequence)}
    buckets: list[list[_Table]] = [[] for _ in range(length + 1)]
    records: list[list[int]] = []

    def file(table: _Table) -> None:
        buckets[min((turn[token] for token in table.strides), default=length)].append(table)

    def add(first: _Table, second: _Table, eliminated: int) -> _Table:
        axes = sorted({*first.strides, *second.strides} - {eliminated}, key=turn.__getitem__)
        record = [first.number, second.number, len(axes)]
        for token in [eliminated, *axes]:
            record += [token, first.strides.get(token, 0), second.strides.get(token, 0)]
        records.append(record + [0] * (RECORD - len(record)))
        strides = {token: c**power for power, token in enumerate(reversed(axes))}
        return _Table(length + INPUT_TABLES + len(records) - 1, strides)

    for table in tables:
        file(table)
    for token, bucket in zip([*sequence, -1], buckets, strict=True):
        *smaller, largest = sorted(bucket, key=lambda table: len(table.strides))
        total, *others = smaller or [_Table(length + 2, {})]
        for table in others:
            total = add(total, table, -1)
        file(add(total, largest, token))
    return np.array(records, np.int32)


def elimination_order(length: int, scopes: list[tuple[int, ...]]) -> tuple[list[int], int]:
    """The narrowest of three orders, and its width.

    They are: last token first; column by column, were the tokens a grid written row by row; least fill-in first.
    """
    backwards = list(reversed(range(length)))
    columns = max(1, *(max(scope) - min(scope) for scope in scopes))
    best: tuple[list[int], int] | None = None
    for given in (backwards, sorted(backwards, key=lambda token: token % columns), None):
        neighbours: list[set[int]] = [set() for _ in range(length)]
        for a, b in (pair for scope in scopes for pair in permutations(scope, 2)):
            neighbours[a].add(b)
        best = _eliminate(neighbours, given, MAX_TREEWIDTH if best is None else best[1] - 1) or best
    if best is None:
        raise InputError(
            f"exact inference needs treewidth at most {MAX_TREEWIDTH}, and no elimination order that "
            f"narrow was found for a graph of {length:,} tokens"
        )
    return best


def _eliminate(
    neighbours: list[set[int]], given: list[int] | None, limit: int
) -> tuple[list[int], int] | None:
    """An order and its width, or None as soon as that would pass `limit`."""

    def fill_in(token: int) -> float:
        if len(neighbours[token]) > limit:
            return np.inf
        return sum(b not in neighbours[a] for a, b in combinations(neighbours[token], 2))

    sequence, width = [], 0
    costs = np.array([fill_in(token) for token in range(len(neighbours))], float)
    for turn in range(len(neighbours)):
        token = int(costs.argmin()) if given is None else given[turn]
        if costs[token] == np.inf:
            return None
        clique = neighbours[token]
        sequence.append(token)
        width, costs[token] = max(width, len(clique)), np.inf
        changed = set(clique)
        for a, b in combinations(clique, 2):
            if b not in neighbours[a]:
                changed |= neighbours[a] & neighbours[b] - {token}
                neighbours[a].add(b)
                neighbours[b].add(a)
        for other in clique:
            neighbours[other].remove(token)
        for other in changed:
            costs[other] = fill_in(other)
    return sequence, width
