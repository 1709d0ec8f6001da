"""Each peer's regression, at the loosest tolerance with which it reaches the optimum."""

import warnings
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..bench import Measured
from ..data.problems import Matrix, Problem
from .timing import best_of

TOLERANCES = [10.0**-digits for digits in range(13)]
MOST_ITERATIONS = 100_000


def estimator(peer: str, problem: Problem, rows: int) -> Callable[[float], Any]:
    """Takes a peer such as "oneDAL lbfgs". Returns a way to make its estimator with a tolerance."""
    library, _, solver = peer.partition(" ")
    models = import_module(
        "sklearnex.linear_model" if library == "oneDAL" else "sklearn.linear_model"
    )
    shared = {"fit_intercept": problem.intercept, "max_iter": MOST_ITERATIONS}
    if problem.loss == "logistic":
        c = 1 / (rows * problem.reg_param) if problem.reg_param else np.inf
        name, _, dual = solver.partition(" ")
        options = {"C": c, "solver": name, "dual": bool(dual), **shared}
        return lambda tol: models.LogisticRegression(tol=tol, **options)
    if problem.loss == "poisson":
        return lambda tol: models.PoissonRegressor(alpha=0, solver=solver, tol=tol, **shared)
    if problem.reg_param:
        options = {"alpha": problem.reg_param, "precompute": solver == "Gramian", **shared}
        return lambda tol: models.Lasso(tol=tol, **options)
    if solver == "Cholesky":
        return lambda _: models.Ridge(alpha=0, solver="cholesky")
    return lambda _: models.LinearRegression()


def solve(make: Callable[[float], Any], tolerance: float, x: Matrix, y: Matrix) -> Matrix:
    model = make(tolerance).fit(x, y)
    outputs = len(np.atleast_2d(model.coef_))
    return np.concatenate([model.coef_.ravel(), np.broadcast_to(model.intercept_, outputs)])


def run(peer: str, job: dict[str, Any]) -> Measured:
    job = job | {"folder": Path(job["folder"])}
    given = {field.name: job[field.name] for field in fields(Problem)}
    problem = Problem(**given)
    x, y = problem.load()
    make = estimator(peer, problem, len(y))
    warnings.simplefilter("ignore")
    for tolerance in TOLERANCES:
        fit = partial(solve, make, tolerance, x, y)
        seconds, solution = best_of(1, fit, job["limit_seconds"])
        objective = problem.objective(x, y, solution)
        if objective <= job["target"]:
            seconds = min(seconds, best_of(job["repeats"], fit)[0]) if seconds < 3 else seconds
            break
    return {"seconds": seconds, "objective": objective, "tolerance": tolerance}
