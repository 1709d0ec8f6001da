"""Tables in Markdown, lined up to suit a terminal too, and the page that holds them."""

import platform
import subprocess
import textwrap
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from .bench import MB, PACKAGE, ROOT, Bench

METHOD = """\
# Performance

`benches/peers/run` installs the peers, measures both sides and writes this page. `--suite NAME`
rewrites only that suite's sections, `--only PATTERN` just prints some rows, and `--data DIR` names
the folder of real tables, whose rows are otherwise left out.

Both sides get the same rows and the same number of threads, and run one process at a time. A time
is the best of a few repeats. A ratio is the peer's time over firesteel's, so below 1× is a loss.
Times move with the machine's load: compare only within one row.
"""


@dataclass
class Table:
    title: str
    method: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def grid(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.header, ["-" * width for width in widths], *self.rows]
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

    def section(self, note: str = "") -> str:
        method = textwrap.fill(f"{self.method} {note}", 100)
        return f"## {self.title}\n\n{method}\n\n{self.grid()}\n"


def page(bench: Bench, tables: list[Table], earlier: str) -> str:
    """The page with `tables`, and with the other sections that it had `earlier`."""
    kept = [f"## {text.rstrip()}\n" for text in earlier.split("\n## ")[1:-1]]
    note = f"Measured on {processor()} with {bench.threads} threads."
    measured = [table.section(note) for table in tables]
    by_title = {section.partition("\n")[0]: section for section in kept + measured}
    return "\n".join([METHOD, *by_title.values(), setup(bench).section()])


def setup(bench: Bench) -> Table:
    pins = (PACKAGE.parent / "requirements.txt").read_text().split()
    packages = [pin.partition("==")[0] for pin in pins]
    rows = [
        ["system", f"{platform.system()} {platform.machine()}"],
        ["firesteel", subprocess.check_output([bench.command, "--version"], text=True).split()[-1]],
        ["rustc", subprocess.check_output(["rustc", "-V"], cwd=ROOT, text=True).split()[1]],
        ["Python", platform.python_version()],
        *([package, version(package)] for package in packages),
    ]
    method = "firesteel is built with Cargo's release settings. The peers are their PyPI wheels."
    return Table("Versions", method, ["part", "used"], rows)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    names = (line.partition(": ")[2] for line in text.splitlines() if line.startswith("model name"))
    return next(names, platform.processor()) + extension(text)


def extension(cpuinfo: str) -> str:
    return " (AVX-512)" if "avx512f" in cpuinfo else " (AVX2)" if "avx2" in cpuinfo else ""


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.2f}×" + (" (loss)" if theirs < ours else "")


def megabytes(size: float) -> str:
    return f"{size / MB:,.0f} MB"
