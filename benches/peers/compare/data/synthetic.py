"""Generated data, the same on every run."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from ..bench import Bench
from ..scores import Task
from .split import Array, Dataset, Split, with_arrays

LABEL = "y"
FEATURES = 32

DESCRIPTION = (
    "The generated tables have standard normal columns, except x16 to x31, which are "
    "exp(0.7·normal). Their score is sin 2x0 + x1·x2 + |x3| − 0.8 + 0.7·x4 + [x5 > 0]·ln x16 + "
    "0.3·(x6 + … + x11) + 0.5·normal, and their class is score > 0."
)


def generate(rows: int, features: int, task: Task) -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    x = random.standard_normal((features, rows))
    x[16:32] = np.exp(0.7 * x[16:32])
    score = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) - 0.8 + 0.7 * x[4]
    score += (x[5] > 0) * np.log(x[16]) + 0.3 * x[6:12].sum(axis=0)
    score += 0.5 * random.standard_normal(rows)
    return x.T, (score > 0).astype(np.float64) if task == "classify" else score


def frame(x: Array, y: Array) -> pl.DataFrame:
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(x.T)} | {LABEL: y})


def dataset(rows: int, test_rows: int, features: int, task: Task) -> Dataset:
    @cache
    def make(bench: Bench) -> Split:
        train_rows = bench.scaled(rows)
        x, y = generate(train_rows + bench.scaled(test_rows), features, task)
        stem = f"{task}-{rows}x{features}"
        train, test = (bench.scratch(f"{stem}.{part}.parquet") for part in ("train", "test"))
        table = frame(x, y)
        table[:train_rows].write_parquet(train)
        table[train_rows:].write_parquet(test)
        return with_arrays(train, test, LABEL, task, x, y, np.arange(len(y)) >= train_rows)

    return Dataset(make)


def numeric_csv(bench: Bench, rows: int) -> Path:
    """The two-class table, at about 300 bytes a row."""
    path = bench.scratch(f"numeric-{rows}.csv")
    table = frame(*generate(bench.scaled(rows), FEATURES, "classify"))
    table.cast({LABEL: pl.Int8}).write_csv(path, float_precision=6)
    return path


def zipf_text(bench: Bench, lines: int, vocabulary: int) -> Path:
    """Ten words a line, at about 70 bytes a line. The word of rank r has a frequency of 1/r."""
    random, count = np.random.default_rng(0), bench.scaled(lines)
    letters = random.integers(ord("a"), ord("z") + 1, (vocabulary, 4), dtype=np.uint8)
    lengths = random.integers(0, 5, vocabulary)
    # The rank's digits, as capitals, keep the words distinct.
    capitals = str.maketrans("0123456789", "ABCDEFGHIJ")
    words = pl.Series(
        letters[rank, :length].tobytes().decode() + f"{rank:04}".translate(capitals)
        for rank, length in enumerate(lengths)
    )
    shares = 1 / np.arange(1, vocabulary + 1)
    ranks = random.choice(vocabulary, (10, count), p=shares / shares.sum())
    columns = pl.DataFrame({str(place): words.gather(drawn) for place, drawn in enumerate(ranks)})
    path = bench.scratch(f"zipf-{lines}.txt")
    columns.write_csv(path, separator=" ", include_header=False)
    return path


def sparse_libsvm(bench: Bench, rows: int) -> Path:
    """Twenty entries a row, among about 10,000 columns, at about 280 bytes a row."""
    random, shape = np.random.default_rng(0), (bench.scaled(rows), 20)
    entries = np.stack([random.integers(1, 500, shape).cumsum(axis=1), random.random(shape)], -1)
    lines = np.column_stack(
        [random.integers(0, 2, len(entries)), entries.reshape(len(entries), -1)]
    )
    path = bench.scratch(f"sparse-{rows}.libsvm")
    np.savetxt(path, lines, fmt="%d" + " %d:%.6f" * shape[1])
    return path
