"""Means and spreads of the training inputs."""

from math import prod
from typing import NamedTuple

import numpy as np

from archspec.data.samples import Array, Samples


class Statistics(NamedTuple):
    mean_sample: Array
    mean: Array  # per channel
    std: Array
    span: float  # from the lowest value to the highest


def measure(samples: Samples) -> Statistics:
    first = samples.inputs(slice(1))[0].astype(np.float64)
    total, squares = np.zeros_like(first), np.zeros_like(first)
    lowest, highest = np.inf, -np.inf
    step = max(1, 2**18 // prod(first.shape))
    origin = first
    if samples.are_pixels:  # float32 is faster, and exact for so few squares of 8 bits
        origin, step = first.astype(np.float32), min(step, 2**8)
    for start in range(0, len(samples), step):
        chunk = samples.inputs(slice(start, start + step))
        lowest, highest = min(lowest, float(chunk.min())), max(highest, float(chunk.max()))
        # Sums are taken around the first sample, so that a large offset costs no precision.
        deviations = chunk - origin
        total += deviations.sum(0)
        squares += np.einsum("n...,n...->...", deviations, deviations)
    shift = total / len(samples)
    mean_sample, variance = first + shift, (squares / len(samples) - shift**2).clip(0)
    positions = tuple(range(first.ndim - 1))
    std = np.sqrt(variance.mean(positions) + mean_sample.var(positions))
    return Statistics(mean_sample, mean_sample.mean(positions), std, highest - lowest)
