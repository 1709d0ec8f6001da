"""Fitting regressions, against each solver of oneDAL and scikit-learn that suits them."""

import contextlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..bench import Bench, CutOffError, Measured
from ..data import problems
from ..data.problems import Arrays, Loss, Problem
from ..report import Table, duration, ratio

# How far a peer's objective may be above firesteel's, as a share of it.
GAP = 1e-8
# The first peer always finishes. A fit of another may take this many times as long, or so long.
PATIENCE = 1.2
LEAST_LIMIT = 3
PATH = 100

METHOD = (
    "The data is in memory as f64. firesteel has its default solver and tolerance, and without a "
    "penalty its time includes the standard errors. NumPy computes one objective from each side's "
    "coefficients. Each peer gets the loosest tolerance, by powers of ten, with which it comes "
    f"within {GAP:g} of firesteel's objective, and the ratio is against the fastest that does. The "
    "gap is that peer's objective less firesteel's, as a share of it. Rows that end in -table give "
    f"firesteel the same values by column, as the command has them. {problems.DESCRIPTION} The "
    "penalty for letter and the sparse rows is scikit-learn's default, C = 1. The sparse rows have "
    "no intercept, since liblinear would penalize it. On the sparse row, liblinear's dual solver "
    "overshoots even at its loosest tolerance: stopped by hand after 9 of its 15 iterations, it is "
    "close enough in two thirds of the time."
)


@dataclass(frozen=True)
class Workload:
    arrays: Callable[[Bench], Arrays]
    loss: Loss
    peers: tuple[str, ...]
    layouts: tuple[str, ...] = ("rows",)
    lasso: float = 0
    has_ridge: bool = False
    needs: tuple[str, ...] = ()

    def problem(self, arrays: Arrays) -> Problem:
        reg_param = 1 / arrays.rows if self.has_ridge else self.lasso
        intercept = "sparse" not in self.layouts
        share = float(self.lasso > 0)
        return Problem(arrays.folder, arrays.features, self.loss, reg_param, share, intercept)


def scikit_learn(*solvers: str) -> tuple[str, ...]:
    return tuple(f"scikit-learn {solver}" for solver in solvers)


BOTH = ("rows", "table")
NUMBERS = problems.dense(1_000_000, 100, "squared")
LOGISTIC = (
    *scikit_learn("newton-cholesky", "newton-cg", "lbfgs"),
    "oneDAL newton-cg",
    "oneDAL lbfgs",
)
SPARSE = scikit_learn("liblinear dual", "liblinear", "newton-cg", "lbfgs")
SQUARES = Workload(NUMBERS, "squared", ("oneDAL", *scikit_learn("Cholesky")), BOTH)
CLASSES = Workload(problems.dense(1_000_000, 100, "logistic"), "logistic", LOGISTIC, BOTH)
COUNTS = Workload(
    problems.dense(1_000_000, 100, "poisson"), "poisson", scikit_learn("newton-cholesky", "lbfgs")
)
WORKLOADS = {
    "least-squares": SQUARES,
    "least-squares-small": replace(
        SQUARES, arrays=problems.dense(10_000, 20, "squared"), layouts=("rows",)
    ),
    "lasso": Workload(NUMBERS, "squared", scikit_learn("Gramian", "descent"), lasso=0.01),
    "logistic": CLASSES,
    "logistic-small": replace(
        CLASSES, arrays=problems.dense(10_000, 20, "logistic"), layouts=("rows",)
    ),
    "logistic-wide": replace(
        CLASSES, arrays=problems.dense(50_000, 1_000, "logistic"), layouts=("rows",), has_ridge=True
    ),
    "letter": Workload(
        problems.LETTER, "logistic", LOGISTIC, has_ridge=True, needs=("letter.csv",)
    ),
    "a9a": Workload(
        problems.A9A,
        "logistic",
        (*SPARSE, *scikit_learn("newton-cholesky")),
        ("sparse",),
        has_ridge=True,
        needs=("a9a.train.libsvm",),
    ),
    "sparse": Workload(
        problems.text_like(1_000_000), "logistic", SPARSE, ("sparse",), has_ridge=True
    ),
    "poisson": COUNTS,
}


def run(bench: Bench) -> list[Table]:
    header = ["row", "data", "firesteel", "fastest peer", "ratio", "against", "gap"]
    fits = Table("Fitting a regression", METHOD, header)
    solvers = Table(
        "Each peer on those regressions",
        f"A peer is cut off once a fit outlasts both {LEAST_LIMIT} s and {PATIENCE}× the time "
        "of the row's first. † marks one that never came near enough.",
        ["row", "peer", "time", "tolerance", "gap"],
    )
    paths = Table(
        "A regularization path",
        f"firesteel's time for {PATH} penalties, beside that for one.",
        ["row", "one fit", "the path"],
    )
    for name, workload in WORKLOADS.items():
        row = f"regression/{name}"
        if not bench.wants(row, workload.needs):
            continue
        arrays = workload.arrays(bench)
        problem, solution = workload.problem(arrays), arrays.folder / "solution"
        repeats = 3 if arrays.rows > 1e5 else 5
        job = {"job": "regression", **asdict(problem), "solution": solution, "repeats": repeats}
        ours = {}
        for layout in workload.layouts:
            seconds = bench.ours({**job, "layout": layout})["seconds"]
            ours[layout] = (seconds, problem.objective(*problem.load(), np.fromfile(solution)))
        optimum = max(objective for _, objective in ours.values())
        target = optimum * (1 + GAP)

        results: dict[str, Measured] = {}
        limit = 0.0
        for peer in workload.peers:
            cells = [f"> {limit:.0f} s", "–", "–"]
            with contextlib.suppress(CutOffError):
                result = bench.peer(peer, {**job, "target": target, "limit_seconds": limit})
                limit = limit or max(LEAST_LIMIT, PATIENCE * result["seconds"])
                results[peer] = result
                time = duration(result["seconds"]) + (" †" if result["objective"] > target else "")
                cells = [time, f"{result['tolerance']:.0e}", gap(result, optimum)]
            solvers.rows.append([row, peer, *cells])
        rival = min(
            results, key=lambda p: (results[p]["objective"] > target, results[p]["seconds"])
        )
        best, shape = results[rival], f"{arrays.rows:,} × {arrays.features:,}"
        for layout, (seconds, objective) in ours.items():
            times = [duration(seconds), duration(best["seconds"]), ratio(best["seconds"], seconds)]
            label = row + ("-table" if layout == "table" else "")
            fits.rows.append([label, shape, *times, rival, gap(best, objective)])
        if workload.lasso:
            whole = bench.ours({**job, "layout": "rows", "path": PATH})["seconds"]
            paths.rows.append([row, duration(ours["rows"][0]), duration(whole)])
    return [fits, solvers, paths]


def gap(peer: Measured, optimum: float) -> str:
    return f"{peer['objective'] / optimum - 1:+.0e}"
