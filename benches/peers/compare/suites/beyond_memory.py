"""Sorting and grouping data that is many times the memory limit."""

from ..bench import Bench
from ..report import Table, duration, megabytes

MIB = 1 << 20
LIMIT = 256 * MIB
BOUND = 450 * MIB

# The bytes of a row, and the counts that scale with the run.
WORKLOADS = {
    "sort": (16, {"rows": 150_000_000}),
    "group": (100, {"rows": 20_000_000, "keys": 1_000_000}),
}


def run(bench: Bench) -> list[Table]:
    table = Table(
        "Beyond memory",
        "Sorting (u64, u64) pairs by a random key, and grouping 100-byte strings, about 20 to a "
        f"key, under a memory limit of {LIMIT // MIB} MiB. The time is that of one run, and "
        "includes generating the data and reading the result, whose order, count and checksum "
        "are verified. The peak is the resident memory of the whole process.",
        ["row", "data", "time", "peak", f"within {BOUND // MIB} MiB"],
    )
    for kind, (row_bytes, full_counts) in WORKLOADS.items():
        row = f"beyond-memory/{kind}"
        if not bench.wants(row):
            continue
        counts = {name: bench.scaled(count) for name, count in full_counts.items()}
        scratch = bench.scratch("spill")
        scratch.mkdir(exist_ok=True)
        settings = {"memory_limit": LIMIT, "scratch": scratch, "repeats": 1}
        ours = bench.ours({"job": "beyond_memory", "work": {"kind": kind, **counts}, **settings})
        peak, size = ours["peak_bytes"], megabytes(counts["rows"] * row_bytes)
        verdict = "yes" if peak < BOUND else "no (loss)"
        table.rows.append([row, size, duration(ours["seconds"]), f"{peak / MIB:.0f} MiB", verdict])
    return [table]
