"""Arguments that many ops share, under Keras's names."""

from archspec.diagnostics import Refusal
from archspec.graph.kinds import (
    INTEGER,
    NON_NEGATIVE,
    NUMBER,
    POSITIVE,
    TRUTH,
    Choice,
    Configured,
    MapOf,
)
from archspec.graph.ops.declaration import Arg

ACTIVATIONS = Choice(
    *"""celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_swish hard_tanh
    leaky_relu linear log_sigmoid log_softmax mish relu relu6 selu sigmoid silu soft_shrink softmax
    softplus softsign sparse_plus sparse_sigmoid sparsemax squareplus swish tanh tanh_shrink
    threshold""".split(),
    called="an activation's name",
)
_NORMAL = {"mean": NUMBER, "stddev": POSITIVE}
INITIALIZERS = Configured(
    Choice(
        *"""constant glorot_normal glorot_uniform he_normal he_uniform lecun_normal lecun_uniform
        ones orthogonal random_normal random_uniform truncated_normal variance_scaling
        zeros""".split(),
        called="an initializer's name",
    ),
    {
        "constant": {"value": NUMBER},
        "orthogonal": {"gain": NUMBER},
        "random_normal": _NORMAL,
        "truncated_normal": _NORMAL,
        "random_uniform": {"minval": NUMBER, "maxval": NUMBER},
        "variance_scaling": {
            "scale": POSITIVE,
            "mode": Choice("fan_in", "fan_out", "fan_avg"),
            "distribution": Choice("truncated_normal", "untruncated_normal", "uniform"),
        },
    },
)
REGULARIZERS = MapOf(
    NON_NEGATIVE, "l1, l2, or factors such as {l2: 1e-4}", keys=("l1", "l2"), words=("l1", "l2")
)
CONSTRAINTS = Choice("max_norm", "min_max_norm", "non_neg", "unit_norm")

ACTIVATION = Arg("activation", ACTIVATIONS, "linear")
AXIS = Arg("axis", INTEGER, -1)


def weight(name: str, initializer: str = "glorot_uniform") -> tuple[Arg, ...]:
    """The arguments that Keras gives each weight of a layer."""
    return (
        Arg(f"{name}_initializer", INITIALIZERS, initializer),
        Arg(f"{name}_regularizer", REGULARIZERS, None),
        Arg(f"{name}_constraint", CONSTRAINTS, None),
    )


def is_weight_option(name: str) -> bool:
    return name.endswith(("_initializer", "_regularizer", "_constraint"))


BIAS = (
    Arg("use_bias", TRUTH, True),
    *weight("bias", "zeros"),
    Arg("activity_regularizer", REGULARIZERS, None),
)


def check_activation(name: str) -> None:
    """Refuse the two names that Keras takes for a layer's activation and cannot run rightly."""
    if name == "glu":
        hint = "multiply two branches, one of them ending in sigmoid"
        raise Refusal("cannot use glu: it halves the channels, which Keras's shapes miss", hint)
    if name == "threshold":
        raise Refusal("cannot use threshold without its limit", "write relu: {threshold: LIMIT}")
