"""Each peer's random forest, at settings as near to firesteel's as it allows."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from ..bench import Measured
from ..data.split import Array
from ..scores import Task
from .timing import best_of

BINS = 256
# The share of the rows that a bootstrap sample holds, for the peers that cannot draw one.
IN_BAG = 0.632
# Left to themselves, XGBoost and LightGBM cache many gigabytes of histograms for deep trees.
HISTOGRAM_CACHE_BYTES = 1 << 30
LIGHTGBM_MOST_LEAVES = 1 << 17

# An array, or a SciPy matrix.
Matrix: TypeAlias = Any
Predict = Callable[[Matrix], Array]
# Takes the features, the labels and a seed.
Fit = Callable[[Matrix, Array, int], Predict]


@dataclass(frozen=True)
class Settings:
    task: Task
    trees: int
    max_depth: int | None
    max_features: int
    min_leaf: int
    threads: int

    def feature_share(self, x: Matrix) -> float:
        """A share that gives `max_features` whether it is rounded down or to the nearest."""
        return min(1.0, float(self.max_features + 0.25) / int(x.shape[1]))

    def outputs(self, y: Array) -> int:
        """Two classes are fitted as the numbers 0 and 1, whose variance is the Gini impurity."""
        return int(y.max()) + 1 if self.task == "classify" and y.max() > 1 else 1


def decide(task: Task, output: Array) -> Array:
    if task == "regress":
        return output
    return np.asarray(output > 0.5 if output.ndim == 1 else output.argmax(axis=1))


def score(task: Task, predicted: Array, actual: Array) -> float:
    errors = predicted - actual
    return float(np.mean(errors == 0) if task == "classify" else np.sqrt(np.mean(errors**2)))


def load(peer: str, job: dict[str, Any]) -> tuple[Matrix, Array, Matrix, Array]:
    """The features and labels to train on, and those to test on."""
    x, y, test_x, test_y = map(np.load(job["arrays"]).get, ("x", "y", "test_x", "test_y"))
    if job["train"].endswith(".libsvm") and peer in ("XGBoost", "LightGBM"):
        from scipy.sparse import csr_matrix

        x, test_x = csr_matrix(x), csr_matrix(test_x)
    return x, y, test_x, test_y


def scikit_learn(settings: Settings) -> Fit:
    """The default forest, whatever the settings."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if settings.task == "classify" else RandomForestRegressor
    return lambda x, y, seed: forest(n_jobs=settings.threads, random_state=seed).fit(x, y).predict


def onedal(settings: Settings) -> Fit:
    from sklearnex import set_config
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    set_config(assume_finite=True)
    forest = RandomForestClassifier if settings.task == "classify" else RandomForestRegressor

    def fit(x: Matrix, y: Array, seed: int) -> Predict:
        model = forest(
            n_estimators=settings.trees,
            max_depth=settings.max_depth,
            max_features=settings.max_features,
            min_samples_leaf=settings.min_leaf,
            max_bins=BINS,
            n_jobs=settings.threads,
            random_state=seed,
        ).fit(x, y)
        if not hasattr(model, "_onedal_estimator"):
            raise RuntimeError("oneDAL handed the fit over to scikit-learn")
        predict: Predict = model.predict
        return predict

    return fit


def xgboost(settings: Settings) -> Fit:
    import xgboost as xgb

    def fit(x: Matrix, y: Array, seed: int) -> Predict:
        outputs = settings.outputs(y)
        parameters = {
            "objective": "reg:squarederror",
            "multi_strategy": "multi_output_tree" if outputs > 1 else "one_output_per_tree",
            "num_parallel_tree": settings.trees,
            "learning_rate": 1,
            "reg_lambda": 0,
            "subsample": IN_BAG,
            "colsample_bynode": settings.feature_share(x),
            "max_depth": settings.max_depth or 0,
            "min_child_weight": settings.min_leaf,
            "tree_method": "hist",
            "max_bin": BINS,
            "max_cached_hist_node": HISTOGRAM_CACHE_BYTES // (16 * BINS * x.shape[1]),
            "nthread": settings.threads,
            "seed": seed,
        }
        targets = np.eye(outputs)[y.astype(int)] if outputs > 1 else y
        data = xgb.QuantileDMatrix(x, targets, max_bin=BINS, nthread=settings.threads)
        model = xgb.train(parameters, data, num_boost_round=1)
        return lambda rows: decide(settings.task, model.inplace_predict(rows))

    return fit


def lightgbm(settings: Settings) -> Fit:
    import lightgbm as lgb

    def fit(x: Matrix, y: Array, seed: int) -> Predict:
        outputs = settings.outputs(y)
        # It sets memory aside for every leaf, so ask for no more than a tree can have.
        leaves = min(int(IN_BAG * len(y)) // settings.min_leaf, LIGHTGBM_MOST_LEAVES)
        parameters = {
            "boosting": "rf",
            "objective": "multiclass" if outputs > 1 else "regression",
            "num_class": outputs,
            "bagging_fraction": IN_BAG,
            "bagging_freq": 1,
            "feature_fraction_bynode": settings.feature_share(x),
            "max_depth": settings.max_depth or -1,
            "num_leaves": min(leaves, 2**settings.max_depth) if settings.max_depth else leaves,
            "min_data_in_leaf": settings.min_leaf,
            "max_bin": BINS - 1,
            "histogram_pool_size": HISTOGRAM_CACHE_BYTES >> 20,
            "num_threads": settings.threads,
            "seed": seed,
            "verbosity": -1,
        }
        # Without `keep_training_booster`, the model would take a round trip through text.
        data = lgb.Dataset(x, y)
        model = lgb.train(parameters, data, settings.trees, keep_training_booster=True)
        return lambda rows: decide(settings.task, model.predict(rows, num_threads=settings.threads))

    return fit


PEERS = {"scikit-learn": scikit_learn, "oneDAL": onedal, "XGBoost": xgboost, "LightGBM": lightgbm}


def run(peer: str, job: dict[str, Any]) -> Measured:
    settings = Settings(**{field.name: job[field.name] for field in fields(Settings)})
    x, y, test_x, test_y = load(peer, job)
    fit = PEERS[peer](settings)
    scores: list[float] = []

    def record_score(predict: Predict) -> None:
        scores.append(score(settings.task, predict(test_x), test_y))

    seeds, limit = iter(range(job["repeats"])), job.get("limit_seconds", 0)
    fit_seconds, predict = best_of(
        job["repeats"], lambda: fit(x, y, next(seeds)), limit, record_score
    )
    predict_seconds, _ = best_of(job["repeats"], lambda: predict(test_x))
    mean = float(np.mean(scores))
    return {"fit_seconds": fit_seconds, "predict_seconds": predict_seconds, "score": mean}
