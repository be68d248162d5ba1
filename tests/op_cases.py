"""Every op, with the arguments that change its shape or its weights, at every rank it takes."""

from archspec.graph.ops import MERGES, OPS
from archspec.graph.ops.elementwise import PLAIN_ACTIVATIONS

INPUTS = {0: [12], 1: [11, 6], 2: [11, 8, 6], 3: [7, 6, 5, 4]}

_CONVOLUTION = [
    {"kernel_size": 3},
    {"kernel_size": 2, "strides": 2, "padding": "same", "use_bias": False},
    {"kernel_size": 2, "dilation_rate": 2, "activation": "gelu"},
]
_POOL = [{"pool_size": 2}, {"pool_size": 3, "strides": 2, "padding": "same"}]


def _arguments(rank):
    uneven = [1, 2, 3][:rank]
    margins = [[0, 1], [2, 1], [1, 0]][:rank]
    channels = INPUTS[rank][-1]
    with_filters = [{"filters": 4, **more} for more in _CONVOLUTION]
    return {
        "conv": [
            *with_filters,
            {"filters": 4, "kernel_size": uneven, "strides": uneven[::-1], "groups": 2},
            *[{"filters": 4, "kernel_size": 3, "dilation_rate": 2, "padding": "causal"}]
            * (rank == 1),
        ],
        "separable_conv": [*with_filters, {"filters": 5, "kernel_size": 3, "depth_multiplier": 2}],
        "depthwise_conv": [*_CONVOLUTION, {"kernel_size": uneven, "depth_multiplier": 2}],
        "conv_transpose": [
            *with_filters[:2],
            {"filters": 4, "kernel_size": 2, "strides": 3},
            {"filters": 4, "kernel_size": 3, "strides": 2, "output_padding": 1},
            {"filters": 4, "kernel_size": 3, "strides": 2, "output_padding": 0, "padding": "same"},
            {"filters": 4, "kernel_size": 2, "dilation_rate": 2},
        ],
        "dense": [5, {"units": 3, "use_bias": False, "kernel_regularizer": {"l2": 0.1}}],
        "layer_scale": [0.5],
        "prelu": [{"alpha_initializer": "random_normal"}, *[{"shared_axes": uneven}] * (rank > 0)],
        "batch_norm": [None, {"scale": False}, {"axis": 1, "center": False}],
        "layer_norm": [None, {"axis": list(range(1, rank + 2)), "scale": False}],
        "group_norm": [2, -1],
        "lrn": [None, {"radius": 0, "alpha": 0.5}],
        "normalize": [{"mean": 1, "std": 2}, {"mean": list(range(channels)), "std": 2}],
        "rescale": [0.5, {"scale": list(range(channels)), "offset": -1}],
        "activation": ["relu6", "leaky_relu"],
        "relu": [None, 0.5, {"negative_slope": 0.1, "threshold": 0.2}],
        "leaky_relu": [None, 0.1],
        "softmax": [None, {"axis": 1}],
        **{name: [None] for name in PLAIN_ACTIVATIONS},
        "max_pool": [*_POOL, {"pool_size": uneven}],
        "avg_pool": _POOL,
        "global_avg_pool": [None, {"keepdims": True}],
        "global_max_pool": [None, {"keepdims": True}],
        "dropout": [0.5],
        "spatial_dropout": [0.5],
        "drop_path": [0.5],
        "identity": [None],
        "flatten": [None],
        "reshape": [[2, -1]],
        "permute": [list(range(rank + 1, 0, -1))],
        "pad": [2, margins],
        "crop": [1, margins],
        "upsample": [
            2,
            uneven,
            *[{"interpolation": kind} for kind in ("bilinear", "bicubic", "lanczos3", "lanczos5")]
            * (rank == 2),
        ],
        **{name: [["identity", {"dense": channels}, {"dense": channels}]] for name in MERGES},
    }


def cases(rank):
    """Steps. An op that is missing above fails here, so that a new op cannot go untested."""
    arguments = _arguments(rank)
    return [
        {name: given}
        for name, op in OPS.items()
        if op.ranks is None or rank in op.ranks
        for given in arguments[name]
    ]


def all_at_once(rank, steps=None):
    """One network that runs every case side by side, and ends in all their values."""
    branches = [[step, "flatten"] for step in steps or cases(rank)]
    return {"input": INPUTS[rank], "learner": [{"concat": [*branches, "flatten"]}]}
