"""An evaluation as one HTML file that needs no network."""

import base64
import io
from collections.abc import Callable
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fakesift.learning.evaluate import Evaluation

_BLUE, _GREY = "#1f5fa8", "#9aa0a6"


def render_page(evaluation: Evaluation) -> str:
    drawers = {
        "Confusion matrix": _confusion,
        "ROC curve": _roc if evaluation.roc else None,
        "Calibration curve": _calibration if evaluation.calibration else None,
        "Learning curve": _learning if evaluation.cross_validation else None,
    }
    plots = {title: _plot(title, draw, evaluation) for title, draw in drawers.items() if draw}
    template = files("fakesift.learning").joinpath("page.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return environment.from_string(template).render(evaluation=evaluation, plots=plots)


def _plot(title: str, draw: Callable[[Axes, Evaluation], None], evaluation: Evaluation) -> str:
    figure = Figure(figsize=(5, 4), layout="constrained")
    axes = figure.add_subplot(title=title)
    axes.spines[["top", "right"]].set_visible(False)
    draw(axes, evaluation)
    saved = io.BytesIO()
    figure.savefig(saved, format="svg")
    return base64.b64encode(saved.getvalue()).decode()


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    rows = evaluation.confusion
    counts = np.array([list(row.values()) for row in rows.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, str(count), ha="center", va="center", color="white" if shares[row, column] > 0.5 else "black"
        )
    answers = [name if index < 2 else f"flag:\n{name}" for index, name in enumerate(next(iter(rows.values())))]
    axes.set_xticks(range(len(answers)), answers)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel="Said", ylabel="Labelled")


def _roc(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.plot(*np.transpose(evaluation.roc), color=_BLUE)
    overall = evaluation.figures.overall
    if overall.reals_flagged and overall.recall:
        axes.plot(overall.reals_flagged.value, overall.recall.value, "o", color="#c0392b", label="Flag threshold")
        axes.legend(loc="lower right")
    axes.set(xlabel="Share of real files accused", ylabel="Share of fakes caught")


def _calibration(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    scores, shares, counts = np.transpose([(one.score, one.share_fake, one.files) for one in evaluation.calibration])
    axes.plot(scores, shares, color=_BLUE)
    axes.scatter(scores, shares, s=10 + 150 * counts / counts.max(), color=_BLUE)
    axes.set(xlabel="Score (larger dots hold more files)", ylabel="Share fake, if half of all files were")


def _learning(axes: Axes, evaluation: Evaluation) -> None:
    assert evaluation.cross_validation
    points = evaluation.cross_validation.learning_curve
    axes.plot([point.files for point in points], [point.auc for point in points], "o-", color=_BLUE, label="New heads")
    if auc := evaluation.figures.overall.auc:
        axes.axhline(auc.value, linestyle="--", color=_GREY, label="This model")
    axes.legend(loc="lower right")
    axes.set(xlabel="Files trained on", ylabel="AUC on held-out groups")
