"""Small networks and data that train in a moment."""

from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {"blue": (40, 60, 210), "green": (50, 200, 70), "red": (220, 50, 40)}

SPEC = """
    params: {classes: 3}
    input: [8, 8, 3]
    stem: [{name: first, conv_module: 8}]
    classifier:
      - global_avg_pool
      - dropout: 0.1
      - {name: logits, dense: $classes}
      - {name: end, softmax: {}}
    train: {epochs: 3, batch_size: 8, learning_rate: 0.02, optimizer: adam}
"""


def photos(folder, counts=(20, 20, 20), names=COLOURS, seed=0):
    """A class folder of noisy pictures for each colour."""
    random = np.random.default_rng(seed)
    for name, colour, count in zip(names, COLOURS.values(), counts, strict=False):
        for number in range(count):
            path = Path(folder, name, f"{number}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = random.normal(colour, 25, (10, 12, 3)).clip(0, 255).astype("uint8")
            Image.fromarray(pixels).save(path)
    return str(folder)


def weights(run):
    return [np.array(weight) for weight in run.model.get_weights()]
