"""The largest input that is accepted. docs/data.md lists these limits."""

from collections.abc import Iterator
from contextlib import contextmanager

from boundlab.errors import InputError

MAX_ROWS = 100_000_000
MAX_FEATURES = 100_000_000
MAX_CLASSES = 5_000_000
#: Sparse indices are int32.
MAX_ENTRIES = 2**31 - 1
#: A value of this size is still finite in float32, and so is its square in float64.
MAX_VALUE = 1e30
MAX_LINE = 2**24
#: A packed file may grow by this factor, or to `FREE_BYTES` if that is more.
MAX_EXPANSION = 200
FREE_BYTES = 2**27
MAX_DOWNLOAD = 2**34


def check_count(where: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,} {what} are more than the limit of {limit:,}")


@contextmanager
def within_memory(where: object) -> Iterator[None]:
    """Report a failed allocation as a refusal."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{where}: the data does not fit in the memory that this process may use") from None
