"""Matrix products, statistics and decompositions, against NumPy, SciPy and oneDAL."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..bench import Bench, Job, JobError
from ..data.split import Array
from ..report import Table, duration, ratio

Source = Callable[[Bench], Job]

METHOD = (
    "The matrix is in memory, and so is the result, whose norm must agree across the sides to "
    "1e-9. Dense columns are standard normal, each plus 0.8 of its left neighbour. The sparse "
    "matrix is 200,000 square, with 2M standard normal entries in random places, so its singular "
    "values are crowded; fidap007 is a finite-element matrix of side 1,633. PCA and SVD find 10 "
    "components, and SVD forms U and V. `qr` forms Q, and `r` does not. `block` rows go from a "
    "local matrix through `BlockMatrix` and back, `local` rows use `Matrix`, and the rest use "
    "`RowMatrix`. SciPy's sparse products use one thread, and leave their indices unsorted. Our "
    "SVD spends about a quarter of its steps on checking for repeated values, which SciPy's "
    "solvers do not."
)
SMALL_METHOD = (
    "The same operations on a 100 × 10 matrix, where the cost of a call is all that counts. The "
    "time includes making the `RowMatrix`."
)


def save(bench: Bench, name: str, values: Array, shape: tuple[int, int], *, sparse: bool) -> Job:
    path = bench.scratch(f"matrix-{name}.f64")
    values.tofile(path)
    return {"path": path, "shape": shape, "sparse": sparse}


def dense(rows: int, cols: int) -> Source:
    @cache
    def make(bench: Bench) -> Job:
        height = min(rows, bench.scaled(rows))
        shape = (height, height if rows == cols else cols)
        x = np.random.default_rng(0).standard_normal(shape)
        x[:, 1:] += 0.8 * x[:, :-1]
        return save(bench, f"{rows}x{cols}", x, shape, sparse=False)

    return make


@cache
def sparse(bench: Bench) -> Job:
    random, side = np.random.default_rng(0), bench.scaled(200_000)
    places = random.integers(0, side, (10 * side, 2))
    entries = np.column_stack([places, random.standard_normal(len(places))])
    return save(bench, "sparse", entries, (side, side), sparse=True)


@cache
def fidap(bench: Bench) -> Job:
    from scipy.io import mmread

    a = mmread(bench.real_data / "fidap007.mtx")
    return save(bench, "fidap007", np.column_stack([a.row, a.col, a.data]), a.shape, sparse=True)


TALL, WIDE, SQUARE = dense(1_000_000, 100), dense(20_000, 1_000), dense(3072, 3072)
SOLVERS = ("SciPy ARPACK", "SciPy PROPACK")

# The matrix, the operation, the repeats and the peers.
ROWS: dict[str, tuple[Source, str, int, tuple[str, ...]]] = {
    "gramian-1Mx100": (TALL, "gramian", 7, ("NumPy",)),
    "covariance-1Mx100": (TALL, "covariance", 7, ("oneDAL", "NumPy")),
    "pca-1Mx100": (TALL, "pca", 7, ("oneDAL", "scikit-learn")),
    "r-1Mx100": (TALL, "r_factor", 3, ("NumPy",)),
    "qr-1Mx100": (TALL, "qr", 2, ("NumPy",)),
    "gramian-20kx1000": (WIDE, "gramian", 5, ("NumPy",)),
    "pca-20kx1000": (WIDE, "pca", 3, ("oneDAL", "scikit-learn")),
    "r-20kx1000": (WIDE, "r_factor", 3, ("NumPy",)),
    "block-dense-squared-3072": (SQUARE, "square", 7, ("NumPy",)),
    "local-dense-squared-3072": (SQUARE, "local_square", 7, ("NumPy",)),
    "block-sparse-squared": (sparse, "square", 7, ("SciPy",)),
    "local-sparse-squared": (sparse, "local_square", 7, ("SciPy",)),
    "local-sparse-times-32-columns": (sparse, "times_dense", 9, ("SciPy",)),
    "sparse-times-vector": (sparse, "times_vector", 200, ("SciPy",)),
    "local-sparse-times-vector": (sparse, "local_times_vector", 200, ("SciPy",)),
    "sparse-svd": (sparse, "svd", 2, SOLVERS),
    "sparse-svd-fidap007": (fidap, "svd", 9, SOLVERS),
}
SMALL = dense(100, 10)
SMALL_OPERATIONS = ("gramian", "covariance", "pca", "svd", "r_factor", "qr", "times_vector")


def race(bench: Bench, row: str, job: Job, peers: tuple[str, ...]) -> tuple[float, float, str]:
    """Our time, and the fastest peer's time and name."""
    ours, times = bench.ours(job), {}
    for peer in peers:
        theirs = bench.peer(peer, job)
        if not math.isclose(ours["length"], theirs["length"], rel_tol=1e-9):
            raise JobError(f"{row}: the norm is {ours['length']}, but {theirs['length']} in {peer}")
        times[peer] = theirs["seconds"]
    fastest = min(times, key=times.__getitem__)
    return ours["seconds"], times[fastest], fastest


def job_of(matrix: Job, operation: str, repeats: int) -> Job:
    work = {**matrix, "operation": operation, "k": 32 if operation == "times_dense" else 10}
    return {"job": "matrix", "work": work, "repeats": repeats}


def run(bench: Bench) -> list[Table]:
    large = Table("Matrices", METHOD, ["row", "firesteel", "fastest peer", "its time", "ratio"])
    for name, (source, operation, repeats, peers) in ROWS.items():
        row = f"matrix/{name}"
        if bench.wants(row, ["fidap007.mtx"] if source is fidap else []):
            ours, theirs, peer = race(bench, row, job_of(source(bench), operation, repeats), peers)
            large.rows.append([row, duration(ours), peer, duration(theirs), ratio(theirs, ours)])
    small = Table("Small matrices", SMALL_METHOD, ["row", "firesteel", "NumPy", "ratio"])
    for operation in SMALL_OPERATIONS:
        row = f"small-matrix/{operation.replace('_', '-')}"
        if bench.wants(row):
            ours, theirs, _ = race(bench, row, job_of(SMALL(bench), operation, 2000), ("NumPy",))
            small.rows.append([row, duration(ours), duration(theirs), ratio(theirs, ours)])
    return [large, small]
