"""The report's charts. No text of the user's goes in, as Matplotlib would read `$` as maths."""

from __future__ import annotations

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from archspec.data.samples import Array
from archspec.training.run_folder import History

_LINES = (("", "training", "#2f6db3", "-"), ("val_", "validation", "#d9822b", "--"))


def curves(history: History, key: str, saved_epoch: int) -> bytes:
    """`key` over the epochs, as SVG."""
    figure = Figure((4.8, 3), layout="constrained")
    axes = figure.subplots()
    epochs = [row["epoch"] for row in history]
    for prefix, label, colour, dashes in _LINES:
        if prefix + key in history[0]:
            values = [row[prefix + key] for row in history]
            axes.plot(epochs, values, dashes, color=colour, label=label, marker=".")
    axes.axvline(saved_epoch, color="#8a929e", linewidth=0.8, label="saved epoch", zorder=0)
    axes.set(xlabel="epoch", ylabel=key, xlim=(0.5, len(history) + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if key == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return as_svg(figure)


def heat_map(shares: Array, classes: int) -> bytes:
    """A confusion matrix whose rows add up to 1, as SVG."""
    figure = Figure((7, 6), layout="constrained")
    axes = figure.subplots()
    extent = (-0.5, classes - 0.5, classes - 0.5, -0.5)
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1, interpolation="none", extent=extent)
    axes.set(xlabel="predicted class", ylabel="true class")
    figure.colorbar(image, format=PercentFormatter(1))
    return as_svg(figure)


def class_colours(labels: Array) -> Array:
    """A map of class numbers as RGB pixels."""
    return np.asarray(matplotlib.colormaps["tab10"](labels.astype(int) % 10, bytes=True))[..., :3]


def as_svg(figure: Figure) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that its font lacks
        figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
