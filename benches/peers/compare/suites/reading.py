"""Reading text files into memory, against Polars and XGBoost."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..bench import Bench, JobError
from ..data import real, synthetic
from ..report import Table, duration, megabytes, ratio


@dataclass(frozen=True)
class Workload:
    peer: str
    make: Callable[[Bench], Path]
    needs: tuple[str, ...] = ()


WORKLOADS = {
    "numeric-csv": Workload("Polars", lambda bench: synthetic.numeric_csv(bench, 500_000)),
    "flights": Workload(
        "Polars", lambda bench: real.copy(bench, real.FLIGHTS_FILE), (real.FLIGHTS_FILE,)
    ),
    "libsvm": Workload("XGBoost", lambda bench: synthetic.sparse_libsvm(bench, 200_000)),
}


def run(bench: Bench) -> list[Table]:
    table = Table(
        "Reading a file",
        "From the page cache into memory. firesteel takes column types from the whole file. Polars "
        "takes them from the first rows, and is told that NA means missing.",
        ["row", "file", "firesteel", "peer", "ratio", "against", "our peak", "its peak"],
    )
    for name, workload in WORKLOADS.items():
        row = f"read/{name}"
        if not bench.wants(row, workload.needs):
            continue
        path = workload.make(bench)
        job = {"job": "read", "path": path, "repeats": 7}
        ours, theirs = bench.ours(job), bench.peer(workload.peer, job)
        if ours["rows"] != theirs["rows"]:
            raise JobError(f"{row}: we read {ours['rows']} rows, {workload.peer} {theirs['rows']}")
        times = [duration(side["read_seconds"]) for side in (ours, theirs)]
        peaks = [megabytes(side["peak_bytes"]) for side in (ours, theirs)]
        lead = ratio(theirs["read_seconds"], ours["read_seconds"])
        table.rows.append(
            [row, megabytes(path.stat().st_size), *times, lead, workload.peer, *peaks]
        )
    return [table]
