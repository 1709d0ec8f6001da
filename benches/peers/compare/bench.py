"""The settings of a run, and the way to start either side's process."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[2]
MB = 1e6

Job = Mapping[str, object]
# What a job printed, and its `peak_bytes`.
Measured = dict[str, float]


class JobError(Exception):
    """A process failed. Going on without it could flatter a ratio."""


class CutOffError(JobError):
    """A peer reached the `limit_seconds` of its job."""


@dataclass(frozen=True)
class Bench:
    runner: Path
    command: Path
    real_data: Path
    only: str
    scale: float
    threads: int

    def wants(self, row: str, needs: Iterable[str] = ()) -> bool:
        """Whether to run `row`, which `needs` these real files. Announces the decision."""
        if not re.search(self.only, row):
            return False
        absent = [name for name in needs if not (self.real_data / name).exists()]
        notice(f"{row}: skipped, since {self.real_data} lacks {absent[0]}" if absent else row)
        return not absent

    def scaled(self, rows: int) -> int:
        return max(200, round(rows * self.scale))

    def scratch(self, name: str) -> Path:
        directory = ROOT / "target/peers/data"
        directory.mkdir(parents=True, exist_ok=True)
        return directory / name

    def ours(self, job: Job) -> Measured:
        return self._run_job([self.runner], job)

    def peer(self, name: str, job: Job) -> Measured:
        return self._run_job([sys.executable, "-m", "compare.peers", name], job)

    def _run_job(self, program: Sequence[str | Path], job: Job) -> Measured:
        argument = json.dumps({**job, "threads": self.threads}, default=str)
        output, peak_bytes = self.execute([*program, argument])
        return {**json.loads(output), "peak_bytes": peak_bytes}

    def execute(self, command: Sequence[str | Path]) -> tuple[str, int]:
        """Runs a process to its end. Returns its output and its peak resident bytes."""
        # These two would hold OpenBLAS to slower kernels.
        handicaps = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
        environment = {name: value for name, value in os.environ.items() if name not in handicaps}
        environment |= dict.fromkeys(limits, str(self.threads))
        launcher = [sys.executable, "-I", "-S", str(PACKAGE / "launcher.py")]
        printed = subprocess.check_output([*launcher, *command], env=environment, text=True)
        output, _, last_line = printed.rstrip().rpartition("\n")
        status, peak_bytes = map(int, last_line.split())
        if status != 0:
            error = CutOffError if status == -signal.SIGALRM else JobError
            raise error(f"{shlex.join(map(str, command))} ended with status {status}")
        return output, peak_bytes


def build() -> dict[str, Path]:
    """Builds the runner, and with it the command. Returns the executables by name."""
    cargo = "cargo bench --bench peers --no-run --message-format=json-render-diagnostics"
    built = subprocess.run(cargo.split(), cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if built.returncode != 0:
        raise JobError(f"{cargo} failed")
    messages = map(json.loads, built.stdout.splitlines())
    return {m["target"]["name"]: Path(m["executable"]) for m in messages if m.get("executable")}


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
