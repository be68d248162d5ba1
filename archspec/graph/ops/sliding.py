"""Shape arithmetic for windows that slide over the spatial axes."""

from archspec.diagnostics import Refusal
from archspec.graph.ops.declaration import Shape, Window, show_shape


def slide(shape: Shape, windows: tuple[Window, ...], padding: str) -> Shape:
    """The spatial size that the windows leave."""
    sizes = []
    for size, (extent, stride) in zip(shape, windows, strict=False):
        starts = size - extent + 1 if padding == "valid" else size
        if starts < 1:
            window = show_shape([window.extent for window in windows])
            raise Refusal(
                f"cannot fit its {window} window into {show_shape(shape)}: "
                "the output would be empty",
                "use padding: same, a smaller window or a larger input",
            )
        sizes.append(-(-starts // int(stride)))
    return tuple(sizes)
