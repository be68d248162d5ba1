"""A run's report: one HTML file that needs no network."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from archspec.data.pictures import is_picture_shape
from archspec.data.samples import Array, Samples
from archspec.diagnostics import ArchspecError
from archspec.language.compiler import Compiled
from archspec.training import charts
from archspec.training.pages import data_uri, render_page
from archspec.training.run_folder import History, Record
from archspec.training.scores import Mistake, Scores
from archspec.views.diagram import draw

_MOST_TABULATED = 30  # classes; a larger confusion matrix is a picture
_MOST_DRAWN = 1000
_PAIRS_SHOWN = 20
_THUMBNAIL = (160, 160)


class _Card(NamedTuple):
    pictures: list[str]
    verdict: str
    origin: str


def render_report(
    network: Compiled,
    record: Record,
    history: History,
    metrics: Mapping[str, Any],
    scores: Scores,
    samples: Samples,
) -> str:
    is_small = len(scores.classes) <= _MOST_TABULATED
    confusion = scores.confusion(_MOST_DRAWN)
    shares = confusion / np.maximum(confusion.sum(1, keepdims=True), 1)
    return render_page(
        "archspec.training",
        "report.html.jinja",
        network=network,
        record=record,
        data_name=Path(record.data).name,  # a report gets passed on, so it holds no full paths
        metrics=metrics,
        scores=scores,
        count=len(samples),
        per_position=samples.labels.ndim > 1,
        curves={
            key: data_uri(charts.curves(history, key, metrics["saved_epoch"]), "svg+xml")
            for key in ("loss", "accuracy")
        },
        confusion=confusion,
        shares=shares,
        heat_map=None
        if is_small
        else data_uri(charts.heat_map(shares, len(scores.classes)), "svg+xml"),
        pairs=[] if is_small else _most_confused(scores),
        cards=[_card(mistake, samples) for mistake in scores.mistakes],
        diagram=_diagram(network),
    )


def _diagram(network: Compiled) -> str | None:
    try:
        svg = draw(network, "svg").decode()
    except ArchspecError:  # too large to lay out, which must not cost the run its report
        return None
    return svg[svg.index("<svg") :]


def _most_confused(scores: Scores) -> list[tuple[str, str, int]]:
    names = scores.classes
    wrong = [
        (names[t], names[p], times) for (t, p), times in scores.outcomes.most_common() if t != p
    ]
    return wrong[:_PAIRS_SHOWN]


def _card(mistake: Mistake, samples: Samples) -> _Card:
    row, label = int(samples.rows[mistake.position]), samples.labels[mistake.position]
    (values,) = samples.inputs(slice(mistake.position, mistake.position + 1))
    pictures = [_as_pixels(values)] if is_picture_shape(values.shape) else []
    if label.ndim == 2:
        pictures += [charts.class_colours(label), charts.class_colours(mistake.predicted)]
    verdict = (
        f"{mistake.confidence:.0%} of positions wrong"
        if label.ndim
        else f"{samples.classes[label]}, taken for {samples.classes[mistake.predicted]} "
        f"({mistake.confidence:.0%})"
    )
    origin = "/".join(Path(samples.files[row]).parts[-2:]) if samples.files else f"sample {row}"
    return _Card([data_uri(_thumbnail(pixels), "png") for pixels in pictures], verdict, origin)


def _as_pixels(values: Array) -> Array:
    if values.dtype != np.uint8:
        values = ((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8)
    return values[..., 0] if values.shape[-1] == 1 else values


def _thumbnail(pixels: Array) -> bytes:
    picture, content = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail(_THUMBNAIL)
    picture.save(content, "PNG")
    return content.getvalue()
