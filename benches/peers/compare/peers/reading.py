"""Each peer's way to read a file."""

from typing import Any

from ..bench import Measured
from .timing import best_of


def polars(path: str, threads: int, repeats: int) -> Measured:
    import polars as pl

    if pl.thread_pool_size() != threads:
        raise RuntimeError(f"Polars has {pl.thread_pool_size()} threads, not {threads}")
    seconds, frame = best_of(repeats, lambda: pl.read_csv(path, null_values="NA"))
    return {"read_seconds": seconds, "rows": frame.height}


def xgboost(path: str, threads: int, repeats: int) -> Measured:
    import xgboost as xgb

    xgb.set_config(verbosity=0)
    seconds, matrix = best_of(
        repeats, lambda: xgb.DMatrix(f"{path}?format=libsvm", nthread=threads)
    )
    return {"read_seconds": seconds, "rows": matrix.num_row()}


def run(peer: str, job: dict[str, Any]) -> Measured:
    return {"Polars": polars, "XGBoost": xgboost}[peer](job["path"], job["threads"], job["repeats"])
