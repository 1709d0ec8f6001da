"""Fitting forests and predicting with them, against oneDAL, XGBoost and LightGBM."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

from .. import scores
from ..bench import Bench, CutOffError, Job, Measured
from ..data import real, synthetic
from ..data.split import Dataset, Split
from ..report import Table, duration, megabytes, ratio

OURS = "firesteel"
PEERS = ("oneDAL", "XGBoost", "LightGBM")

# The first peer always finishes. The others may take this many times as long, or this many seconds.
PATIENCE = 1.2
LEAST_LIMIT = 5

FIT_METHOD = (
    "The data is in memory as f64. A time includes binning and conversion, and firesteel's "
    "includes the out-of-bag score. The ratio is against the fastest peer that scores better than "
    f"firesteel or within {scores.MARGIN}; † marks the others, and the fastest of them stands in "
    "if none does. The peers use 256 bins. XGBoost and LightGBM have no bootstrap, so they sample "
    "63.2% of the rows, and each may cache 1 GiB of histograms. LightGBM grows at most 131,072 "
    "leaves, and a tree per class when there are more than two. A peer whose fits are slow repeats "
    f"them less often. One that outlasts both {LEAST_LIMIT} s and {PATIENCE}× oneDAL's time is cut "
    "off, which shows as >, and as – in the next tables."
)


@dataclass(frozen=True)
class Workload:
    """By default, the settings that firesteel would choose."""

    dataset: Dataset
    trees: int = 100
    max_depth: int | None = None
    max_features: int | None = None
    min_leaf: int | None = None

    def settings(self, split: Split) -> Job:
        if split.task == "classify":
            features, leaf = math.isqrt(split.features), 1
        else:
            features, leaf = 6 * split.features // 10, 2
        return {
            "trees": self.trees,
            "max_depth": self.max_depth,
            "max_features": self.max_features or features,
            "min_leaf": self.min_leaf or leaf,
        }


CLASSES = synthetic.dataset(400_000, 100_000, synthetic.FEATURES, "classify")
NUMBERS = synthetic.dataset(400_000, 100_000, synthetic.FEATURES, "regress")
WORKLOADS = {
    "classify-depth-10": Workload(CLASSES, trees=20, max_depth=10),
    "classify-full": Workload(CLASSES, trees=20),
    "regress-depth-10": Workload(NUMBERS, trees=20, max_depth=10, max_features=10, min_leaf=5),
    "regress-full": Workload(NUMBERS, trees=20, max_features=10, min_leaf=5),
    **{name: Workload(dataset) for name, dataset in real.DATASETS.items()},
    "wide": Workload(synthetic.dataset(5_000, 5_000, 800, "classify")),
}


@dataclass(frozen=True)
class Race:
    """The results of those who finished within the limit."""

    task: scores.Task
    results: dict[str, Measured]
    peers: tuple[str, ...] = PEERS
    limit_seconds: float = 0

    def keeps_up(self, name: str) -> bool:
        return scores.keeps_up(self.task, self.results[name]["score"], self.results[OURS]["score"])

    def mark(self, name: str) -> str:
        return "" if self.keeps_up(name) else " †"

    def cells(self, key: str, show: Callable[[float], str], cut_off: str = "–") -> list[str]:
        return [
            show(self.results[name][key]) + self.mark(name) if name in self.results else cut_off
            for name in (OURS, *self.peers)
        ]

    def times(self, key: str, cut_off: str = "–") -> list[str]:
        finished = [name for name in self.peers if name in self.results]
        rival = min(finished, key=lambda name: (not self.keeps_up(name), self.results[name][key]))
        lead = ratio(self.results[rival][key], self.results[OURS][key])
        return [*self.cells(key, duration, cut_off), lead, rival + self.mark(rival)]

    def quality(self) -> list[str]:
        cells = self.cells("score", lambda score: scores.show(self.task, score))
        return [scores.measure(self.task), *cells]


def race(bench: Bench, split: Split, settings: Job) -> Race:
    job = {"job": "forest", **split.job(), **settings, "repeats": 3 if split.rows > 1e5 else 5}
    results = {OURS: bench.ours(job)}
    job["arrays"] = split.arrays
    first, *others = PEERS
    results[first] = bench.peer(first, job)
    limit = max(LEAST_LIMIT, PATIENCE * results[first]["fit_seconds"])
    for name in others:
        with contextlib.suppress(CutOffError):
            results[name] = bench.peer(name, {**job, "limit_seconds": limit})
    return Race(split.task, results, limit_seconds=limit)


def run(bench: Bench) -> list[Table]:
    sides = [OURS, *PEERS]
    timed = ["row", *sides, "ratio", "against"]
    fit = Table("Fitting a forest", FIT_METHOD, timed)
    predict = Table("Predicting with a forest", "All test rows in one call, from memory.", timed)
    quality = Table(
        "Test scores of those forests",
        "Repeat i uses seed i on every side, and a score is the mean over the repeats that ran. "
        "Lower RMSE is better.",
        ["row", "", *sides],
    )
    memory = Table(
        "Peak memory of those runs",
        "Resident memory of the whole process, with its data and, for a peer, Python.",
        ["row", *sides],
    )
    workloads = Table(
        "Forest workloads",
        f"{synthetic.DESCRIPTION} {real.DESCRIPTION}",
        ["row", "training data", "trees", "depth", "features per node", "least leaf"],
    )
    for name, workload in WORKLOADS.items():
        row = f"forest/{name}"
        if not bench.wants(row, workload.dataset.needs):
            continue
        split = workload.dataset.make(bench)
        settings = workload.settings(split)
        result = race(bench, split, settings)
        fit.rows.append([row, *result.times("fit_seconds", f"> {result.limit_seconds:.0f} s")])
        predict.rows.append([row, *result.times("predict_seconds")])
        quality.rows.append([row, *result.quality()])
        memory.rows.append([row, *result.cells("peak_bytes", megabytes)])
        shape = f"{split.rows:,} × {split.features}"
        workloads.rows.append([row, shape, *(str(value or "any") for value in settings.values())])
    return [fit, predict, quality, memory, workloads]
