"""The default forest against scikit-learn's default forest."""

from .. import scores
from ..bench import Bench
from ..data import real
from ..report import Table

DEFAULTS = {"trees": 100, "max_depth": None, "max_features": None, "min_leaf": None}


def run(bench: Bench) -> list[Table]:
    table = Table(
        "Accuracy with default settings",
        "Each library's own defaults and one seed, scored on the test rows. firesteel keeps up if "
        f"it is ahead, or behind by at most {scores.MARGIN}.",
        ["row", "", "firesteel", "scikit-learn", "keeps up"],
    )
    for name, dataset in real.DATASETS.items():
        row = f"accuracy/{name}"
        if not bench.wants(row, dataset.needs):
            continue
        split = dataset.make(bench)
        job = {"job": "forest", **split.job(), **DEFAULTS, "repeats": 1}
        ours = bench.ours(job)["score"]
        theirs = bench.peer("scikit-learn", {**job, "arrays": split.arrays})["score"]
        shown = [scores.show(split.task, score) for score in (ours, theirs)]
        verdict = "yes" if scores.keeps_up(split.task, ours, theirs) else "no (loss)"
        table.rows.append([row, scores.measure(split.task), *shown, verdict])
    return [table]
