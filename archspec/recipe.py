"""What `train:` may hold, as data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from archspec.graph.ir import Graph
from archspec.graph.kinds import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    REQUIRED,
    SIZE,
    TEXT,
    TRUTH,
    Choice,
    Kind,
    ListOf,
    MapOf,
    Number,
)

# Every key with its value. A choice of variant is a mapping that holds its `name`.
Recipe = Mapping[str, Any]


class Key(NamedTuple):
    kind: Kind
    default: Any
    doc: str


class Keys(NamedTuple):
    keys: Mapping[str, Key | Keys | Variants]
    doc: str


class Variants(NamedTuple):
    """Written as a name alone, or as a mapping with `name` and that variant's keys."""

    variants: Mapping[str, Keys]
    default: str
    doc: str


PRECISIONS = ("float32", "bfloat16", "float16")

_FACTOR = Number(above=0, most=1)
_ADAM = {
    "beta_1": Key(FRACTION, 0.9, "Decay of the gradients' average."),
    "beta_2": Key(FRACTION, 0.999, "Decay of the squared gradients' average."),
    "epsilon": Key(POSITIVE, 1e-7, "Added to the root in the denominator."),
}
_PER = Key(Choice("step", "epoch"), "step", "How often the rate changes.")
_END = Key(Number(least=0, most=1), 0, "The last rate, as a share of `learning_rate`.")

OPTIMIZER = Variants(
    {
        "sgd": Keys(
            {
                "momentum": Key(FRACTION, 0, "Momentum."),
                "nesterov": Key(TRUTH, False, "Use Nesterov's form of momentum."),
            },
            "Stochastic gradient descent.",
        ),
        "adam": Keys(_ADAM, "Adam."),
        "adamw": Keys(_ADAM, "Adam, with `weight_decay` 0.004 unless the recipe gives one."),
        "rmsprop": Keys(
            {
                "rho": Key(FRACTION, 0.9, "Decay of the squared gradients' average."),
                "momentum": Key(FRACTION, 0, "Momentum."),
                "epsilon": Key(POSITIVE, 1e-7, "Added under the root."),
            },
            "RMSProp.",
        ),
        "muon": Keys(
            {
                "momentum": Key(FRACTION, 0.9, "Nesterov momentum of the orthogonalised updates."),
                "boost": Key(POSITIVE, 6, "Their rate, as a multiple of `learning_rate`."),
            },
            "Muon for hidden kernels, where it costs less than their layer; Adam for the rest.",
        ),
    },
    "adam",
    "The optimizer.",
)

SCHEDULE = Variants(
    {
        "constant": Keys({}, "1"),
        "polynomial": Keys(
            {"power": Key(POSITIVE, 1, "The exponent."), "end": _END, "per": _PER},
            "`end + (1 - end) * (1 - t) ** power`",
        ),
        "cosine": Keys({"end": _END, "per": _PER}, "`end + (1 - end) * (1 + cos(pi * t)) / 2`"),
        "one_cycle": Keys(
            {
                "peak": Key(Number(above=0, below=1), 0.3, "The `t` of the highest rate."),
                "start": Key(_FACTOR, 0.04, "The first rate, as a share of `learning_rate`."),
                "end": _END,
            },
            "Half a cosine from `start` up to 1 at `peak`, and another down to `end`",
        ),
        "inverse_time": Keys(
            {"decay": Key(NON_NEGATIVE, REQUIRED, "Decay per step.")}, "`1 / (1 + decay * step)`"
        ),
        "step": Keys(
            {
                "factor": Key(_FACTOR, 0.1, "What the rate is multiplied by."),
                "every": Key(SIZE, None, "Epochs between drops."),
                "at": Key(
                    ListOf(SIZE, "an epoch or a list of epochs", or_one=True),
                    None,
                    "Drop after these epochs, in place of `every`.",
                ),
            },
            "`factor ** drops so far`",
        ),
        "exponential": Keys(
            {
                "factor": Key(_FACTOR, REQUIRED, "What the rate is multiplied by."),
                "every": Key(POSITIVE, 1, "Epochs that this takes."),
            },
            "`factor ** (epoch / every)`, smoothly",
        ),
        "plateau": Keys(
            {
                "factor": Key(_FACTOR, 0.1, "What the rate is multiplied by."),
                "patience": Key(SIZE, 3, "Epochs without a better validation accuracy."),
                "times": Key(SIZE, None, "The most drops."),
            },
            "`factor ** plateaus so far`",
        ),
    },
    "constant",
    "How the learning rate changes.",
)

AUGMENT = Keys(
    {
        "flip": Key(Choice("none", "horizontal", "vertical", "both"), "none", "Random mirroring."),
        "shift": Key(
            FRACTION, 0, "Random shifts up to this share of each side; edges fill the gap."
        ),
        "crop": Key(COUNT, 0, "Pad with this many black pixels, then crop back at random."),
        "cutout": Key(COUNT, 0, "The side of a square, placed at random, filled with the mean."),
        "mixup": Key(NON_NEGATIVE, 0, "Blend pairs of samples and labels by Beta(mixup, mixup)."),
    },
    "Random changes to training samples.",
)

RECIPE = Keys(
    {
        "epochs": Key(SIZE, 20, "Passes over the training data."),
        "batch_size": Key(SIZE, 32, "Samples in a step."),
        "optimizer": OPTIMIZER,
        "learning_rate": Key(POSITIVE, None, "0.01 for `sgd`, else 0.001, unless given."),
        "schedule": SCHEDULE,
        "warmup": Key(FRACTION, 0, "The share of the run over which the rate rises from 0."),
        "weight_decay": Key(NON_NEGATIVE, None, "Each step shrinks kernels by rate x this."),
        "l2": Key(NON_NEGATIVE, 0, "Adds this x the sum of squared kernel weights to the loss."),
        "clip_norm": Key(POSITIVE, None, "The largest norm of all gradients together."),
        "clip_value": Key(POSITIVE, None, "The largest size of a single gradient value."),
        "average": Key(
            FRACTION, 0, "Evaluate and save a moving average of the weights, with this decay."
        ),
        "label_smoothing": Key(
            FRACTION, 0, "The share of each label that is spread over all classes."
        ),
        "dropout": Key(Number(least=0, most=1), 1, "Scales every dropout's rate, in training."),
        "aux_weight": Key(NON_NEGATIVE, None, "Replaces the `weight` of every `aux` head."),
        "class_weights": Key(
            MapOf(NON_NEGATIVE, "balanced, or weights by class name", words=("balanced",)),
            None,
            "Weights in the loss; classes that are not named weigh 1.",
        ),
        "validation": Key(FRACTION, 0.1, "The share held out. With 0, the last epoch is saved."),
        "early_stopping": Key(
            SIZE, None, "Stop after this many epochs without a better validation accuracy."
        ),
        "subset": Key(SIZE, None, "Use only this many training samples."),
        "normalize": Key(
            Choice("auto", "none", "scale", "mean_image", "standardize"),
            "auto",
            "How the model prepares its input.",
        ),
        "resize": Key(
            Choice("crop", "pad", "stretch"), "crop", "How pictures are fitted to the input."
        ),
        "whiten": Key(
            TRUTH, False, "Start a first 2D convolution as filters that whiten the data's patches."
        ),
        "augment": AUGMENT,
        "progressive": Keys(
            {
                "until": Key(FRACTION, 0, "The share of the run that trains on shrunk pictures."),
                "scale": Key(_FACTOR, 0.5, "Their sides, as a share of the input's."),
            },
            "Progressive resizing, for networks that end in a global pool.",
        ),
        "freeze": Key(
            ListOf(TEXT, "a section, a step's name or a list of them", or_one=True),
            None,
            "Parts that keep their weights and batch-norm statistics.",
        ),
        "freeze_batch_norm": Key(
            TRUTH, False, "Every batch norm keeps its weights and statistics."
        ),
    },
    "The training recipe.",
)

# For recipes that choose neither optimizer, rate nor schedule.
DEFAULT_OPTIMISATION = {
    "optimizer": "adamw",
    "learning_rate": 2e-3,
    "schedule": "cosine",
    "warmup": 0.05,
}


def progressive_size(graph: Graph, recipe: Recipe) -> tuple[int, ...] | None:
    until, scale = recipe["progressive"]["until"], recipe["progressive"]["scale"]
    return tuple(max(1, round(side * scale)) for side in graph.input_shape[:-1]) if until else None
