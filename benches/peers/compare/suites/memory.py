"""The memory that the command needs to train from a large file."""

from ..bench import MB, Bench
from ..data import synthetic
from ..report import Table, megabytes

ROWS = 750_000
OPTIONS = f"--label {synthetic.LABEL} --trees 20 --max-depth 10"


def run(bench: Bench) -> list[Table]:
    row = "memory/train-forest"
    if not bench.wants(row):
        return []
    path, model = synthetic.numeric_csv(bench, ROWS), bench.scratch("memory.model")
    arguments = f"{OPTIONS} --threads {bench.threads} --quiet".split()
    _, peak = bench.execute([bench.command, "train", "forest", path, *arguments, "-o", model])
    data = bench.scaled(ROWS) * (synthetic.FEATURES + 1) * 8
    bound = 1.5 * data + model.stat().st_size + 50 * MB
    sizes = map(megabytes, (path.stat().st_size, data, peak, bound))
    table = Table(
        "Memory of the command",
        f"Peak resident memory of `firesteel train forest FILE.csv {OPTIONS}`. The bound is 1.5× "
        "the data as f64, plus the model file and 50 MB.",
        ["row", "file", "as f64", "peak", "bound", "within it"],
        [[row, *sizes, "yes" if peak < bound else "no (loss)"]],
    )
    return [table]
