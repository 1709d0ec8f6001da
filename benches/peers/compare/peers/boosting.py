"""Each peer's gradient boosting, at firesteel's settings or at its own defaults."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..bench import Measured
from ..data.split import Array
from .forests import Matrix, Predict, decide, load, score
from .timing import best_of

ROUNDS = 100
LEARNING_RATE = 0.1
MIN_HESSIAN = 1e-3

# Takes the features, the labels, the number of classes (0 to regress) and the job.
Fit = Callable[[Matrix, Array, int, dict[str, Any]], Predict]


def xgboost() -> Fit:
    import xgboost as xgb

    def fit(x: Matrix, y: Array, classes: int, job: dict[str, Any]) -> Predict:
        settings, objectives = job["settings"], {0: "reg:squarederror", 2: "binary:logistic"}
        parameters = {
            "objective": objectives.get(classes, "multi:softprob"),
            "num_class": classes if classes > 2 else 0,
            "learning_rate": LEARNING_RATE,
            "max_depth": settings["max_depth"] or 0,
            "max_leaves": settings["max_leaves"] or 0,
            "grow_policy": "lossguide" if settings["max_leaves"] else "depthwise",
            "min_child_weight": MIN_HESSIAN if classes else settings["min_leaf"],
            "reg_lambda": settings["l2"],
            "tree_method": "hist",
            "max_bin": settings["max_bins"],
            "nthread": job["threads"],
        }
        data = xgb.QuantileDMatrix(x, y, max_bin=settings["max_bins"], nthread=job["threads"])
        predict: Predict = xgb.train(parameters, data, ROUNDS).inplace_predict
        return predict

    return fit


def lightgbm() -> Fit:
    import lightgbm as lgb

    def fit(x: Matrix, y: Array, classes: int, job: dict[str, Any]) -> Predict:
        parameters = {
            "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
            "num_class": classes if classes > 2 else 1,
            "num_threads": job["threads"],
            "verbosity": -1,
        }
        if settings := job["settings"]:
            parameters |= {
                "learning_rate": LEARNING_RATE,
                "max_depth": settings["max_depth"] or -1,
                "num_leaves": settings["max_leaves"] or 2 ** settings["max_depth"],
                "min_data_in_leaf": settings["min_leaf"],
                "min_sum_hessian_in_leaf": MIN_HESSIAN,
                "lambda_l2": settings["l2"],
                "max_bin": settings["max_bins"],
            }
        # Without `keep_training_booster`, the model would take a round trip through text.
        model = lgb.train(parameters, lgb.Dataset(x, y), ROUNDS, keep_training_booster=True)
        return lambda rows: np.asarray(model.predict(rows))

    return fit


PEERS = {"XGBoost": xgboost, "LightGBM": lightgbm}


def run(peer: str, job: dict[str, Any]) -> Measured:
    x, y, test_x, test_y = load(peer, job)
    fit, classes = PEERS[peer](), int(y.max()) + 1 if job["task"] == "classify" else 0
    seconds, predict = best_of(job["repeats"], lambda: fit(x, y, classes, job))
    predicted = decide(job["task"], predict(test_x))
    return {"fit_seconds": seconds, "score": score(job["task"], predicted, test_y)}
