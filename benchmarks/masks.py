"""Make a small labelling task for unet from MNIST: each stroke's pixels carry its digit.

Usage: masks.py mnist.npz masks.npz
"""

import sys

import numpy as np


def main(source, target):
    arrays = {"class_names": ["background", *"0123456789"]}
    with np.load(source) as mnist:
        for split, count in (("train", 5000), ("test", 1000)):
            images = np.pad(mnist[f"x_{split}"][:count], [(0, 0), (2, 2), (2, 2)])
            digits = mnist[f"y_{split}"][:count, None, None]
            arrays |= {f"x_{split}": images, f"y_{split}": (images > 127) * (digits + 1)}
    np.savez(target, **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
