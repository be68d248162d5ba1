"""Activations and dropouts: ops that keep their input's shape and have no weights."""

from archspec.graph.kinds import COUNT, FRACTION, NON_NEGATIVE
from archspec.graph.ops.arguments import ACTIVATIONS, AXIS, check_activation
from archspec.graph.ops.declaration import (
    SPATIAL,
    Arg,
    Args,
    Family,
    Inferred,
    Shape,
    axis_index,
    op,
    same_shape,
)


@op("activation", Family.ACTIVATION, [Arg("activation", ACTIVATIONS)])
def activation(args: Args, shape: Shape) -> Inferred:
    """Any of Keras's activations, by name. `linear` adds no layer."""
    check_activation(args["activation"])
    return Inferred(shape)


op(
    "relu",
    Family.ACTIVATION,
    [Arg("max_value", NON_NEGATIVE, None)],
    [Arg("negative_slope", NON_NEGATIVE, 0), Arg("threshold", NON_NEGATIVE, 0)],
    doc="Rectified linear unit; `relu: 6` caps it at 6.",
)(same_shape)
op(
    "leaky_relu",
    Family.ACTIVATION,
    [Arg("negative_slope", NON_NEGATIVE, 0.3)],
    doc=(
        "ReLU with a slope below 0. As in Keras, the activation *named* `leaky_relu` has slope 0.2."
    ),
)(same_shape)


@op("softmax", Family.ACTIVATION, named=[AXIS])
def softmax(args: Args, shape: Shape) -> Inferred:
    """Turns scores into probabilities."""
    axis_index(args["axis"], shape)
    return Inferred(shape)


PLAIN_ACTIVATIONS = {
    "gelu": "Gaussian error linear unit, exact.",
    "silu": "`x * sigmoid(x)`, also called swish.",
    "sigmoid": "The logistic function.",
    "tanh": "Hyperbolic tangent.",
    "hard_sigmoid": "`relu6(x + 3) / 6`.",
    "hard_silu": "`x * hard_sigmoid(x)`, also called hard swish.",
    "relu6": "ReLU capped at 6.",
}
for _name in ACTIVATIONS.options:
    if _name not in ("relu", "leaky_relu", "softmax", "glu", "threshold"):
        PLAIN_ACTIVATIONS.setdefault(_name, f"Keras's `{_name}` activation.")
for _name, _doc in PLAIN_ACTIVATIONS.items():
    op(_name, Family.ACTIVATION, doc=_doc)(same_shape)

for _name, _ranks, _doc in (
    ("dropout", None, "Zeroes single values at random during training."),
    ("spatial_dropout", SPATIAL, "Zeroes whole channels at random during training."),
    ("drop_path", None, "Zeroes whole samples at random during training (stochastic depth)."),
):
    op(
        _name,
        Family.REGULARISATION,
        [Arg("rate", FRACTION)],
        [Arg("seed", COUNT, None)],
        ranks=_ranks,
        doc=_doc,
    )(same_shape)
