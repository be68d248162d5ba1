"""Holds a spec against its data, and settles everything that training needs from both."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np

from archspec.data.batches import Batches
from archspec.data.pictures import composed
from archspec.data.samples import Array, Notify, Samples
from archspec.data.splits import Dataset
from archspec.data.statistics import measure
from archspec.diagnostics import ArchspecError, counted, suggest
from archspec.graph.ir import Graph
from archspec.graph.ops import show_shape
from archspec.language.compiler import Compiled
from archspec.recipe import Recipe, progressive_size
from archspec.training.heads import Head
from archspec.training.preparation import Preparation, choose_preparation


@dataclass(frozen=True)
class Plan:
    graph: Graph
    recipe: Recipe
    heads: list[Head]
    data: Dataset
    preparation: Preparation
    frozen: frozenset[int]  # nodes
    batches: Batches
    small_size: tuple[int, ...] | None  # of the pictures early in a progressive run


def make_plan(
    network: Compiled,
    recipe: Recipe,
    heads: list[Head],
    data: Dataset,
    seed: int,
    notify: Notify,
    earlier_model: Path | None = None,
) -> Plan:
    graph, train = network.graph, data.train
    _check_classes(network, train.classes)
    _check_outputs(graph, recipe, train)
    for name, part in (("validation", data.validation), ("test", data.test)):
        if part:
            require_same_units(part.are_pixels, train.are_pixels, f"the {name} data")
    statistics = measure(train)
    preparation = choose_preparation(graph, recipe["normalize"], train, statistics, earlier_model)
    if heads[0].kind == "scores":
        notify(
            "the network ends in plain scores: it trains on them, "
            "and the saved model turns them into probabilities"
        )
    if recipe["validation"] and not data.validation:
        notify("there are too few samples to hold any out, so the last epoch is saved")
    weights = _class_weights(recipe, train)
    batches = Batches(
        train,
        min(recipe["batch_size"], len(train)),
        seed,
        recipe["augment"],
        statistics.mean,
        recipe["label_smoothing"],
        weights,
    )
    small_size = progressive_size(graph, recipe)
    return Plan(
        graph, recipe, heads, data, preparation, _frozen(graph, recipe), batches, small_size
    )


def require_same_units(are_pixels: bool, takes_pixels: bool, origin: str) -> None:
    if are_pixels != takes_pixels:
        kinds = {True: "raw 0-255 pixels", False: "scaled values"}
        raise ArchspecError(
            f"{origin} holds {kinds[are_pixels]}, and the training data {kinds[takes_pixels]}",
            "store both in the same way",
        )


def _check_classes(network: Compiled, classes: tuple[str, ...]) -> None:
    graph, count = network.graph, len(classes)
    for output in graph.outputs:
        width = graph.nodes[output.node].shape[-1]
        if width == count or (width, count) == (1, 2):
            continue
        last = next(
            (
                node
                for node in reversed(graph.feeding([output]))
                if {"units", "filters"} & node.args.keys()
            ),
            None,
        )
        params = [
            name for name, value in network.params.items() if value == width and value is not True
        ]
        hint = f"end the network in dense: {count}"
        if "classes" in params or (len(params) == 1 and "class" in params[0]):
            hint = f"add --set {'classes' if 'classes' in params else params[0]}={count}"
        elif last and last.shape[-1] == width:
            size = "units" if "units" in last.args else "filters"
            hint = (
                f"add --set {last.name}.{size}={count}"
                if last.name
                else f"give {last.path} {count} {size}"
            )
            if len(params) == 1 and not last.name:
                hint += f", as --set {params[0]}={count} may do"
        shown = ", ".join(classes[:5]) + (", ..." if count > 5 else "")
        raise ArchspecError(
            f"the network has {counted(width, 'output')}, "
            f"and the data has {count} classes ({shown})",
            hint,
        )


def _check_outputs(graph: Graph, recipe: Recipe, train: Samples) -> None:
    positions = train.labels.shape[1:]
    for shape in graph.output_shapes:
        if shape[:-1] != positions and (positions or prod(shape[:-1]) > 1):
            labels = f"{show_shape(positions)} labels" if positions else "one label"
            hint = (
                "a classifier needs flatten or global_avg_pool before its last layer; "
                "labels per position come in an .npz"
            )
            raise ArchspecError(
                f"the network has an output of {show_shape(shape)}, "
                f"and the data has {labels} for each sample",
                hint,
            )
    moves = [key for key in ("flip", "shift", "crop") if recipe["augment"][key] not in (0, "none")]
    if moves and positions and positions != graph.input_shape[:-1]:
        raise ArchspecError(
            f"augment.{moves[0]} must move the labels too, so they must be as large as the input"
        )


def _class_weights(recipe: Recipe, train: Samples) -> Array:
    given, classes = recipe["class_weights"] or {}, train.classes
    if given == "balanced":
        counts = sum(
            np.bincount(train.labels[i : i + 1024].ravel(), minlength=len(classes))
            for i in range(0, len(train), 1024)
        )
        return np.asarray(train.labels.size / len(classes) / np.maximum(counts, 1))
    given = {composed(name): weight for name, weight in given.items()}
    for name in given:
        if name not in classes:
            raise ArchspecError(
                f"train.class_weights names '{name}', which is not a class of the data",
                suggest(name, classes),
            )
    return np.array([given.get(name, 1.0) for name in classes])


def _frozen(graph: Graph, recipe: Recipe) -> frozenset[int]:
    names = recipe["freeze"]
    parts = [item for item in graph.walk() if item.name in names or item.path in names]
    frozen = frozenset(node.index for part in parts for node in part.nodes())
    frozen |= {n.index for n in graph.nodes if n.op == "batch_norm" and recipe["freeze_batch_norm"]}
    if not any(node.cost.trainable for node in graph.nodes if node.index not in frozen):
        raise ArchspecError(
            "the network has no weights to train", "freeze less" if frozen else None
        )
    return frozen
