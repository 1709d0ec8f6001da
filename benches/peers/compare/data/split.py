"""Training and test rows, in a form for each side."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..bench import Bench, Job
from ..scores import Task

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Split:
    """firesteel reads `train` and `test`. The peers load the same rows from `arrays`."""

    train: Path
    test: Path
    arrays: Path
    label: str
    task: Task
    rows: int
    features: int

    def job(self) -> Job:
        return {"train": self.train, "test": self.test, "label": self.label, "task": self.task}


@dataclass(frozen=True)
class Dataset:
    """A way to make a split, and the real files that it needs."""

    make: Callable[[Bench], Split]
    needs: tuple[str, ...] = ()


def with_arrays(
    train: Path, test: Path, label: str, task: Task, x: Array, y: Array, is_test: NDArray[np.bool_]
) -> Split:
    """Saves the peers' copy of the rows, with classes numbered from 0."""
    if task == "classify":
        y = np.unique(y, return_inverse=True)[1].astype(np.float64)
    arrays, x = train.with_suffix(".npz"), np.ascontiguousarray(x)
    np.savez(arrays, x=x[~is_test], y=y[~is_test], test_x=x[is_test], test_y=y[is_test])
    return Split(train, test, arrays, label, task, int((~is_test).sum()), x.shape[1])
