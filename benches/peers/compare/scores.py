"""How the quality of a model is printed and compared: accuracy for classes, otherwise RMSE."""

from typing import Literal

Task = Literal["classify", "regress"]

MARGIN = "0.5 points of accuracy or 2% of RMSE"


def keeps_up(task: Task, score: float, other: float) -> bool:
    """Whether `score` is better than `other`, or behind by at most the margin."""
    return score >= other - 0.005 if task == "classify" else score <= other * 1.02


def show(task: Task, score: float) -> str:
    return f"{score:.2%}" if task == "classify" else f"{score:.5g}"


def measure(task: Task) -> str:
    return "accuracy" if task == "classify" else "RMSE"
