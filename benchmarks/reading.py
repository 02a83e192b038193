"""Reading files, in CPU time: against other libraries, each format at two sizes, and past the limits.

`python -m benchmarks.reading [rivals] [growth] [refusals]` runs only the parts that are named.
"""

import gzip
import io
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file

import boundlab
from benchmarks.timing import best_seconds, table
from boundlab.data.arrays import save
from boundlab.data.limits import MAX_FEATURES, MAX_LINE, MAX_ROWS

#: Files repeat a block of this many examples, which is quick to write and no easier to read.
BLOCK = 500
Row = dict[str, object]
Writer = Callable[[np.random.Generator, int], str | bytes]


def pairs(rng: np.random.Generator, d: int, count: int, joint: str = ":", gap: str = " ") -> str:
    columns = np.sort(rng.choice(d, count, replace=False))
    return gap.join(f"{j}{joint}{rng.random():.6f}" for j in columns)


def libsvm_dense(rng: np.random.Generator, n: int) -> str:
    return "".join(f"{rng.integers(100)} {pairs(rng, 100, 100)}\n" for _ in range(BLOCK)) * (n // BLOCK)


def extreme(rng: np.random.Generator, n: int) -> str:
    rows = (f"{rng.integers(500)},{rng.integers(500, 999)} {pairs(rng, 50_000, 70)}\n" for _ in range(BLOCK))
    return f"{n} 50000 1000\n" + "".join(rows) * (n // BLOCK)


def comma_rows(rng: np.random.Generator, n: int) -> str:
    rows = (
        ",".join(f"{value:.6f}" for value in rng.random(100)) + f",{rng.integers(10)}\n" for _ in range(BLOCK)
    )
    return "".join(rows) * (n // BLOCK)


def wide(rng: np.random.Generator, d: int) -> str:
    frame = pd.DataFrame(rng.random((20, d)).round(6)).add_prefix("x")
    return frame.assign(label=np.arange(20) % 2).to_csv(index=False)


def arff_header(d: int) -> str:
    return "@relation r\n" + "".join(f"@attribute x{j} numeric\n" for j in range(d + 1)) + "@data\n"


def arff_sparse(rng: np.random.Generator, n: int) -> str:
    rows = (f"{{{pairs(rng, 5000, 70, ' ', ',')},5000 {rng.integers(10)}}}\n" for _ in range(BLOCK))
    return arff_header(5000) + "".join(rows) * (n // BLOCK)


def npz(rng: np.random.Generator, n: int) -> bytes:
    np.savez(file := io.BytesIO(), X=rng.random((n, 100)), y=rng.integers(10, size=n))
    return file.getvalue()


def sentences(line: str) -> Writer:
    def write(rng: np.random.Generator, n: int) -> str:
        def sentence() -> str:
            return (
                "".join(line.format(t + 1, rng.integers(5000), rng.integers(20), t) for t in range(10)) + "\n"
            )

        return "".join(sentence() for _ in range(BLOCK)) * (n // BLOCK)

    return write


def ocr(rng: np.random.Generator, n: int) -> str:
    images = ["\t".join(map(str, row)) for row in (rng.random((BLOCK, 128)) < 0.22).astype(int)]
    return "".join(
        f"{i}\ta\t{i + 1 if i % 5 else -1}\t1\t1\t0\t{images[i % BLOCK]}\n" for i in range(1, 5 * n + 1)
    )


FORMATS: dict[str, tuple[str, Writer]] = {
    "LIBSVM, dense": ("svm", libsvm_dense),
    "Extreme Classification": ("txt", extreme),
    "ARFF, dense": ("arff", lambda rng, n: arff_header(100) + comma_rows(rng, n)),
    "ARFF, sparse": ("arff", arff_sparse),
    "CSV": ("csv", lambda rng, n: "".join(f"x{j}," for j in range(100)) + "label\n" + comma_rows(rng, n)),
    "CSV, that many columns in 20 rows": ("csv", wide),
    "NPZ": ("npz", npz),
    "CoNLL": ("conll", sentences("w{1} p{2} t{2}\n")),
    "CoNLL-U": ("conllu", sentences("{0}\tw{1}\t_\tT{2}\t_\t_\t{3}\tdep\t_\t_\n")),
    "OCR": ("data", ocr),
}


def resident_bytes(field: str) -> int:
    """Linux's count of this process's memory: VmRSS now, or VmHWM at its peak."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(small: Path, path: Path) -> tuple[float, int, int]:
    """CPU seconds, peak bytes beyond start-up, and the bytes of the final arrays."""
    boundlab.load(small)
    before, start = resident_bytes("VmRSS"), time.process_time()
    data = boundlab.load(path)
    seconds, peak = time.process_time() - start, resident_bytes("VmHWM") - before
    with tempfile.TemporaryDirectory() as folder:
        save(data, folder)
        return seconds, peak, sum(file.stat().st_size for file in Path(folder).glob("*.npy"))


def growth(n: int = 5000) -> Iterator[Row]:
    """Each read runs in a fresh process, after a small file of its format has loaded the libraries."""
    for name, (suffix, write) in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{size}.{suffix}") for size in (BLOCK, n, 10 * n)]
            for path in paths:
                content = write(np.random.default_rng(0), int(path.stem))
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                (short, low, _), (long, peak, final) = (
                    pool.apply(measure, (paths[0], path)) for path in paths[1:]
                )
            yield {
                "Format": name,
                f"{n:,} examples": f"{short:.2f} s, {low / 1e6:.0f} MB",
                f"{10 * n:,} examples": f"{long:.2f} s, {peak / 1e6:.0f} MB",
                "Ratio of times": f"{long / short:.1f}",
                "MB/s": f"{paths[-1].stat().st_size / long / 1e6:.0f}",
                "Peak ÷ arrays": f"{peak / final:.1f}",
            }


def tables(rng: np.random.Generator, n: int = 5000) -> dict[str, pd.DataFrame]:
    words = np.array([f"word{j}" for j in range(8)])
    frames = {
        "100 numbers of 6 decimals": pd.DataFrame(rng.random((n, 100)).round(6)),
        "20 numbers of 17 digits": pd.DataFrame(rng.normal(size=(n, 20))),
        "784 pixels": pd.DataFrame(rng.integers(256, size=(n, 784)) * (rng.random((n, 784)) < 0.5)),
        "10 numbers, 3 words, a boolean": pd.DataFrame(rng.normal(size=(n, 10)).round(4)).assign(
            **{name: rng.choice(words, n) for name in "abc"}, flag=rng.random(n) < 0.5
        ),
    }
    return {
        name: frame.add_prefix("x").assign(label=rng.integers(10, size=n)) for name, frame in frames.items()
    }


def in_turns(readers: list[Callable[[Path], object]], path: Path, controlled: bool) -> np.ndarray:
    """Each reader's least time in five turns.

    If `controlled`, two things are kept out of it. pandas reads on several threads, which slow each other down. And a
    virtual machine may hand free memory back to its host, after which touching it takes a second for each gigabyte.
    So more memory than any reader needs is touched and freed just before each call.
    """

    def seconds(read: Callable[[Path], object]) -> float:
        if controlled:
            np.ones(path.stat().st_size)
        with pd.option_context("mode.max_threads", 1 if controlled else None):
            return best_seconds(partial(read, path), 1)

    return np.min([list(map(seconds, readers)) for _ in range(5)], axis=0)


def rivals(megabytes: int = 200) -> Iterator[Row]:
    """pandas's time does not include making a matrix."""
    rng = np.random.default_rng(0)
    cases = [
        (f"CSV, {name}", "a.csv", *frame.to_csv(index=False).split("\n", 1), "pandas", pd.read_csv)
        for name, frame in tables(rng).items()
    ]
    for name, d, count in [("dense", 100, 100), ("sparse", 50_000, 70)]:
        block = "".join(f"{rng.integers(100)} {pairs(rng, d, count)}\n" for _ in range(BLOCK))
        cases.append((f"LIBSVM, {name}", "a.svm", "", block, "scikit-learn", load_svmlight_file))
    for name, file, header, block, rival, read in cases:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, file)
            path.write_text(f"{header}\n" + block * round(megabytes * 1e6 / len(block)))
            ours, theirs = in_turns([boundlab.load, read], path, controlled=False)
            controlled = in_turns([boundlab.load, read], path, controlled=True)
            yield {
                "File": name,
                "MB": f"{path.stat().st_size / 1e6:.0f}",
                "boundlab": f"{ours:.2f} s",
                "Against": f"{rival}, {theirs:.2f} s",
                "Ratio": f"{ours / theirs:.2f}",
                "Controlled": f"{controlled[0] / controlled[1]:.2f}",
            }


def refusals() -> Iterator[Row]:
    array = io.BytesIO()
    np.lib.format.write_array_header_1_0(array, {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2)})
    cases: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Too many rows, CSV": ("a.csv", lambda: b"a,label\n" + b"1,x\n" * (MAX_ROWS + 1)),
        "Too many rows, LIBSVM": ("a.svm", lambda: b"1 1:1\n" * (MAX_ROWS + 1)),
        "Too many rows, NumPy": ("a.npy", array.getvalue),
        "Too many features, LIBSVM": ("a.svm", lambda: b"1 %d:1\n" % (MAX_FEATURES + 1)),
        "Too long a line, CSV": ("a.csv", lambda: b"a,label\n" + b"1," * (4 * MAX_LINE)),
        "10 GB of rows in 10 MB of gzip": ("a.csv.gz", lambda: gzip.compress(b"1,2\n" * 2_500_000) * 1000),
    }
    for name, (file, content) in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, file)).write_bytes(content())
            start = time.process_time()
            try:
                boundlab.load(path)
            except boundlab.InputError as error:
                if "limit" not in str(error) and "allowed" not in str(error):
                    raise
            else:
                sys.exit(f"{name}: this was not refused")
            yield {
                "Past a limit": name,
                "MB": f"{path.stat().st_size / 1e6:.0f}",
                "Refused after": f"{time.process_time() - start:.2f} s",
            }


def main(names: list[str]) -> None:
    parts: dict[str, Callable[[], Iterator[Row]]] = {"rivals": rivals, "growth": growth, "refusals": refusals}
    print("\n\n".join(table(list(parts[name]())) for name in names or parts))


if __name__ == "__main__":
    main(sys.argv[1:])
