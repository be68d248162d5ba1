"""Arranges rectangles so that they can be printed as large as possible on one page."""

from collections.abc import Sequence
from typing import NamedTuple

GAP = 10
_WIDTHS_TRIED = 40
_MOST_SEARCHED = 40  # rectangles; more fit no page anyway

Corner = tuple[float, float]  # the top left one, measured from the top left of the whole


class Size(NamedTuple):
    width: float
    height: float


def page_scale(size: Size) -> float:
    """The largest scale at which it fits on A4, in either orientation."""
    return min(595 / min(size), 842 / max(size))


def arrange(sizes: Sequence[Size]) -> tuple[list[Corner], Size]:
    """The first stands at the top left. Each later one goes as high up as it can."""
    narrowest = max(size.width for size in sizes)
    area = sum((size.width + GAP) * (size.height + GAP) for size in sizes)
    widest = max(narrowest + sizes[0].width + GAP, 1.6 * area**0.5)
    steps = _WIDTHS_TRIED if len(sizes) <= _MOST_SEARCHED else 1
    tries = (_fill(sizes, widest - (widest - narrowest) * step / steps) for step in range(steps))
    # Among arrangements that fit equally well, the one with the least empty space.
    return max(
        tries, key=lambda found: (round(page_scale(found[1]), 2), -found[1].width * found[1].height)
    )


def _fill(sizes: Sequence[Size], width: float) -> tuple[list[Corner], Size]:
    skyline = [(0.0, 0.0)]  # from each x on, how far down the page is taken
    corners = []
    for size in sizes:
        y, x = min(
            (max(depth for start, depth in skyline[i:] if start < left + size.width + GAP), left)
            for i, (left, _) in enumerate(skyline)
            if left + size.width <= width or left == 0
        )
        corners.append((x, y))
        end = x + size.width + GAP
        beyond = [depth for start, depth in skyline if start <= end][-1]
        kept = [step for step in skyline if not x <= step[0] <= end]
        skyline = sorted([*kept, (x, y + size.height + GAP), (end, beyond)])
    ends = [(x + size.width, y + size.height) for (x, y), size in zip(corners, sizes, strict=True)]
    return corners, Size(*map(max, zip(*ends, strict=True)))
