"""Gradient boosting against XGBoost and LightGBM, and the time to score one row."""

from .. import scores
from ..bench import Bench, Job
from ..data import real
from ..report import Table, duration
from .forests import CLASSES, NUMBERS, OURS, Race

PEERS = ("XGBoost", "LightGBM")
DATASETS = {"classify": CLASSES, "regress": NUMBERS, **real.DATASETS}
SHAPES: dict[str, Job] = {
    "depth-6": {"max_depth": 6, "max_leaves": None, "min_leaf": 1},
    "leaves-31": {"max_depth": None, "max_leaves": 31, "min_leaf": 20},
}
# The depth of the forest, or None for a default boosted model.
SINGLE_ROWS = {"forest-depth-10": 10, "boosting": None}

FIT_METHOD = (
    "The tables are the forests', in memory as f64, and a time includes binning. Every side runs "
    "100 rounds at a learning rate of 0.1, with 255 bins and an L2 penalty of 1. depth-6 grows "
    "leaves of any size to that depth. leaves-31 splits the best leaf first, with leaves of at "
    "least 20 rows, a limit that XGBoost's classifiers lack. The ratio is against the fastest peer "
    f"that scores better than firesteel or within {scores.MARGIN}; † marks the others."
)


def fitting(bench: Bench) -> list[Table]:
    sides = [OURS, *PEERS]
    fit = Table("Fitting boosted trees", FIT_METHOD, ["row", *sides, "ratio", "against"])
    quality = Table("Test scores of those models", "Lower RMSE is better.", ["row", "", *sides])
    for name, dataset in DATASETS.items():
        for shape, limits in SHAPES.items():
            row = f"boosting/{name}-{shape}"
            if not bench.wants(row, dataset.needs):
                continue
            split, settings = dataset.make(bench), {**limits, "max_bins": 255, "l2": 1}
            job = {"job": "boosting", **split.job(), "settings": settings, "repeats": 3}
            results = {OURS: bench.ours(job)}
            results |= {peer: bench.peer(peer, {**job, "arrays": split.arrays}) for peer in PEERS}
            race = Race(split.task, results, PEERS)
            fit.rows.append([row, *race.times("fit_seconds")])
            quality.rows.append([row, *race.quality()])
    return [fit, quality]


def defaults(bench: Bench) -> Table:
    table = Table(
        "Boosting with default settings",
        "Each library's own defaults. firesteel keeps up if it is ahead, or behind by at most "
        f"{scores.MARGIN}.",
        ["row", "", OURS, "LightGBM", "keeps up", f"{OURS}'s fit", "LightGBM's fit"],
    )
    for name, dataset in real.DATASETS.items():
        row = f"boosting-defaults/{name}"
        if not bench.wants(row, dataset.needs):
            continue
        split = dataset.make(bench)
        job = {"job": "boosting", **split.job(), "settings": None, "repeats": 2}
        both = bench.ours(job), bench.peer("LightGBM", {**job, "arrays": split.arrays})
        ours, theirs = (side["score"] for side in both)
        shown = [scores.show(split.task, score) for score in (ours, theirs)]
        verdict = "yes" if scores.keeps_up(split.task, ours, theirs) else "no (loss)"
        times = [duration(side["fit_seconds"]) for side in both]
        table.rows.append([row, scores.measure(split.task), *shown, verdict, *times])
    return table


def single_rows(bench: Bench) -> Table:
    table = Table(
        "Scoring one row",
        "The mean time of a call to RowScorer::predict, on one thread, over the test rows of the "
        "generated two-class table. Each model has 100 trees.",
        ["row", OURS],
    )
    for name, depth in SINGLE_ROWS.items():
        if bench.wants(row := f"one-row/{name}"):
            job = {"job": "single_rows", **CLASSES.make(bench).job(), "forest_depth": depth}
            seconds = bench.ours({**job, "repeats": 3})["row_seconds"]
            table.rows.append([row, f"{seconds * 1e6:.2f} µs"])
    return table


def run(bench: Bench) -> list[Table]:
    return [*fitting(bench), defaults(bench), single_rows(bench)]
