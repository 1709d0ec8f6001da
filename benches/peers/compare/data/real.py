"""Public data sets, read from the folder that `--data` names."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_files

from ..bench import Bench
from ..scores import Task
from .split import Array, Dataset, Split, with_arrays

MISSING = ["", "NA", "?"]
FLIGHTS_FILE = "flights.csv.gz"
FLIGHTS_FEATURES = [
    "month",
    "day",
    "sched_dep_time",
    "sched_arr_time",
    "dep_delay",
    "carrier",
    "origin",
    "dest",
    "distance",
]

DESCRIPTION = (
    "Every fifth labelled row of a real table is a test row; a9a has its own test file. flights "
    f"predicts arr_delay from {', '.join(FLIGHTS_FEATURES)}. firesteel gets the fields as they "
    "are. The peers get strings as codes and missing numbers as medians, prepared outside their "
    "time."
)


def table(file: str, label: str, task: Task, features: list[str] | None = None) -> Dataset:
    @cache
    def make(bench: Bench) -> Split:
        raw = pl.read_csv(bench.real_data / file, infer_schema=False).rename(str.strip)
        raw = raw.select(pl.col(features) if features else pl.exclude(label), label)
        raw = raw.filter(~pl.col(label).is_in(MISSING))
        raw = raw.head(bench.scaled(raw.height))
        is_test = np.arange(raw.height) % 5 == 4
        stem = file.partition(".")[0]
        train, test = (bench.scratch(f"{stem}.{part}.csv") for part in ("train", "test"))
        raw.filter(~is_test).write_csv(train)
        raw.filter(is_test).write_csv(test)
        numbers = np.column_stack([as_numbers(column) for column in raw.iter_columns()])
        numbers = np.where(np.isnan(numbers), np.nanmedian(numbers[~is_test], axis=0), numbers)
        return with_arrays(train, test, label, task, numbers[:, :-1], numbers[:, -1], is_test)

    return Dataset(make, (file,))


def as_numbers(column: pl.Series) -> Array:
    """Numbers with NaN where one is missing, or else codes, with one for the missing marker."""
    text = column.fill_null("").str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    if (numbers.is_null() & ~text.is_in(MISSING)).any():
        numbers = text.rank("dense").cast(pl.Float64)
    return numbers.to_numpy()


def libsvm(train_file: str, test_file: str) -> Dataset:
    @cache
    def make(bench: Bench) -> Split:
        train, test = copy(bench, train_file), copy(bench, test_file)
        train_x, train_y, test_x, test_y = load_svmlight_files([train, test])
        x, y = np.vstack([train_x.toarray(), test_x.toarray()]), np.concatenate([train_y, test_y])
        return with_arrays(
            train, test, "label", "classify", x, y, np.arange(len(y)) >= len(train_y)
        )

    return Dataset(make, (train_file, test_file))


def copy(bench: Bench, file: str) -> Path:
    """The file, unpacked and cut to the scale of the run."""
    contents = (bench.real_data / file).read_bytes()
    lines = (gzip.decompress(contents) if file.endswith(".gz") else contents).splitlines(True)
    path = bench.scratch(file.removesuffix(".gz"))
    path.write_bytes(b"".join(lines[: bench.scaled(len(lines))]))
    return path


DATASETS = {
    "adult": table("adult.csv", "Salary", "classify"),
    "letter": table("letter.csv", "Letter", "classify"),
    "california_housing": table("california_housing.csv", "median_house_value", "regress"),
    "flights": table(FLIGHTS_FILE, "arr_delay", "regress", FLIGHTS_FEATURES),
    "a9a": libsvm("a9a.train.libsvm", "a9a.test.libsvm"),
}
