"""Regression problems as plain arrays, and the objective by which both sides are judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse, special

from ..bench import Bench

Loss = Literal["squared", "logistic", "poisson"]
# An array, or a SciPy matrix.
Matrix: TypeAlias = Any

DESCRIPTION = (
    "The dense generated columns are standard normal, each plus 0.8 of its left neighbour. The "
    "sparse rows have 30 draws from columns whose frequency falls as 1/rank, and unit length. "
    "Labels are drawn from the model."
)


@dataclass(frozen=True)
class Problem:
    """The mean loss plus λ·(α·|β|₁ + (1 − α)/2·|β|²), on features that are not scaled."""

    folder: Path
    features: int
    loss: Loss
    reg_param: float
    elastic_net: float
    intercept: bool

    def load(self) -> tuple[Matrix, Matrix]:
        values, y = np.fromfile(self.folder / "values"), np.fromfile(self.folder / "labels")
        if not (self.folder / "starts").exists():
            return values.reshape(len(y), self.features), y
        pattern = (np.fromfile(self.folder / name, np.int32) for name in ("indices", "starts"))
        return sparse.csr_matrix((values, *pattern), (len(y), self.features)), y

    def objective(self, x: Matrix, y: Matrix, solution: Matrix) -> float:
        """`solution` has the coefficients, class by class, and then the intercepts."""
        outputs = len(solution) // (self.features + 1)
        beta = solution[:-outputs]
        margins = x @ beta.reshape(outputs, -1).T + solution[-outputs:]
        margin = margins[:, 0]
        if self.loss == "squared":
            losses = (margin - y) ** 2 / 2
        elif self.loss == "poisson":
            losses = special.kl_div(y, np.exp(margin))
        elif outputs == 1:
            losses = np.logaddexp(0, margin) - y * margin
        else:
            losses = special.logsumexp(margins, axis=1) - margins[np.arange(len(y)), y.astype(int)]
        penalty = self.elastic_net * np.abs(beta).sum() + (1 - self.elastic_net) * beta @ beta / 2
        return float(losses.mean() + self.reg_param * penalty)


@dataclass(frozen=True)
class Arrays:
    folder: Path
    rows: int
    features: int


def saved(
    name: str, generate: Callable[[Bench], tuple[Matrix, Matrix]]
) -> Callable[[Bench], Arrays]:
    @cache
    def make(bench: Bench) -> Arrays:
        (x, y), folder = generate(bench), bench.scratch(f"regression-{name}")
        folder.mkdir(exist_ok=True)
        y.astype(np.float64).tofile(folder / "labels")
        if sparse.issparse(x):
            x.indptr.astype(np.int32).tofile(folder / "starts")
            x.indices.astype(np.int32).tofile(folder / "indices")
        np.ascontiguousarray(x.data if sparse.issparse(x) else x, np.float64).tofile(
            folder / "values"
        )
        return Arrays(folder, *x.shape)

    return make


def draw_labels(random: np.random.Generator, margins: Matrix, loss: Loss) -> Matrix:
    if loss == "squared":
        return margins + random.standard_normal(len(margins))
    if loss == "poisson":
        return random.poisson(np.exp(0.3 * margins))
    return random.random(len(margins)) < special.expit(margins)


def dense(rows: int, features: int, loss: Loss) -> Callable[[Bench], Arrays]:
    def generate(bench: Bench) -> tuple[Matrix, Matrix]:
        random = np.random.default_rng(0)
        x = random.standard_normal((bench.scaled(rows), features))
        x[:, 1:] += 0.8 * x[:, :-1]
        beta = random.standard_normal(features) * 2 / np.sqrt(features)
        return x, draw_labels(random, x @ beta + 0.5, loss)

    return saved(f"{loss}-{rows}x{features}", generate)


def text_like(size: int) -> Callable[[Bench], Arrays]:
    def generate(bench: Bench) -> tuple[Matrix, Matrix]:
        random, count, draws = np.random.default_rng(0), bench.scaled(size), 30
        ranks = (count ** random.random(count * draws)).astype(np.int64) - 1
        entries = (np.repeat(np.arange(count), draws), random.permutation(count)[ranks])
        x = sparse.csr_matrix((np.log(2.0 + ranks), entries), (count, count))
        x.data /= np.repeat(np.sqrt(x.power(2) @ np.ones(count)), np.diff(x.indptr))
        return x, draw_labels(random, x @ (3 * random.standard_normal(count)), "logistic")

    return saved(f"sparse-{size}", generate)


def read_letter(bench: Bench) -> tuple[Matrix, Matrix]:
    fields = np.loadtxt(bench.real_data / "letter.csv", str, delimiter=",", skiprows=1)
    return fields[:, 1:].astype(np.float64), np.unique(fields[:, 0], return_inverse=True)[1]


def read_a9a(bench: Bench) -> tuple[Matrix, Matrix]:
    from sklearn.datasets import load_svmlight_file

    x, y = load_svmlight_file(bench.real_data / "a9a.train.libsvm")
    return x, y > 0


LETTER, A9A = saved("letter", read_letter), saved("a9a", read_a9a)
