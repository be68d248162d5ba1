"""Short chains of ops with random windows, of which some are not valid."""

from hypothesis import strategies as st


@st.composite
def specs(draw):
    rank = draw(st.integers(1, 3))
    size = st.integers(1, 4)
    sizes = size | st.lists(size, min_size=rank, max_size=rank)
    padding = st.sampled_from(["valid", "same"])
    margins = st.lists(
        st.lists(st.integers(0, 2), min_size=2, max_size=2), min_size=rank, max_size=rank
    )

    def call(op, required, **optional):
        return st.fixed_dictionaries({op: st.fixed_dictionaries(required, optional=optional)})

    window = {"padding": padding, "strides": sizes, "use_bias": st.booleans()}
    filters = {"filters": size, "kernel_size": sizes}
    step = st.one_of(
        call("conv", filters, **window),
        call("conv", filters, dilation_rate=sizes, padding=padding),
        call("conv_transpose", filters, output_padding=st.integers(0, 2), **window),
        call("separable_conv", filters, depth_multiplier=size, **window),
        call("depthwise_conv", {"kernel_size": sizes}, depth_multiplier=size, **window),
        call("max_pool", {"pool_size": sizes}, strides=sizes, padding=padding),
        call("avg_pool", {"pool_size": sizes}, strides=sizes, padding=padding),
        call("pad", {"padding": margins}),
        call("crop", {"cropping": margins}),
        call("upsample", {"size": st.integers(1, 2)}),
        call("dense", {"units": size}),
        call("conv_module", filters),
        call("residual", {"filters": size}, strides=st.integers(1, 2)),
        st.sampled_from(["batch_norm", "layer_norm", "prelu", "layer_scale", "squeeze_excite"]),
        st.builds(lambda n: {"concat": [{"dense": "$i + 1", "branches": n}]}, size),
        st.builds(lambda n: {"aux": {"steps": ["flatten", {"dense": n}]}}, size),
    )
    shape = draw(st.lists(st.integers(4, 11), min_size=rank, max_size=rank))
    return {"input": [*shape, draw(size)], "learner": draw(st.lists(step, min_size=1, max_size=4))}
