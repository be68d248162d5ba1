"""Convolutions with a fraction of the multiplications, after Lavin and Gray (arXiv 1509.09308).

A map is cut into tiles. In the right basis, convolving a tile takes one product for each of its
points. Changing the basis costs the same for any number of filters, so wide layers gain.
"""

from __future__ import annotations

from functools import cache
from math import prod
from typing import Any

import numpy as np
import tensorflow as tf

from archspec.data.samples import Array
from archspec.graph.ops import Args

_TILE = 4
# By kernel size: where the polynomials are evaluated. These keep float32's error near 1e-5.
_POINTS = {3: (0, 1, -1, 0.5, -2), 5: (0, 1, -1, 0.5, -0.5, 2, -2)}
# What a change of basis costs for each value that it makes, in the time of a MAC with AVX2.
_TO_MOVE, _FOR_EACH_TERM = 35, 2.5
_LEAST_GAIN = 1.15  # below it, two threads lose what one gains


def gains(args: Args, shape: tuple[int, ...]) -> bool:
    """Whether a training step of this convolution, on a batch of this shape, gets faster."""
    side, channels, filters = args["kernel_size"][0], shape[-1], args["filters"]
    is_plain = {*args["strides"], *args["dilation_rate"], args["groups"]} == {1}
    is_square = args["kernel_size"] == (side, side)
    if not (is_plain and is_square and args["padding"] == "same" and side in _POINTS):
        return False
    points = (_TILE + side - 1) ** 2
    overlapping, disjoint = (_TO_MOVE + _FOR_EACH_TERM * terms for terms in (points, _TILE**2))
    inward, outward = (disjoint, overlapping) if filters < channels else (overlapping, disjoint)
    for_tile = 3.3 * channels * filters + 3 * inward * channels + 2 * outward * filters
    for_kernel = 2 * (_TO_MOVE + _FOR_EACH_TERM * side**2) * channels * filters
    tiles = shape[0] * prod(-(-size // _TILE) for size in shape[1:3])
    direct = 3 * prod(shape) * side**2 * filters
    return bool(direct > _LEAST_GAIN * points * (tiles * for_tile + for_kernel))


def convolve(layer: Any, inputs: Any, kernel: Any) -> Any:
    if None in inputs.shape or not gains(layer.get_config(), tuple(inputs.shape)):
        return None
    (count, *sizes, _), (side, _, channels, filters) = inputs.shape, kernel.shape
    of_tile, of_kernel, of_patch = _bases(side)
    inward, outward = _Tiling(count, sizes, of_patch, side // 2), _Tiling(count, sizes, of_tile, 0)
    if filters < channels:  # the mirror image, which has the dearer basis on the narrower side
        inward, outward, of_kernel = outward, inward, of_kernel[:, ::-1]

    def forward(x: Any, kernel: Any) -> Any:
        weights = _mixed(of_kernel, kernel)

        def backward(dy: Any) -> Any:
            with tf.control_dependencies([dy]):  # cut anew, as keeping it takes 4 times the memory
                tiles, products = inward.cut(x), outward.cut(dy)
            dkernel = _mixed(of_kernel.T, tf.matmul(tiles, products, transpose_a=True))
            with tf.control_dependencies([dkernel]):  # else `tiles` outlives the next layers
                dx = inward.join(tf.matmul(products, weights, transpose_b=True))
            return dx, tf.reshape(dkernel, kernel.shape)

        return outward.join(inward.cut(x) @ weights), backward

    return tf.custom_gradient(forward)(inputs, kernel)


@cache
def _bases(side: int) -> list[Array]:
    """From a tile, a kernel, and a tile with its margin, each laid flat, to the points."""

    def powers(count: int) -> Array:
        at_infinity = np.eye(count)[-1]
        return np.vstack([np.vander(_POINTS[side], count, increasing=True), at_infinity])

    by_axis = powers(_TILE), powers(side), np.linalg.inv(powers(_TILE + side - 1)).T
    return [np.kron(basis, basis).astype(np.float32) for basis in by_axis]


def _mixed(basis: Array, values: Any) -> Any:
    """`values` start with the axes that `basis` replaces, and end in channels."""
    mixed = tf.matmul(basis, tf.reshape(values, (basis.shape[1], -1)))
    return tf.reshape(mixed, (len(basis), -1, values.shape[-1]))


class _Tiling:
    """`cut` leads from a batch of maps to points by tiles by channels. `join` is its transpose."""

    def __init__(self, count: int, sizes: list[int], basis: Array, margin: int) -> None:
        self._count, self._sizes, self._basis, self._area = count, sizes, basis, prod(sizes)
        positions = np.arange(self._area, dtype=np.int32).reshape(sizes)
        padding = [(margin, margin + -size % _TILE) for size in sizes]
        padded = np.pad(positions, padding, constant_values=count * self._area)
        windows = np.lib.stride_tricks.sliding_window_view(padded, [_TILE + 2 * margin] * 2)
        # One map's positions, by place and tile. The padding lies past the batch's end.
        self._sources = windows[::_TILE, ::_TILE].reshape(-1, basis.shape[1]).T

    def _for_each_map(self, indices: Array, stride: int) -> Any:
        """Worked out in the step, since constants for a whole batch take hundreds of megabytes."""
        starts = tf.range(self._count)[:, None] * stride
        return tf.reshape(tf.constant(indices, tf.int32) + starts, (-1,))

    def cut(self, maps: Any) -> Any:
        rows = tf.reshape(maps, (-1, maps.shape[-1]))
        sources = self._for_each_map(self._sources[:, None], self._area)
        if self._sources.size > self._area:
            sources = tf.minimum(sources, rows.shape[0])
            rows = tf.concat([rows, tf.zeros_like(rows[:1])], 0)
        return _mixed(self._basis, tf.gather(rows, sources))

    def join(self, points: Any) -> Any:
        rows = tf.reshape(_mixed(self._basis.T, points), (-1, points.shape[-1]))
        sources, tiles = self._sources.ravel(), self._sources.shape[1]
        order = np.argsort(sources, kind="stable")[: np.count_nonzero(sources < self._area)]
        taken = self._for_each_map(order // tiles * tiles * self._count + order % tiles, tiles)
        if len(order) == self._area:
            joined = tf.gather(rows, taken)
        else:
            targets = self._for_each_map(sources[order], self._area)
            joined = tf.sparse.segment_sum(rows, taken, targets)
        return tf.reshape(joined, (self._count, *self._sizes, points.shape[-1]))
