"""Matrix operations in NumPy, SciPy and oneDAL, on the data of `matrices.rs`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..bench import Measured
from .timing import best_of

# Takes the matrix and k, and gives the work to be timed.
Operation = Callable[[Any, int], Callable[[], Any]]


def load(work: dict[str, Any]) -> Any:  # noqa: ANN401
    values = np.fromfile(work["path"])
    if not work["sparse"]:
        return values.reshape(work["shape"])
    from scipy.sparse import csr_array

    rows, cols, data = values.reshape(-1, 3).T
    return csr_array((data, (rows.astype(np.int32), cols.astype(np.int32))), work["shape"])


def times(right: Callable[[int, int], Any]) -> Operation:
    def prepare(a: Any, k: int) -> Callable[[], Any]:  # noqa: ANN401
        b = right(a.shape[1], k).astype(np.float64)
        return lambda: a @ b

    return prepare


def svds(solver: str) -> Operation:
    from scipy.sparse.linalg import svds

    most = {"maxiter": 2000} if solver == "propack" else {}
    return lambda a, k: lambda: svds(a, k, solver=solver, rng=0, **most)[1]


def onedal(operation: str) -> Operation:
    from sklearnex import set_config
    from sklearnex.decomposition import PCA
    from sklearnex.preview.covariance import EmpiricalCovariance

    set_config(assume_finite=True)

    def fitted(model: Any, a: Any) -> Any:  # noqa: ANN401
        if not hasattr(model.fit(a), "_onedal_estimator"):
            raise RuntimeError("oneDAL handed the fit over to scikit-learn")
        return model

    if operation == "pca":
        return lambda a, k: lambda: fitted(PCA(k), a).explained_variance_
    return lambda a, _: (
        lambda: (
            fitted(EmpiricalCovariance(store_precision=False), a).covariance_
            * len(a)
            / (len(a) - 1)
        )
    )


def scikit_learn_pca() -> Operation:
    from sklearn.decomposition import PCA

    return lambda a, k: lambda: PCA(k).fit(a).explained_variance_


PLAIN: dict[str, Operation] = {
    "gramian": lambda a, _: lambda: a.T @ a,
    "covariance": lambda a, _: lambda: np.cov(a, rowvar=False),
    "pca": lambda a, k: lambda: np.linalg.eigh(np.cov(a, rowvar=False))[0][-k:],
    "svd": lambda a, k: lambda: np.linalg.svd(a, full_matrices=False)[1][:k],
    "r_factor": lambda a, _: lambda: np.linalg.qr(a, mode="r"),
    "qr": lambda a, _: lambda: np.linalg.qr(a)[0],
    "times_vector": times(lambda size, _: np.arange(size) % 7),
    "square": lambda a, _: lambda: a @ a,
    "times_dense": times(lambda size, k: np.add.outer(np.arange(size), np.arange(k)) % 7),
}


def choose(peer: str, operation: str) -> Operation:
    if peer == "oneDAL":
        return onedal(operation)
    if peer == "scikit-learn":
        return scikit_learn_pca()
    if peer in ("SciPy ARPACK", "SciPy PROPACK"):
        return svds(peer.split()[1].lower())
    return PLAIN[operation]


def run(peer: str, job: dict[str, Any]) -> Measured:
    work = job["work"]
    operation = choose(peer, work["operation"].removeprefix("local_"))
    seconds, result = best_of(job["repeats"], operation(load(work), work["k"]))
    values = result if isinstance(result, np.ndarray) else result.data
    return {"seconds": seconds, "length": float(np.linalg.norm(values))}
