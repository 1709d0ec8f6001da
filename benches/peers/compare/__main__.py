"""Measures firesteel against its peers. Whole suites are written to docs/performance.md."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

from . import report
from .bench import ROOT, Bench, JobError, build, notice
from .suites import (
    accuracy,
    beyond_memory,
    boosting,
    collection,
    forests,
    matrices,
    memory,
    reading,
    regression,
)

SUITES = (
    forests.run,
    accuracy.run,
    boosting.run,
    regression.run,
    matrices.run,
    reading.run,
    collection.run,
    beyond_memory.run,
    memory.run,
)


def name_of(suite: Callable[[Bench], object]) -> str:
    return suite.__module__.rpartition(".")[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/peers/run", description=__doc__)
    add = parser.add_argument
    names = [name_of(suite) for suite in SUITES]
    add("--suite", action="append", choices=names, help="run only this; it may be repeated")
    add("--only", metavar="PATTERN", default="", help="just print the rows that match this regex")
    add("--data", metavar="DIR", type=Path, default=ROOT.parent / "shared/data", help="real tables")
    add("--scale", type=float, default=1.0, help="just print, using this share of the data")
    add("--threads", type=int, default=available_cores(), help="for both sides (default: all)")
    arguments = parser.parse_args()
    if not 0 < arguments.scale <= 1:
        parser.error(f"--scale must be above 0 and at most 1, but is {arguments.scale}")
    if arguments.threads < 1:
        parser.error(f"--threads must be at least 1, but is {arguments.threads}")
    try:
        re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    return arguments


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def main() -> None:
    arguments = parse_arguments()
    executables = build()
    bench = Bench(
        runner=executables["peers"],
        command=executables["firesteel"],
        real_data=arguments.data,
        only=arguments.only,
        scale=arguments.scale,
        threads=arguments.threads,
    )
    tables = []
    for suite in SUITES:
        if arguments.suite and name_of(suite) not in arguments.suite:
            continue
        for table in suite(bench):
            if table.rows:
                print(f"\n## {table.title}\n\n{table.grid()}\n", flush=True)
                tables.append(table)
    if not tables:
        sys.exit(f"no row was run: none that has its data matches {arguments.only!r}")
    if not bench.only and bench.scale == 1:
        page = ROOT / "docs/performance.md"
        earlier = page.read_text(encoding="utf-8") if arguments.suite else ""
        page.write_text(report.page(bench, tables, earlier), encoding="utf-8")
        notice(f"wrote {page}")


if __name__ == "__main__":
    try:
        main()
    except JobError as error:
        sys.exit(str(error))
